#include "library/inputs/function_name.h"

#include <inttypes.h>

#include "core/base/array.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "exporter/stacks/demangle.h"
#include "symbolize/elf/symbols.h"

enum {
	MAX_LISTED = 5,
	LONGEST_COMPARED = 128, /* bytes of a name, for its edit distance */
};

struct ran_function {
	struct binary *binary;
	uint64_t start;
	const char *symbol;
};

/* Go's names have dots of their own, so only the known suffixes of compilers are dropped. */
static char *without_suffixes(const char *symbol)
{
	static const char *const suffixes[] = {"cold", "part",	     "isra",	    "constprop",
					       "llvm", "lto_priv",   "specialized", "__uniq",
					       "abi0", "localalias", NULL};
	char *stem = g_strdup(symbol);
	for (char *dot; (dot = strrchr(stem, '.'));) {
		bool is_number = !dot[1 + strspn(dot + 1, "0123456789")];
		if (!is_number && !g_strv_contains(suffixes, dot + 1))
			break;
		*dot = '\0';
	}
	return stem;
}

static bool symbol_is(const char *symbol, const char *text)
{
	if (!symbol)
		return false;
	g_autofree char *stem = without_suffixes(symbol);
	if (g_str_equal(symbol, text) || g_str_equal(stem, text))
		return true;
	enum demangling most = strpbrk(text, "<(") ? DEMANGLE_ALL : DEMANGLE_SHORT;
	for (enum demangling how = DEMANGLE_SHORT; *symbol == '_' && how <= most; how++) {
		g_autofree char *demangled = demangle(stem, how);
		if (g_str_equal(demangled, text))
			return true;
	}
	return false;
}

static bool has_alias(struct binary *binary, uint64_t start, const char *text)
{
	uint64_t address;
	if (!binary_elf(binary) || !elf_file_address(binary_elf(binary), start, &address))
		return false;
	const GArray *all = binary_symbols(binary)->all;
	const struct symbol *symbols = (const struct symbol *)all->data;
	for (size_t i = ARRAY_PARTITION(at, all->len, symbols[at].address < address);
	     i < all->len && symbols[i].address == address; i++)
		if (symbol_is(symbols[i].name, text))
			return true;
	return false;
}

/* As the profiles name a function that has no symbol. */
static bool is_named_by_offset(const struct module *module, uint64_t start, const char *text)
{
	g_autofree char *file = g_path_get_basename(module->path);
	g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, file, start);
	return g_str_equal(name, text);
}

static bool has_trait(const char *trait, const struct module *module, uint64_t start,
		      const struct function *function)
{
	g_autofree char *binary = g_path_get_basename(module->path);
	g_autofree char *file = g_path_get_basename(function->file);
	g_autofree char *path = g_canonicalize_filename(function->file, "/");
	g_autofree char *line =
		g_strdup_printf(":%" PRIu32, function->line ?: function->implied_line);
	g_autofree char *offset = g_strdup_printf("0x%" PRIx64, start);
	g_autofree char *bare = g_strndup(
		trait, strlen(trait) - (g_str_has_suffix(trait, line) ? strlen(line) : 0));
	const char *const traits[] = {module->is_kernel ? "kernel" : binary, file, path, offset,
				      NULL};
	return g_strv_contains(traits, bare);
}

/* As the profiles tell functions of one name apart, in "put (libshop.so, cart.c:7)". */
static bool is_named_with_traits(const struct function *function, const struct module *module,
				 uint64_t start, const char *text)
{
	const char *opening = g_str_has_suffix(text, ")") ? g_strrstr(text, " (") : NULL;
	if (!opening)
		return false;
	g_autofree char *name = g_strndup(text, opening - text);
	g_autofree char *list = g_strndup(opening + 2, strlen(opening) - 3);
	g_auto(GStrv) traits = g_strsplit(list, ", ", 0);
	bool is_named = symbol_is(function->name, name);
	for (char **trait = traits; is_named && *trait; trait++)
		is_named = has_trait(*trait, module, start, function);
	return is_named;
}

static bool takes(struct function_filter *filter, const struct module *module, uint64_t start)
{
	struct function_name *name = (struct function_name *)filter;
	struct binary *binary = binaries_find(name->binaries, module);
	struct code_part part = {0};
	if (!binary)
		return false;
	binary_symbol_at(binary, start, &part);
	if (!name->text)
		return !part.symbol || !g_str_has_suffix(part.symbol, "@plt");
	const struct frame *frame = binary_frame_at(binary, start);
	const struct function *function = frame ? frame_outermost(frame)->function : NULL;
	const char *shown = function ? function->name : NULL;
	bool is_meant = symbol_is(shown, name->text) || has_alias(binary, start, name->text) ||
			is_named_by_offset(module, start, name->text) ||
			(function && is_named_with_traits(function, module, start, name->text));
	if (!is_meant)
		g_array_append_vals(name->others, &(struct ran_function){binary, start, shown}, 1);
	name->has_run |= is_meant;
	return is_meant;
}

struct function_name function_name_of(const char *text, struct binaries *binaries)
{
	return (struct function_name){
		{takes}, text, binaries, ARRAY_OF(struct ran_function), false};
}

