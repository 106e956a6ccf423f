#include "library/check/outline.h"

#include "exporter/common/libiberty.h"
#include "exporter/stacks/demangle.h"

static void cut_at(char *name, const char *suffix)
{
	char *start = *name ? strstr(name + 1, suffix) : NULL;
	if (start)
		*start = '\0';
}

static void cut_template_arguments(char *name)
{
	char *rest = name +
		     (g_str_has_prefix(name, "operator") ? strnlen(name, strlen("operator()")) : 0);
	rest[strcspn(rest, "<[")] = '\0';
}

/* What all names of one function share. Clones get a suffix, and GCC mixes a constructor's
 * variants. */
static char *common_name(const struct outlines *outlines, const char *name)
{
	g_autofree char *common = g_strdup(name);
	cut_at(common, outlines->is_gcc ? "." : ".llvm.");
	cut_at(common, ".part.");
	if (outlines->is_gcc && !is_mangled(common))
		cut_template_arguments(common);
	bool has_variants = outlines->is_gcc && is_mangled(common) &&
			    strlen(common) < DEMANGLE_RECURSION_LIMIT / 2 &&
			    (is_gnu_v3_mangled_ctor(common) || is_gnu_v3_mangled_dtor(common));
	return has_variants ? demangle(common, DEMANGLE_ALL) : g_steal_pointer(&common);
}

/*
 * GCC's DWARF has only the bare name of C++ with internal linkage. Its profiles have that for an
 * inlined copy, and the mangled name for any other.
 */
static char *key_of(const struct outlines *outlines, const char *name)
{
	g_autofree char *key = common_name(outlines, name);
	if (!outlines->is_gcc || !is_mangled(name) ||
	    g_hash_table_contains(outlines->in_dwarf, key))
		return g_steal_pointer(&key);
	g_autofree char *qualified = demangle(name, DEMANGLE_SHORT);
	const char *colons = g_strrstr(qualified, "::");
	g_autofree char *bare = common_name(outlines, colons ? colons + strlen("::") : qualified);
	return g_hash_table_contains(outlines->in_dwarf, bare) ? g_steal_pointer(&bare)
							       : g_steal_pointer(&key);
}

struct source_function *outlines_find(struct outlines *outlines, const char *name)
{
	void *function;
	if (!g_hash_table_lookup_extended(outlines->by_name, name, NULL, &function)) {
		g_autofree char *key = key_of(outlines, name);
		function = g_hash_table_lookup(outlines->by_key, key);
		g_hash_table_insert(outlines->by_name, (void *)name, function);
	}
	return function;
}

static struct source_function *function_named(struct outlines *outlines, const char *name)
{
	struct source_function *function = outlines_find(outlines, name);
	if (function)
		return function;
	function = g_new(struct source_function, 1);
	*function = (struct source_function){name, outlines->functions->len,
					     .lines = ARRAY_OF(uint32_t)};
	g_ptr_array_add(outlines->functions, function);
	g_hash_table_insert(outlines->by_key, key_of(outlines, name), function);
	g_hash_table_insert(outlines->by_name, (void *)name, function);
	return function;
}

struct outline_lines_entry *outline_add_line(struct outline *outline,
					     const struct source_function *function, uint32_t line,
					     uint32_t discriminator)
{
	struct outline_lines_entry *entry =
		outline_lines_get(&outline->lines, function->index, line);
	entry->has_code = true;
	entry->discriminators |= (1U << discriminator % 32) & ~1U;
	outline->has_discriminators |= entry->discriminators;
	return entry;
}

static uint64_t site_of(const struct source_function *function, uint32_t line)
{
	return (uint64_t)function->index << 32 | line;
}

bool outline_has_call(const struct outline *outline, const struct source_function *function,
		      uint32_t line, const struct source_function *callee)
{
	return outline_calls_find(&outline->calls, site_of(function, line), callee);
}

void outline_add_call(struct outline *outline, const struct source_function *function,
		      uint32_t line, struct source_function *callee)
{
	if (outline_has_call(outline, function, line, callee))
		return;
	outline_calls_add(&outline->calls, site_of(function, line), callee);
	struct outline_lines_entry *entry = outline_add_line(outline, function, line, 0);
	entry->callees = g_slist_prepend(entry->callees, callee);
}

static struct source_function *function_of(struct outlines *outlines,
					   const struct sample_file *file, uint32_t copy)
{
	return function_named(outlines,
			      g_array_index(file->copies, struct function_copy, copy).name);
}

static int compare_lines(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void outline_profile(struct outlines *outlines, const struct sample_file *file)
{
	struct outline *profile = &outlines->profile;
	ARRAY_FOREACH(const struct function_copy, copy, file->copies) {
		struct source_function *function = function_named(outlines, copy->name);
		/* For GCC, the copies of a function that only ran inlined are summed at the top. */
		function->had_return |= copy->caller == NO_CALLER && !outlines->is_gcc;
		function->was_inlined |= copy->caller != NO_CALLER || file->has_contexts;
		if (copy->caller != NO_CALLER)
			outline_add_call(profile, function_of(outlines, file, copy->caller),
					 copy->line, function);
	}
	ARRAY_FOREACH(const struct copy_count, count, file->counts) {
		outline_add_line(profile, function_of(outlines, file, count->copy), count->line,
				 count->discriminator)
			->weight += (double)count->count;
		outlines->is_complete |= !count->count;
	}
	ARRAY_FOREACH(const struct copy_call, call, file->calls)
		outline_add_call(profile, function_of(outlines, file, call->copy), call->line,
				 function_named(outlines, call->callee));
	TABLE_FOREACH(entry, &profile->lines) {
		struct source_function *function = outlines->functions->pdata[entry->function];
		g_array_append_val(function->lines, entry->line);
	}
	for (size_t i = 0; i < outlines->functions->len; i++) {
		struct source_function *function = outlines->functions->pdata[i];
		g_array_sort(function->lines, compare_lines);
		/* A context can stand for an inlined copy, and GCC's profiles leave out some lines.
		 */
		if (file->has_contexts || file->is_gcc)
			function->had_return = false;
	}
}

static void function_free(void *function)
{
	g_array_unref(((struct source_function *)function)->lines);
	g_free(function);
}

static void outline_init(struct outline *outline)
{
	outline_lines_init(&outline->lines);
	outline_calls_init(&outline->calls);
}

static void outline_clear(struct outline *outline)
{
	TABLE_FOREACH(entry, &outline->lines)
		g_slist_free(entry->callees);
	outline_lines_clear(&outline->lines);
	outline_calls_clear(&outline->calls);
}

struct outlines *outlines_new(const struct sample_file *file, const GPtrArray *dwarf_names)
{
	struct outlines *outlines = g_new(struct outlines, 1);
	*outlines = (struct outlines){
		.functions = g_ptr_array_new_with_free_func(function_free),
		.by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.by_name = g_hash_table_new(NULL, NULL),
		.in_dwarf = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.is_gcc = file->is_gcc,
	};
	for (size_t i = 0; i < dwarf_names->len; i++)
		g_hash_table_add(outlines->in_dwarf, common_name(outlines, dwarf_names->pdata[i]));
	outline_init(&outlines->profile);
	outline_init(&outlines->binary);
	outline_profile(outlines, file);
	return outlines;
}

void outlines_free(struct outlines *outlines)
{
	outline_clear(&outlines->profile);
	outline_clear(&outlines->binary);
	g_hash_table_unref(outlines->by_name);
	g_hash_table_unref(outlines->by_key);
	g_hash_table_unref(outlines->in_dwarf);
	g_ptr_array_unref(outlines->functions);
	g_free(outlines);
}
