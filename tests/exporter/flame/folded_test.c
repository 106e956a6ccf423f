#include "core/base/error.h"
#include "tests/exporter/hand_profile.h"
#include "tests/support/outputs.h"

static const char *folded(struct profile *profile)
{
	CHECK_TEXT(write_profile(write_folded, profile, "out"), "");
	return read_file("out");
}

TEST(stacks_are_summed_over_lines_and_threads)
{
	compile("program", NESTED_PROGRAM, "-g");
	g_autoptr(Profile) profile = profile_new();
	const struct module *module = add_module(profile, "program");
	location_t in_main = locate(module, "main"), work = locate(module, "work");
	uint32_t one = profile_add_thread(profile, 1, 1, "one");
	uint32_t two = profile_add_thread(profile, 1, 2, "two");
	add_range(profile, one, in_main, 2, 1);
	add_range(profile, profile_add_context(profile, one, CONTEXT_CALL, in_main), work, 6, 10);
	add_range(profile, profile_add_context(profile, two, CONTEXT_CALL, in_main + 4), work, 2,
		  1);
	uint32_t gap = profile_add_context(profile, two, CONTEXT_GAP, NOWHERE);
	add_range(profile, profile_add_context(profile, gap, CONTEXT_CALL, work + 4), in_main, 1,
		  7);
	CHECK_TEXT(folded(profile), "[gap];work;inner;main 7\n"
				    "main 2\n"
				    "main;work 31\n"
				    "main;work;inner 31\n");
}

/* A thread in which each of these functions runs one instruction, and calls the first. */
static const char *folded_names(const char *const *names, size_t count)
{
	g_autoptr(GString) source = g_string_new("");
	g_autoptr(GString) renaming = g_string_new("");
	for (size_t i = 0; i < count; i++) {
		g_string_append_printf(source, "void f%zu(void) {}\n", i);
		g_string_append_printf(renaming, " --redefine-sym f%zu=$'%s'", i, names[i]);
	}
	compile("program", source->str, "-fvisibility=hidden");
	g_autoptr(Profile) profile = profile_new();
	const struct module *module = add_module(profile, "program");
	uint32_t root = profile_add_thread(profile, 1, 1, "");
	for (size_t i = 0; i < count; i++) {
		location_t function = locate(module, text("f%zu", i));
		add_range(profile, root, function, 1, 1);
		add_range(profile, profile_add_context(profile, root, CONTEXT_CALL, function),
			  locate(module, "f0"), 1, 2);
	}
	SHELL_OK("aarch64-linux-gnu-objcopy %s program", renaming->str);
	return folded(profile);
}

TEST(lines_are_in_byte_order)
{
	const char *names[] = {"a", "a.cold", "a_", "a !"};
	CHECK_TEXT(folded_names(names, G_N_ELEMENTS(names)), "a ! 1\na !;a 2\n"
							     "a 1\n"
							     "a.cold 1\na.cold;a 2\n"
							     "a;a 2\n"
							     "a_ 1\na_;a 2\n");
}

TEST(names_are_demangled_and_cannot_break_a_line)
{
	const char *names[] = {"_ZN1a1bEi", "c;d\\ne\\r\\t\\xe2\\x80\\xa8", "f\\xff", "_ZN1a1bEv"};
	CHECK_TEXT(folded_names(names, G_N_ELEMENTS(names)), "a::b() 1\na::b();a::b(int) 2\n"
							     "a::b(int) 1\na::b(int);a::b(int) 2\n"
							     "c:d?e??? 1\nc:d?e???;a::b(int) 2\n"
							     "f\uFFFD 1\nf\uFFFD;a::b(int) 2\n");
}

TEST(thumb_instructions_are_counted_by_their_lengths)
{
	/* nop; nop.w; nop; nop.w */
	SHELL_OK("printf '\\x00\\xbf\\xaf\\xf3\\x00\\x80%%.0s' 1 2 >dump");
	g_autoptr(Profile) profile = profile_new();
	struct module *module = modules_intern(&profile->modules, "dump", &(struct build_id){0});
	module->is_dump = true;
	struct range_count range = {location_at(module->index, 0), location_at(module->index, 8), 5,
				    ISA_T32, .context = profile_add_thread(profile, -1, -1, "")};
	g_array_append_val(profile->context_ranges, range);
	CHECK_TEXT(folded(profile), "dump+0x0 5\ndump+0x2 5\ndump+0x6 5\ndump+0x8 5\n");
}

TEST(a_large_profile_is_sampled_with_a_warning_and_keeps_its_totals)
{
	compile("program", NESTED_PROGRAM, "-g");
	g_autoptr(Profile) profile = profile_new();
	uint64_t runs = add_large_thread(profile, add_module(profile, "program"), 110000);
	/* Its callers differ only in their sites, which folded stacks do not show. */
	CHECK_TEXT(write_profile(write_folded, profile, "out"), "");
	const struct module *other =
		modules_intern(&profile->modules, "/no/o", &(struct build_id){0});
	ARRAY_FOREACH(struct context, context, profile->contexts)
		if (context->parent)
			context->site = location_at(other->index, location_offset(context->site));
	CHECK_CONTAINS(write_profile(write_folded, profile, "out"), "a fair sample");
	const char *stacks = read_file("out");
	size_t count = count_matches(stacks, "\n");
	CU_ASSERT(count > 90000 && count <= 100000);
	CHECK_EQUAL(stacks_total(stacks, "^main;.*;work$"), 3 * runs);
	CHECK_EQUAL(stacks_total(stacks, "^main;.*;inner$"), 3 * runs);
}

TEST(a_profile_without_stacks_is_refused)
{
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(GString) out = g_string_new("");
	g_autoptr(GError) error = NULL;
	CU_ASSERT_FALSE(write_folded(&(struct writer_input){.profile = profile}, out, &error));
	CU_ASSERT(g_error_matches(error, ERROR_DOMAIN, ERROR_EMPTY));
}
