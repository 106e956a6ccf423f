#include "tests/exporter/profgen.h"

/* Counts what ./program executes, by single-stepping it under QEMU. */
static struct profile *run_program(void)
{
	SHELL_OK("qemu-aarch64 -L /usr/aarch64-linux-gnu -singlestep -d exec,nochain,page -D log "
		 "./program");
	uint64_t base = hex(SHELL_OK("awk '$1 == \"start_code\" {print $2}' log"));
	uint64_t size = hex(SHELL_OK("awk '$1 == \"end_code\" {print $2}' log")) - base;
	uint64_t segment = code_segment_column("program", 2);
	g_auto(GStrv) steps = g_strsplit_set(SHELL_OK("grep ^Trace log | cut -d/ -f2"), "\n", 0);

	struct profile *profile = profile_of("program");
	uint64_t first = 0, previous = 0; /* 0 outside the program */
	for (char **step = steps; **step; step++) {
		uint64_t distance = hex(*step) - base;
		uint64_t offset = distance < size ? segment + distance : 0;
		if (offset != previous + 4) {
			if (previous) {
				add_range(profile, first, previous, 1);
				add_branch(profile, previous, offset, 1);
			}
			first = offset;
		}
		previous = offset;
	}
	profile_normalize(profile);
	return profile;
}

static const char *checked_profile(void)
{
	g_autoptr(Profile) profile = run_program();
	const char *ours = our_text(profile, NULL);
	check_equals_profgen(ours, profile);
	return ours;
}

TEST(c_from_gcc)
{
	build_c_program(GCC " -O2 -g -freorder-blocks-and-partition");
	CHECK_CONTAINS(checked_profile(), " other_unit:100 sum:50 tail:50\n");
	build_c_program(GCC " -O3 -gdwarf-4 -no-pie");
	CHECK_CONTAINS(checked_profile(), ": square:");
}

TEST(c_from_clang)
{
	build_c_program(CLANG " -O2 -g -fdebug-info-for-profiling");
	CHECK_CONTAINS(checked_profile(), " other_unit:100 sum:50 tail:50\n");
	build_c_program(CLANG " -O2 -gline-tables-only -fdebug-info-for-profiling "
			      "-funique-internal-linkage-names");
	CHECK_CONTAINS(checked_profile(), ".__uniq.");
}

TEST(cxx_from_gcc)
{
	build_cxx_program(GXX " -O2 -g");
	CHECK_CONTAINS(checked_profile(), "_ZNK6shapes7PolygonILi3EE4areaEv:40");
}

TEST(cxx_from_clang)
{
	build_cxx_program(CLANGXX " -O2 -g -fdebug-info-for-profiling");
	const char *profile = checked_profile();
	CHECK_CONTAINS(profile, "_GLOBAL__sub_I_");
	CHECK_LACKS(profile, "__cxx_global_var_init");
}

TEST(clang_applies_the_profile)
{
	const char *clang = CLANG " -O2 -g -fdebug-info-for-profiling";
	build_c_program(clang);
	checked_profile();
	CHECK_CONTAINS(SHELL_OK("%s -c parts.c -fprofile-sample-use=ours "
				"-Rpass-analysis=sample-profile 2>&1",
				clang),
		       "Applied 200 samples from profile");
}
