#include "symbolize/jit/perf_map.h"

#include "core/base/error.h"
#include "symbolize/elf/files.h"
#include "symbolize/elf/symbols.h"

/* A line is "ADDRESS SIZE NAME". The numbers are hex, and the name may hold spaces. */
static void add_line(struct symbols *symbols, char *line)
{
	char *after_address, *name;
	uint64_t start = g_ascii_strtoull(line, &after_address, 16) & MAX_FILE_OFFSET;
	uint64_t size = g_ascii_strtoull(after_address, &name, 16);
	if (after_address > line && name > after_address && g_ascii_isspace(*name) &&
	    *g_strstrip(name))
		symbols_add(symbols, name, start, start + size);
}

struct binary *perf_map_open(const char *path, GError **error)
{
	g_auto(GStrv) lines = read_lines(path, error);
	if (!lines)
		return NULL;
	struct symbols *symbols = symbols_new();
	for (char **line = lines; *line; line++)
		add_line(symbols, *line);
	if (!symbols->functions->len) {
		symbols_free(symbols);
		(void)fail(error, ERROR_INPUT, "%s has no line of the form \"ADDRESS SIZE NAME\"",
			   path);
		return NULL;
	}
	g_autofree char *problem = g_strdup_printf("%s names the code of a JIT compiler, but gives "
						   "no source lines; choose another binary",
						   path);
	return binary_of_symbols(path, symbols, problem);
}
