#include "exporter/gcc/lines.h"

#include "exporter/gcc/choice.h"
#include "exporter/gcc/loops.h"

/* One copy of a source line in the function at hand. */
struct line_copy {
	struct chosen_line chosen; /* first, so that a pointer to it leads back here */
	const struct frame *frame; /* says in which inlined call it lies */
	struct sample_site site;
	uint32_t multiplicity;
	const struct body *body;
	GArray *coded;	       /* the numbers of the blocks with its instructions */
	uint32_t busiest_mark; /* the block in which its statements most often begin, or NO_BLOCK */
	uint32_t tests;	       /* how many conditional branches it has */
	bool has_branch, has_table_jump;
	struct loop_counts loop; /* the highest of the loops that hold it */
};

DEFINE_TABLE2(copy_table, struct sample_line *, line, uint64_t, key, struct line_copy *copy);

struct line_counter {
	struct gcc_builder *builder;
	const struct graph *graph;
	const struct loop_counts *loops; /* by block; NULL for a GCC that needs none */
	struct copy_table copies;
	GArray *statements; /* scratch */
};

static struct sample_line *line_at(struct line_counter *counter, const struct frame *frame,
				   struct sample_site site, const struct home *home)
{
	struct gcc_builder *builder = counter->builder;
	return sample_profile_line(builder->samples, homes_instance(builder, frame, home->function),
				   site);
}

/* `exact` is the position's frame, or a temporary copy of it with another line. */
static struct line_copy *copy_of(struct line_counter *counter, const struct position *position,
				 const struct frame *exact)
{
	struct gcc_builder *builder = counter->builder;
	const struct body *body = homes_body(builder, position);
	struct sample_site site = source_site(builder->versions, builder->starts, exact);
	struct copy_table_entry *entry =
		copy_table_get(&counter->copies,
			       line_at(counter, position->frame, site,
				       &g_array_index(body->homes, struct home, 0)),
			       source_copy(builder->versions, exact));
	if (!entry->copy) {
		entry->copy = g_new(struct line_copy, 1);
		*entry->copy = (struct line_copy){
			.chosen.blocks = ARRAY_OF(uint32_t),
			.frame = position->frame,
			.site = site,
			.multiplicity = source_multiplicity(builder->versions, exact),
			.body = body,
			.coded = ARRAY_OF(uint32_t),
			.busiest_mark = NO_BLOCK,
		};
	}
	return entry->copy;
}

static void add_block(GArray *blocks, uint32_t block)
{
	if (!blocks->len || g_array_index(blocks, uint32_t, blocks->len - 1) != block)
		g_array_append_val(blocks, block);
}

static void note_loop(const struct line_counter *counter, struct line_copy *copy, uint32_t block)
{
	if (!counter->loops)
		return;
	copy->loop.least = MAX(copy->loop.least, counter->loops[block].least);
	copy->loop.header = MAX(copy->loop.header, counter->loops[block].header);
}

/* GCC marks where each statement begins, even if it has moved or removed the code. */
static void add_statement(struct line_counter *counter, const struct statement *statement,
			  const struct position *next, uint32_t block, bool is_in_block)
{
	const struct frame *around =
		source_frame_around(counter->builder->starts, statement, next->frame);
	if (!around)
		return;
	struct frame frame = *around;
	frame.line = statement->line;
	frame.discriminator = statement->discriminator;
	struct line_copy *copy = copy_of(counter, &(struct position){around, next->symbol}, &frame);
	const struct graph_block *blocks = counter->graph->blocks;
	if (copy->busiest_mark == NO_BLOCK ||
	    blocks[block].count > blocks[copy->busiest_mark].count)
		copy->busiest_mark = block;
	if (is_in_block) {
		add_block(copy->chosen.blocks, block);
		note_loop(counter, copy, block);
	}
}

