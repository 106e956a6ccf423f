/* The data in the page. browsers_test.c has what the page does with them. */
#include "exporter/flame/flamegraph.h"
#include "tests/exporter/hand_profile.h"
#include "tests/support/outputs.h"

/* Seven samples in a binary that is missing. */
static struct profile *sampled_profile(const char *event)
{
	struct profile *profile = profile_new();
	profile->event = g_strdup(event);
	const struct module *absent =
		modules_intern(&profile->modules, "/no/\xff.so", &(struct build_id){0});
	struct sample_count sample = {location_at(absent->index, 32), 7, 7000,
				      profile_add_thread(profile, 1, 1, "")};
	g_array_append_val(profile->context_samples, sample);
	return profile;
}

TEST(samples_weigh_by_number_or_by_period)
{
	g_autoptr(Profile) profile = sampled_profile("cpu-clock");
	CHECK_CONTAINS(write_profile(write_flamegraph, profile, "out.html"),
		       "100% of the profile lacks its binary: /no/");
	const char *data = flame_data(read_file("out.html"));
	CHECK_TEXT(string_at(data, "event"), "cpu-clock");
	CHECK_TEXT(strings_at(data, "frames", "name"), "\uFFFD.so+0x20\n");
	CHECK_TEXT(rows_at(data, "weights", "name own"),
		   "\"samples\" [0,7]\n\"events\" [0,7000]\n");
}

TEST(lines_are_exact_where_the_stacks_are_a_sample)
{
	compile("program", NESTED_PROGRAM, "-g");
	g_autoptr(Profile) profile = profile_new();
	location_t work = locate(add_module(profile, "program"), "work");
	for (int tid = 1; tid <= 1000; tid++)
		add_range(profile, profile_add_thread(profile, 1, tid, ""), work, 6, 7);
	profile_normalize(profile);
	g_autoptr(Binaries) binaries = binaries_new(&(struct binary_search){0}, NULL);
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	write_with(write_flamegraph,
		   &(struct writer_input){profile, binaries, profile->modules.list, warnings,
					  .max_stacks = 100},
		   "out.html");
	const char *data = flame_data(read_file("out.html"));
	CHECK_TEXT(values_at(data, "sampled"), "true");
	CHECK_TEXT(strings_at(data, "frames", "name"), "work\ninner\n");
	CHECK_TEXT(values_at(data, "lines"), "[[0,0,7,7000,9,14000],[1,0,3,21000]]");
}

TEST(binaries_of_one_name_go_by_their_paths)
{
	g_autoptr(Profile) profile = profile_new();
	uint32_t root = profile_add_thread(profile, 1, 1, "");
	const char *paths[] = {"/no/a/app", "/no/b/app", "/no/b/lib"};
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		const struct module *module =
			modules_intern(&profile->modules, paths[i], &(struct build_id){0});
		add_range(profile, root, location_at(module->index, 32), 1, 1);
	}
	write_profile(write_flamegraph, profile, "out.html");
	CHECK_TEXT(sorted_lines(strings_at(flame_data(read_file("out.html")), "frames", "binary")),
		   "/no/a/app\n/no/b/app\nlib\n");
}

TEST(a_recording_keeps_its_threads_and_calls)
{
	write_file("two.c",
		   "#include <pthread.h>\n"
		   "static void *idle(void *nothing) { return nothing; }\n"
		   "int main(void) { pthread_t thread; pthread_create(&thread, 0, idle, 0); "
		   "return pthread_join(thread, 0); }\n");
	SHELL_OK("aarch64-linux-gnu-gcc -static two.c -o two && trace2prof record --emulate -- "
		 "./two");
	const char *data = flame_data(SHELL_OK("trace2prof export -f flamegraph -o -"));
	CHECK_TEXT(strings_at(data, "threads", "name"), "two\ntwo\n");
	CHECK_TEXT(strings_at(data, "weights", "name"), "instructions\ncalls\ntaken branches\n");
}

TEST(different_events_are_not_compared)
{
	g_autoptr(Profile) old = sampled_profile("cycles");
	g_autoptr(Profile) new = sampled_profile("cache-misses");
	g_autoptr(GString) out = g_string_new("");
	g_autoptr(GError) error = NULL;
	REQUIRE(!write_flamegraph_diff(&(struct writer_input){.profile = old},
				       &(struct writer_input){.profile = new}, out, &error));
	CHECK_CONTAINS(error->message,
		       "the old profile counts cycles and the new one cache-misses");
}
