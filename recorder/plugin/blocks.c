#include "recorder/plugin/blocks.h"

#include "recorder/plugin/faults.h"
#include "recorder/plugin/qemu_api.h"
#include "recorder/plugin/regions.h"
#include "recorder/plugin/report.h"

enum {
	X86_PAGE_SIZE = 4096,
	X86_MAX_LENGTH = 15,
	SLAB_BLOCKS = 2048,
};

static enum isa isa;
static bool has_begun;

static GMutex lock;
static GPtrArray *slabs; /* of events, which lie close together for the sake of the CPU's cache */
static size_t block_count;
static GHashTable *handlers;

static void on_block(G_GNUC_UNUSED unsigned thread, void *block)
{
	report_block(block);
}

static void on_strobed_block(G_GNUC_UNUSED unsigned thread, void *block)
{
	report_strobed_block(block);
}

static void on_progress(G_GNUC_UNUSED unsigned thread, void *unreached)
{
	reporter.current->unreached = GPOINTER_TO_UINT(unreached);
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

static struct event event_of(const struct qemu_block *translated, size_t count)
{
	uint64_t address = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(translated, 0));
	const struct qemu_instruction *last = qemu_plugin_tb_get_insn(translated, count - 1);
	struct instruction decoded = decode(last);
	return (struct event){
		.address = address,
		.region = regions_number(address),
		.displacement = decoded.displacement - decoded.length,
		.size = qemu_plugin_insn_vaddr(last) + decoded.length - address,
		.instructions = count,
		.last_length = decoded.length,
		.ending = decoded.flow == FLOW_SYSTEM_CALL ? ENDING_SYSCALL : ENDING_PLAIN,
		.exit = exit_of(decoded.flow, decoded.conditional),
	};
}

static bool can_fault(const struct qemu_instruction *instruction)
{
	uint8_t bytes[QEMU_MAX_INSTRUCTION_SIZE] = {0};
	qemu_instruction_bytes(instruction, bytes);
	return instruction_can_fault(isa, bytes);
}

/*
 * QEMU does not say where a fault was, so the event has to keep up with the thread. It starts out
 * at the first instruction that can fault, and a callback moves it to each other and to the last.
 */
static void watch_progress(const struct qemu_block *translated, struct event *block)
{
	uint64_t last = block->address + block->size - block->last_length;
	for (size_t i = 0; i < block->instructions; i++) {
		struct qemu_instruction *instruction = qemu_plugin_tb_get_insn(translated, i);
		unsigned unreached = last - qemu_plugin_insn_vaddr(instruction);
		if (unreached && !can_fault(instruction))
			continue;
		if (block->unreached)
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_progress,
							       QEMU_NO_REGISTERS,
							       GUINT_TO_POINTER(unreached));
		else
			block->unreached = unreached;
	}
}

static struct event *block_at(size_t index)
{
	return (struct event *)g_ptr_array_index(slabs, index / SLAB_BLOCKS) + index % SLAB_BLOCKS;
}

static struct event *keep(struct event block)
{
	g_mutex_lock(&lock);
	if (block_count % SLAB_BLOCKS == 0)
		g_ptr_array_add(slabs, g_new(struct event, SLAB_BLOCKS));
	struct event *kept = block_at(block_count++);
	*kept = block;
	kept->is_handler = g_hash_table_contains(handlers, GSIZE_TO_POINTER(block.address));
	g_mutex_unlock(&lock);
	return kept;
}

/* QEMU translates for one thread at a time. */
static void on_translation(struct qemu_block *translated)
{
	struct qemu_instruction *first = qemu_plugin_tb_get_insn(translated, 0);
	if (!has_begun) {
		has_begun = true;
		guest_base =
			(uintptr_t)qemu_plugin_insn_haddr(first) - qemu_plugin_insn_vaddr(first);
		/* It becomes PROGRAM_REGION. A static program begins at its own entry. */
		regions_number(regions_dynamic_entry() ?: qemu_plugin_insn_vaddr(first));
	}
	struct event *block = keep(event_of(translated, count_instructions(translated)));
	qemu_plugin_register_vcpu_insn_exec_cb(
		first, report_is_strobed() ? on_strobed_block : on_block, QEMU_NO_REGISTERS, block);
	/* A strobed trace has gaps anyway, so it may leave out the block in which a fault came. */
	if (!report_is_strobed())
		watch_progress(translated, block);
}

static void on_flush(void)
{
	g_mutex_lock(&lock);
	g_ptr_array_set_size(slabs, 0);
	block_count = 0;
	g_mutex_unlock(&lock);
}

void blocks_note_handler(uint64_t address)
{
	g_mutex_lock(&lock);
	bool is_new = g_hash_table_add(handlers, GSIZE_TO_POINTER(address));
	for (size_t i = 0; is_new && i < block_count; i++)
		if (block_at(i)->address == address)
			block_at(i)->is_handler = true;
	g_mutex_unlock(&lock);
}

static void before_fork(void)
{
	g_mutex_lock(&lock);
}

static void after_fork(void)
{
	g_mutex_unlock(&lock);
}

void blocks_watch(enum isa target)
{
	isa = target;
	slabs = g_ptr_array_new_with_free_func(g_free);
	handlers = g_hash_table_new(NULL, NULL);
	pthread_atfork(before_fork, after_fork, after_fork);
	qemu_on_translation(on_translation);
	qemu_on_flush(on_flush);
}
