#include "tests/exporter/profgen.h"

static const char *emulated(const char *relative)
{
	return shared_path(text("recordings/emulated/%s", relative));
}

/* Reads one binary's counts in the `ranges` format. */
static struct profile *parse_ranges(const char *binary, const char *ranges)
{
	struct profile *profile = profile_of(binary);
	g_auto(GStrv) lines = g_strsplit_set(ranges, "\n", 0);
	for (char **line = lines; *line; line++) {
		const char *dash = strchr(*line, '-'), *colon = strchr(*line, ':');
		if (!g_ascii_isxdigit(**line) || !dash || !colon)
			continue;
		uint64_t count = g_ascii_strtoull(colon + 1, NULL, 10);
		if (dash[1] == '>')
			add_branch(profile, hex(*line), hex(dash + 2), count);
		else
			add_range(profile, hex(*line), hex(dash + 1), count);
	}
	profile_normalize(profile);
	return profile;
}

static void check_true_counts(const char *program)
{
	g_autoptr(Profile) profile = parse_ranges(
		emulated(text("sysroot/opt/demo/aarch64/%s", program)),
		SHELL_OK("awk -v RS= '/aarch64.%s/' '%s'", program, emulated("bench-etm.truth")));
	check_equals_profgen(our_text(profile, NULL), profile);
}

TEST(the_true_counts_give_llvm_profgens_profile)
{
	check_true_counts("orders");
	check_true_counts("catalog");
}

static void check_export(const char *program)
{
	const char *binary = emulated(text("sysroot/opt/demo/aarch64/%s", program));
	const char *export = text("trace2prof export '%s' --symfs '%s' --binary '%s' -o -",
				  emulated("etm-cpu.data"), emulated("sysroot"), binary);
	g_autoptr(Profile) profile = parse_ranges(binary, SHELL_OK("%s -f ranges", export));
	check_equals_profgen(SHELL_OK("%s -f llvm-text", export), profile);
}

TEST(an_export_equals_llvm_profgen_on_the_exported_ranges)
{
	check_export("orders");
	check_export("catalog");
}
