/* The functions that ran, one symbol a line, for a linker's --symbol-ordering-file. */
#include "core/base/error.h"
#include "core/base/table.h"
#include "exporter/autofdo/executed.h"
#include "exporter/common/diagnosis.h"
#include "exporter/order/clusters.h"

DEFINE_TABLE(node_numbers, uint64_t, start, uint32_t index);
DEFINE_TABLE(stub_targets, uint64_t, start, location_t target);
DEFINE_TABLE2(call_counts, uint32_t, caller, uint32_t, callee, uint64_t count);

struct order_graph {
	struct executed code;
	GArray *nodes;	  /* of struct call_node */
	GPtrArray *names; /* of each node */
	struct node_numbers numbers;
	struct stub_targets stubs;
	struct call_counts calls;
	double work, nameless_work;
};

enum code_kind {
	CODE_NAMELESS,
	CODE_STUB, /* the linker makes it, and so cannot be asked to place it */
	CODE_FUNCTION,
};

static bool is_stub(const char *name)
{
	return g_str_has_suffix(name, "@plt") || g_str_has_suffix(name, "$plt") ||
	       g_str_has_suffix(name, "$thunk") ||
	       (g_str_has_prefix(name, "__") &&
		(strstr(name, "Thunk_") || g_str_has_suffix(name, "_veneer")));
}

/* The linker trims each line, and takes one that starts with # for a comment. */
static bool fits_a_line(const char *name)
{
	return *name != '#' && !strpbrk(name, "\n\r") && !g_ascii_isspace(*name) &&
	       !g_ascii_isspace(name[strlen(name) - 1]);
}

static enum code_kind code_at(const struct order_graph *graph, location_t at,
			      struct code_part *part)
{
	if (location_module(at) != graph->code.module->index ||
	    !binary_symbol_at(graph->code.binary, location_offset(at), part) || !part->symbol ||
	    !*part->symbol || !fits_a_line(part->symbol))
		return CODE_NAMELESS;
	return is_stub(part->symbol) ? CODE_STUB : CODE_FUNCTION;
}

static struct call_node *node_at(const struct order_graph *graph, uint32_t index)
{
	return &g_array_index(graph->nodes, struct call_node, index);
}

static uint32_t node_of(struct order_graph *graph, const struct code_part *function)
{
	const struct node_numbers_entry *known =
		node_numbers_find(&graph->numbers, function->start);
	if (known)
		return known->index;
	node_numbers_add(&graph->numbers, function->start)->index = graph->nodes->len;
	struct call_node node = {.size = MAX(function->end - function->start, 1)};
	g_array_append_val(graph->nodes, node);
	g_ptr_array_add(graph->names, (void *)function->symbol);
	return graph->nodes->len - 1;
}

/* Code without a branch at its end runs on into the next function. */
static void add_work(struct order_graph *graph, const struct counted_block *block)
{
	for (uint64_t at = block->start, end; at < block->end; at = end) {
		struct code_part part;
		enum code_kind kind =
			code_at(graph, location_at(graph->code.module->index, at), &part);
		end = kind == CODE_NAMELESS ? block->end : CLAMP(part.end, at + 1, block->end);
		double work = (double)block->count * (double)(end - at);
		graph->work += work;
		if (kind == CODE_NAMELESS)
			graph->nameless_work += work;
		if (kind != CODE_FUNCTION)
			continue;
		uint32_t index = node_of(graph, &part);
		node_at(graph, index)->work += work;
	}
}

/* A shared library calls its own exported functions through stubs. */
static void find_stub_targets(struct order_graph *graph)
{
	const struct executed *code = &graph->code;
	struct code_part from, to;
	for (const struct branch_count *branch = code->branches; branch < code->branches_end;
	     branch++)
		if (code_at(graph, branch->from, &from) == CODE_STUB &&
		    code_at(graph, branch->to, &to) == CODE_FUNCTION)
			stub_targets_get(&graph->stubs, from.start)->target = branch->to;
}

static bool find_callee(const struct order_graph *graph, location_t at, struct code_part *callee)
{
	enum code_kind kind = code_at(graph, at, callee);
	const struct stub_targets_entry *stub =
		kind == CODE_STUB ? stub_targets_find(&graph->stubs, callee->start) : NULL;
	if (stub)
		return find_callee(graph, stub->target, callee);
	return kind == CODE_FUNCTION && callee->start == location_offset(at);
}

/* A tail call counts too, and so does a jump to the start of a function's cold part. */
static void add_call(struct order_graph *graph, const struct branch_count *branch)
{
	struct code_part from, to;
	if (code_at(graph, branch->from, &from) != CODE_FUNCTION ||
	    !find_callee(graph, branch->to, &to) || from.start == to.start)
		return;
	uint32_t caller = node_of(graph, &from), callee = node_of(graph, &to);
	uint64_t count = call_counts_get(&graph->calls, caller, callee)->count += branch->count;
	struct call_node *node = node_at(graph, callee);
	node->calls += branch->count;
	if (count > node->calls_from_caller) {
		node->caller = caller;
		node->calls_from_caller = count;
	}
}

static void build(struct order_graph *graph)
{
	const struct executed *code = &graph->code;
	node_numbers_init(&graph->numbers);
	stub_targets_init(&graph->stubs);
	call_counts_init(&graph->calls);
	g_autoptr(GArray) blocks = executed_blocks(code);
	ARRAY_FOREACH(const struct counted_block, block, blocks)
		add_work(graph, block);
	find_stub_targets(graph);
	for (const struct branch_count *branch = code->branches; branch < code->branches_end;
	     branch++)
		add_call(graph, branch);
	call_counts_clear(&graph->calls);
	stub_targets_clear(&graph->stubs);
	node_numbers_clear(&graph->numbers);
}

bool write_order(const struct writer_input *input, GString *out, GError **error)
{
	g_autoptr(GArray) nodes = ARRAY_OF(struct call_node);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct order_graph graph = {.nodes = nodes, .names = names};
	if (!executed_open(&graph.code, input, error))
		return false;
	build(&graph);
	const char *path = binary_path(graph.code.binary);
	if (!nodes->len)
		return fail(error, ERROR_EMPTY,
			    "%s has no symbols for the code that ran; name a copy that is not "
			    "stripped with --binary",
			    path);
	if (graph.nameless_work * 10 > graph.work)
		warn(input->warnings,
		     "the order is incomplete: %s has no symbols for %.0f%% of what ran in it; "
		     "name "
		     "a copy that is not stripped with --binary",
		     path, 100 * graph.nameless_work / graph.work);

	/* Static functions can share a name. The linker places them all where it first occurs. */
	g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GArray) order = clusters_order(nodes);
	ARRAY_FOREACH(const uint32_t, index, order)
		if (g_hash_table_add(written, names->pdata[*index]))
			g_string_append_printf(out, "%s\n", (const char *)names->pdata[*index]);
	return true;
}
