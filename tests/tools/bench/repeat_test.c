/* The long recordings of tools/bench/scale. */
#include "tests/support/shell.h"

TEST(a_repeated_recording_counts_as_many_times_as_much)
{
	const char *folder = shared_path("recordings/emulated"), *names[] = {"etm-cpu", "pt-cpu"};
	const char *export =
		text("trace2prof export --symfs '%s/sysroot' --strict -f ranges -o -", folder);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const char *path = text("%s/%s.data", folder, names[i]);
		SHELL_OK("bench-repeat '%s' 3 > long.data && %s long.data > long", path, export);
		SHELL_OK("%s '%s' --weight 3 | cmp - long", export, path);
	}
}
