/* Function names for people. */
#pragma once

/*
 * Returns valid UTF-8, which the caller frees. C++ and Rust names are demangled. C++ names lose
 * their parameters and template arguments, as they do by default in pprof: with them, one name
 * can fill a screen.
 */
char *demangle(const char *symbol);
