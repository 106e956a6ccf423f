#include "exporter/gcc/version.h"

#include <string.h>

enum {
	MAX_VERSION = 99
};

/* GCC calls itself "GNU C17 12.2.0 -O2", with any language. Its assembler is "GNU AS 2.40". */
static unsigned parse_producer(const char *producer)
{
	if (!producer || !g_str_has_prefix(producer, "GNU ") ||
	    g_str_has_prefix(producer, "GNU AS "))
		return 0;
	const char *space = strchr(producer + strlen("GNU "), ' ');
	uint64_t version = space ? g_ascii_strtoull(space + 1, NULL, 10) : 0;
	return version <= MAX_VERSION ? version : 0;
}

/* Static libraries bring in code from other compilers, so the first unit does not decide. */
unsigned gcc_version_of(const struct executed *code)
{
	uint64_t runs[MAX_VERSION + 1] = {0};
	for (const struct range_count *range = code->ranges; range < code->ranges_end; range++) {
		uint64_t offset = location_offset(range->first);
		runs[parse_producer(binary_producer_at(code->binary, offset))] += range->count;
	}
	runs[0] = 0;
	unsigned most = 0;
	for (unsigned version = 1; version <= MAX_VERSION; version++)
		if (runs[version] > runs[most])
			most = version;
	return most;
}
