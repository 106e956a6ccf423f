/* Symbols as people write them. */
#pragma once

#include <stdbool.h>

enum demangling {
	DEMANGLE_SHORT,	    /* as pprof's default: with all the types, one name can fill a screen */
	DEMANGLE_TEMPLATES, /* with template arguments */
	DEMANGLE_ALL,	    /* and with C++'s parameters, or the hash of a Rust instance */
};

/* Returns valid UTF-8, which the caller frees. The suffix of a clone, such as ".cold", is lost. */
char *demangle(const char *symbol, enum demangling demangling);

/* As C++ and Rust's older scheme do it. */
static inline bool is_mangled(const char *symbol)
{
	return symbol[0] == '_' && symbol[1] == 'Z';
}
