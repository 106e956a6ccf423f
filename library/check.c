/* trace2prof_check: reads a compiler's profile and a binary, and writes how well they match. */
#include <math.h>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/output/output.h"
#include "exporter/common/json.h"
#include "library/check/readers.h"
#include "library/check/verdict.h"
#include "library/inputs/file.h"
#include "library/options.h"
#include "library/report/grid.h"
#include "library/session.h"

enum {
	HOTTEST = 20,
	COST_PER_BYTE = 16, /* of memory, once a profile is read */
};

static bool has_counts(const struct sample_file *file)
{
	ARRAY_FOREACH(const struct copy_count, count, file->counts)
		if (count->count)
			return true;
	return false;
}

static bool read_profile(const char *path, struct sample_file *file, GError **error)
{
	g_autoptr(GBytes) whole = read_whole(path, error);
	if (!whole)
		return false;
	struct cursor bytes = cursor_over(g_bytes_get_data(whole, NULL), g_bytes_get_size(whole));
	if (!memory_has_room(bytes.left * COST_PER_BYTE))
		return fail_for_memory(error, "this profile");
	bool is_read = is_gcc_profile(bytes)	? read_gcc_profile(bytes, file, error)
		       : is_llvm_profile(bytes) ? read_llvm_profile(bytes, file, error)
						: read_llvm_text_profile(bytes, file, error);
	return is_read && (has_counts(file) ||
			   fail(error, ERROR_EMPTY, "the profile has no counts; export it again"));
}

static json_t *compare(const struct trace2prof_check_input *input, GPtrArray *warnings,
		       GError **error)
{
	g_autoptr(SampleFile) file = sample_file_new();
	if (!read_profile(input->profile, file, error)) {
		g_prefix_error(error, "%s: ", input->profile);
		return NULL;
	}
	struct binary_search search = {.debug_dirs = input->debug_dirs};
	g_autoptr(GError) cause = NULL;
	g_autoptr(Binary) binary = binary_open_elf(input->binary, &cause);
	if (!binary) {
		g_set_error(error, ERROR_DOMAIN, ERROR_INPUT,
			    "%s; name the program or library that the profile is for",
			    cause->message);
		return NULL;
	}
	search_warn_of_folders(&search, warnings);
	binary_set_search(binary, &search, &(struct module){.path = (char *)input->binary});
	return verdict_of(file, binary, warnings, error);
}

static void append_text(GString *out, const struct trace2prof_check_input *input,
			const json_t *verdict, double percent)
{
	static const struct grid_column columns[] = {
		{"lost", "share"}, {"state", "state"}, {"function", "name"}, {0}};
	g_autofree char *profile = printable(input->profile), *binary = printable(input->binary);
	/* Rounded down, so that no loss shows as 100%. */
	g_string_append_printf(out, "%.2f%% of %s matches %s\n", floor(100 * percent) / 100,
			       profile, binary);
	grid_append(out, "Functions that no longer match", columns,
		    json_object_get(verdict, "functions"), HOTTEST);
}

static bool check(const struct trace2prof_check_input *given, const char *path, bool as_json,
		  double *percent, struct trace2prof_session *session)
{
	GError **error = &session->error;
	struct trace2prof_check_input input = {0};
	if (!sized_copy(&input, sizeof(input), given, "trace2prof_check_input", error))
		return false;
	if (!input.profile || !input.binary)
		return fail(error, ERROR_USAGE,
			    "name one PROFILE, and with --binary the build to compare it with");
	const char *inputs[] = {input.profile, input.binary, NULL};
	if (!output_spares(path, inputs, error) ||
	    !output_may_replace(path, OUTPUT_DERIVED, error) || !output_check_writable(path, error))
		return false;
	json_auto_t *verdict = compare(&input, session->warnings, error);
	if (!verdict)
		return false;
	*percent = 100 * json_real_value(json_object_get(verdict, "share"));
	g_autoptr(GString) text = g_string_new("");
	if (as_json)
		json_append_document(verdict, text);
	else
		append_text(text, &input, verdict, *percent);
	return !path || output_write(path, text, error);
}

enum trace2prof_status trace2prof_check(struct trace2prof_session *session,
					const struct trace2prof_check_input *input,
					const char *path, bool as_json, double *percent)
{
	session_begin_writing(session);
	check(input, path, as_json, percent ?: &(double){0}, session);
	return session_end(session);
}
