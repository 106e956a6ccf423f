/* Writes pages with known answers, for user.py to use in each browser. */
#include "exporter/flame/flamegraph.h"
#include "tests/exporter/hand_profile.h"

#define HOSTILE "</script><script>injected=1</script><!--\"&\\"
#define SLOW_TO_MATCH "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaZ"

static struct module *add_program(struct profile *profile, const char *name, const char *more)
{
	compile(name, text("%s%s", NESTED_PROGRAM, more), "-g");
	struct module *module = add_module(profile, name);
	module->is_program = true;
	return module;
}

static uint32_t call_from(struct profile *profile, uint32_t context, location_t site)
{
	return profile_add_context(profile, context, CONTEXT_CALL, site);
}

/*
 * program, tid 1: HOSTILE calls `work`, and `relay`, which calls itself, and `main` too briefly to
 * see. tid 2: `main` calls an outlined `inner`. other, tid 3: `main` calls SLOW_TO_MATCH.
 */
static void write_two_programs(void)
{
	g_autoptr(Profile) profile = profile_new();
	struct module *program = add_program(profile, "program", "void (*outlined)(void) = inner;");
	struct module *other = add_program(profile, "other", "void " SLOW_TO_MATCH "(void) {}");
	compile("library", "void help(void) {}", "-fvisibility=hidden");
	location_t help = locate(add_module(profile, "library"), "help");
	SHELL_OK("aarch64-linux-gnu-objcopy --redefine-sym 'help=%s' library", HOSTILE);

	location_t relay = locate(program, "relay"), start = locate(program, "main");
	uint32_t in_help = call_from(profile, profile_add_thread(profile, 1, 1, "program"), help);
	add_range(profile, in_help, locate(program, "work"), 6, 10000);
	add_range(profile, in_help, relay, 1, 29995);
	g_array_index(profile->context_ranges, struct range_count, 1).taken = 700;
	add_range(profile, call_from(profile, in_help, relay), relay, 1, 10000);
	add_range(profile, call_from(profile, in_help, relay), start, 1, 5);

	uint32_t worker = profile_add_thread(profile, 1, 2, "<b>worker");
	add_range(profile, call_from(profile, worker, start), locate(program, "inner"), 3, 20000);

	uint32_t third = profile_add_thread(profile, 3, 3, "other");
	add_range(profile, third, locate(other, "main"), 1, 38000);
	add_range(profile, call_from(profile, third, locate(other, "main")),
		  locate(other, SLOW_TO_MATCH), 1, 2000);
	profile->cycles_collapsed = true;
	profile_add_selection(profile, "--comm " HOSTILE);
	CHECK_TEXT(write_profile(write_flamegraph, profile, "two.html"), "");
}

/* 150 calls deep, and with more functions than the table shows at first. */
static void write_deep(void)
{
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(GString) source = g_string_new("");
	for (int i = 0; i < 150; i++)
		g_string_append_printf(source, "void f%d(void) {}\n", i);
	location_t first = locate(add_program(profile, "deep", source->str), "f0");
	uint32_t context = profile_add_thread(profile, 1, 1, "deep");
	for (location_t at = first; at < first + 4 * 150; at += 4) {
		add_range(profile, context, at, 1, 1000000000 + at - first);
		context = call_from(profile, context, at);
	}
	write_profile(write_flamegraph, profile, "deep.html");
}

/* `main` calls `work`, `put(int)` and one more function, and each runs one instruction. */
static struct profile *build(const char *name, uint64_t works, uint64_t puts, const char *third)
{
	struct profile *profile = profile_new();
	struct module *module =
		add_program(profile, name, text("void _Z3puti(void) {} void %s(void) {}", third));
	uint32_t in_main =
		call_from(profile, profile_add_thread(profile, 1, 1, name), locate(module, "main"));
	add_range(profile, in_main, locate(module, "work"), 1, works);
	add_range(profile, in_main, locate(module, "_Z3puti"), 1, puts);
	add_range(profile, in_main, locate(module, third), 1, 200);
	profile_normalize(profile);
	return profile;
}

static void write_comparison(void)
{
	g_autoptr(Profile) old = build("before", 300, 500, "dropped");
	g_autoptr(Profile) new = build("after", 1700, 100, "_Z3putd");
	g_autoptr(Binaries) binaries = binaries_new(&(struct binary_search){0}, NULL);
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) out = g_string_new("");
	REQUIRE(write_flamegraph_diff(&(struct writer_input){old, binaries, old->modules.list,
							     warnings, .max_stacks = 100},
				      &(struct writer_input){new, binaries, new->modules.list,
							     warnings, .max_stacks = 100},
				      out, NULL));
	write_file("diff.html", out->str);
}

static void use_pages(const char *browser)
{
	write_two_programs();
	write_deep();
	write_comparison();
	SHELL_OK("python3 -B '%s' %s", source_path("tests/exporter/flame/user.py"), browser);
}

TEST(the_page_works_in_chromium)
{
	use_pages("chromium");
}

TEST(the_page_works_in_firefox)
{
	use_pages("firefox");
}
