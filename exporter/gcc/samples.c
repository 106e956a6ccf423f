/*
 * GCC reads the profile before it clones, splits or unrolls anything, so those steps are undone
 * here: copies of a line are summed, and a part that was split off rejoins the code that calls it.
 */
#include "exporter/gcc/samples.h"

#include "core/base/cursor.h"
#include "core/base/table.h"
#include "exporter/gcc/version.h"

#include <string.h>

#define TOP_LEVEL ((struct sample_site){0})

/* A place in the profile that is owed a body's counts, or a share of them. */
struct home {
	struct sample_function *function;
	uint64_t calls;
};

/* The code under one symbol, with its cold half. */
struct body {
	GArray *homes;	/* of struct home; several only for a split part */
	uint64_t calls; /* of all homes */
};

struct builder {
	const struct executed *code;
	struct gcc_versions versions;
	struct sample_profile *samples;
	GHashTable *bodies;	/* by the profile's copy of body_name */
	struct table instances; /* (struct frame, home) to struct sample_function */
	struct table copies;	/* (struct sample_line, copy) to that copy's counts */
	GArray *statements;	/* scratch */
};

/* An instruction's position in the source and in the file. */
struct place {
	const struct frame *frame;
	struct code_part symbol;
};

static bool locate(const struct builder *builder, uint64_t offset, struct place *place)
{
	struct binary *binary = builder->code->binary;
	place->frame = binary_frame_at(binary, offset);
	return place->frame && place->frame->function->in_dwarf &&
	       binary_symbol_at(binary, offset, &place->symbol);
}

static const struct function *outermost(const struct frame *frame)
{
	while (frame->caller)
		frame = frame->caller;
	return frame->function;
}

static uint32_t first_line(const struct function *function)
{
	return function->line ?: function->parameter_line;
}

static bool has_suffix(const struct place *place, const char *suffix)
{
	return place->symbol.symbol && strstr(place->symbol.symbol, suffix);
}

static const char *name_up_to(struct builder *builder, const char *name, const char *suffix)
{
	const char *end = strstr(name + 1, suffix);
	g_autofree char *start = end ? g_strndup(name, end - name) : NULL;
	return sample_profile_name(builder->samples, start ?: name);
}

/* GCC cuts every name at its first dot, and of two that are then equal keeps only the later. */
static const char *stem_of(struct builder *builder, const char *name)
{
	return name_up_to(builder, name, ".");
}

/* DWARF has no mangled name for C++ with internal linkage: every lambda is "operator()". */
static const char *top_level_name(struct builder *builder, const struct place *place)
{
	const char *name = outermost(place->frame)->name, *symbol = place->symbol.symbol;
	bool prefers_symbol =
		symbol && g_str_has_prefix(symbol, "_Z") && !g_str_has_prefix(name, "_Z");
	return stem_of(builder, prefers_symbol ? symbol : name);
}

static struct sample_function *top_level(struct builder *builder, const struct place *place)
{
	return sample_profile_function(builder->samples, NULL, TOP_LEVEL,
				       top_level_name(builder, place));
}

static const char *body_name(struct builder *builder, const struct place *place)
{
	return name_up_to(builder, place->symbol.symbol ?: outermost(place->frame)->name, ".cold");
}

struct discriminator {
	uint32_t base;
	uint32_t multiplicity; /* source iterations per execution */
	uint32_t copy;
};

static struct discriminator unpack(const struct builder *builder, uint32_t packed)
{
	if (builder->versions.producer < GCC_PACKING_DISCRIMINATORS)
		return (struct discriminator){packed & 0xffff, 1, 0};
	return (struct discriminator){bit_field(packed, 7, 0), bit_field(packed, 14, 8) ?: 1,
				      bit_field(packed, 25, 15)};
}

/*
 * An older consumer would let a line's last record win, and never match a call's. Other compilers
 * number discriminators in their own way.
 */
static struct sample_site site_of(const struct builder *builder, const struct frame *frame)
{
	bool discriminates = builder->versions.consumer >= GCC_MATCHING_DISCRIMINATORS &&
			     builder->versions.producer;
	return (struct sample_site){(frame->line - first_line(frame->function)) & 0xffff,
				    discriminates ? unpack(builder, frame->discriminator).base : 0};
}

/* DWARF shows a split part that was inlined again as a call from the function's own declaration. */
static bool is_rejoined_part(const struct frame *frame)
{
	const struct function *function = frame->function, *caller = frame->caller->function;
	return frame->caller->line == caller->line && function->line == caller->line &&
	       g_str_equal(function->name, caller->name);
}

/* Where a frame's lines go, if those of its outermost function go to `home`. */
static struct sample_function *instance_of(struct builder *builder, const struct frame *frame,
					   struct sample_function *home)
{
	if (!frame->caller)
		return home;
	struct slot *slot = table_find(&builder->instances, (uintptr_t)frame, (uintptr_t)home);
	if (slot)
		return (struct sample_function *)slot->pointer;
	struct sample_function *instance = instance_of(builder, frame->caller, home);
	if (!is_rejoined_part(frame))
		instance = sample_profile_function(builder->samples, instance,
						   site_of(builder, frame->caller),
						   stem_of(builder, frame->function->name));
	table_add(&builder->instances, (uintptr_t)frame, (uintptr_t)home)->pointer = instance;
	return instance;
}

