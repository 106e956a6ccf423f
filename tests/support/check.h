/*
 * CUnit tests that register themselves. Each test file is one suite and one program; its arguments
 * choose tests by name.
 */
#pragma once

#include <CUnit/CUnit.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

void check_register(const char *name, CU_TestFunc function);

#define TEST(name)                                                     \
	static void name(void);                                        \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		check_register(#name, name);                           \
	}                                                              \
	static void name(void)

/* These show both sides when they fail. */
#define CHECK_EQUAL(actual, expected) check_equal(actual, expected, #actual, __FILE__, __LINE__)
#define CHECK_TEXT(actual, expected) check_text(actual, expected, __FILE__, __LINE__)
#define CHECK_CONTAINS(text, part) check_contains(text, part, true, __FILE__, __LINE__)
#define CHECK_LACKS(text, part) check_contains(text, part, false, __FILE__, __LINE__)

/* Ends the test on failure. */
#define REQUIRE(condition) ((condition) ? (void)0 : check_abort(#condition, __FILE__, __LINE__))

void check_equal(uint64_t actual, uint64_t expected, const char *what, const char *file, int line);
void check_text(const char *actual, const char *expected, const char *file, int line);
void check_contains(const char *whole, const char *part, bool wanted, const char *file, int line);
G_NORETURN void check_abort(const char *what, const char *file, int line);

/* Formats a string that lives until the test ends. */
const char *text(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Frees `pointer` with g_free when the test ends, and returns it. */
void *until_test_ends(void *pointer);

/* Ends the program, and reports the rest of its tests as skipped. */
G_NORETURN void skip_suite(const char *reason);

/* Returns a path in the folder of shared recordings. Without that folder, the suite is skipped. */
const char *shared_path(const char *relative);

/* Returns a path in the source tree. */
const char *source_path(const char *relative);
