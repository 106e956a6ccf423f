/*
 * A line's code is spread over blocks. Some follow each other in one run of the line, while others
 * are alternatives or copies that optimization made. So a line's count is the fewest runs that
 * explain the counts of its blocks, where each turn of a loop is a run of its own, as in gcov.
 */
#include "exporter/lcov/coverage.h"

#include "core/base/table.h"
#include "exporter/lcov/flow.h"

/* One inlined copy of a line, and its blocks that ran. */
DEFINE_TABLE2(line_copies, struct covered_line *, line, const struct frame *, caller,
	      GArray *blocks);
DEFINE_TABLE2(inlined_calls, const struct covered_function *, function, const struct frame *,
	      caller);

/* The state while one function is added. */
struct sweep {
	GTree *files;
	GHashTable *by_pointer; /* the files, by the paths that frames have */
	struct flow_source source;
	GArray *blocks;
	uint32_t block; /* the current one */
	struct line_copies copies;
	struct inlined_calls inlined;
};

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
	return strcmp(a, b);
}

static int compare_lines(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
	return COMPARE(GPOINTER_TO_UINT(a), GPOINTER_TO_UINT(b));
}

static int compare_branches(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
	const struct covered_branch *a = left, *b = right;
	return strcmp(a->function, b->function) ?: COMPARE(a->offset, b->offset);
}

static void free_line(void *pointer)
{
	struct covered_line *line = pointer;
	g_clear_pointer(&line->branches, g_tree_unref);
	g_free(line);
}

static void free_file(void *pointer)
{
	struct covered_file *file = pointer;
	g_tree_unref(file->lines);
	g_tree_unref(file->functions);
	g_free(file);
}

GTree *coverage_new(void)
{
	return g_tree_new_full(compare_names, NULL, g_free, free_file);
}

static void *get_or_add(GTree *tree, const void *key, size_t size)
{
	void *value = g_tree_lookup(tree, key);
	if (!value)
		g_tree_insert(tree, (void *)key, value = g_malloc0(size));
	return value;
}

/* Units in different folders reach one header by different relative paths. */
static struct covered_file *file_named(struct sweep *sweep, const char *path)
{
	struct covered_file *file = g_hash_table_lookup(sweep->by_pointer, path);
	if (file)
		return file;
	g_autofree char *plain =
		g_path_is_absolute(path) ? g_canonicalize_filename(path, "/") : g_strdup(path);
	file = g_tree_lookup(sweep->files, plain);
	if (!file) {
		file = g_new(struct covered_file, 1);
		file->lines = g_tree_new_full(compare_lines, NULL, NULL, free_line);
		file->functions = g_tree_new_full(compare_names, NULL, NULL, g_free);
		g_tree_insert(sweep->files, g_steal_pointer(&plain), file);
	}
	g_hash_table_insert(sweep->by_pointer, (void *)path, file);
	return file;
}

/* NULL if the code belongs to no line. */
static struct covered_line *line_at(struct sweep *sweep, const char *path, uint32_t number)
{
	return *path && number ? get_or_add(file_named(sweep, path)->lines,
					    GUINT_TO_POINTER(number), sizeof(struct covered_line))
			       : NULL;
}

static const struct flow_block *current_block(const struct sweep *sweep)
{
	return &g_array_index(sweep->blocks, struct flow_block, sweep->block);
}

/* Adds the current block to a copy of the line. */
static void add_to_line(struct sweep *sweep, struct covered_line *line, const struct frame *caller)
{
	if (!line || !current_block(sweep)->count)
		return;
	struct line_copies_entry *copy = line_copies_get(&sweep->copies, line, caller);
	GArray *blocks = copy->blocks = copy->blocks ?: ARRAY_OF(uint32_t);
	if (!blocks->len || g_array_index(blocks, uint32_t, blocks->len - 1) != sweep->block)
		g_array_append_val(blocks, sweep->block);
}

/* Goes forward through the blocks, and tracks how much of each one's flow may be counted already.
 */
static uint64_t count_runs(const GArray *blocks, const GArray *members)
{
	const uint32_t *member = (const uint32_t *)members->data;
	uint32_t first = member[0], last = member[members->len - 1];
	uint64_t *counted = g_new0(uint64_t, last - first + 1);
	uint64_t runs = 0;
	for (uint32_t i = first; i <= last; i++) {
		const struct flow_block *block = &g_array_index(blocks, struct flow_block, i);
		uint64_t arrived = 0;
		ARRAY_FOREACH(const struct flow_edge, edge, block->arrivals)
			if (edge->from >= first && edge->from < i)
				arrived += MIN(edge->count, counted[edge->from - first]);
		counted[i - first] = MIN(arrived, block->count);
		if (i == *member) {
			runs += block->count - counted[i - first];
			counted[i - first] = block->count;
			member++;
		}
	}
	g_free(counted);
	return runs;
}

static struct covered_function *function_of(struct sweep *sweep, const struct function *function)
{
	if (!*function->file || !function->line)
		return NULL;
	struct covered_function *covered = get_or_add(file_named(sweep, function->file)->functions,
						      function->name, sizeof(*covered));
	covered->line = function->line;
	return covered;
}

