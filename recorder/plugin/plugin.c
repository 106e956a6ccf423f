/* Runs inside qemu-user and reports what each thread executes. It knows no trace. */
#include <sys/prctl.h>

#include "recorder/plugin/execs.h"
#include "recorder/plugin/qemu_api.h"
#include "recorder/plugin/report.h"
#include "recorder/plugin/syscalls.h"

enum {
	X86_PAGE_SIZE = 4096,
	X86_MAX_LENGTH = 15,
};

static enum isa isa;

/* QEMU translates for one thread at a time, and never during a fork, so these need no lock. */
static GPtrArray *blocks; /* of struct event */
static bool has_begun;

static void on_first_instruction(G_GNUC_UNUSED unsigned thread, void *block)
{
	report_event(block);
}

static void on_later_instruction(G_GNUC_UNUSED unsigned thread, void *started)
{
	reporter.current->started = GPOINTER_TO_UINT(started);
}

static struct instruction decode(const struct qemu_instruction *instruction)
{
	uint8_t bytes[QEMU_MAX_INSTRUCTION_SIZE];
	size_t size = qemu_instruction_bytes(instruction, bytes);
	return isa_decode(isa, bytes, size);
}

/* QEMU lists the start of an x86 instruction that crosses a page, but runs it as the next block. */
static size_t count_instructions(const struct qemu_block *translated)
{
	size_t count = qemu_plugin_tb_n_insns(translated);
	const struct qemu_instruction *last = qemu_plugin_tb_get_insn(translated, count - 1);
	uint64_t left_in_page = X86_PAGE_SIZE - qemu_plugin_insn_vaddr(last) % X86_PAGE_SIZE;
	bool is_cut = count > 1 && left_in_page < X86_MAX_LENGTH && !decode(last).length;
	return count - is_cut;
}

static uint32_t region_number(uint64_t address)
{
	struct region *region = regions_find(address);
	if (!region->is_posted)
		region->number = report_region(region);
	region->is_posted = true;
	return region->number;
}

static struct event event_of(const struct qemu_block *translated, size_t count)
{
	uint64_t address = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(translated, 0));
	const struct qemu_instruction *last = qemu_plugin_tb_get_insn(translated, count - 1);
	struct instruction decoded = decode(last);
	return (struct event){
		.address = address,
		.region = region_number(address),
		.last = qemu_plugin_insn_vaddr(last) - address,
		.displacement = decoded.displacement - decoded.length,
		.instructions = count,
		.length = decoded.length,
		.flow = decoded.flow,
		.conditional = decoded.conditional,
	};
}

static void on_translation(struct qemu_block *translated)
{
	struct qemu_instruction *first = qemu_plugin_tb_get_insn(translated, 0);
	if (!has_begun) {
		has_begun = true;
		guest_base =
			(uintptr_t)qemu_plugin_insn_haddr(first) - qemu_plugin_insn_vaddr(first);
		region_number(qemu_plugin_start_code()); /* becomes PROGRAM_REGION */
	}
	size_t count = count_instructions(translated);
	struct event *block = g_new(struct event, 1);
	*block = event_of(translated, count);
	g_ptr_array_add(blocks, block);

	qemu_plugin_register_vcpu_insn_exec_cb(first, on_first_instruction, QEMU_NO_REGISTERS,
					       block);
	for (size_t i = 1; i < count; i++) {
		struct qemu_instruction *later = qemu_plugin_tb_get_insn(translated, i);
		unsigned offset = qemu_plugin_insn_vaddr(later) - block->address;
		qemu_plugin_register_vcpu_insn_exec_cb(later, on_later_instruction,
						       QEMU_NO_REGISTERS, GUINT_TO_POINTER(offset));
	}
}

static void on_flush(void)
{
	g_ptr_array_set_size(blocks, 0);
}

static const char *value_of(const char *option)
{
	return strchr(option, '=') + 1;
}

/* The options are "board=ID", "mailbox=ID" and "name=NAME". */
bool plugin_install(const char *target, int option_count, char **options)
{
	if (option_count != 3)
		return false;
	int board_id = g_ascii_strtoll(value_of(options[0]), NULL, 10);
	prctl(PR_SET_NAME, value_of(options[2]));
	/* A daemon can get here after the recording has ended, and then just runs. */
	if (!execs_open(g_ascii_strtoll(value_of(options[1]), NULL, 10), board_id) ||
	    !report_open(board_id))
		return true;
	isa = g_str_equal(target, "x86_64") ? ISA_X86_64 : ISA_A64;
	blocks = g_ptr_array_new_with_free_func(g_free);
	qemu_on_translation(on_translation);
	qemu_on_flush(on_flush);
	syscalls_watch(isa);
	return true;
}
