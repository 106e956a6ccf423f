/*
 * Errors and warnings. The library never prints: an error is a GError, and warnings collect in an
 * array of strings. Each message names the cause and then the remedy.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ERROR_DOMAIN g_quark_from_static_string("trace2prof")

enum error_code {
	ERROR_INPUT,	   /* unreadable, foreign or damaged input */
	ERROR_UNSUPPORTED, /* valid input that we cannot take */
	ERROR_EMPTY,	   /* nothing to put in a profile */
	ERROR_OUTPUT,
	ERROR_USAGE,
};

/* Sets *error and yields false, for `return fail(...)`. */
#define fail(error, code, ...) (g_set_error(error, ERROR_DOMAIN, code, __VA_ARGS__), false)

/* For a size that a file chose. `what` is a literal, such as "its header". */
#define fail_for_memory(error, what)                          \
	fail(error, ERROR_INPUT,                              \
	     "out of memory; raise `ulimit -v` to hold " what \
	     ", or copy the file again if it is damaged")

/* Appends to an array of strings that frees its elements with g_free. */
#define warn(warnings, ...) g_ptr_array_add(warnings, g_strdup_printf(__VA_ARGS__))
