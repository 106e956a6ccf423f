/*
 * GCC reads the profile before it clones, splits or unrolls anything, so those steps are undone
 * here: copies of a line are summed, and a part that was split off rejoins the code that calls it.
 */
#include "exporter/gcc/samples.h"

#include "core/base/table.h"
#include "exporter/gcc/source.h"

#include <string.h>

#define TOP_LEVEL ((struct sample_site){0})

/* A position in the profile that is owed a body's counts, or a share of them. */
struct home {
	struct sample_function *function;
	uint64_t calls;
};

/* The code under one symbol, with its cold half. */
struct body {
	GArray *homes;	/* of struct home; several only for a split part */
	uint64_t calls; /* of all homes */
};

DEFINE_TABLE2(instance_table, const struct frame *, frame, const struct sample_function *, home,
	      struct sample_function *instance);
DEFINE_TABLE2(copy_table, struct sample_line *, line, uint64_t, copy, uint64_t busiest, statements);

struct gcc_builder {
	const struct executed *code;
	struct gcc_versions versions;
	struct sample_profile *samples;
	GHashTable *starts; /* of source_starts */
	GHashTable *bodies; /* by the profile's copy of body_name */
	struct instance_table instances;
	struct copy_table copies;
	GArray *statements; /* scratch */
};

static const char *name_up_to(struct gcc_builder *builder, const char *name, const char *suffix)
{
	const char *end = *name ? strstr(name + 1, suffix) : NULL;
	g_autofree char *start = end ? g_strndup(name, end - name) : NULL;
	return sample_profile_name(builder->samples, start ?: name);
}

/* GCC cuts every name at its first dot, and of two that are then equal keeps only the later. */
static const char *stem_of(struct gcc_builder *builder, const char *name)
{
	return name_up_to(builder, name, ".");
}

static struct sample_function *top_level(struct gcc_builder *builder,
					 const struct position *position)
{
	return sample_profile_function(builder->samples, NULL, TOP_LEVEL,
				       stem_of(builder, position_linkage_name(position)));
}

static const char *body_name(struct gcc_builder *builder, const struct position *position)
{
	return name_up_to(builder, position->symbol.symbol ?: position_function(position)->name,
			  ".cold");
}

/* Where a frame's lines go, if those of its outermost function go to `home`. */
static struct sample_function *instance_of(struct gcc_builder *builder, const struct frame *frame,
					   struct sample_function *home)
{
	if (!frame->caller)
		return home;
	struct instance_table_entry *slot = instance_table_find(&builder->instances, frame, home);
	if (slot)
		return slot->instance;
	struct sample_function *instance = instance_of(builder, frame->caller, home);
	g_autofree char *name = source_inlined_name(builder->versions, frame->function);
	if (!source_is_rejoined_part(frame))
		instance = sample_profile_function(
			builder->samples, instance,
			source_site(builder->versions, builder->starts, frame->caller),
			stem_of(builder, name));
	instance_table_add(&builder->instances, frame, home)->instance = instance;
	return instance;
}

static struct sample_line *line_of(struct gcc_builder *builder, const struct frame *frame,
				   const struct home *home)
{
	return sample_profile_line(builder->samples, instance_of(builder, frame, home->function),
				   source_site(builder->versions, builder->starts, frame));
}

static void body_free(void *pointer)
{
	struct body *body = pointer;
	g_array_unref(body->homes);
	g_free(body);
}

static struct body *add_home(struct gcc_builder *builder, const struct position *position,
			     struct home added)
{
	const char *name = body_name(builder, position);
	struct body *body = g_hash_table_lookup(builder->bodies, name);
	if (!body) {
		body = g_new(struct body, 1);
		*body = (struct body){ARRAY_OF(struct home), 0};
		g_hash_table_insert(builder->bodies, (void *)name, body);
	}
	body->calls += added.calls;
	ARRAY_FOREACH(struct home, home, body->homes) {
		if (home->function == added.function) {
			home->calls += added.calls;
			return body;
		}
	}
	g_array_append_val(body->homes, added);
	return body;
}

