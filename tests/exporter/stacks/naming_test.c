/* Distinct functions have distinct names in every view, and no name is longer than that needs. */
#include "tests/support/labels.h"

static const char overloads[] =
	"#define APART __attribute__((noinline))\n"
	"volatile int sink;\n"
	"APART void put(int) { sink = 1; }\n"
	"APART void put(const char *) { sink = 2; }\n"
	"template <int N> APART void stage() { sink = N; }\n"
	"template <int N> APART void lone(int) { sink = N; }\n"
	"template <int N> static APART void local() { sink = N; }\n"
	"extern \"C\" void _start() {\n"
	"  put(sink); put(\"\"); stage<3>(); stage<4>(); lone<5>(sink); local<6>(); local<7>();\n"
	"  auto f = []() APART { sink = 8; }; auto g = []() APART { sink = 9; }; f(); g();\n"
	"  asm(\"mov $60, %eax; xor %edi, %edi; syscall\");\n"
	"}\n";

static void record(const char *compiler, const char *arguments)
{
	SHELL_OK("%s -O1 -nostdlib -o app %s && trace2prof record --emulate -- ./app", compiler,
		 arguments);
}

static const char *listed(const char *names)
{
	return replaced(distinct_lines(lines_without(names, "^_start$")), "\n(?=.)", "|");
}

static const char *folded_names(void)
{
	return listed(bare_stacks(own_totals(SHELL_OK("trace2prof export -f folded -o -"))));
}

static void check_names(const char *expected)
{
	CHECK_TEXT(folded_names(), expected);
	const char *top =
		SHELL_OK("trace2prof export -o out && go tool pprof -top -nodefraction=0 out");
	CHECK_TEXT(listed(captures(top, "^ *\\d.*%  (.*)")), expected);
	const char *page = flame_data(SHELL_OK("trace2prof export -f flamegraph -o -"));
	CHECK_TEXT(listed(strings_at(page, "frames", "name")), expected);
	const char *report = SHELL_OK("trace2prof report --json");
	CHECK_TEXT(listed(strings_at(report, "functions", "name")), expected);
}

TEST(overloads_instances_and_lambdas_stay_apart)
{
	write_file("app.cc", overloads);
	const char *rest = "local<6>|local<7>|lone|put(char const*)|put(int)|stage<3>|stage<4>";
	record("g++", "-static -g app.cc");
	CHECK_TEXT(folded_names(), text("_start::{lambda()#1}::operator()|"
					"_start::{lambda()#2}::operator()|%s\n",
					rest));
	check_names(folded_names());
	record("clang++-19", "-static -g app.cc");
	check_names(text("_start::$_0::operator()|_start::$_1::operator()|%s\n", rest));
}

static void write_statics(void)
{
	SHELL_OK("mkdir -p a b");
	write_file("a/part.c", "volatile int sink;\n"
			       "static __attribute__((noipa)) void help(void) { sink = 1; }\n"
			       "void first(void) { help(); }\n");
	const char *second = text("extern %s", replaced(read_file("a/part.c"), "first", "second"));
	write_file("b/part.c", second);
	write_file("other.c", second);
	write_file("start.c", "void first(void), second(void);\n"
			      "void _start(void) { first(); second();\n"
			      "  asm(\"mov $60, %eax; xor %edi, %edi; syscall\"); }\n");
}

TEST(static_functions_of_one_name_differ_by_file_or_else_by_offset)
{
	write_statics();
	record("gcc", "-static -g start.c a/part.c other.c");
	check_names("first|help (other.c)|help (part.c)|second\n");
	record("gcc", "-static -g -fdebug-prefix-map=$PWD=/src start.c a/part.c b/part.c");
	check_names("first|help (/src/a/part.c)|help (/src/b/part.c)|second\n");
	record("gcc", "-static start.c a/part.c other.c");
	char **offsets = split_lines(captures(SHELL_OK("nm -n app"), "^0*40(\\w+) t help$"));
	REQUIRE(g_strv_length(offsets) == 2);
	check_names(text("first|help (0x%s)|help (0x%s)|second\n", offsets[0], offsets[1]));
}

TEST(a_name_takes_its_binary_only_in_formats_that_show_none)
{
	write_statics();
	SHELL_OK("gcc -O1 -g -shared -fPIC -nostdlib -o libpart.so a/part.c");
	record("gcc", "-g start.c other.c -L. -lpart -Wl,-rpath,$PWD");
	CHECK_CONTAINS(folded_names(), "|help (app)|help (libpart.so)|");
	const char *names = strings_at(SHELL_OK("trace2prof report --json"), "functions", "name");
	CHECK_EQUAL(count_matches(names, "^help$"), 2);
}

TEST(a_function_that_is_inlined_in_places_keeps_one_name)
{
	write_file("app.cc",
		   "volatile int sink;\n"
		   "static inline __attribute__((always_inline)) void put(int n) { sink = n; }\n"
		   "void (*volatile pointer)(int) = put;\n"
		   "extern \"C\" void _start() { put(1); pointer(2);\n"
		   "  asm(\"mov $60, %eax; xor %edi, %edi; syscall\"); }\n");
	record("g++", "-static -g app.cc");
	CHECK_TEXT(folded_names(), "put\n");
}