static void add_instruction(struct line_counter *counter, uint32_t index, uint64_t offset,
			    struct instruction instruction)
{
	const struct graph_block *block = &counter->graph->blocks[index];
	struct position position;
	if (!position_at(counter->builder->code, offset, &position))
		return;
	homes_note_name(counter->builder, position_function(&position));
	struct line_copy *copy = copy_of(counter, &position, position.frame);
	add_block(copy->coded, index);
	note_loop(counter, copy, index);
	copy->tests += instruction.conditional;
	copy->has_branch |= flow_is_branch(instruction.flow);
	copy->has_table_jump |= instruction.flow == FLOW_INDIRECT_JUMP;
	/* Only a listed line can name the targets of its call. */
	copy->chosen.is_required |= instruction.flow == FLOW_INDIRECT_CALL && block->count;
	/* This counts calls from other binaries too, even those that were not traced. */
	if (position_is_entry(&position, offset) && !position_is_split_part(&position))
		homes_top_level(counter->builder, &position)->head += block->count;
	if (!counter->builder->versions.producer)
		return;
	/*
	 * The marks where paths join may be the last of the block that falls into this one, and
	 * those at a label may be of dead code before it.
	 */
	bool is_join =
		offset == block->start &&
		(block->is_table_target || (block->is_fallen_into && block->degree[GRAPH_IN] > 1));
	g_array_set_size(counter->statements, 0);
	binary_add_statements(counter->builder->code->binary, offset, counter->statements);
	ARRAY_FOREACH(struct statement, statement, counter->statements)
		add_statement(counter, statement, &position, index, !is_join);
}

static void add_instructions(struct line_counter *counter)
{
	const struct graph *graph = counter->graph;
	for (uint32_t i = 0; i < graph->block_count; i++) {
		const struct graph_block *block = &graph->blocks[i];
		struct instruction next;
		for (uint64_t at = block->start;
		     at < block->end &&
		     (next = binary_instruction(counter->builder->code->binary, graph->isa, at))
			     .length;
		     at += next.length)
			if (!block->is_padding)
				add_instruction(counter, i, at, next);
	}
}

/* Code that no statement owns, just before another line's test, was most likely hoisted there. */
static bool is_speculated(const struct line_counter *counter, const struct line_copy *copy)
{
	if (!counter->builder->versions.producer || copy->busiest_mark != NO_BLOCK ||
	    copy->has_branch)
		return false;
	ARRAY_FOREACH(uint32_t, index, copy->coded) {
		const struct graph_block *block = &counter->graph->blocks[*index];
		if (!block->count || block->degree[GRAPH_OUT] < 2)
			return false;
	}
	return true;
}

/* GCC 14 can leave the mark of an arm ahead of its test, while the code follows that. */
static bool is_marked_early(const struct line_counter *counter, const struct line_copy *copy)
{
	const struct graph_block *blocks = counter->graph->blocks;
	uint32_t mark = copy->busiest_mark;
	if (counter->builder->versions.producer < GCC_HOISTING_MARKS || mark == NO_BLOCK)
		return false;
	bool follows = false;
	ARRAY_FOREACH(uint32_t, block, copy->coded) {
		if (blocks[*block].count >= blocks[mark].count)
			return false;
		follows |= *block == mark + 1 && blocks[*block].is_fallen_into &&
			   blocks[*block].degree[GRAPH_IN] == 1;
	}
	return follows;
}

/* A switch is one block to GCC until it becomes a tree of tests, and so is a discriminator. */
static bool is_one_block(const struct line_counter *counter, const struct line_copy *copy)
{
	struct gcc_versions versions = counter->builder->versions;
	return !counter->graph->has_branches || (copy->has_table_jump && copy->tests > 1) ||
	       (versions.producer && versions.consumer >= GCC_MATCHING_DISCRIMINATORS);
}

/*
 * Settles which blocks hold the line, and returns whether anything is known about it. An
 * instruction that runs more often than any statement of its line was hoisted from elsewhere.
 */