static const struct body *body_of(struct gcc_builder *builder, const struct position *position)
{
	return g_hash_table_lookup(builder->bodies, body_name(builder, position))
		       ?: add_home(builder, position,
				   (struct home){top_level(builder, position), 1});
}

/* Rounds up, since GCC takes 0 for code that never runs. */
static uint64_t share_of(uint64_t count, const struct body *body, const struct home *home)
{
	return ((unsigned __int128)count * home->calls + body->calls - 1) / body->calls;
}

/* `f.part.0` is called by what is left of `f`, which is usually inlined in many places. */
static void find_homes_of_parts(struct gcc_builder *builder)
{
	const struct executed *code = builder->code;
	for (const struct branch_count *branch = code->branches; branch < code->branches_end;
	     branch++) {
		struct position part, caller;
		if (!position_of_callee(code, branch, &part) || !position_is_split_part(&part) ||
		    position_is_loop_head(code, branch, &part))
			continue;
		struct home home = {.calls = branch->count};
		if (position_at(builder->code, location_offset(branch->from), &caller) &&
		    !position_is_split_part(&caller) &&
		    g_str_equal(caller.frame->function->name, position_function(&part)->name)) {
			home.function =
				instance_of(builder, caller.frame, top_level(builder, &caller));
		} else {
			home.function = top_level(builder, &part);
			home.function->head += branch->count;
		}
		add_home(builder, &part, home);
	}
}

/* Its counts, of the busiest instruction and of the statements, are 1 too high, or 0 for none. */
static struct copy_table_entry *copy_of(struct gcc_builder *builder, struct sample_line *line,
					const struct position *position)
{
	return copy_table_get(&builder->copies, line, source_copy(builder->versions, position));
}

static void add_instruction(struct gcc_builder *builder, uint64_t offset,
			    const struct position *position, uint64_t count)
{
	const struct body *body = body_of(builder, position);
	ARRAY_FOREACH(struct home, home, body->homes) {
		struct copy_table_entry *copy =
			copy_of(builder, line_of(builder, position->frame, home), position);
		copy->busiest = MAX(copy->busiest,
				    1 + share_of(count * source_multiplicity(builder->versions,
									     position->frame),
						 body, home));
	}
	/* This counts calls from other binaries too, even those that were not traced. */
	if (position_is_entry(position, offset) && !position_is_split_part(position))
		top_level(builder, position)->head += count;
}

/* Its frame is a guess, trusted only for the line of an inlined call or one with instructions. */
static void add_statement(struct gcc_builder *builder, const struct statement *statement,
			  const struct position *next, uint64_t count)
{
	const struct frame *around = source_frame_around(builder->starts, statement, next->frame);
	if (!around)
		return;
	struct frame frame = *around;
	frame.line = statement->line;
	frame.discriminator = statement->discriminator;
	struct position position = {&frame, next->symbol};
	struct sample_site site = source_site(builder->versions, builder->starts, &frame);
	const struct body *body = body_of(builder, next);
	ARRAY_FOREACH(struct home, home, body->homes) {
		struct sample_function *function = instance_of(builder, around, home->function);
		struct sample_line *line =
			around->line == statement->line
				? sample_profile_line(builder->samples, function, site)
				: sample_function_find_line(function, site);
		if (!line)
			continue;
		struct copy_table_entry *copy = copy_of(builder, line, &position);
		copy->statements =
			MAX(copy->statements,
			    1 + share_of(count * source_multiplicity(builder->versions, &frame),
					 body, home));
	}
}

static void add_statements(struct gcc_builder *builder, uint64_t offset,
			   const struct position *position, uint64_t count)
{
	g_array_set_size(builder->statements, 0);
	binary_add_statements(builder->code->binary, offset, builder->statements);
	ARRAY_FOREACH(struct statement, statement, builder->statements)
		add_statement(builder, statement, position, count);
}

typedef void visit_fn(struct gcc_builder *builder, uint64_t offset, const struct position *position,
		      uint64_t count);