static bool jumps_within(const struct sweep *sweep, uint32_t block, const struct frame *call)
{
	const struct frame *frame =
		binary_frame_at(sweep->source.code->binary,
				g_array_index(sweep->blocks, struct flow_block, block).last);
	while (frame && (frame->function != call->function || frame->caller != call->caller))
		frame = frame->caller;
	return frame;
}

/* A loop may begin with a function's first instruction. */
static void add_entry(struct sweep *sweep, const struct frame *frame)
{
	struct covered_function *function = function_of(sweep, frame->function);
	uint64_t calls = current_block(sweep)->count;
	ARRAY_FOREACH(const struct flow_edge, edge, current_block(sweep)->arrivals)
		if (edge->from >= sweep->block && jumps_within(sweep, edge->from, frame))
			calls -= MIN(calls, edge->count);
	if (!function)
		return;
	function->calls += calls;
	line_at(sweep, frame->function->file, function->line)->calls += calls;
}

/* An inlined call has no entry of its own, so the first of its blocks that ran stands for one. */
static void add_inlined(struct sweep *sweep, const struct frame *frame)
{
	const struct covered_function *function = function_of(sweep, frame->function);
	if (!function || !current_block(sweep)->count ||
	    inlined_calls_find(&sweep->inlined, function, frame->caller))
		return;
	inlined_calls_add(&sweep->inlined, function, frame->caller);
	add_entry(sweep, frame);
}

/* Inlined code also belongs to the lines that call it. */
static void add_frames(struct sweep *sweep, const struct frame *frame)
{
	for (; frame; frame = frame->caller) {
		add_to_line(sweep, line_at(sweep, frame->file, frame->line), frame->caller);
		if (frame->caller)
			add_inlined(sweep, frame);
	}
}

static void add_branch(struct sweep *sweep, const struct frame *frame)
{
	const struct flow_block *block = current_block(sweep);
	struct covered_line *line = frame ? line_at(sweep, frame->file, frame->line) : NULL;
	if (!line)
		return;
	line->branches = line->branches ?: g_tree_new_full(compare_branches, NULL, g_free, NULL);
	const struct covered_branch key = {frame_outermost(frame)->function->name,
					   .offset = block->last - block->part->start};
	struct covered_branch *branch = g_tree_lookup(line->branches, &key);
	if (!branch) {
		branch = g_memdup2(&key, sizeof(key));
		g_tree_insert(line->branches, branch, branch);
	}
	branch->not_taken += block->count - block->taken;
	branch->taken += block->taken;
}

/* Compilers split `f.cold` and `f.part.0` off a function that has been entered already. */
static bool is_entry(const struct flow_block *block)
{
	const char *symbol = block->part->symbol ?: "";
	return block->start == block->part->start && !strstr(symbol, ".cold") &&
	       !strstr(symbol, ".part.");
}

static void add_block(struct sweep *sweep)
{
	struct binary *binary = sweep->source.code->binary;
	const struct flow_block *block = current_block(sweep);
	const struct frame *first = binary_frame_at(binary, block->start), *latest = NULL;
	if (first && is_entry(block))
		add_entry(sweep, frame_outermost(first));
	for (uint64_t at = block->start; at < block->end; at++) {
		const struct frame *frame = binary_frame_at(binary, at);
		if (frame != latest)
			add_frames(sweep, latest = frame);
	}
	if (block->exit.conditional && flow_is_branch(block->exit.flow))
		add_branch(sweep, binary_frame_at(binary, block->last));
}

static void add_function(struct sweep *sweep, const GArray *parts)
{
	g_autoptr(GArray) blocks = sweep->blocks = flow_blocks(&sweep->source, parts);
	line_copies_init(&sweep->copies);
	inlined_calls_init(&sweep->inlined);
	for (sweep->block = 0; sweep->block < blocks->len; sweep->block++)
		add_block(sweep);
	TABLE_FOREACH(copy, &sweep->copies) {
		copy->line->runs += count_runs(blocks, copy->blocks);
		g_array_unref(copy->blocks);
	}
	line_copies_clear(&sweep->copies);
	inlined_calls_clear(&sweep->inlined);
}

/* A linker that folds equal functions leaves DWARF for each, but the code ran only once. */
static bool is_folded(struct sweep *sweep, const GArray *parts, const char *name)
{
	const struct frame *frame = binary_frame_at(
		sweep->source.code->binary, g_array_index(parts, struct code_part, 0).start);
	return frame && !g_str_equal(frame_outermost(frame)->function->name, name);
}

void coverage_add(GTree *files, const struct executed *code)
{
	g_autoptr(GArray) counts = executed_blocks(code);
	g_autoptr(GHashTable) by_pointer = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	struct sweep sweep = {files, by_pointer, .source = {code, counts, code->ranges->isa}};
	g_autoptr(GPtrArray) names = binary_function_names(code->binary);
	for (size_t i = 0; i < names->len; i++) {
		char *name = g_ptr_array_index(names, i);
		if (!name || !g_hash_table_add(seen, name))
			continue;
		g_autoptr(GArray) parts = binary_parts_named(code->binary, name);
		if (parts->len && !is_folded(&sweep, parts, name))
			add_function(&sweep, parts);
	}
}
