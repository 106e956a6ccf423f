/* What an output for some binaries leaves out, since a compiler takes any profile in silence. */
#include "library/export/export.h"

#include "core/base/error.h"
#include "exporter/common/diagnosis.h"

enum {
	MAX_NAMED = 3, /* of the binaries that took the rest */
	/* Less of the work than this is news. Whoever names a binary knows that there are others.
	 */
	EXPECTED_PERCENT = 50,
	EXPECTED_PERCENT_IF_NAMED = 10,
};

struct coverage {
	const struct modules *modules;
	struct binaries *binaries;
	const GPtrArray *selected;
	double *weights; /* by module */
	double all;
};

/* With enough digits that a little never reads as none, nor most as all. */
static char *share_text(const struct coverage *coverage, double weight)
{
	double percent = 100 * weight / coverage->all;
	if (percent < 0.01 || percent > 99.99)
		return g_strdup(percent < 1 ? "under 0.01%" : "over 99.99%");
	return g_strdup_printf("%.*f%%", percent < 1 || percent > 99 ? 2 : 0, percent);
}

static bool is_selected(const struct coverage *coverage, const struct module *module)
{
	return g_ptr_array_find((GPtrArray *)coverage->selected, module, NULL);
}

/* A library's file name changes with its version. */
static char *unversioned_name(const struct module *module)
{
	char *name = g_path_get_basename(module->path), *version = strstr(name, ".so.");
	if (version)
		version[strlen(".so")] = '\0';
	return name;
}

/* The binary that gets a profile in which `module`, of the same name, cannot count; or NULL. */
static const struct binary *rival_of(const struct coverage *coverage, const struct module *module)
{
	g_autofree char *name = unversioned_name(module);
	for (size_t i = 0; i < coverage->selected->len; i++) {
		const struct module *other = g_ptr_array_index(coverage->selected, i);
		g_autofree char *other_name = unversioned_name(other);
		if (other == module || !g_str_equal(name, other_name))
			continue;
		if (is_selected(coverage, module) && binaries_find(coverage->binaries, module))
			return NULL;
		const struct binary *binary = binaries_find(coverage->binaries, other);
		if (binary)
			return binary;
	}
	return NULL;
}

static const char *or_none(const char *build_id)
{
	return *build_id ? build_id : "none";
}

/* Returns whether there are any, and takes their weights out. */
static bool warn_of_other_builds(struct coverage *coverage, GPtrArray *warnings)
{
	bool found = false;
	for (uint32_t i = 1; i < coverage->modules->list->len; i++) {
		const struct module *module = modules_at(coverage->modules, i);
		const struct binary *rival =
			coverage->weights[i] ? rival_of(coverage, module) : NULL;
		if (!rival)
			continue;
		g_autofree char *share = share_text(coverage, coverage->weights[i]);
		g_autofree char *recorded = build_id_text(&module->build_id);
		g_autofree char *actual = build_id_text(binary_build_id(rival));
		warn(warnings,
		     "%s of what ran is left out, as it counts another build: %s (build id %s), "
		     "and "
		     "not %s (build id %s); export each build with its own --binary",
		     share, module->path, or_none(recorded), binary_path(rival), or_none(actual));
		coverage->weights[i] = 0;
		found = true;
	}
	return found;
}

/* It outweighs any short run, and nobody rebuilds it for one program. */
static bool is_loader(const struct module *module)
{
	g_autofree char *name = g_path_get_basename(module->path);
	return g_regex_match_simple("^(ld(64|-.*)?\\.so|linker(64)?$)", name, G_REGEX_RAW, 0);
}

/* Appends the heaviest module with its share, and takes its weight out. */
static void append_heaviest(struct coverage *coverage, GString *list)
{
	uint32_t heaviest = 0;
	for (uint32_t i = 1; i < coverage->modules->list->len; i++)
		if (coverage->weights[i] > coverage->weights[heaviest])
			heaviest = i;
	if (list->len && coverage->weights[heaviest] < coverage->all / 100)
		return;
	g_autofree char *share = share_text(coverage, coverage->weights[heaviest]);
	g_string_append_printf(list, "%s%s in %s", list->len ? ", " : "", share,
			       heaviest ? modules_at(coverage->modules, heaviest)->path
					: "unknown code");
	coverage->weights[heaviest] = 0;
}

static void warn_of_the_rest(struct coverage *coverage, int expected_percent, GPtrArray *warnings)
{
	double used = 0, rest = 0;
	for (size_t i = 0; i < coverage->selected->len; i++) {
		const struct module *module = g_ptr_array_index(coverage->selected, i);
		used += coverage->weights[module->index];
		coverage->weights[module->index] = 0;
	}
	for (uint32_t i = 0; i < coverage->modules->list->len; i++)
		if (coverage->weights[i] && !is_loader(modules_at(coverage->modules, i)))
			rest += coverage->weights[i];
	if (100 * used >= expected_percent * (used + rest))
		return;
	g_autofree char *share = share_text(coverage, used);
	g_autoptr(GString) list = g_string_new("");
	for (int i = 0; i < MAX_NAMED; i++)
		append_heaviest(coverage, list);
	warn(warnings,
	     "the profile covers %s of what ran, against %s; name another binary with --binary, or "
	     "write a profile for each with --output-dir",
	     share, list->str);
}

bool coverage_check(const struct profile *profile, struct binaries *binaries,
		    const GPtrArray *selected, const struct export_options *options,
		    GPtrArray *warnings, GError **error)
{
	g_autoptr(GArray) weights = module_weights(profile);
	struct coverage coverage = {&profile->modules, binaries, selected, (double *)weights->data,
				    0};
	ARRAY_FOREACH(const double, weight, weights)
		coverage.all += *weight;
	bool has_other_builds = warn_of_other_builds(&coverage, warnings);
	const char *const *given = options->input.search.given;
	if (options->format->is_per_binary)
		warn_of_the_rest(&coverage,
				 given && *given ? EXPECTED_PERCENT_IF_NAMED : EXPECTED_PERCENT,
				 warnings);
	return !has_other_builds || !options->strict ||
	       fail(error, ERROR_INPUT,
		    "some counts are another build's, which --strict forbids; leave out their "
		    "inputs, or export without --strict");
}