static void visit_instructions(struct gcc_builder *builder, const GArray *blocks, visit_fn *visit)
{
	ARRAY_FOREACH(struct counted_block, block, blocks) {
		unsigned length;
		for (uint64_t at = block->start;
		     at < block->end &&
		     (length = binary_instruction(builder->code->binary, block->isa, at).length);
		     at += length) {
			struct position position;
			if (position_at(builder->code, at, &position))
				visit(builder, at, &position, block->count);
		}
	}
}

/*
 * Hoisting makes both instructions and the marks of statements run more often than their line, but
 * seldom both. The lower count is the safer, since GCC gives a block that of its busiest line.
 */
static void sum_copies(struct gcc_builder *builder)
{
	TABLE_FOREACH(copy, &builder->copies)
		copy->line->count += MIN(copy->busiest - 1, copy->statements - 1);
}

/* GCC infers a count for a line that is absent, so list what never ran in each body that did. */
static GArray *whole_bodies(struct gcc_builder *builder, const GArray *blocks)
{
	GArray *whole = ARRAY_OF(struct counted_block);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	ARRAY_FOREACH(struct counted_block, block, blocks) {
		struct position position;
		if (!position_at(builder->code, block->start, &position))
			continue;
		const char *name = position_function(&position)->name;
		if (!g_hash_table_add(seen, (void *)name))
			continue;
		g_autoptr(GArray) parts = binary_parts_named(builder->code->binary, name);
		ARRAY_FOREACH(struct code_part, part, parts)
			if (position_at(builder->code, part->start, &position) &&
			    g_hash_table_contains(builder->bodies, body_name(builder, &position)))
				g_array_append_vals(whole,
						    &(struct counted_block){part->start, part->end,
									    0, block->isa},
						    1);
	}
	return whole;
}

static void add_target(struct gcc_builder *builder, const struct branch_count *branch,
		       const char *callee)
{
	struct position caller;
	if (!position_at(builder->code, location_offset(branch->from), &caller))
		return;
	const struct body *body = body_of(builder, &caller);
	ARRAY_FOREACH(struct home, home, body->homes)
		sample_line_target(line_of(builder, caller.frame, home), callee)->count +=
			share_of(branch->count, body, home);
}

static void add_calls(struct gcc_builder *builder)
{
	const struct executed *code = builder->code;
	for (const struct branch_count *branch = code->branches; branch < code->branches_end;
	     branch++) {
		struct position callee;
		if (!position_of_callee(code, branch, &callee) || position_is_split_part(&callee))
			continue;
		if (position_is_loop_head(code, branch, &callee)) {
			struct sample_function *function = top_level(builder, &callee);
			function->head -= MIN(function->head, branch->count);
		} else {
			add_target(builder, branch,
				   stem_of(builder, position_linkage_name(&callee)));
		}
	}
}

struct sample_profile *gcc_samples_build(const struct executed *code, struct gcc_versions versions)
{
	g_autoptr(GHashTable) bodies = g_hash_table_new_full(NULL, NULL, NULL, body_free);
	g_autoptr(GArray) statements = ARRAY_OF(struct statement);
	g_autoptr(GArray) blocks = executed_blocks(code);
	g_autoptr(GHashTable) starts = source_starts(code, blocks);
	struct gcc_builder builder = {
		.code = code,
		.versions = versions,
		.samples = sample_profile_new(),
		.starts = starts,
		.bodies = bodies,
		.statements = statements,
	};
	instance_table_init(&builder.instances);
	copy_table_init(&builder.copies);

	find_homes_of_parts(&builder);
	visit_instructions(&builder, blocks, add_instruction);
	g_autoptr(GArray) whole =
		code->is_whole ? whole_bodies(&builder, blocks) : ARRAY_OF(struct counted_block);
	visit_instructions(&builder, whole, add_instruction);
	if (versions.producer) {
		visit_instructions(&builder, blocks, add_statements);
		visit_instructions(&builder, whole, add_statements);
	}
	sum_copies(&builder);
	add_calls(&builder);
	sample_profile_sort(builder.samples);

	instance_table_clear(&builder.instances);
	copy_table_clear(&builder.copies);
	return builder.samples;
}
