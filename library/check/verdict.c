#include "library/check/verdict.h"

#include "core/base/error.h"
#include "exporter/common/json.h"
#include "exporter/stacks/demangle.h"
#include "library/check/align.h"
#include "library/check/survey.h"
#include "symbolize/binary/probes.h"
#include "symbolize/elf/symbols.h"

enum state {
	STATE_KEPT, /* but for its stale lines */
	STATE_CHANGED,
	STATE_GONE,
};

struct judged {
	const struct source_function *function;
	enum state state;
	double lost; /* its weight that no longer matches, with that of what is inlined there */
};

struct verdict {
	const struct sample_file *file;
	struct outlines *outlines;
	struct judged *judged; /* by a function's index */
	double total, lost;
	double unchecked; /* of functions that the binary only names */
};

static bool judge_by_probes(struct verdict *verdict, struct binary *binary, GError **error)
{
	if (!probes_exist(binary))
		return fail(error, ERROR_INPUT,
			    "the profile counts pseudo-probes, and %s has none; build it with "
			    "-fpseudo-probe-for-profiling, and do not strip it",
			    binary_path(binary));
	g_autoptr(GHashTable) none = g_hash_table_new(g_str_hash, g_str_equal);
	struct probes *probes = probes_read(binary, none, error);
	if (!probes)
		return false;
	for (size_t i = 0; i < verdict->outlines->functions->len; i++)
		verdict->judged[i].state = STATE_GONE;
	for (size_t i = 0; i < probes->functions->len; i++) {
		const struct probe_body *body = probes->functions->pdata[i];
		const struct source_function *function =
			outlines_find(verdict->outlines, body->name);
		if (!function || verdict->judged[function->index].state == STATE_KEPT)
			continue;
		const uint64_t *checksum =
			g_hash_table_lookup(verdict->file->checksums, function->name);
		verdict->judged[function->index].state =
			!checksum || *checksum == body->checksum ? STATE_KEPT : STATE_CHANGED;
	}
	probes_free(probes);
	return true;
}

static bool judge_by_lines(struct verdict *verdict, struct binary *binary, GError **error)
{
	if (!verdict->file->is_gcc && probes_exist(binary))
		return fail(error, ERROR_INPUT,
			    "the profile counts lines, and %s has pseudo-probes; build it without "
			    "-fpseudo-probe-for-profiling, or record it for a new profile",
			    binary_path(binary));
	if (!survey_binary(verdict->outlines, binary))
		return fail(error, ERROR_INPUT,
			    "%s has no debug information; build it with -g, or name the folder of "
			    "its debug file with --debug-dir",
			    binary_path(binary));
	const GPtrArray *functions = verdict->outlines->functions;
	for (size_t i = 0; i < functions->len; i++)
		if (((const struct source_function *)functions->pdata[i])->declared)
			align_function(verdict->outlines, functions->pdata[i]);
	for (size_t i = 0; i < functions->len; i++) {
		const struct source_function *function = functions->pdata[i];
		if (!function->is_present &&
		    (function->is_replaced || !may_leave_no_code(function)))
			verdict->judged[i].state = STATE_GONE;
	}
	return true;
}

static struct judged *judged_of(const struct verdict *verdict, uint32_t copy)
{
	const char *name = g_array_index(verdict->file->copies, struct function_copy, copy).name;
	return &verdict->judged[outlines_find(verdict->outlines, name)->index];
}

/* Returns the copy's function if the line no longer matches it, or else NULL. */
static struct judged *fault_at(const struct verdict *verdict, uint32_t copy, uint32_t line)
{
	struct judged *judged = judged_of(verdict, copy);
	const struct outline_lines *lines = &verdict->outlines->profile.lines;
	bool is_lost = judged->state != STATE_KEPT ||
		       outline_lines_find(lines, judged->function->index, line)->is_stale;
	return is_lost ? judged : NULL;
}

