#include "symbolize/line_program.h"

#include "core/base/array.h"
#include "core/base/cursor.h"
#include "symbolize/elf_file.h"

#include <dwarf.h>

#define INITIAL_ROW ((struct line_row){.file = 1, .line = 1})

struct machine {
	struct cursor program;
	uint8_t instruction_size, line_range, first_special;
	int8_t line_base;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 */

	struct line_row row;
	GArray *rows;
	size_t sequence; /* where the current one starts in `rows` */
};

static struct cursor sub_cursor(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size);
	return (struct cursor){bytes, bytes ? size : 0, .overrun = !bytes};
}

static int64_t read_sleb128(struct cursor *cursor)
{
	size_t before = cursor->left;
	uint64_t value = cursor_uleb128(cursor), bits = 7 * (before - cursor->left);
	uint64_t sign = bits && bits < 64 ? UINT64_C(1) << (bits - 1) : 0;
	return (value ^ sign) - sign;
}

/* libdw has decompressed the section in place. */
static struct cursor table_of(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
		return cursor_over(NULL, 0);
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(unit->cu));
	for (struct section section = {0}; section_next(elf, &section);) {
		Elf_Data *data = g_str_has_suffix(section.name, "debug_line")
					 ? section_data(&section)
					 : NULL;
		if (data && offset < data->d_size)
			return cursor_over((uint8_t *)data->d_buf + offset, data->d_size - offset);
	}
	return cursor_over(NULL, 0);
}

static bool read_header(struct machine *machine, struct cursor section)
{
	uint32_t length = cursor_u32(&section);
	bool is_64_bit = length == UINT32_MAX;
	machine->program = sub_cursor(&section, is_64_bit ? cursor_u64(&section) : length);
	unsigned version = cursor_u16(&machine->program);
	if (version >= 5)
		cursor_u16(&machine->program); /* address and segment selector sizes */
	struct cursor header =
		sub_cursor(&machine->program, cursor_uint(&machine->program, is_64_bit ? 8 : 4));
	machine->instruction_size = cursor_u8(&header);
	cursor_take(&header, version >= 4 ? 2 : 1); /* operations per instruction, is_stmt */
	machine->line_base = cursor_u8(&header);
	machine->line_range = cursor_u8(&header);
	machine->first_special = cursor_u8(&header);
	machine->operand_counts = cursor_take(&header, machine->first_special - 1);
	return !header.overrun && machine->line_range;
}

/* Of several rows at one address, only the last describes an instruction. */
static void emit_row(struct machine *machine)
{
	GArray *rows = machine->rows;
	if (rows->len > machine->sequence &&
	    g_array_index(rows, struct line_row, rows->len - 1).address == machine->row.address)
		g_array_set_size(rows, rows->len - 1);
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
}

static void run_extended(struct machine *machine)
{
	struct cursor operation = sub_cursor(&machine->program, cursor_uleb128(&machine->program));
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
	machine->row.address += instructions * machine->instruction_size;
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
		advance(machine, (UINT8_MAX - machine->first_special) / machine->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		machine->row.address += cursor_u16(program);
		break;
	case DW_LNS_advance_line:
		machine->row.line += (uint32_t)read_sleb128(program);
		break;
	case DW_LNS_set_file:
		machine->row.file = cursor_uleb128(program);
		break;
	default:
		for (unsigned i = 0; i < machine->operand_counts[opcode - 1]; i++)
			cursor_uleb128(program);
	}
}

static void run_special(struct machine *machine, uint8_t opcode)
{
	int index = opcode - machine->first_special;
	advance(machine, index / machine->line_range);
	machine->row.line += machine->line_base + index % machine->line_range;
	emit_row(machine);
}

static int compare_rows(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(b->ends_sequence, a->ends_sequence);
}

GArray *line_program_rows(Dwarf_Die *unit)
{
	struct machine machine = {.row = INITIAL_ROW};
	if (!read_header(&machine, table_of(unit)))
		return NULL;
	machine.rows = ARRAY_OF(struct line_row);
	while (machine.program.left) {
		uint8_t opcode = cursor_u8(&machine.program);
		if (!opcode)
			run_extended(&machine);
		else if (opcode < machine.first_special)
			run_standard(&machine, opcode);
		else
			run_special(&machine, opcode);
	}
	g_array_set_size(machine.rows, machine.sequence);
	g_array_sort(machine.rows, compare_rows);
	return machine.rows;
}
