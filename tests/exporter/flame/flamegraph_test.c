#include "tests/exporter/hand_profile.h"
#include "tests/support/outputs.h"

#include <unistd.h>

#define HOSTILE "</script><script>injected=1</script><!--\"&\\"

/* Opens ./out.html for user.js, with no way to any host, and returns that script's log. */
static const char *browse(void)
{
	write_file("used.html", text("%s<script>\n%s</script>\n", read_file("out.html"),
				     read_file(source_path("tests/exporter/flame/user.js"))));
	const char *page = SHELL_OK(
		"HOME=$PWD chromium --headless %s --disable-gpu --no-first-run "
		"--disable-background-networking --disable-component-update --disable-quic "
		"--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=browser "
		"--window-size=1200,600 --dump-dom \"file://$PWD/used.html\"",
		geteuid() ? "" : "--no-sandbox");
	const char *log = replaced(page, "^<(!DOC|.?html).*\n?", "");
	return replaced(replaced(replaced(log, "&lt;", "<"), "&gt;", ">"), "&amp;", "&");
}

/* A function of that name calls `work` and `relay`, which calls `main` too briefly to see. */
static struct profile *hostile_profile(void)
{
	compile("program", NESTED_PROGRAM, "-g");
	compile("library", "void help(void) {}", "-fvisibility=hidden");
	struct profile *profile = profile_new();
	struct module *module = add_module(profile, "program");
	module->is_program = true;
	location_t help = locate(add_module(profile, "library"), "help");
	location_t work = locate(module, "work"), relay = locate(module, "relay");
	SHELL_OK("aarch64-linux-gnu-objcopy --redefine-sym 'help=%s' library", HOSTILE);

	uint32_t root = profile_add_thread(profile, 1, 1, "");
	uint32_t from_help = profile_add_context(profile, root, CONTEXT_CALL, help);
	add_range(profile, from_help, work, 6, 10000);
	add_range(profile, from_help, relay, 1, 40000);
	add_range(profile, profile_add_context(profile, from_help, CONTEXT_CALL, relay),
		  locate(module, "main"), 1, 50);
	profile->cycles_collapsed = true;
	profile_add_selection(profile, "--comm " HOSTILE);
	return profile;
}

TEST(a_browser_zooms_searches_and_inverts_and_names_stay_text)
{
	g_autoptr(Profile) profile = hostile_profile();
	CHECK_TEXT(write_profile(write_flamegraph, profile, "out.html"), "");
#define WHOLE "  inner (inlined) 30\n  work 60 | relay 40\n  " HOSTILE " 100\n  all 100\n"
	CHECK_TEXT(
		browse(),
		"program: 100,050 instructions. A cycle of calls that repeats at once is "
		"shown once.\n"
		"lacks: This shows only what was selected with --comm " HOSTILE ".\n"
		"start:\n" WHOLE
		"hover: inner (inlined) in program: 30,000 instructions, 29.99%; 29.99% in itself\n"
		"zoomed:\n  main 0\n  relay 100\n  " HOSTILE " 100\n  all 100\n"
		"reset:\n" WHOLE "search /(/: Not a valid pattern\n"
		"search [: 0.00% matched\n"
		"search /^(inner|relay)$/: 70.01% matched\n"
		"search </SCRIPT>: 100.00% matched\n"
		"search WORK: 59.97% matched\n"
		"found:\n  inner (inlined) 30\n  work 60 match | relay 40\n  " HOSTILE
		" 100\n  all 100\n"
		"inverted:\n"
		"  all 100\n"
		"  relay 40 | work 30 match | inner (inlined) 30\n"
		"  " HOSTILE " 40 | " HOSTILE " 30 | work 30 match\n"
		"  " HOSTILE " 30\n"
		"search : \n"
		"inverted and zoomed:\n"
		"  all 100\n  inner (inlined) 100\n  work 100\n  " HOSTILE " 100\n"
		"fetched 0, injected false\n");
}

TEST(the_page_has_its_licences_and_counts_samples)
{
	g_autoptr(Profile) profile = profile_new();
	profile->event = g_strdup("cpu-clock");
	const struct module *absent =
		modules_intern(&profile->modules, "/no/\xff.so", &(struct build_id){0});
	struct sample_count sample = {location_at(absent->index, 32), 7, 7000,
				      profile_add_thread(profile, 1, 1, "")};
	g_array_append_val(profile->context_samples, sample);
	CHECK_CONTAINS(write_profile(write_flamegraph, profile, "out.html"),
		       "100% of the profile lacks its binary: /no/");
	const char *data = flame_data(read_file("out.html"));
	CHECK_TEXT(values_at(data, "unit event nodes"), "\"samples\" \"cpu-clock\" [0,0,7]");
	CHECK_TEXT(strings_at(data, "frames", "name"), "\uFFFD.so+0x20\n");
	CHECK_CONTAINS(read_file("out.html"), "Apache License");
	CHECK_CONTAINS(read_file("out.html"), "==== d3-selection ====\n\nCopyright");
}
