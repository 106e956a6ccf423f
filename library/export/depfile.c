/* Tells Make and Ninja which files an export read. */
#include "library/export/export.h"

#include <glob.h>
#include <utime.h>

#include "core/base/error.h"
#include "core/output/output.h"
#include "symbolize/elf/elf_file.h"

#define ESCAPED " #:"
#define REFUSED "\"%&'*;<=>?\\^`|"
#define REFUSED_AT_END " ):"

/* Make takes brackets as they are only if no other file fits them. */
static bool matches_others(const char *path)
{
	glob_t found = {0};
	bool others = !glob(path, 0, NULL, &found) && !g_str_equal(found.gl_pathv[0], path);
	globfree(&found);
	return others;
}

/* Returns NULL for a path that Make or Ninja would take for something else. */
static char *escape(const char *path)
{
	g_autoptr(GString) escaped = g_string_new("");
	for (const char *at = path; *at; at++) {
		if (g_ascii_iscntrl(*at) || strchr(REFUSED, *at) ||
		    (!at[1] && strchr(REFUSED_AT_END, *at)))
			return NULL;
		if (strchr(ESCAPED "$", *at))
			g_string_append_c(escaped, *at == '$' ? '$' : '\\');
		g_string_append_c(escaped, *at);
	}
	return matches_others(path) ? NULL : g_strdup(escaped->str);
}

static const char *target_of(const struct export_options *options)
{
	return options->output ?: options->output_dir;
}

bool depfile_check(const struct export_options *options, GError **error)
{
	if (!options->depfile)
		return true;
	g_autofree char *target = escape(target_of(options));
	if (!target || g_str_equal(target, "-"))
		return fail(
			error, ERROR_USAGE,
			"a depfile cannot name the output \"%s\"; choose a file with a plain name",
			target_of(options));
	if (outputs_collide(options->depfile, target_of(options)) ||
	    outputs_collide(options->depfile, options->stats_output))
		return fail(error, ERROR_USAGE, "--depfile names another output; change one");
	return input_is_spared(&options->input, options->depfile, OUTPUT_DERIVED, error);
}

struct rule {
	GString *line, *empty_rules;
	GHashTable *seen;
	GPtrArray *warnings;
};

/* An empty rule for each file lets Make go on when that file is gone. Pipes are left out. */
static void add_file(struct rule *rule, const char *path)
{
	bool lasts = !g_str_equal(path, "-") && !g_str_has_prefix(path, "/dev/std") &&
		     g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR);
	if (!lasts || !g_hash_table_add(rule->seen, (char *)path))
		return;
	g_autofree char *escaped = escape(path);
	if (!escaped) {
		warn(rule->warnings,
		     "the depfile cannot name %s, so a change to it will go unnoticed; rename it",
		     path);
		return;
	}
	g_string_append_printf(rule->line, " \\\n %s", escaped);
	g_string_append_printf(rule->empty_rules, "%s:\n", escaped);
}

static void add_files(struct rule *rule, const char *const *paths)
{
	for (; paths && *paths; paths++)
		add_file(rule, *paths);
}

static void add_binaries(struct rule *rule, const struct writer_input *input)
{
	for (size_t i = 0; i < input->modules->len; i++) {
		struct binary *binary =
			binaries_find(input->binaries, g_ptr_array_index(input->modules, i));
		if (!binary)
			continue;
		add_file(rule, binary_path(binary));
		if (binary_debug_elf(binary))
			add_file(rule, binary_debug_elf(binary)->path);
	}
}

bool depfile_write(const struct export_options *options, const struct writer_input *input,
		   GError **error)
{
	if (!options->depfile)
		return true;
	g_autofree char *target = escape(target_of(options));
	g_autoptr(GString) line = g_string_append_c(g_string_new(target), ':');
	g_autoptr(GString) empty_rules = g_string_new("");
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	struct rule rule = {line, empty_rules, seen, input->warnings};
	add_files(&rule, options->input.listings);
	add_files(&rule, options->input.paths);
	add_files(&rule, options->input.search.given);
	if (!options->format->is_stored)
		add_binaries(&rule, input);
	g_string_append_printf(line, "\n%s", empty_rules->str);
	if (!output_write(options->depfile, line, error))
		return false;
	/* It says when the export last ran, which an unchanged profile does not. */
	utime(options->depfile, NULL);
	return true;
}
