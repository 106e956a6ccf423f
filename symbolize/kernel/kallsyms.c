#include "symbolize/kernel/kallsyms.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "symbolize/elf/files.h"

#include <string.h>

#define BLANKS " \t"

enum {
	FEWEST_REAL_SYMBOLS = 100 /* a shorter list was more likely written by hand than cut */
};

/* Ends the next word with a NUL, and returns it; "" if there is none. */
static const char *take_word(char **rest)
{
	if (!*rest)
		return "";
	*rest += strspn(*rest, BLANKS);
	return strsep(rest, BLANKS);
}

/* A line is "ADDRESS TYPE NAME", and for a module "[OWNER]". */
static void add_line(struct kallsyms *kallsyms, char *line, bool *is_hidden)
{
	char *rest;
	struct kallsym symbol = {.address = g_ascii_strtoull(line, &rest, 16)};
	if (rest == line || !g_ascii_isspace(*rest))
		return;
	const char *type = take_word(&rest);
	symbol.name = take_word(&rest);
	symbol.is_global = g_ascii_isupper(*type);
	rest = rest ? strchr(rest, '[') : NULL;
	const char *owner = rest ? (rest++, strsep(&rest, "]")) : KERNEL_OWNER;
	if (g_str_equal(symbol.name, "_edata") && g_str_equal(owner, KERNEL_OWNER))
		kallsyms->data_end = symbol.address;
	kallsyms->has_text_end |= g_str_equal(symbol.name, "_etext");
	/* Arm's $x and $d only mark code and data. */
	if (!*symbol.name || *symbol.name == '$' || type[1] || !strchr("TtWw", *type))
		return;
	if (!symbol.address) {
		*is_hidden = true;
		return;
	}
	GArray *symbols = g_hash_table_lookup(kallsyms->by_owner, owner);
	if (!symbols) {
		symbols = ARRAY_OF(struct kallsym);
		g_hash_table_insert(kallsyms->by_owner, (void *)owner, symbols);
	}
	g_array_append_val(symbols, symbol);
}

static int by_address(const void *left, const void *right)
{
	const struct kallsym *a = left, *b = right;
	return COMPARE(a->address, b->address);
}

/* Modules come last, and their lines end with a bracket. */
static bool ends_within_line(const struct kallsyms *kallsyms, GBytes *text)
{
	size_t size;
	const char *bytes = g_bytes_get_data(text, &size);
	return kallsyms->has_text_end && g_hash_table_size(kallsyms->by_owner) > 1 &&
	       !strchr("]\r\n", bytes[size - 1]);
}

static void note_cut(struct kallsyms *kallsyms, GBytes *text)
{
	GArray *own = g_hash_table_lookup(kallsyms->by_owner, KERNEL_OWNER);
	bool lacks_end = own && own->len >= FEWEST_REAL_SYMBOLS && !kallsyms->has_text_end;
	kallsyms->is_cut = lacks_end || ends_within_line(kallsyms, text);
}

struct kallsyms *kallsyms_read(const char *path, GError **error)
{
	g_autoptr(GBytes) text = read_bytes(path, error);
	if (!text)
		return NULL;
	GStrv lines = text_lines(text);
	struct kallsyms *kallsyms = g_new0(struct kallsyms, 1);
	kallsyms->path = g_strdup(path);
	kallsyms->lines = lines;
	kallsyms->by_owner =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
	bool is_hidden = false;
	for (char **line = lines; *line; line++)
		add_line(kallsyms, *line, &is_hidden);

	GHashTableIter each;
	g_hash_table_iter_init(&each, kallsyms->by_owner);
	for (void *symbols; g_hash_table_iter_next(&each, NULL, &symbols);)
		g_array_sort(symbols, by_address);
	note_cut(kallsyms, text);
	if (g_hash_table_size(kallsyms->by_owner))
		return kallsyms;
	kallsyms_free(kallsyms);
	(void)fail(error, ERROR_INPUT, "%s %s", path,
		   is_hidden ? "hides the kernel's addresses, which only root may read"
			     : "lists no kernel symbols");
	return NULL;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	g_hash_table_unref(kallsyms->by_owner);
	g_strfreev(kallsyms->lines);
	g_free(kallsyms->path);
	g_free(kallsyms);
}

const GArray *kallsyms_of(const struct kallsyms *kallsyms, const char *owner)
{
	return g_hash_table_lookup(kallsyms->by_owner, owner);
}

uint64_t kallsyms_address(const struct kallsyms *kallsyms, const char *name)
{
	const GArray *symbols = kallsyms_of(kallsyms, KERNEL_OWNER);
	if (!symbols)
		return 0;
	ARRAY_FOREACH(struct kallsym, symbol, symbols)
		if (g_str_equal(symbol->name, name))
			return symbol->address;
	return 0;
}

bool kallsyms_owner_is_generated(const char *owner)
{
	return g_str_equal(owner, "bpf") || g_str_has_prefix(owner, "__builtin__");
}
