#include "library/check/survey.h"

#include "exporter/gcc/source.h"
#include "symbolize/elf/symbols.h"

struct survey {
	struct outlines *outlines;
	struct binary *binary;
	enum isa isa;
	bool packs_discriminators; /* as clang does, unless they are flow-sensitive */
	bool has_dwarf;
	bool is_in_loop;       /* the instruction in hand */
	GHashTable *no_starts; /* for source_frame_around */
	GArray *statements;    /* scratch */
};

/* Profiles hold only the base, which is the same in every build of the same source. */
static uint32_t base_discriminator(const struct survey *survey, uint32_t packed)
{
	if (!survey->packs_discriminators)
		return packed;
	return packed & 1 ? 0 : packed >> 1;
}

/* Returns NULL if the profile lacks the function. */
static struct source_function *meet(struct survey *survey, const char *name,
				    const struct function *declared)
{
	struct source_function *function = outlines_find(survey->outlines, name);
	if (!function)
		return NULL;
	function->is_present = true;
	if (!declared->in_dwarf || !declared->line)
		return function;
	const struct function *other = function->declared ?: declared;
	function->has_namesakes |= other->line != declared->line;
	function->declared = other;
	return function;
}

static bool has_offset(const struct frame *frame)
{
	return frame->function->line && frame->line >= frame->function->line;
}

/* Returns NULL if the line has no offset in the function, as line 0 has not. */
static struct outline_lines_entry *add_line(struct survey *survey, struct source_function *function,
					    const struct frame *frame)
{
	if (!function || !has_offset(frame))
		return NULL;
	uint32_t line = frame->line - frame->function->line;
	if (frame->file == frame->function->file)
		function->last_line = MAX(function->last_line, line);
	function->has_loop |= survey->is_in_loop;
	struct outline_lines_entry *entry =
		outline_add_line(&survey->outlines->binary, function, line,
				 base_discriminator(survey, frame->discriminator));
	entry->is_in_loop |= survey->is_in_loop;
	return entry;
}

/* `callee` is the name of what the frame's line calls, or NULL. */
static struct outline_lines_entry *add_frame(struct survey *survey, const struct frame *frame,
					     const char *callee)
{
	struct source_function *function = meet(survey, frame->function->name, frame->function);
	if (function && !frame->caller)
		function->has_return = true;
	struct outline_lines_entry *line = add_line(survey, function, frame);
	struct source_function *called = callee ? outlines_find(survey->outlines, callee) : NULL;
	if (line && called)
		outline_add_call(&survey->outlines->binary, function, line->line, called);
	else if (line && callee)
		line->calls_unprofiled = true;
	return line;
}

static void add_stack(struct survey *survey, const struct frame *frame)
{
	survey->has_dwarf |= frame->function->in_dwarf;
	for (const char *callee = NULL; frame; frame = frame->caller) {
		add_frame(survey, frame, callee);
		callee = frame->function->name;
	}
}

/* The name of the function that a branch enters, or NULL. */
static const char *callee_at(struct survey *survey, uint64_t target)
{
	struct code_part part;
	if (!binary_symbol_at(survey->binary, target, &part) || part.start != target ||
	    (part.symbol && strstr(part.symbol, ".cold")))
		return NULL;
	const struct frame *frame = binary_frame_at(survey->binary, target);
	return frame && frame->function->in_dwarf ? frame_outermost(frame)->function->name : NULL;
}

static void add_branch(struct survey *survey, const struct frame *frame, uint64_t offset,
		       struct instruction branch)
{
	if (branch.flow == FLOW_CALL || branch.flow == FLOW_JUMP) {
		add_frame(survey, frame, callee_at(survey, offset + branch.displacement));
	} else if (branch.flow == FLOW_INDIRECT_CALL || branch.flow == FLOW_INDIRECT_JUMP) {
		struct outline_lines_entry *line = add_frame(survey, frame, NULL);
		if (line)
			line->calls_indirectly = true;
	}
}

