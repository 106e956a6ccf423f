/* Callgrind's text, for KCachegrind: each instruction with its cost, its calls and its jumps. */
#include <inttypes.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "exporter/callgrind/calls.h"
#include "exporter/common/diagnosis.h"
#include "exporter/stacks/naming.h"
#include "exporter/stacks/notes.h"
#include "symbolize/elf/elf_file.h"

/* `flow` is that of a trace's instruction. */
DEFINE_TABLE(instruction_costs, location_t, location, uint64_t cost; enum flow flow;
	     bool is_conditional);

/* A name is written once with its number, and later by the number alone. */
enum name_kind {
	NAME_OBJECT,
	NAME_FILE,
	NAME_FUNCTION,
	NAME_KINDS
};

struct callgrind {
	GString *out;
	const struct profile *profile;
	struct places places;
	const struct naming *naming;
	struct instruction_costs costs;
	GHashTable *numbers[NAME_KINDS];
	const struct function *function; /* the current one */
	const char *file;
};

static void add_range(struct callgrind *callgrind, const struct range_count *range)
{
	const struct binary *binary =
		places_binary(&callgrind->places, location_module(range->first));
	struct instruction instruction = {0};
	/* Code that is not at hand is taken for A64 or A32, whose length is fixed. */
	for (location_t at = range->first; at <= range->last; at += instruction.length ?: 4) {
		if (binary)
			instruction = binary_instruction(binary, range->isa, location_offset(at));
		struct instruction_costs_entry *entry =
			instruction_costs_get(&callgrind->costs, at);
		entry->cost += range->count;
		entry->flow = instruction.flow;
		entry->is_conditional = instruction.conditional;
	}
}

static void add_costs(struct callgrind *callgrind, const GArray *calls)
{
	const struct profile *profile = callgrind->profile;
	if (!profile->event)
		ARRAY_FOREACH(const struct range_count, range, profile->ranges)
			add_range(callgrind, range);
	ARRAY_FOREACH(const struct sample_count, sample, profile->context_samples)
		instruction_costs_get(&callgrind->costs, sample->at)->cost += sample_cost(sample);
	ARRAY_FOREACH(const struct site_call, call, calls)
		instruction_costs_get(&callgrind->costs, call->site);
}

static void put_name(struct callgrind *callgrind, const char *key, enum name_kind kind,
		     const char *name)
{
	GHashTable *numbers = callgrind->numbers[kind];
	unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
	if (number) {
		g_string_append_printf(callgrind->out, "%s=(%u)\n", key, number);
		return;
	}
	number = g_hash_table_size(numbers) + 1;
	g_hash_table_insert(numbers, (void *)name, GUINT_TO_POINTER(number));
	g_autofree char *safe = without_controls(*name ? name : "???");
	g_string_append_printf(callgrind->out, "%s=(%u) %s\n", key, number, safe);
}

static const struct frame *frame_of(struct callgrind *callgrind, location_t location)
{
	return places_at(&callgrind->places, places_of_instruction(&callgrind->places, location))
		->frame;
}

static const char *path_of(const struct callgrind *callgrind, location_t location)
{
	return modules_at(&callgrind->profile->modules, location_module(location))->path;
}

/* The address is the linker's, by which a viewer finds the instruction in objdump's listing. */
static void put_position(struct callgrind *callgrind, location_t location)
{
	uint32_t module = location_module(location);
	const struct binary *binary = module ? places_binary(&callgrind->places, module) : NULL;
	uint64_t address = location_offset(location);
	if (binary && binary_elf(binary))
		elf_file_address(binary_elf(binary), address, &address);
	g_string_append_printf(callgrind->out, "0x%" PRIx64 " %" PRIu32, address,
			       frame_of(callgrind, location)->line);
}

static void put_cost(struct callgrind *callgrind, location_t location, uint64_t cost)
{
	put_position(callgrind, location);
	g_string_append_printf(callgrind->out, " %" PRIu64 "\n", cost);
}

static void move_to(struct callgrind *callgrind, location_t location)
{
	const struct frame *frame = frame_of(callgrind, location);
	const struct function *function = frame_outermost(frame)->function;
	if (function != callgrind->function) {
		callgrind->function = function;
		g_string_append_c(callgrind->out, '\n');
		put_name(callgrind, "ob", NAME_OBJECT, path_of(callgrind, location));
		put_name(callgrind, "fl", NAME_FILE, callgrind->file = function->file);
		put_name(callgrind, "fn", NAME_FUNCTION, naming_get(callgrind->naming, function));
	}
	if (*frame->file && !g_str_equal(frame->file, callgrind->file))
		put_name(callgrind, g_str_equal(frame->file, function->file) ? "fe" : "fi",
			 NAME_FILE, callgrind->file = frame->file);
}

