#include "core/profile/columns.h"

static const struct column range_columns[MAX_COLUMNS + 1] = {
	{"context", COLUMN_CONTEXT, offsetof(struct range_count, context)},
	{"first", COLUMN_LOCATION, offsetof(struct range_count, first)},
	{"last", COLUMN_LOCATION, offsetof(struct range_count, last)},
	{"isa", COLUMN_ISA, offsetof(struct range_count, isa)},
	{"count", COLUMN_AMOUNT, offsetof(struct range_count, count)},
	{"taken", COLUMN_AMOUNT, offsetof(struct range_count, taken)},
	{"cycles", COLUMN_AMOUNT, offsetof(struct range_count, cycles)},
	{"nanoseconds", COLUMN_AMOUNT, offsetof(struct range_count, nanoseconds)},
};

static const struct column branch_columns[MAX_COLUMNS + 1] = {
	{"from", COLUMN_LOCATION, offsetof(struct branch_count, from)},
	{"to", COLUMN_LOCATION, offsetof(struct branch_count, to)},
	{"count", COLUMN_AMOUNT, offsetof(struct branch_count, count)},
};

static const struct column sample_columns[MAX_COLUMNS + 1] = {
	{"context", COLUMN_CONTEXT, offsetof(struct sample_count, context)},
	{"at", COLUMN_LOCATION, offsetof(struct sample_count, at)},
	{"count", COLUMN_AMOUNT, offsetof(struct sample_count, count)},
	{"period", COLUMN_AMOUNT, offsetof(struct sample_count, period)},
};

/* A context's thread is that of its root, and roots are in the order of the threads. */
static const struct column context_columns[MAX_COLUMNS + 1] = {
	{"kind", COLUMN_CONTEXT_KIND, offsetof(struct context, kind)},
	{"parent", COLUMN_CONTEXT, offsetof(struct context, parent)},
	{"site", COLUMN_LOCATION, offsetof(struct context, site)},
};

static const struct column call_columns[MAX_COLUMNS + 1] = {
	{"context", COLUMN_CONTEXT, offsetof(struct context_call, context)},
	{"from", COLUMN_LOCATION, offsetof(struct context_call, branch.from)},
	{"to", COLUMN_LOCATION, offsetof(struct context_call, branch.to)},
	{"callee_context", COLUMN_CONTEXT, offsetof(struct context_call, callee_context)},
	{"count", COLUMN_AMOUNT, offsetof(struct context_call, branch.count)},
};

static const struct column function_total_columns[MAX_COLUMNS + 1] = {
	{"function", COLUMN_LOCATION, offsetof(struct function_total, function)},
	{"calls", COLUMN_AMOUNT, offsetof(struct function_total, calls)},
	{"inclusive", COLUMN_AMOUNT, offsetof(struct function_total, inclusive)},
};

static const struct column call_total_columns[MAX_COLUMNS + 1] = {
	{"caller", COLUMN_LOCATION, offsetof(struct call_total, caller)},
	{"callee", COLUMN_LOCATION, offsetof(struct call_total, callee)},
	{"calls", COLUMN_AMOUNT, offsetof(struct call_total, calls)},
	{"inclusive", COLUMN_AMOUNT, offsetof(struct call_total, inclusive)},
	{"with_tails", COLUMN_AMOUNT, offsetof(struct call_total, with_tails)},
};

/* Lists without stacks skip the column of contexts. */
const struct list lists[LIST_COUNT] = {
	{"ranges", offsetof(struct profile, ranges), range_columns + 1, .has_stacks = false},
	{"branches", offsetof(struct profile, branches), branch_columns, .has_stacks = false},
	{"samples", offsetof(struct profile, samples), sample_columns + 1, .has_stacks = false},
	[LIST_OF_CONTEXTS] = {"contexts", offsetof(struct profile, contexts), context_columns,
			      .has_stacks = true},
	{"context_ranges", offsetof(struct profile, context_ranges), range_columns,
	 .has_stacks = true},
	{"context_calls", offsetof(struct profile, context_calls), call_columns,
	 .has_stacks = true},
	{"context_samples", offsetof(struct profile, context_samples), sample_columns,
	 .has_stacks = true},
	{"sampled_ranges", offsetof(struct profile, sampled_ranges), range_columns,
	 .has_stacks = true},
	{"function_totals", offsetof(struct profile, function_totals), function_total_columns,
	 .has_stacks = true},
	{"call_totals", offsetof(struct profile, call_totals), call_total_columns,
	 .has_stacks = true},
};

