/* Function names that came with a recording. They serve where a module's file is not at hand. */
#pragma once

#include "core/profile/module.h"

struct name {
	uint64_t offset, size;
	char *text;
};

/* Copies `text`. Call names_sort before the next look-up. */
void names_add(struct module *module, uint64_t offset, uint64_t size, const char *text);
void names_sort(struct module *module);

/* The name of the function that holds `offset`, or NULL. */
const char *names_find(const struct module *module, uint64_t offset);
