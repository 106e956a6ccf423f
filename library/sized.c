#include "library/sized.h"

#include "core/base/error.h"

enum {
	LARGEST_STRUCT = 4096 /* any more is a size that was never set */
};

bool sized_copy(void *zeroed, size_t size, const void *given, const char *name, GError **error)
{
	if (!given)
		return fail(error, ERROR_USAGE, "the %s is NULL; pass one", name);
	size_t given_size = *(const size_t *)given;
	if (!given_size || given_size % sizeof(size_t) || given_size > LARGEST_STRUCT)
		return fail(error, ERROR_USAGE, "%s.size is %zu; set it to the struct's sizeof",
			    name, given_size);
	for (size_t i = size; i < given_size; i++)
		if (((const char *)given)[i])
			return fail(error, ERROR_USAGE,
				    "%s has a field at byte %zu that libtrace2prof %s lacks; leave "
				    "it 0, or install a newer library",
				    name, i, TRACE2PROF_VERSION);
	memcpy(zeroed, given, MIN(size, given_size));
	return true;
}
