/*
 * BOLT's pre-aggregated records, by link-time address: `B` for a taken branch, `F` for code that
 * ran straight through, and `f` for the same when a return led there. BOLT learns that a branch was
 * not taken only from a run that crosses it. Our ranges stop at every branch, so each such step
 * gets a run of its own.
 */
#include <inttypes.h>

#include "core/base/error.h"
#include "core/base/table.h"
#include "exporter/autofdo/executed.h"
#include "symbolize/elf/elf_file.h"

/* What is counted at a location. */
enum tally {
	STARTS,	      /* ranges that begin there */
	ENDS,	      /* ranges that end there */
	TAKEN,	      /* branches from there */
	JUMPS_IN,     /* branches to there from this binary, returns aside */
	CALLS_BEFORE, /* calls that return to there */
	ARRIVALS,     /* branches to there, from anywhere */
};

DEFINE_TABLE2(tally_table, location_t, location, enum tally, kind, uint64_t count);

struct bolt_writer {
	struct executed code;
	struct tally_table tallies;
	GString *out;
};

static uint64_t *tally(struct bolt_writer *writer, location_t location, enum tally kind)
{
	return &tally_table_get(&writer->tallies, location, kind)->count;
}

/* Lowers `*count` by up to `wanted`, and returns by how much. */
static uint64_t take(uint64_t *count, uint64_t wanted)
{
	uint64_t taken = MIN(*count, wanted);
	*count -= taken;
	return taken;
}

static bool is_ours(const struct bolt_writer *writer, location_t location)
{
	return location_module(location) == writer->code.module->index;
}

static struct instruction last_instruction(const struct bolt_writer *writer,
					   const struct range_count *range)
{
	return binary_instruction(writer->code.binary, range->isa, location_offset(range->last));
}

static void count_tallies(struct bolt_writer *writer)
{
	const struct executed *code = &writer->code;
	for (const struct range_count *range = code->ranges; range < code->ranges_end; range++) {
		struct instruction last = last_instruction(writer, range);
		*tally(writer, range->first, STARTS) += range->count;
		*tally(writer, range->last, ENDS) += range->count;
		if (flow_is_call(last.flow))
			*tally(writer, range->last + last.length, CALLS_BEFORE) += range->count;
	}
	for (const struct branch_count *branch = code->branches; branch < code->branches_end;
	     branch++) {
		*tally(writer, branch->from, TAKEN) += branch->count;
		if (is_ours(writer, branch->to) && executed_flow(code, branch) != FLOW_RETURN)
			*tally(writer, branch->to, JUMPS_IN) += branch->count;
	}
}

static void append_address(struct bolt_writer *writer, location_t location)
{
	uint64_t address;
	if (is_ours(writer, location) &&
	    elf_file_address(binary_elf(writer->code.binary), location_offset(location), &address))
		g_string_append_printf(writer->out, " %" PRIx64, address);
	else
		g_string_append(writer->out, " X:0");
}

static void append_record(struct bolt_writer *writer, char kind, location_t from, location_t to,
			  uint64_t count)
{
	if (!count)
		return;
	g_string_append_c(writer->out, kind);
	append_address(writer, from);
	append_address(writer, to);
	/* A trace does not tell which branches were mispredicted. */
	g_string_append_printf(writer->out, " %" PRIu64 "%s\n", count, kind == 'B' ? " 0" : "");
}

/* Signals, callers that were not traced and the text of ranges leave no branch to a function. */
static void add_unseen_calls(struct bolt_writer *writer, GArray *branches)
{
	ARRAY_FOREACH(struct branch_count, branch, branches)
		*tally(writer, branch->to, ARRIVALS) += branch->count;
	const struct executed *code = &writer->code;
	for (const struct range_count *range = code->ranges; range < code->ranges_end; range++) {
		uint64_t seen = take(tally(writer, range->first, ARRIVALS), range->count);
		struct branch_count call = {NOWHERE, range->first, range->count - seen};
		struct code_part function;
		if (call.count &&
		    binary_symbol_at(code->binary, location_offset(call.to), &function) &&
		    function.start == location_offset(call.to))
			g_array_append_val(branches, call);
	}
}

static void append_branches(struct bolt_writer *writer, const struct profile *profile)
{
	/* All other binaries are one place to BOLT, so their branches have to be summed again. */
	g_autoptr(Profile) local = profile_new();
	ARRAY_FOREACH(struct branch_count, branch, profile->branches) {
		struct branch_count seen = {is_ours(writer, branch->from) ? branch->from : NOWHERE,
					    is_ours(writer, branch->to) ? branch->to : NOWHERE,
					    branch->count};
		if (seen.from || seen.to)
			g_array_append_val(local->branches, seen);
	}
	add_unseen_calls(writer, local->branches);
	profile_normalize(local);
	ARRAY_FOREACH(struct branch_count, branch, local->branches)
		append_record(writer, 'B', branch->from, branch->to, branch->count);
}

/* After a call, whatever no jump explains is a return, even one from code that was not traced. */
static void append_range(struct bolt_writer *writer, const struct range_count *range)
{
	uint64_t returns = 0;
	if (*tally(writer, range->first, CALLS_BEFORE))
		returns = range->count - take(tally(writer, range->first, JUMPS_IN), range->count);
	append_record(writer, 'f', range->first, range->last, returns);
	append_record(writer, 'F', range->first, range->last, range->count - returns);
}

/* Ranges that share their end get one step between them. */
static void append_step_past(struct bolt_writer *writer, const struct range_count *range)
{
	struct instruction last = last_instruction(writer, range);
	if (flow_is_branch(last.flow) && !last.conditional)
		return;
	location_t next = range->last + last.length;
	uint64_t steps = take(tally(writer, range->last, ENDS), UINT64_MAX);
	take(&steps, *tally(writer, range->last, TAKEN));
	uint64_t resumed = *tally(writer, next, STARTS);
	append_record(writer, 'F', range->last, next, MIN(steps, resumed));
}

/* BOLT does not disassemble stubs, and would report every run in one as a mismatch. */
static bool is_stub(const struct bolt_writer *writer, location_t location)
{
	struct code_part function;
	return binary_symbol_at(writer->code.binary, location_offset(location), &function) &&
	       function.symbol && g_str_has_suffix(function.symbol, "@plt");
}

bool write_bolt(const struct writer_input *input, GString *out, GError **error)
{
	struct bolt_writer writer = {.out = out};
	const struct executed *code = &writer.code;
	if (!executed_open(&writer.code, input, error))
		return false;
	if (!binary_elf(code->binary))
		return fail(error, ERROR_UNSUPPORTED,
			    "%s is a memory dump, and BOLT needs an ELF file; export -f ranges",
			    code->module->path);

	if (!input->profile->is_whole)
		warn(input->warnings,
		     "the input is not a whole trace, and BOLT will take the code of %s that it "
		     "missed for cold; record long enough to see all that must be fast",
		     code->module->path);

	tally_table_init(&writer.tallies);
	count_tallies(&writer);
	append_branches(&writer, input->profile);
	for (const struct range_count *range = code->ranges; range < code->ranges_end; range++) {
		if (is_stub(&writer, range->first))
			continue;
		append_range(&writer, range);
		append_step_past(&writer, range);
	}
	tally_table_clear(&writer.tallies);
	return true;
}