static bool place_copy(struct line_counter *counter, struct line_copy *copy)
{
	const struct graph_block *blocks = counter->graph->blocks;
	struct chosen_line *chosen = &copy->chosen;
	uint32_t mark = copy->busiest_mark;
	if (!copy->loop.least && is_speculated(counter, copy))
		return false;
	chosen->is_one_block = is_one_block(counter, copy);
	if (is_marked_early(counter, copy))
		g_array_index(g_array_set_size(chosen->blocks, 1), uint32_t, 0) = ++mark;
	/* Each copy of a block has its marks, which are all that `blocks` holds so far. */
	if (chosen->is_one_block && !copy->has_table_jump &&
	    counter->builder->versions.producer >= GCC_DISCRIMINATING_MARKS)
		ARRAY_FOREACH(uint32_t, block, chosen->blocks)
			chosen->count += blocks[*block].count;
	ARRAY_FOREACH(uint32_t, block, copy->coded)
		if (mark == NO_BLOCK || blocks[*block].count <= blocks[mark].count)
			add_block(chosen->blocks, *block);
	if (!chosen->blocks->len && copy->coded->len)
		add_block(chosen->blocks, mark);
	if (!chosen->blocks->len)
		return false;
	chosen->is_required |= copy->loop.least > 0;
	chosen->least = MAX(copy->loop.least, !counter->builder->code->is_whole);
	bool ran = false;
	ARRAY_FOREACH(uint32_t, block, chosen->blocks)
		ran |= blocks[*block].count > 0;
	return ran || counter->builder->code->is_whole || copy->loop.least;
}

static void add_copy(struct line_counter *counter, const struct line_copy *copy)
{
	const struct chosen_line *chosen = &copy->chosen;
	uint64_t count = (chosen->is_listed ? chosen->count : chosen->busiest) * copy->multiplicity;
	ARRAY_FOREACH(struct home, home, copy->body->homes) {
		struct sample_line *line = line_at(counter, copy->frame, copy->site, home);
		uint64_t share = homes_share(count, copy->body, home);
		line->count += share;
		line->uncertain += chosen->is_listed ? 0 : share;
		line->loop_count = MAX(line->loop_count, copy->loop.header);
		line->is_counted = true;
	}
}

/* An arm that GCC turned into a selection may have left no code, but comes after a line that did.
 */
static void fill_lines_after(struct line_counter *counter, const struct line_copy *copy)
{
	ARRAY_FOREACH(struct home, home, copy->body->homes) {
		struct sample_site site = copy->site;
		for (unsigned i = 0; i < LOOP_LONGEST_ARM && site.line_offset < UINT16_MAX; i++) {
			site.line_offset++;
			struct sample_line *line = line_at(counter, copy->frame, site, home);
			if (line->is_counted)
				continue;
			line->count = homes_share(copy->loop.least, copy->body, home);
			line->loop_count = copy->loop.header;
		}
	}
}

static void count_lines(struct line_counter *counter)
{
	add_instructions(counter);
	g_autoptr(GPtrArray) lines = g_ptr_array_new();
	TABLE_FOREACH(entry, &counter->copies)
		if (place_copy(counter, entry->copy))
			g_ptr_array_add(lines, &entry->copy->chosen);
	choose_counts(counter->graph, lines);
	for (size_t i = 0; i < lines->len; i++)
		add_copy(counter, lines->pdata[i]);
	TABLE_FOREACH(entry, &counter->copies)
		if (entry->copy->loop.least)
			fill_lines_after(counter, entry->copy);
}

void lines_count(struct gcc_builder *builder, const struct graph *graph)
{
	g_autoptr(GArray) statements = ARRAY_OF(struct statement);
	g_autofree struct loop_counts *loops =
		builder->versions.consumer < GCC_VECTORIZING_SAFELY ? loops_find(graph) : NULL;
	struct line_counter counter = {builder, graph, loops, .statements = statements};
	copy_table_init(&counter.copies);
	count_lines(&counter);
	TABLE_FOREACH(entry, &counter.copies) {
		g_array_unref(entry->copy->chosen.blocks);
		g_array_unref(entry->copy->coded);
		g_free(entry->copy);
	}
	copy_table_clear(&counter.copies);
}