const struct figure figures[] = {
	{"trace_bytes", offsetof(struct stats, trace_bytes)},
	{"instructions", offsetof(struct stats, instructions)},
	{"samples", offsetof(struct stats, samples)},
	{"gaps", offsetof(struct stats, gaps)},
	{"cut_files", offsetof(struct stats, loss[LOSS_CUT_FILE])},
	{"lost_records", offsetof(struct stats, loss[LOSS_SIDE_BAND])},
	{"full_buffers", offsetof(struct stats, loss[LOSS_TRUNCATED])},
	{"missing_bytes", offsetof(struct stats, loss[LOSS_MISSING_TRACE])},
	{"overflows", offsetof(struct stats, loss[LOSS_OVERFLOW])},
	{"bad_packets", offsetof(struct stats, loss[LOSS_BAD_PACKET])},
	{"unsynchronized_bytes", offsetof(struct stats, loss[LOSS_UNSYNCED])},
	{"unknown_source_bytes", offsetof(struct stats, loss[LOSS_UNKNOWN_SOURCE])},
	{"unmapped_addresses", offsetof(struct stats, loss[LOSS_UNMAPPED])},
	{"missing_code", offsetof(struct stats, loss[LOSS_MISSING_CODE])},
	{"dropped_branch_pairs", offsetof(struct stats, loss[LOSS_BRANCH_PAIRS])},
	{"lost_samples", offsetof(struct stats, loss[LOSS_SAMPLES])},
	{"broken_samples", offsetof(struct stats, loss[LOSS_BROKEN_SAMPLE])},
	{"wrapped_buffers", offsetof(struct stats, loss[LOSS_WRAPPED])},
	{"sample_collisions", offsetof(struct stats, loss[LOSS_COLLISION])},
	{"unrecorded_threads", offsetof(struct stats, loss[LOSS_UNRECORDED])},
	{"skipped_after_overflows", offsetof(struct stats, skipped[SKIP_OVERFLOW])},
	{"skipped_after_bad_packets", offsetof(struct stats, skipped[SKIP_BAD_PACKET])},
	{"skipped_after_unmapped_addresses", offsetof(struct stats, skipped[SKIP_UNMAPPED])},
	{"skipped_after_missing_code", offsetof(struct stats, skipped[SKIP_MISSING_CODE])},
	{0},
};

_Static_assert(G_N_ELEMENTS(figures) - 1 == sizeof(struct stats) / sizeof(uint64_t),
	       "a new figure needs a line above, and a field in proto/counts.proto");

struct row_shape row_shape_of(const struct list *list, const struct profile *profile)
{
	struct row_shape shape = {.size = g_array_get_element_size(*list_rows(list, profile))};
	COLUMNS_FOREACH(column, list) {
		struct offsets *same = column->kind == COLUMN_AMOUNT	 ? &shape.amounts
				       : column->kind == COLUMN_LOCATION ? &shape.locations
				       : column->kind == COLUMN_CONTEXT	 ? &shape.contexts
									 : &shape.codes;
		same->of[same->count++] = column->offset;
	}
	return shape;
}

void columns_renumber(const struct list *list, struct profile *profile, const uint32_t *modules,
		      const uint32_t *contexts)
{
	struct row_shape shape = row_shape_of(list, profile);
	GArray *rows = *list_rows(list, profile);
	char *first = rows->data;
	size_t end = rows->len * shape.size;
	for (size_t i = 0; modules && i < shape.locations.count; i++)
		for (size_t at = shape.locations.of[i]; at < end; at += shape.size) {
			location_t *location = &ROW_U64(first, at);
			*location = location_at(modules[location_module(*location)],
						location_offset(*location));
		}
	for (size_t i = 0; contexts && i < shape.contexts.count; i++)
		for (size_t at = shape.contexts.of[i]; at < end; at += shape.size)
			ROW_U32(first, at) = contexts[ROW_U32(first, at)];
}
