#include "symbolize/kernel/kallsyms.h"

#include "core/base/error.h"
#include "symbolize/elf_file.h"

/* A line is "ADDRESS TYPE NAME", and for a module a tab and "[OWNER]". */
static void add_line(struct kallsyms *kallsyms, char *line)
{
	char *rest;
	struct kallsym symbol = {.address = g_ascii_strtoull(line, &rest, 16)};
	if (!symbol.address || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return;
	char type = rest[1];
	rest += 3;
	symbol.name = strsep(&rest, " \t\r");
	symbol.is_global = g_ascii_isupper(type);
	if (g_str_equal(symbol.name, "_edata") && !rest)
		kallsyms->data_end = symbol.address;
	/* Arm's $x and $d only mark code and data. */
	if (!strchr("TtWw", type) || !*symbol.name || *symbol.name == '$')
		return;

	rest = rest ? strchr(rest, '[') : NULL;
	const char *owner = rest ? (rest++, strsep(&rest, "]")) : KERNEL_OWNER;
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

struct kallsyms *kallsyms_read(const char *path, GError **error)
{
	char *text = read_regular_file(path, error);
	if (!text)
		return NULL;
	struct kallsyms *kallsyms = g_new0(struct kallsyms, 1);
	kallsyms->path = g_strdup(path);
	kallsyms->text = text;
	kallsyms->by_owner =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
	bool is_hidden = g_str_has_prefix(text, "00000000");
	while (text)
		add_line(kallsyms, strsep(&text, "\n"));

	GHashTableIter each;
	g_hash_table_iter_init(&each, kallsyms->by_owner);
	for (void *symbols; g_hash_table_iter_next(&each, NULL, &symbols);)
		g_array_sort(symbols, by_address);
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
	g_hash_table_unref(kallsyms->by_owner);
	g_free(kallsyms->text);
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
