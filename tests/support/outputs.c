#include "tests/support/outputs.h"

#include <pprof.pb-c.h>

const char *bare_stacks(const char *folded)
{
	return replaced(folded, " \\d+$", "");
}

uint64_t stacks_total(const char *folded, const char *pattern)
{
	uint64_t total = 0;
	FOR_EACH(line, split_lines(folded)) {
		char *space = strrchr(line, ' ');
		REQUIRE(space);
		*space = '\0';
		total += matches(line, pattern) ? decimal(space + 1) : 0;
	}
	return total;
}

const char *own_totals(const char *folded)
{
	return sums_by_key(replaced(folded, "^.*;", ""));
}

const char *taken_branches(int32_t pid)
{
	const char *stream = SHELL_OK("trace2prof branches --symfs . --itrace=b --pid %d", pid);
	return captures(stream, "^ *\\w+ +0x(\\w+)/0x(\\w+)/");
}

const char *flame_data(const char *page)
{
	return replaced(capture(page, "^.+(?=\n?\\z)"), "<[^>]*>", "");
}

uint64_t pprof_total(const char *path)
{
	SHELL_OK("gzip -d <'%s' >unpacked.pb", path);
	g_autofree char *bytes = NULL;
	size_t size;
	REQUIRE(g_file_get_contents("unpacked.pb", &bytes, &size, NULL));
	Pprof__Profile *profile = pprof__profile__unpack(NULL, size, (uint8_t *)bytes);
	REQUIRE(profile);
	uint64_t total = 0;
	for (size_t i = 0; i < profile->n_sample; i++)
		total += profile->sample[i]->value[0];
	pprof__profile__free_unpacked(profile, NULL);
	return total;
}

double llvm_similarity(const char *first, const char *second)
{
	const char *overlap = SHELL_OK("llvm-profdata-19 overlap --sample %s %s", first, second);
	return g_ascii_strtod(capture(overlap, "Whole program profile similarity: (\\S+)"), NULL);
}

const char *llvm_functions(const char *profile, const char *pattern)
{
	return captures(profile, text("^(?=%s).*(?:\n .*)*", pattern));
}

const char *build_id_of(const char *path)
{
	return capture(SHELL_OK("readelf -n '%s'", path), "Build ID: (\\w+)");
}
