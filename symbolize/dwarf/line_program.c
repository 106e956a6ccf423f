#include "symbolize/dwarf/line_program.h"

#include "core/base/spans.h"

#include <dwarf.h>

enum {
	NEAR_ROWS = 15
};

/* The rows of one range of contiguous code. */
struct sequence {
	uint64_t start, end;
	size_t first_row, rows;
};

struct line_rows {
	struct line_row *all;
	size_t count, capacity;
	GArray *sequences; /* of struct sequence */
	GArray *spans;	   /* of struct span, owned by a struct sequence */
	size_t latest;	   /* the row last found; most look-ups want one of the next NEAR_ROWS */
};

struct line_state {
	const struct line_header *header;
	enum line_choice choice;
	struct line_rows *rows;
	struct cursor program;
	struct sequence sequence; /* the current one */
	uint64_t address;
	struct line_row row;
	bool is_statement;
	bool went_back; /* within the sequence, which DWARF forbids and assemblers allow */
};

static void begin_sequence(struct line_state *state)
{
	state->sequence = (struct sequence){.first_row = state->rows->count};
	state->address = 0;
	state->went_back = false;
	state->row = (struct line_row){.file = 1, .line = 1};
	state->is_statement = state->header->starts_with_statement;
}

static inline void keep_row(struct line_state *state)
{
	struct line_rows *rows = state->rows;
	bool is_first = rows->count == state->sequence.first_row;
	if (is_first)
		state->sequence.start = state->address;
	state->row.offset = state->address - state->sequence.start;
	if (!is_first) {
		uint32_t previous = rows->all[rows->count - 1].offset;
		state->went_back |= state->row.offset < previous;
		/* Of several rows at one address, only the last describes an instruction. */
		if (state->choice == LINES_OF_INSTRUCTIONS)
			rows->count -= state->row.offset == previous;
	}
	if (rows->count == rows->capacity) {
		rows->capacity = 2 * rows->capacity + 64;
		rows->all = g_renew(struct line_row, rows->all, rows->capacity);
	}
	rows->all[rows->count++] = state->row;
}

static inline void emit_row(struct line_state *state)
{
	if (state->choice == LINES_OF_INSTRUCTIONS || state->is_statement)
		keep_row(state);
	state->row.discriminator = 0;
}

static int by_offset(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
	const struct line_row *a = left, *b = right;
	return COMPARE(a->offset, b->offset);
}

/* The linker points the code that it discarded at 0, or at the top of the address space. */
static void end_sequence(struct line_state *state)
{
	struct sequence sequence = state->sequence;
	sequence.end = state->address;
	sequence.rows = state->rows->count - sequence.first_row;
	if (state->went_back)
		g_qsort_with_data(state->rows->all + sequence.first_row, (int)sequence.rows,
				  sizeof(struct line_row), by_offset, NULL); /* stable */
	if (sequence.start && sequence.start < sequence.end &&
	    sequence.end - sequence.start <= UINT32_MAX)
		g_array_append_val(state->rows->sequences, sequence);
	else
		state->rows->count = sequence.first_row;
	begin_sequence(state);
}

static void run_extended(struct line_state *state)
{
	struct cursor operation = cursor_part(&state->program, cursor_uleb128(&state->program));
	uint8_t opcode = cursor_u8(&operation);
	if (opcode == DW_LNE_end_sequence)
		end_sequence(state);
	else if (opcode == DW_LNE_set_address)
		state->address = cursor_uint(&operation, MIN(operation.left, 8));
	else if (opcode == DW_LNE_set_discriminator)
		state->row.discriminator = cursor_uleb128(&operation);
}

static void advance(struct line_state *state, uint64_t instructions)
{
	state->address += instructions * state->header->instruction_size;
}

