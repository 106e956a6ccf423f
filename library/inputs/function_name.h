/*
 * The functions that a user means by a name: a symbol or any of its aliases, or a name as the
 * profiles show it, with or without template arguments and parameters. Clones and cold parts count.
 */
#pragma once

#include "decoder/options/excerpt.h"
#include "symbolize/binaries.h"

struct function_name {
	struct function_filter filter;
	const char *text; /* NULL stands for all functions but the stubs of the PLT */
	struct binaries *binaries;
	GArray *others; /* the functions that ran and have other names */
	bool has_run;
};

/* It borrows the text. */
struct function_name function_name_of(const char *text, struct binaries *binaries);
void function_name_clear(struct function_name *name);

typedef struct function_name FunctionName;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FunctionName, function_name_clear)

/* Fails if functions ran and none had the name. It says whether that was inlined, or is near. */
bool function_name_check(const struct function_name *name, GError **error);
