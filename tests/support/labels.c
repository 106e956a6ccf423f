#include "tests/support/labels.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MACROS                                                                           \
	".macro function name; .globl \\name; .type \\name, %function; \\name:; .endm\n" \
	".macro end name; .size \\name, . - \\name; .endm\n"

enum {
	CODE_OFFSET = 0x1000,
	MAPPING_SIZE = 0x1000
};

static const char *const engines[] = {"native", "reference"};

static GHashTable *addresses; /* by label */
static GHashTable *labels;    /* by place */

static const char *place(const char *program, uint64_t offset)
{
	return text("%s+%" PRIx64, program, offset);
}

static const char *object_format(const char *arch)
{
	return g_str_equal(arch, "aarch64") ? "elf64-littleaarch64" : "elf64-x86-64";
}

struct perf_map assemble(const char *arch, const char *name, uint64_t address, const char *source)
{
	if (!addresses) {
		addresses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
		labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	}
	write_file("code.s", text("%s%s\n", MACROS, source));
	/* Unless it is told the format, nm loads every linker plugin, which takes 50 ms. */
	const char *symbols =
		SHELL_OK("tool=%s-linux-gnu address=%#" PRIx64 " && $tool-as code.s -o code.o && "
			 "$tool-ld code.o -z max-page-size=%d -Ttext=$address -e $address "
			 "-x --build-id=none -o '%s' && "
			 "$tool-nm --target=%s code.o",
			 arch, address, CODE_OFFSET, name, object_format(arch));
	FOR_EACH(line, split_lines(symbols)) {
		uint64_t offset = hex(line);
		const char *label = strrchr(line, ' ') + 1;
		g_hash_table_insert(addresses, g_strdup(label), GSIZE_TO_POINTER(address + offset));
		g_hash_table_insert(labels, g_strdup(place(name, CODE_OFFSET + offset)),
				    g_strdup(label));
	}
	return (struct perf_map){text("/%s", name), address, MAPPING_SIZE, CODE_OFFSET, NULL};
}

uint64_t address_of(const char *label)
{
	uint64_t address = GPOINTER_TO_SIZE(g_hash_table_lookup(addresses, label));
	if (!address)
		check_abort(text("there is no label %s", label), __FILE__, __LINE__);
	return address;
}

const char *sorted_words(const char *words)
{
	return one_line(sorted_lines(captures(words, "[^ \n]+")));
}

const char *spell_stacks(const char *folded)
{
	return sorted_words(replaced(folded, " ", ":"));
}

static const char *label_at(const char *program, const char *hex)
{
	uint64_t offset = g_ascii_strtoull(hex, NULL, 16);
	const char *where = place(program, offset);
	return offset ? g_hash_table_lookup(labels, where) ?: where : "0";
}

const char *spell_ranges(const char *ranges)
{
	g_autoptr(GString) words = g_string_new("");
	char **lines = split_lines(ranges);
	const char *program = "";
	/* A binary's path follows its counts. */
	for (size_t i = g_strv_length(lines); i--;) {
		const char *dash = strchr(lines[i], '-');
		if (g_str_has_prefix(lines[i], "// /"))
			program = strrchr(lines[i], '/') + 1;
		else if (dash && *lines[i] != '/')
			g_string_append_printf(words, " %s%c%s%s", label_at(program, lines[i]),
					       dash[1] == '>' ? '>' : '-',
					       label_at(program, dash + 1 + (dash[1] == '>')),
					       strchr(dash, ':'));
	}
	return sorted_words(words->str);
}

static struct result export(const char *engine, const char *options, const char *file, int line)
{
	struct result result =
		shell("trace2prof export --symfs . --decoder %s --stats stats.json -o - %s", engine,
		      options);
	shell_output(result, file, line);
	return result;
}

const char *check_counts(const char *options, const char *expected, const char *file, int line)
{
	struct result result;
	for (size_t i = G_N_ELEMENTS(engines); i--;) {
		result = export(engines[i], text("-f ranges %s", options), file, line);
		check_text(text("%s: %s", engines[i], spell_ranges(result.out)),
			   text("%s: %s", engines[i], sorted_words(expected)), file, line);
	}
	return result.err;
}

void check_stacks(const char *expected, const char *file, int line)
{
	for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
		const char *stacks = export(engines[i], "-f folded", file, line).out;
		check_text(text("%s: %s", engines[i], spell_stacks(stacks)),
			   text("%s: %s", engines[i], sorted_words(expected)), file, line);
	}
}

uint64_t statistic(const char *key)
{
	const char *entry = strstr(read_file("stats.json"), text("\"%s\":", key));
	REQUIRE(entry);
	return g_ascii_strtoull(strchr(entry, ':') + 1, NULL, 10);
}