/* GCC marks where a statement begins even if it has moved or removed the code. */
static void add_statements(struct survey *survey, const struct frame *next, uint64_t offset)
{
	g_array_set_size(survey->statements, 0);
	binary_add_statements(survey->binary, offset, survey->statements);
	ARRAY_FOREACH(const struct statement, statement, survey->statements) {
		const struct frame *frame = source_frame_around(survey->no_starts, statement, next);
		const struct source_function *function =
			frame ? outlines_find(survey->outlines, frame->function->name) : NULL;
		if (function)
			outline_lines_get(&survey->outlines->binary.lines, function->index,
					  statement->line - frame->function->line)
				->is_in_loop |= survey->is_in_loop;
	}
}

/* Returns new sorted spans, each from the target of a backward jump to that jump. */
static GArray *loops_of(const struct survey *survey, uint64_t start, uint64_t end)
{
	GArray *loops = ARRAY_OF(struct span);
	struct instruction jump;
	for (uint64_t at = start;
	     at < end && (jump = binary_instruction(survey->binary, survey->isa, at)).length;
	     at += jump.length) {
		uint64_t target = at + jump.displacement;
		if (jump.flow == FLOW_JUMP && target >= start && target <= at)
			spans_add(loops, target, at + jump.length, NULL);
	}
	spans_sort(loops);
	return loops;
}

static void add_code(struct survey *survey, uint64_t start, uint64_t end)
{
	g_autoptr(GArray) loops = loops_of(survey, start, end);
	struct frame frame;
	bool has_frame = false;
	struct instruction instruction;
	for (uint64_t at = start, until = start;
	     at < end && (instruction = binary_instruction(survey->binary, survey->isa, at)).length;
	     at += instruction.length) {
		if (at >= until) {
			uint64_t loop_end = end;
			survey->is_in_loop = spans_find_until(loops, at, &loop_end);
			uint64_t size = loop_end - at;
			has_frame = binary_frame_over(survey->binary, at, &size, &frame);
			if (has_frame)
				add_stack(survey, &frame);
			until = at + size;
		}
		if (!has_frame)
			continue;
		add_branch(survey, &frame, at, instruction);
		if (survey->outlines->is_gcc)
			add_statements(survey, &frame, at);
	}
}

/* Returns a new array of struct code_part, which do not overlap. */
static GArray *code_of(struct binary *binary)
{
	GArray *parts = ARRAY_OF(struct code_part);
	uint64_t done = 0;
	ARRAY_FOREACH(const struct span, span, binary_symbols(binary)->functions) {
		uint64_t address = MAX(span->start, done), offset;
		if (address < span->end && elf_file_offset(binary_elf(binary), address, &offset))
			g_array_append_vals(
				parts,
				&(struct code_part){offset, offset + (span->end - address), NULL},
				1);
		done = MAX(done, span->end);
	}
	return parts;
}

void survey_names(struct binary *binary, GPtrArray *names)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) parts = code_of(binary);
	size_t file_size = binary_elf(binary)->size;
	ARRAY_FOREACH(const struct code_part, part, parts)
		for (uint64_t at = part->start, size; at < MIN(part->end, file_size); at += size) {
			size = part->end - at;
			struct frame innermost;
			if (!binary_frame_over(binary, at, &size, &innermost))
				continue;
			for (const struct frame *frame = &innermost; frame; frame = frame->caller)
				if (frame->function->in_dwarf &&
				    g_hash_table_add(seen, (void *)frame->function))
					g_ptr_array_add(names, (void *)frame->function->name);
		}
}

bool survey_binary(struct outlines *outlines, struct binary *binary)
{
	const struct symbols *symbols = binary_symbols(binary);
	g_autoptr(GHashTable) no_starts = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) statements = ARRAY_OF(struct statement);
	struct survey survey = {outlines, binary,
				.packs_discriminators =
					!outlines->is_gcc && !symbols->marks_flow_sensitive,
				.no_starts = no_starts, .statements = statements};
	if (!elf_file_isa(binary_elf(binary), &survey.isa))
		return false;
	g_autoptr(GArray) parts = code_of(binary);
	ARRAY_FOREACH(const struct code_part, part, parts)
		add_code(&survey, part->start, part->end);
	/* A linker that folds equal functions leaves only the symbol of the others. */
	ARRAY_FOREACH(const struct symbol, symbol, symbols->all)
		meet(&survey, symbol->name, &(struct function){0});
	return survey.has_dwarf;
}
