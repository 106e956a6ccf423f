#include "symbolize/line_program.h"

#include "core/base/array.h"

#include <dwarf.h>

#define INITIAL_ROW ((struct line_row){.file = 1, .line = 1})

struct machine {
	const struct line_header *header;
	struct cursor program;
	struct line_row row;
	GArray *rows;
	size_t sequence; /* where the current one starts in `rows` */
	bool is_statement, wants_statements;
};

/* Of several rows at one address, only the last describes an instruction. */
static void emit_row(struct machine *machine)
{
	GArray *rows = machine->rows;
	if (!machine->wants_statements && rows->len > machine->sequence &&
	    g_array_index(rows, struct line_row, rows->len - 1).address == machine->row.address)
		g_array_set_size(rows, rows->len - 1);
	if (!machine->wants_statements || machine->is_statement || machine->row.ends_sequence)
		g_array_append_val(rows, machine->row);
	machine->row.discriminator = 0;
}

static void end_sequence(struct machine *machine)
{
	machine->row.ends_sequence = true;
	emit_row(machine);
	uint64_t start = g_array_index(machine->rows, struct line_row, machine->sequence).address;
	if (!start || start >= machine->row.address)
		g_array_set_size(machine->rows, machine->sequence);
	machine->sequence = machine->rows->len;
	machine->row = INITIAL_ROW;
	machine->is_statement = machine->header->starts_with_statement;
}

static void run_extended(struct machine *machine)
{
	struct cursor operation = cursor_part(&machine->program, cursor_uleb128(&machine->program));
	uint8_t opcode = cursor_u8(&operation);
	if (opcode == DW_LNE_end_sequence)
		end_sequence(machine);
	else if (opcode == DW_LNE_set_address)
		machine->row.address = cursor_uint(&operation, MIN(operation.left, 8));
	else if (opcode == DW_LNE_set_discriminator)
		machine->row.discriminator = cursor_uleb128(&operation);
}

static void advance(struct machine *machine, uint64_t instructions)
{
	machine->row.address += instructions * machine->header->instruction_size;
}

static void run_standard(struct machine *machine, uint8_t opcode)
{
	struct cursor *program = &machine->program;
	switch (opcode) {
	case DW_LNS_copy:
		emit_row(machine);
		break;
	case DW_LNS_advance_pc:
		advance(machine, cursor_uleb128(program));
		break;
	case DW_LNS_const_add_pc:
		advance(machine,
			(UINT8_MAX - machine->header->first_special) / machine->header->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		machine->row.address += cursor_u16(program);
		break;
	case DW_LNS_advance_line:
		machine->row.line += (uint32_t)cursor_sleb128(program);
		break;
	case DW_LNS_negate_stmt:
		machine->is_statement = !machine->is_statement;
		break;
	case DW_LNS_set_file:
		machine->row.file = cursor_uleb128(program);
		break;
	default:
		for (unsigned i = 0; i < machine->header->operand_counts[opcode - 1]; i++)
			cursor_uleb128(program);
	}
}

static void run_special(struct machine *machine, uint8_t opcode)
{
	int index = opcode - machine->header->first_special;
	advance(machine, index / machine->header->line_range);
	machine->row.line += machine->header->line_base + index % machine->header->line_range;
	emit_row(machine);
}

static int compare_rows(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(b->ends_sequence, a->ends_sequence);
}

static GArray *run(const struct line_header *header, bool wants_statements)
{
	struct machine machine = {
		.header = header,
		.program = header->program,
		.row = INITIAL_ROW,
		.rows = ARRAY_OF(struct line_row),
		.is_statement = header->starts_with_statement,
		.wants_statements = wants_statements,
	};
	while (machine.program.left) {
		uint8_t opcode = cursor_u8(&machine.program);
		if (!opcode)
			run_extended(&machine);
		else if (opcode < header->first_special)
			run_standard(&machine, opcode);
		else
			run_special(&machine, opcode);
	}
	if (machine.program.overrun) {
		g_array_unref(machine.rows);
		return NULL;
	}
	g_array_set_size(machine.rows, machine.sequence);
	g_array_sort(machine.rows, compare_rows);
	return machine.rows;
}

GArray *line_program_rows(const struct line_header *header)
{
	return run(header, false);
}

GArray *line_program_statements(const struct line_header *header)
{
	return run(header, true);
}
