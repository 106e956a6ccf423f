/* Compares our inline stacks with llvm-symbolizer's. */
#pragma once

#include "symbolize/binary/binary.h"
#include "tests/programs/parts.h"

#include <inttypes.h>

/* As llvm-symbolizer --verbose, without the function's file, which it often misses for gcc. */
static inline void describe_stack(GString *out, const struct frame *frame)
{
	for (; frame; frame = frame->caller) {
		const struct function *function = frame->function;
		g_string_append_printf(out, "%s\n  Filename: %s\n", function->name, frame->file);
		if (function->line)
			g_string_append_printf(out, "  Function start line: %u\n", function->line);
		g_string_append_printf(out, "  Line: %u\n", frame->line);
		if (frame->discriminator)
			g_string_append_printf(out, "  Discriminator: %u\n", frame->discriminator);
	}
}

/* `offsets` is an array of uint64_t. Returns how many of them lie in inlined code. */
static inline size_t check_stacks(const char *path, const GArray *offsets)
{
	g_autoptr(Binary) binary = binary_open_elf(path, NULL);
	REQUIRE(binary);
	g_autoptr(GString) addresses = g_string_new("");
	g_autoptr(GString) ours = g_string_new("");
	uint64_t bias = code_bias(path);
	size_t inlined = 0;
	for (size_t i = 0; i < offsets->len; i++) {
		uint64_t offset = g_array_index(offsets, uint64_t, i);
		g_string_append_printf(addresses, "0x%" PRIx64 "\n", offset + bias);
		const struct frame *frame = binary_frame_at(binary, offset);
		if (!frame || !frame->function->in_dwarf)
			continue;
		g_string_append_printf(ours, "0x%" PRIx64 "\n", offset + bias);
		describe_stack(ours, frame);
		g_string_append_c(ours, '\n');
		inlined += frame->caller != NULL;
	}
	write_file("addresses", addresses->str);
	write_file("ours", ours->str);
	/*
	 * Given symbols, llvm-symbolizer would name the outermost function after them. It prints ??
	 * outside DWARF's functions, and within those that the linker discarded.
	 */
	SHELL_OK("llvm-objcopy-19 --strip-all --keep-section='.debug*' '%s' dwarf-only", path);
	const char *theirs = SHELL_OK(
		"llvm-symbolizer-19 --obj=dwarf-only --verbose --no-demangle -a <addresses");
	theirs = replaced(theirs, "^  (Column|Function start [af]).*\n", "");
	write_file("theirs", paragraphs_without(theirs, "\\?\\?"));
	SHELL_OK("diff -U6 theirs ours");
	return inlined;
}

/* Likewise for every `step`th byte of what ran, which is given in the `ranges` format. */
static inline size_t check_executed_stacks(const char *path, const char *ranges, unsigned step)
{
	g_autoptr(GArray) offsets = g_array_new(false, false, sizeof(uint64_t));
	uint64_t next = 0;
	FOR_EACH(range, split_lines(lines_with(ranges, "^\\w+-\\w+:"))) {
		uint64_t last = hex(strchr(range, '-') + 1);
		for (next = MAX(next, hex(range)); next <= last; next += step)
			g_array_append_val(offsets, next);
	}
	return check_stacks(path, offsets);
}
