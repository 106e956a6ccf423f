/* libiberty's demanglers, whose header Debian keeps in a folder and Red Hat does not. */
#pragma once

/* Without this, libiberty declares a basename that conflicts with glibc's. */
#define HAVE_DECL_BASENAME 1

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