static struct sample_line *line_of(struct builder *builder, const struct frame *frame,
				   const struct home *home)
{
	return sample_profile_line(builder->samples, instance_of(builder, frame, home->function),
				   site_of(builder, frame));
}

static void body_free(void *pointer)
{
	struct body *body = pointer;
	g_array_unref(body->homes);
	g_free(body);
}

static struct body *add_home(struct builder *builder, const struct place *place, struct home added)
{
	const char *name = body_name(builder, place);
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

static const struct body *body_of(struct builder *builder, const struct place *place)
{
	return g_hash_table_lookup(builder->bodies, body_name(builder, place))
		       ?: add_home(builder, place, (struct home){top_level(builder, place), 1});
}

/* Rounds up, since GCC takes 0 for code that never runs. */
static uint64_t share_of(uint64_t count, const struct body *body, const struct home *home)
{
	return ((unsigned __int128)count * home->calls + body->calls - 1) / body->calls;
}

/* Finds where a branch leads, if that is the entry of a function. */
static bool locate_callee(const struct builder *builder, const struct branch_count *branch,
			  struct place *callee)
{
	uint64_t target = location_offset(branch->to);
	return location_module(branch->to) == builder->code->module->index &&
	       locate(builder, target, callee) && callee->symbol.start == target &&
	       !has_suffix(callee, ".cold");
}

/* A loop can begin with its function's first instruction. */
static bool is_loop(const struct builder *builder, const struct branch_count *branch,
		    const struct place *callee)
{
	uint64_t source = location_offset(branch->from);
	return source >= callee->symbol.start && source < callee->symbol.end &&
	       executed_flow(builder->code, branch) == FLOW_JUMP;
}

/* `f.part.0` is called by what is left of `f`, which is usually inlined in many places. */
static void find_homes_of_parts(struct builder *builder)
{
	const struct executed *code = builder->code;
	for (const struct branch_count *branch = code->branches; branch < code->branches_end;
	     branch++) {
		struct place part, caller;
		if (!locate_callee(builder, branch, &part) || !has_suffix(&part, ".part.") ||
		    is_loop(builder, branch, &part))
			continue;
		struct home home = {.calls = branch->count};
		if (locate(builder, location_offset(branch->from), &caller) &&
		    !has_suffix(&caller, ".part.") &&
		    g_str_equal(caller.frame->function->name, outermost(part.frame)->name)) {
			home.function =
				instance_of(builder, caller.frame, top_level(builder, &caller));
		} else {
			home.function = top_level(builder, &part);
			home.function->head += branch->count;
		}
		add_home(builder, &part, home);
	}
}

/* Tells apart the copies of a line that clones and unrolling made. */
static uint64_t copy_at(const struct builder *builder, const struct place *place)
{
	uint64_t copy = place->symbol.start;
	for (const struct frame *frame = place->frame; frame; frame = frame->caller)
		copy = copy * 0x100000001b3 + unpack(builder, frame->discriminator).copy;
	return copy;
}

/* Its `count` is 1 + that of its busiest instruction, or 0 for none; `extra` is for statements. */
static struct slot *copy_of(struct builder *builder, struct sample_line *line,
			    const struct place *place)
{
	return table_get(&builder->copies, (uintptr_t)line, copy_at(builder, place));
}

static uint64_t iterations(const struct builder *builder, const struct place *place, uint64_t count)
{
	return count * unpack(builder, place->frame->discriminator).multiplicity;
}

static void add_instruction(struct builder *builder, uint64_t offset, const struct place *place,
			    uint64_t count)
{
	const struct body *body = body_of(builder, place);
	ARRAY_FOREACH(struct home, home, body->homes) {
		struct slot *copy = copy_of(builder, line_of(builder, place->frame, home), place);
		copy->count = MAX(copy->count,
				  1 + share_of(iterations(builder, place, count), body, home));
	}
	/* This counts calls from other binaries too, even those that were not traced. */
	if (offset == place->symbol.start && !has_suffix(place, ".cold") &&
	    !has_suffix(place, ".part."))
		top_level(builder, place)->head += count;
}

/* DWARF ties a statement to no inlined call, so take the function that starts nearest above it. */
static const struct frame *frame_around(const struct statement *statement,
					const struct frame *frame)
{
	const struct frame *nearest = NULL;
	for (; frame; frame = frame->caller) {
		uint32_t start = first_line(frame->function);
		if (frame->function->file == statement->file && start <= statement->line &&
		    (!nearest || start > first_line(nearest->function)))
			nearest = frame;
	}
	return nearest;
}

/* That guess is trusted only for the line of an inlined call, or one that has instructions. */
static void add_statement(struct builder *builder, const struct statement *statement,
			  const struct place *next, uint64_t count)
{
	const struct frame *around = frame_around(statement, next->frame);
	if (!around)
		return;
	struct frame frame = *around;
	frame.line = statement->line;
	frame.discriminator = statement->discriminator;
	struct place place = {&frame, next->symbol};
	struct sample_site site = site_of(builder, &frame);
	const struct body *body = body_of(builder, next);
	ARRAY_FOREACH(struct home, home, body->homes) {
		struct sample_function *function = instance_of(builder, around, home->function);
		struct sample_line *line =
			around->line == statement->line
				? sample_profile_line(builder->samples, function, site)
				: sample_profile_find_line(builder->samples, function, site);
		if (!line)
			continue;
		struct slot *copy = copy_of(builder, line, &place);
		copy->extra = MAX(copy->extra,
				  1 + share_of(iterations(builder, &place, count), body, home));
	}
}

static void add_statements(struct builder *builder, uint64_t offset, const struct place *place,
			   uint64_t count)
{
	g_array_set_size(builder->statements, 0);
	binary_add_statements(builder->code->binary, offset, builder->statements);
	ARRAY_FOREACH(struct statement, statement, builder->statements)
		add_statement(builder, statement, place, count);
}

typedef void visit_fn(struct builder *builder, uint64_t offset, const struct place *place,
		      uint64_t count);

static void visit_instructions(struct builder *builder, const GArray *blocks, visit_fn *visit)
{
	ARRAY_FOREACH(struct block, block, blocks) {
		unsigned length;
		for (uint64_t at = block->start;
		     at < block->end &&
		     (length = executed_instruction(builder->code, block->isa, at).length);
		     at += length) {
			struct place place;
			if (locate(builder, at, &place))
				visit(builder, at, &place, block->count);
		}
	}
}

/*
 * Hoisting makes both instructions and the marks of statements run more often than their line, but
 * seldom both. The lower count is the safer, since GCC gives a block that of its busiest line.
 */
static void sum_copies(struct builder *builder)
{
	TABLE_FOREACH(copy, &builder->copies) {
		struct sample_line *line = (struct sample_line *)(uintptr_t)
						   copy->a; /* NOLINT(performance-no-int-to-ptr) */
		line->count += MIN(copy->count - 1, copy->extra - 1);
	}
}

/* GCC infers a count for a line that is absent, so list what never ran in each body that did. */
static GArray *whole_bodies(struct builder *builder, const GArray *blocks)
{
	GArray *whole = ARRAY_OF(struct block);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	ARRAY_FOREACH(struct block, block, blocks) {
		struct place place;
		if (!locate(builder, block->start, &place))
			continue;
		const char *name = outermost(place.frame)->name;
		if (!g_hash_table_add(seen, (void *)name))
			continue;
		g_autoptr(GArray) parts = binary_parts_named(builder->code->binary, name);
		ARRAY_FOREACH(struct code_part, part, parts)
			if (locate(builder, part->start, &place) &&
			    g_hash_table_contains(builder->bodies, body_name(builder, &place)))
				g_array_append_vals(
					whole,
					&(struct block){part->start, part->end, 0, block->isa}, 1);
	}
	return whole;
}

static void add_target(struct builder *builder, const struct branch_count *branch,
		       const char *callee)
{
	struct place caller;
	if (!locate(builder, location_offset(branch->from), &caller))
		return;
	const struct body *body = body_of(builder, &caller);
	ARRAY_FOREACH(struct home, home, body->homes)
		sample_line_target(line_of(builder, caller.frame, home), callee)->count +=
			share_of(branch->count, body, home);
}

static void add_calls(struct builder *builder)
{
	const struct executed *code = builder->code;
	for (const struct branch_count *branch = code->branches; branch < code->branches_end;
	     branch++) {
		struct place callee;
		if (!locate_callee(builder, branch, &callee) || has_suffix(&callee, ".part."))
			continue;
		if (is_loop(builder, branch, &callee)) {
			struct sample_function *function = top_level(builder, &callee);
			function->head -= MIN(function->head, branch->count);
		} else {
			add_target(builder, branch, top_level_name(builder, &callee));
		}
	}
}

struct sample_profile *gcc_samples_build(const struct executed *code, struct gcc_versions versions)
{
	g_autoptr(GHashTable) bodies = g_hash_table_new_full(NULL, NULL, NULL, body_free);
	g_autoptr(GArray) statements = ARRAY_OF(struct statement);
	struct builder builder = {
		.code = code,
		.versions = versions,
		.samples = sample_profile_new(),
		.bodies = bodies,
		.statements = statements,
	};
	table_init(&builder.instances);
	table_init(&builder.copies);

	g_autoptr(GArray) blocks = executed_blocks(code);
	find_homes_of_parts(&builder);
	visit_instructions(&builder, blocks, add_instruction);
	g_autoptr(GArray) whole = whole_bodies(&builder, blocks);
	visit_instructions(&builder, whole, add_instruction);
	if (versions.producer) {
		visit_instructions(&builder, blocks, add_statements);
		visit_instructions(&builder, whole, add_statements);
	}
	sum_copies(&builder);
	add_calls(&builder);
	sample_profile_sort(builder.samples);

	table_clear(&builder.instances);
	table_clear(&builder.copies);
	return builder.samples;
}
