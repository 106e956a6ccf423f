/* The test runner. Each test starts in a fresh, empty working directory. */
#include "tests/support/check.h"

#include <CUnit/Basic.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	EXIT_SKIPPED = 77,
	SHOWN_CHARACTERS = 4000
};

struct test {
	const char *name;
	CU_TestFunc function;
};

static GArray *tests;
static GPtrArray *test_memory;
static char *scratch;

void check_register(const char *name, CU_TestFunc function)
{
	if (!tests)
		tests = g_array_new(false, false, sizeof(struct test));
	g_array_append_vals(tests, &(struct test){name, function}, 1);
}

void *until_test_ends(void *pointer)
{
	g_ptr_array_add(test_memory, pointer);
	return pointer;
}

const char *text(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *formatted = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return until_test_ends(formatted);
}

static void record(bool passed, const char *message, const char *file, int line)
{
	CU_assertImplementation(passed, line, message, file, "", CU_FALSE);
}

void check_equal(uint64_t actual, uint64_t expected, const char *what, const char *file, int line)
{
	bool passed = actual == expected;
	record(passed,
	       passed ? "" : text("%s is %" PRIu64 ", not %" PRIu64, what, actual, expected), file,
	       line);
}

void check_text(const char *actual, const char *expected, const char *file, int line)
{
	bool passed = !g_strcmp0(actual, expected);
	record(passed,
	       passed ? ""
		      : text("got:\n%.*s\nexpected:\n%.*s", SHOWN_CHARACTERS, actual,
			     SHOWN_CHARACTERS, expected),
	       file, line);
}

void check_contains(const char *whole, const char *part, bool wanted, const char *file, int line)
{
	bool passed = whole && (strstr(whole, part) != NULL) == wanted;
	record(passed,
	       passed ? ""
		      : text("\"%s\" is %s:\n%.*s", part, wanted ? "missing from" : "in",
			     SHOWN_CHARACTERS, whole),
	       file, line);
}

void check_abort(const char *what, const char *file, int line)
{
	CU_assertImplementation(false, line, what, file, "", CU_TRUE);
	abort();
}

const char *source_path(const char *relative)
{
	return text("%s/%s", SOURCE_DIR, relative);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
			G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *position)
{
	return remove(path);
}

static void set_up(void)
{
	test_memory = g_ptr_array_new_with_free_func(g_free);
	scratch = g_dir_make_tmp("trace2prof-test-XXXXXX", NULL);
	if (!scratch || chdir(scratch))
		g_error("cannot make a scratch directory");
}

static void tear_down(void)
{
	nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	g_free(scratch);
	g_ptr_array_unref(test_memory);
}

void skip_suite(const char *reason)
{
	printf("skipped: %s\n", reason);
	tear_down();
	exit(EXIT_SKIPPED);
}

const char *shared_path(const char *relative)
{
	const char *folder = source_path("../shared");
	if (!g_file_test(text("%s/recordings", folder), G_FILE_TEST_IS_DIR))
		skip_suite(text("%s/recordings is absent", folder));
	return text("%s/%s", folder, relative);
}

int main(int argc, char **argv)
{
	g_setenv("TRACE2PROF_KEEP_BINARIES", "0", true); /* or write to the user's HOME */
	g_unsetenv("DEBUGINFOD_URLS"); /* no test may reach a server of the user's */
	CU_initialize_registry();
	CU_pSuite suite = CU_add_suite_with_setup_and_teardown(basename(argv[0]), NULL, NULL,
							       set_up, tear_down);
	for (size_t i = 0; i < tests->len; i++) {
		const struct test *test = &g_array_index(tests, struct test, i);
		if (argc == 1 || g_strv_contains((const char **)argv + 1, test->name))
			CU_add_test(suite, test->name, test->function);
	}
	CU_basic_set_mode(CU_BRM_VERBOSE);
	CU_basic_run_tests();
	bool passed = CU_get_number_of_tests_run() && !CU_get_number_of_failures();
	CU_cleanup_registry();
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