static void put_call(struct callgrind *callgrind, const struct site_call *call)
{
	if (location_module(call->entry) != location_module(call->site))
		put_name(callgrind, "cob", NAME_OBJECT, path_of(callgrind, call->entry));
	if (!g_str_equal(call->callee->file, callgrind->file))
		put_name(callgrind, "cfi", NAME_FILE, call->callee->file);
	put_name(callgrind, "cfn", NAME_FUNCTION, naming_get(callgrind->naming, call->callee));
	/* A call that began before the trace has no count, and readers need one. */
	g_string_append_printf(callgrind->out, "calls=%" PRIu64 " ", MAX(call->count, 1));
	put_position(callgrind, call->entry);
	g_string_append_c(callgrind->out, '\n');
	put_cost(callgrind, call->site, call->cost);
}

static void put_jump(struct callgrind *callgrind, const struct instruction_costs_entry *from,
		     const struct branch_count *branch)
{
	const struct frame *target = frame_of(callgrind, branch->to);
	if (branch->to == NOWHERE || frame_outermost(target)->function != callgrind->function)
		return;
	if (*target->file && !g_str_equal(target->file, callgrind->file))
		put_name(callgrind, "jfi", NAME_FILE, target->file);
	if (from->is_conditional)
		g_string_append_printf(callgrind->out, "jcnd=%" PRIu64 "/%" PRIu64 " ",
				       branch->count, MAX(from->cost, branch->count));
	else
		g_string_append_printf(callgrind->out, "jump=%" PRIu64 " ", branch->count);
	put_position(callgrind, branch->to);
	g_string_append_c(callgrind->out, '\n');
	put_position(callgrind, branch->from);
	g_string_append(callgrind->out, " \n");
}

static int compare_instructions(const void *left, const void *right)
{
	const struct instruction_costs_entry *a = left, *b = right;
	return COMPARE(a->location, b->location);
}

static int compare_calls(const void *left, const void *right)
{
	const struct site_call *a = left, *b = right;
	return COMPARE(a->site, b->site) ?: COMPARE(a->entry, b->entry);
}

static void put_instructions(struct callgrind *callgrind, const GArray *instructions,
			     const GArray *calls)
{
	const GArray *branches = callgrind->profile->branches;
	size_t call = 0, branch = 0;
	ARRAY_FOREACH(const struct instruction_costs_entry, at, instructions) {
		move_to(callgrind, at->location);
		if (at->cost)
			put_cost(callgrind, at->location, at->cost);
		for (; call < calls->len &&
		       g_array_index(calls, struct site_call, call).site == at->location;
		     call++)
			put_call(callgrind, &g_array_index(calls, struct site_call, call));
		for (; branch < branches->len; branch++) {
			const struct branch_count *next =
				&g_array_index(branches, struct branch_count, branch);
			if (next->from > at->location)
				break;
			if (next->from == at->location &&
			    (at->flow == FLOW_JUMP || at->flow == FLOW_INDIRECT_JUMP))
				put_jump(callgrind, at, next);
		}
	}
}

static void put_header(GString *out, const struct writer_input *input, uint64_t total)
{
	g_string_append(out, "# callgrind format\nversion: 1\ncreator: trace2prof\n");
	g_auto(GStrv) notes = stacks_omissions(input);
	for (char **note = notes; *note; note++) {
		g_autofree char *safe = without_controls(*note);
		g_string_append_printf(out, "desc: Note: %s\n", safe);
	}
	g_autofree char *event = g_strcanon(g_strdup(input->profile->event ?: "Ir"),
					    G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
	g_string_append_printf(out, "positions: instr line\nevents: %s\nsummary: %" PRIu64 "\n",
			       event, total);
}

bool write_callgrind(const struct writer_input *input, GString *out, GError **error)
{
	const struct profile *profile = input->profile;
	if (!(profile->event ? profile->context_samples : profile->ranges)->len)
		return fail(error, ERROR_EMPTY,
			    "the input holds no costs of instructions; export from a recording");
	diagnose_programs(input);
	diagnose_missing_binaries(input);
	struct callgrind callgrind = {.out = out, .profile = profile};
	places_init(&callgrind.places, &profile->modules, input->binaries, DETAIL_LINES);
	instruction_costs_init(&callgrind.costs);
	for (int kind = 0; kind < NAME_KINDS; kind++)
		callgrind.numbers[kind] = g_hash_table_new(g_str_hash, g_str_equal);

	g_autoptr(GArray) calls = site_calls(profile, &callgrind.places);
	add_costs(&callgrind, calls);
	g_autoptr(GArray) instructions = ARRAY_OF(struct instruction_costs_entry);
	uint64_t total = 0;
	TABLE_FOREACH(entry, &callgrind.costs) {
		g_array_append_vals(instructions, entry, 1);
		total += entry->cost;
		frame_of(&callgrind, entry->location); /* so that it gets a name */
	}
	g_array_sort(instructions, compare_instructions);
	g_array_sort(calls, compare_calls);
	g_autoptr(Naming) naming = naming_new(&callgrind.places, false);
	callgrind.naming = naming;
	put_header(out, input, total);
	put_instructions(&callgrind, instructions, calls);
	g_string_append_printf(out, "\ntotals: %" PRIu64 "\n", total);

	for (int kind = 0; kind < NAME_KINDS; kind++)
		g_hash_table_unref(callgrind.numbers[kind]);
	instruction_costs_clear(&callgrind.costs);
	places_clear(&callgrind.places);
	return true;
}
