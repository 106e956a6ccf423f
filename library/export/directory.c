/* A folder with one profile for each binary. */
#include "library/export/export.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/output/draft.h"
#include "core/output/output.h"
#include "symbolize/locate/search.h"

enum {
	/* In bytes. With an identity and an extension, it still fits NAME_MAX. */
	LONGEST_NAME = 200
};

/* Returns how many of the modules have each name. */
static GHashTable *count_names(const GPtrArray *modules)
{
	GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (size_t i = 0; i < modules->len; i++) {
		char *name = module_file_name(g_ptr_array_index(modules, i));
		size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, name));
		g_hash_table_insert(counts, name, GSIZE_TO_POINTER(count + 1));
	}
	return counts;
}

/* All binaries of one name are told apart, so that none takes the plain name by chance. */
static char *file_name(GHashTable *name_counts, const struct module *module, const char *extension)
{
	g_autofree char *name = module_file_name(module);
	if (GPOINTER_TO_SIZE(g_hash_table_lookup(name_counts, name)) == 1 &&
	    strlen(name) + strlen(extension) <= NAME_MAX)
		return g_strconcat(name, extension, NULL);
	g_autofree char *identity =
		module->build_id.size
			? build_id_text(&module->build_id)
			: g_compute_checksum_for_string(G_CHECKSUM_SHA1, module->path, -1);
	return g_strdup_printf("%.*s-%s%s", LONGEST_NAME, name, identity, extension);
}

/* Returns NULL, with a warning, if the binary can have no profile. */
static GString *profile_of(const struct format *format, const struct writer_input *all,
			   struct module *module)
{
	g_autoptr(GPtrArray) modules = g_ptr_array_new();
	g_ptr_array_add(modules, module);
	struct writer_input input = *all;
	input.modules = modules;
	g_autoptr(GString) contents = g_string_new("");
	g_autoptr(GError) reason = NULL;
	if (format->write(&input, contents, &reason))
		return g_steal_pointer(&contents);
	warn(all->warnings, "no profile: %s", reason->message);
	return NULL;
}

static bool cannot_use(const char *folder, GError **error)
{
	return fail(error, ERROR_OUTPUT, "cannot %s the folder %s: %s; choose another --output-dir",
		    g_file_test(folder, G_FILE_TEST_IS_DIR) ? "write into" : "create", folder,
		    g_strerror(errno));
}

static bool create(const char *folder, GError **error)
{
	return !g_mkdir_with_parents(folder, 0777) || cannot_use(folder, error);
}

bool directory_check(const struct export_options *options, GError **error)
{
	if (!options->output_dir)
		return true;
	g_autofree char *nearest = g_strdup(options->output_dir);
	while (*nearest && access(nearest, F_OK) && errno == ENOENT && !g_str_equal(nearest, ".")) {
		g_autofree char *absent = nearest;
		nearest = g_path_get_dirname(absent);
	}
	g_autofree char *trial = g_build_filename(nearest, *nearest ? ".trace2prof" : "", NULL);
	return draft_is_possible(trial) || cannot_use(options->output_dir, error);
}

bool directory_holds(const struct export_options *options, const char *path)
{
	g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
	return outputs_collide(folder, options->output_dir);
}

bool directory_create_for(const struct export_options *options, const char *path, GError **error)
{
	return !directory_holds(options, path) || create(options->output_dir, error);
}

static bool write_file(const struct export_options *options, const char *name,
		       const GString *contents, GError **error)
{
	g_autofree char *path = g_build_filename(options->output_dir, name, NULL);
	return create(options->output_dir, error) &&
	       input_is_spared(&options->input, path, OUTPUT_DERIVED, error) &&
	       output_write(path, contents, error);
}

bool directory_write(const struct export_options *options, const struct writer_input *input,
		     GError **error)
{
	g_autoptr(GHashTable) name_counts = count_names(input->modules);
	bool wrote_any = false;
	for (size_t i = 0; i < input->modules->len; i++) {
		struct module *module = g_ptr_array_index(input->modules, i);
		g_autoptr(GString) contents = profile_of(options->format, input, module);
		if (!binaries_check_unchanged(input->binaries, error))
			return false;
		if (!contents)
			continue;
		g_autofree char *name = file_name(name_counts, module, options->format->extension);
		if (!write_file(options, name, contents, error))
			return false;
		wrote_any = true;
	}
	return wrote_any ||
	       fail(error, ERROR_EMPTY,
		    "none of the binaries that ran can have a profile; mend the causes "
		    "in the warnings");
}