/* A compiler finds an inlined copy through the line of its call, so that line's loss is its too. */
static void weigh(struct verdict *verdict)
{
	const GArray *copies = verdict->file->copies;
	g_autofree struct judged **outer_faults = g_new0(struct judged *, copies->len);
	for (uint32_t i = 0; i < copies->len; i++) {
		const struct function_copy *copy = &g_array_index(copies, struct function_copy, i);
		if (copy->caller != NO_CALLER)
			outer_faults[i] = outer_faults[copy->caller]
						  ?: fault_at(verdict, copy->caller, copy->line);
	}
	ARRAY_FOREACH(const struct copy_count, count, verdict->file->counts) {
		struct judged *fault =
			outer_faults[count->copy] ?: fault_at(verdict, count->copy, count->line);
		const struct source_function *function = judged_of(verdict, count->copy)->function;
		double weight = (double)count->count;
		verdict->total += weight;
		if (fault) {
			fault->lost += weight;
			verdict->lost += weight;
		} else if (function->is_present && !function->declared) {
			verdict->unchecked += weight;
		}
	}
}

/* The part of a static function's name before clang's hash of its source's path; or NULL. */
static char *without_path_hash(const char *name)
{
	const char *hash = strstr(name, ".__uniq.");
	return hash ? g_strndup(name, hash - name) : NULL;
}

/* A build in another folder can rename every static function. */
static void warn_of_paths(const struct verdict *verdict, struct binary *binary, GPtrArray *warnings)
{
	g_autoptr(GHashTable) others = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	ARRAY_FOREACH(const struct symbol, symbol, binary_symbols(binary)->all) {
		char *stem = outlines_find(verdict->outlines, symbol->name)
				     ? NULL
				     : without_path_hash(symbol->name);
		if (stem)
			g_hash_table_add(others, stem);
	}
	for (size_t i = 0; i < verdict->outlines->functions->len; i++) {
		const struct judged *judged = &verdict->judged[i];
		g_autofree char *stem = judged->state == STATE_GONE
						? without_path_hash(judged->function->name)
						: NULL;
		if (stem && g_hash_table_contains(others, stem)) {
			warn(warnings,
			     "clang names a static function after the path of its source, and that "
			     "of "
			     "%s has changed; compile by the same relative paths as for the "
			     "recording",
			     stem);
			return;
		}
	}
}

static int most_lost_first(const void *left, const void *right)
{
	const struct judged *a = left, *b = right;
	return COMPARE(b->lost, a->lost) ?: strcmp(a->function->name, b->function->name);
}

static json_t *describe(struct verdict *verdict)
{
	size_t count = verdict->outlines->functions->len;
	qsort(verdict->judged, count, sizeof(*verdict->judged), most_lost_first);
	json_t *functions = json_array();
	for (const struct judged *each = verdict->judged;
	     each < verdict->judged + count && each->lost > 0; each++) {
		g_autofree char *name = demangle(each->function->name, DEMANGLE_SHORT);
		json_array_append_new(functions,
				      json_pack("{s:o, s:o, s:s, s:f}", "name", json_text(name),
						"symbol", json_text(each->function->name), "state",
						each->state == STATE_GONE ? "gone" : "changed",
						"share", each->lost / verdict->total));
	}
	const struct sample_file *file = verdict->file;
	return json_pack("{s:s, s:s, s:f, s:o}", "compiler", file->is_gcc ? "gcc" : "clang",
			 "compared", g_hash_table_size(file->checksums) ? "probes" : "lines",
			 "share", 1 - verdict->lost / verdict->total, "functions", functions);
}

json_t *verdict_of(const struct sample_file *file, struct binary *binary, GPtrArray *warnings,
		   GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	if (file->is_gcc)
		survey_names(binary, names);
	g_autoptr(Outlines) outlines = outlines_new(file, names);
	g_autoptr(GArray) judged = ARRAY_OF(struct judged);
	for (size_t i = 0; i < outlines->functions->len; i++)
		g_array_append_vals(judged,
				    &(struct judged){.function = outlines->functions->pdata[i]}, 1);
	struct verdict verdict = {
		.file = file, .outlines = outlines, .judged = (struct judged *)judged->data};
	if (!(g_hash_table_size(file->checksums) ? judge_by_probes : judge_by_lines)(&verdict,
										     binary, error))
		return NULL;
	weigh(&verdict);
	warn_of_paths(&verdict, binary, warnings);
	if (verdict.unchecked > verdict.total / 20)
		warn(warnings,
		     "%.0f%% of the profile was compared by name alone, since %s does not say "
		     "where "
		     "those functions begin; build all of it with -g",
		     100 * verdict.unchecked / verdict.total, binary_path(binary));
	return describe(&verdict);
}