static void run_standard(struct line_state *state, uint8_t opcode)
{
	struct cursor *program = &state->program;
	switch (opcode) {
	case DW_LNS_copy:
		emit_row(state);
		break;
	case DW_LNS_advance_pc:
		advance(state, cursor_uleb128(program));
		break;
	case DW_LNS_const_add_pc:
		advance(state,
			(UINT8_MAX - state->header->first_special) / state->header->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		state->address += cursor_u16(program);
		break;
	case DW_LNS_advance_line:
		state->row.line += (uint32_t)cursor_sleb128(program);
		break;
	case DW_LNS_negate_stmt:
		state->is_statement = !state->is_statement;
		break;
	case DW_LNS_set_file:
		state->row.file = cursor_uleb128(program);
		break;
	default:
		for (unsigned i = 0; i < state->header->operand_counts[opcode - 1]; i++)
			cursor_uleb128(program);
	}
}

static void run_special(struct line_state *state, uint8_t opcode)
{
	uint8_t index = opcode - state->header->first_special;
	advance(state, index / state->header->line_range);
	state->row.line += state->header->line_base + index % state->header->line_range;
	emit_row(state);
}

/* Functions that the linker folded have a sequence each, and the first one's entry survives. */
static void index_sequences(struct line_rows *rows)
{
	for (size_t i = rows->sequences->len; i--;) {
		struct sequence *sequence = &g_array_index(rows->sequences, struct sequence, i);
		spans_add(rows->spans, sequence->start, sequence->end, sequence);
	}
	spans_sort(rows->spans);
}

struct line_rows *line_program_run(const struct line_header *header, enum line_choice choice)
{
	struct line_rows *rows = g_new0(struct line_rows, 1);
	rows->sequences = ARRAY_OF(struct sequence);
	rows->spans = ARRAY_OF(struct span);
	struct line_state state = {header, choice, rows, .program = header->program};
	begin_sequence(&state);
	while (state.program.left) {
		uint8_t opcode = cursor_u8(&state.program);
		if (opcode >= header->first_special)
			run_special(&state, opcode);
		else if (opcode)
			run_standard(&state, opcode);
		else
			run_extended(&state);
	}
	if (state.program.overrun)
		g_clear_pointer(&rows, line_rows_free);
	else
		index_sequences(rows);
	return rows;
}

void line_rows_free(struct line_rows *rows)
{
	g_array_unref(rows->spans);
	g_array_unref(rows->sequences);
	g_free(rows->all);
	g_free(rows);
}

const struct line_row *line_rows_covering(struct line_rows *rows, uint64_t address, uint64_t *until)
{
	const struct span *span = spans_find_until(rows->spans, address, until);
	if (!span)
		return NULL;
	const struct sequence *sequence = span->owner;
	const struct line_row *all = rows->all + sequence->first_row;
	uint64_t offset = address - span->start;
	size_t low = 0, count = sequence->rows, guess = rows->latest - sequence->first_row;
	if (guess < count && count - guess > NEAR_ROWS && all[guess].offset <= offset &&
	    all[guess + NEAR_ROWS].offset > offset) {
		low = guess;
		count = NEAR_ROWS;
	}
	size_t next = low + ARRAY_PARTITION(i, count, all[low + i].offset <= offset);
	if (next < sequence->rows && all[next].offset < span->end - span->start)
		*until = MIN(*until, span->start + all[next].offset);
	rows->latest = sequence->first_row + next - 1; /* the first row's offset is 0 */
	return &rows->all[rows->latest];
}

const struct line_row *line_rows_at(const struct line_rows *rows, uint64_t address, size_t *count)
{
	*count = 0;
	const struct span *span = spans_find(rows->spans, address);
	if (!span)
		return NULL;
	const struct sequence *sequence = span->owner;
	const struct line_row *all = rows->all + sequence->first_row;
	uint64_t offset = address - span->start;
	size_t first = ARRAY_PARTITION(i, sequence->rows, all[i].offset < offset);
	while (first + *count < sequence->rows && all[first + *count].offset == offset)
		++*count;
	return &all[first];
}