void function_name_clear(struct function_name *name)
{
	g_clear_pointer(&name->others, g_array_unref);
}

static char *short_name(const char *symbol)
{
	g_autofree char *stem = without_suffixes(symbol);
	g_autofree char *name = demangle(stem, DEMANGLE_SHORT);
	return printable(name);
}

/* Takes the item. */
static void add_to_list(GPtrArray *list, char *item)
{
	if (list->len < MAX_LISTED &&
	    !g_ptr_array_find_with_equal_func(list, item, g_str_equal, NULL))
		g_ptr_array_add(list, item);
	else
		g_free(item);
}

static char *join_list(GPtrArray *list)
{
	g_ptr_array_add(list, NULL);
	return g_strjoinv("\n  ", (char **)list->pdata);
}

/* `others` holds the inlined functions that have been found to have other names. */
static bool has_inlined(const struct ran_function *function, const char *text, GHashTable *others)
{
	struct code_part part;
	if (!binary_symbol_at(function->binary, function->start, &part))
		return false;
	for (uint64_t at = part.start, size; at < part.end; at += size) {
		struct frame innermost;
		size = part.end - at;
		if (!binary_frame_over(function->binary, at, &size, &innermost))
			continue;
		for (const struct frame *frame = &innermost; frame->caller; frame = frame->caller) {
			if (g_hash_table_contains(others, frame->function))
				continue;
			if (symbol_is(frame->function->name, text))
				return true;
			g_hash_table_add(others, (void *)frame->function);
		}
	}
	return false;
}

static bool check_not_inlined(const struct function_name *name, GError **error)
{
	g_autoptr(GHashTable) others = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
	ARRAY_FOREACH(const struct ran_function, function, name->others)
		if (hosts->len < MAX_LISTED && function->symbol &&
		    has_inlined(function, name->text, others))
			add_to_list(hosts, short_name(function->symbol));
	if (!hosts->len)
		return true;
	g_autofree char *list = join_list(hosts);
	return fail(error, ERROR_EMPTY,
		    "%s was inlined, so the trace has no calls of it; mark it noinline, or name a "
		    "function that holds it:\n  %s",
		    name->text, list);
}

/* Levenshtein's. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t length = strnlen(b, LONGEST_COMPARED), row[LONGEST_COMPARED + 1];
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < LONGEST_COMPARED; i++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (a[i] != b[j - 1]);
			diagonal = row[j];
			row[j] = MIN(replaced, 1 + MIN(row[j], row[j - 1]));
		}
	}
	return row[length];
}

struct near_name {
	size_t distance;
	const char *symbol;
};

static int compare_distances(const void *left, const void *right)
{
	const struct near_name *a = left, *b = right;
	return COMPARE(a->distance, b->distance) ?: strcmp(a->symbol, b->symbol);
}

static GPtrArray *list_near_names(const struct function_name *name)
{
	g_autoptr(GArray) near = ARRAY_OF(struct near_name);
	g_autofree char *wanted = g_ascii_strdown(name->text, strcspn(name->text, "<("));
	ARRAY_FOREACH(const struct ran_function, function, name->others) {
		if (!function->symbol)
			continue;
		g_autofree char *shown = short_name(function->symbol);
		g_autofree char *lower = g_ascii_strdown(shown, -1);
		struct near_name entry = {edit_distance(lower, wanted), function->symbol};
		if (strstr(lower, wanted) || 4 * entry.distance <= strlen(wanted) + 2)
			g_array_append_val(near, entry);
	}
	g_array_sort(near, compare_distances);
	GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
	ARRAY_FOREACH(const struct near_name, entry, near)
		add_to_list(list, short_name(entry->symbol));
	return list;
}

/* The path of a binary that ran and has the function, or NULL. */
static const char *find_owner(const struct function_name *name)
{
	g_autoptr(GHashTable) searched = g_hash_table_new(NULL, NULL);
	ARRAY_FOREACH(const struct ran_function, function, name->others) {
		if (!g_hash_table_add(searched, function->binary) || !binary_elf(function->binary))
			continue;
		ARRAY_FOREACH(const struct symbol, symbol, binary_symbols(function->binary)->all)
			if (symbol_is(symbol->name, name->text))
				return binary_path(function->binary);
	}
	return NULL;
}

bool function_name_check(const struct function_name *name, GError **error)
{
	if (!name->text || name->has_run || !name->others->len)
		return true;
	if (!check_not_inlined(name, error))
		return false;
	const char *owner = find_owner(name);
	g_autofree char *cause =
		owner ? g_strdup_printf("%s is in %s, but never ran in the trace", name->text,
					owner)
		      : g_strdup_printf("no function named %s ran in the trace", name->text);
	g_autoptr(GPtrArray) near = list_near_names(name);
	if (!near->len)
		return fail(error, ERROR_EMPTY, "%s; `trace2prof report` lists those that did",
			    cause);
	g_autofree char *list = join_list(near);
	return fail(error, ERROR_EMPTY, "%s; choose one that did, such as:\n  %s", cause, list);
}
