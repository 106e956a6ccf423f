#include "exporter/gcc/source.h"

#include "core/base/cursor.h"
#include "exporter/common/libiberty.h"

bool position_at(const struct executed *code, uint64_t offset, struct position *position)
{
	position->frame = binary_frame_at(code->binary, offset);
	return position->frame && position->frame->function->in_dwarf &&
	       binary_symbol_at(code->binary, offset, &position->symbol);
}

bool position_of_callee(const struct executed *code, const struct branch_count *branch,
			struct position *callee)
{
	uint64_t target = location_offset(branch->to);
	return location_module(branch->to) == code->module->index &&
	       position_at(code, target, callee) && position_is_entry(callee, target);
}

bool position_is_loop_head(const struct executed *code, const struct branch_count *branch,
			   const struct position *callee)
{
	uint64_t source = location_offset(branch->from);
	return source >= callee->symbol.start && source < callee->symbol.end &&
	       executed_flow(code, branch) == FLOW_JUMP;
}

bool source_is_cold(const struct code_part *part)
{
	return part->symbol && strstr(part->symbol, ".cold");
}

bool position_is_entry(const struct position *position, uint64_t offset)
{
	return offset == position->symbol.start && !source_is_cold(&position->symbol);
}

bool position_is_split_part(const struct position *position)
{
	return position->symbol.symbol && strstr(position->symbol.symbol, ".part.");
}

const struct function *position_function(const struct position *position)
{
	return frame_outermost(position->frame)->function;
}

/* DWARF has no mangled name for C++ with internal linkage: every lambda is "operator()". */
const char *position_linkage_name(const struct position *position)
{
	const char *name = position_function(position)->name, *symbol = position->symbol.symbol;
	bool lacks_mangling =
		symbol && g_str_has_prefix(symbol, "_Z") && !g_str_has_prefix(name, "_Z");
	return lacks_mangling ? symbol : name;
}

static bool is_unified(const char *name)
{
	return is_gnu_v3_mangled_ctor(name) == gnu_v3_unified_ctor ||
	       is_gnu_v3_mangled_dtor(name) == gnu_v3_unified_dtor;
}

static bool is_base(const char *name)
{
	return is_gnu_v3_mangled_ctor(name) == gnu_v3_base_object_ctor ||
	       is_gnu_v3_mangled_dtor(name) == gnu_v3_base_object_dtor;
}

/*
 * DWARF names an inlined constructor C4 and a destructor D4. Older releases look for just that, and
 * newer ones for C2 and D2. Only the demangler knows which "C4" of a name is the one.
 */
char *source_inlined_name(struct gcc_versions versions, const struct function *function)
{
	char *name = g_strdup(function->name);
	if (versions.consumer < GCC_MATCHING_BASE_CONSTRUCTORS || !is_unified(name))
		return name;
	for (char *digit = name; (digit = strchr(digit + 1, '4'));) {
		*digit = '2';
		if (strchr("CD", digit[-1]) && is_base(name))
			break;
		*digit = '4';
	}
	return name;
}

/* The code of an artificial function opens with a statement at the line that DWARF leaves out. */
GHashTable *source_starts(const struct executed *code, const GArray *blocks)
{
	GHashTable *starts = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) statements = ARRAY_OF(struct statement);
	ARRAY_FOREACH(const struct counted_block, block, blocks) {
		struct position position;
		if (!position_at(code, block->start, &position) ||
		    !position_function(&position)->is_artificial ||
		    !position_is_entry(&position, position.symbol.start) ||
		    position_is_split_part(&position) ||
		    g_hash_table_contains(starts, position_function(&position)))
			continue;
		g_array_set_size(statements, 0);
		binary_add_statements(code->binary, position.symbol.start, statements);
		uint32_t line =
			statements->len ? g_array_index(statements, struct statement, 0).line : 0;
		g_hash_table_insert(starts, (void *)position_function(&position),
				    GUINT_TO_POINTER(line));
	}
	return starts;
}

static uint32_t first_line(GHashTable *starts, const struct function *function)
{
	return function->line ?: GPOINTER_TO_UINT(g_hash_table_lookup(starts, function)) ?: function->implied_line;
}

struct discriminator {
	uint32_t base, multiplicity, copy;
};

static struct discriminator unpack(struct gcc_versions versions, uint32_t packed)
{
	if (versions.producer < GCC_PACKING_DISCRIMINATORS)
		return (struct discriminator){packed & 0xffff, 1, 0};
	return (struct discriminator){bit_field(packed, 7, 0), bit_field(packed, 14, 8) ?: 1,
				      bit_field(packed, 25, 15)};
}

/*
 * Given discriminators, an older consumer would let a line's last record win, and never match a
 * call's. Other compilers number theirs in their own way.
 */
struct sample_site source_site(struct gcc_versions versions, GHashTable *starts,
			       const struct frame *frame)
{
	bool discriminates = versions.consumer >= GCC_MATCHING_DISCRIMINATORS && versions.producer;
	return (struct sample_site){(frame->line - first_line(starts, frame->function)) & 0xffff,
				    discriminates ? unpack(versions, frame->discriminator).base
						  : 0};
}

uint32_t source_multiplicity(struct gcc_versions versions, const struct frame *frame)
{
	return unpack(versions, frame->discriminator).multiplicity;
}

uint64_t source_copy(struct gcc_versions versions, const struct frame *frame)
{
	uint64_t copy = source_multiplicity(versions, frame);
	for (; frame; frame = frame->caller)
		copy = copy * 0x100000001b3 + unpack(versions, frame->discriminator).copy;
	return copy;
}

/* DWARF shows that as a call from the function's own declaration. */
bool source_is_rejoined_part(const struct frame *frame)
{
	const struct function *function = frame->function, *caller = frame->caller->function;
	return frame->caller->line == caller->line && function->line == caller->line &&
	       g_str_equal(function->name, caller->name);
}

/* DWARF ties a statement to no inlined call, so take the function that starts nearest above it. */
const struct frame *source_frame_around(GHashTable *starts, const struct statement *statement,
					const struct frame *next)
{
	const struct frame *nearest = NULL;
	for (const struct frame *frame = next; frame; frame = frame->caller) {
		uint32_t start = first_line(starts, frame->function);
		if (frame->function->file == statement->file && start <= statement->line &&
		    (!nearest || start > first_line(starts, nearest->function)))
			nearest = frame;
	}
	return nearest;
}
