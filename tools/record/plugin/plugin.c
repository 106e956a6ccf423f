/* Runs inside qemu-user and puts what the first thread executes in the ring. It knows no trace. */
#include <glib.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/cursor.h"
#include "tools/record/plugin/qemu_api.h"
#include "tools/record/plugin/regions.h"
#include "tools/record/ring.h"

enum {
	HANDLER_IGNORE = 1, /* SIG_IGN; SIG_DFL is 0 */
	X86_PAGE_SIZE = 4096,
	X86_MAX_LENGTH = 15,
};

/* An instruction set, and Linux's numbers for system calls on it. */
struct target {
	enum isa isa;
	int64_t sigaction, sigreturn, mmap, munmap, mremap, execve, execveat;
};

static const struct target aarch64 = {ISA_A64, 134, 139, 222, 215, 216, 221, 281};
static const struct target x86_64 = {ISA_X86_64, 13, 15, 9, 11, 25, 59, 322};

struct block {
	struct event event;
	struct region *region;
};

const int qemu_plugin_version = QEMU_API_VERSION;

static const struct target *target;
static struct ring *ring;

/* QEMU numbers threads from 0. A forked child follows none. */
static unsigned followed_thread;
static bool is_forked_child;

/* For the followed thread alone. */
static struct event *current;
static uint64_t events_written, events_limit, mappings_written;

/* For any thread that holds the lock. */
static GMutex lock;
static GPtrArray *blocks;
static struct region *program;
static uint64_t guest_base;

/* Waits until fewer than `capacity` of the `written` items are unread. */
static uint64_t wait_for_room(_Atomic uint64_t *read, uint64_t written, uint64_t capacity)
{
	while (written - *read >= capacity)
		g_usleep(POLL_MICROSECONDS);
	return *read + capacity;
}

static unsigned announce(struct region *region)
{
	if (G_LIKELY(region->is_announced))
		return 0;
	wait_for_room(&ring->mappings_read, mappings_written, RING_MAPPINGS);
	struct ring_mapping *mapping = &ring->mappings[mappings_written++ % RING_MAPPINGS];
	*mapping = (struct ring_mapping){region->start, region->end, region->offset, ""};
	g_strlcpy(mapping->path, region->path, sizeof(mapping->path));
	region->is_announced = true;
	return 1;
}

static void on_first_instruction(unsigned thread, void *data)
{
	if (thread != followed_thread)
		return;
	const struct block *block = data;
	/* The kernel maps the program before its loader, and readers rely on that. */
	unsigned new_mappings = announce(program);
	new_mappings += announce(block->region);

	if (events_written == events_limit)
		events_limit = wait_for_room(&ring->events_read, events_written, RING_EVENTS);
	current = &ring->events[events_written % RING_EVENTS];
	*current = block->event;
	current->new_mappings = new_mappings;
	atomic_store_explicit(&ring->events_written, ++events_written, memory_order_release);
}

static void on_later_instruction(unsigned thread, void *started)
{
	if (thread == followed_thread)
		current->started = GPOINTER_TO_UINT(started);
}

static struct instruction decode(const struct qemu_instruction *instruction)
{
	return isa_decode(target->isa, qemu_plugin_insn_data(instruction),
			  qemu_plugin_insn_size(instruction));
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

static struct event event_of(uint64_t address, const struct qemu_instruction *last)
{
	struct instruction decoded = decode(last);
	return (struct event){
		.address = address,
		.last = qemu_plugin_insn_vaddr(last) - address,
		.displacement = decoded.displacement - decoded.length,
		.length = decoded.length,
		.flow = decoded.flow,
		.conditional = decoded.conditional,
	};
}

static void on_translation(G_GNUC_UNUSED qemu_id id, struct qemu_block *translated)
{
	if (is_forked_child)
		return;
	size_t count = count_instructions(translated);
	struct qemu_instruction *first = qemu_plugin_tb_get_insn(translated, 0);
	uint64_t address = qemu_plugin_insn_vaddr(first);
	struct block *block = g_new(struct block, 1);

	g_mutex_lock(&lock);
	if (!program) {
		guest_base = (uintptr_t)qemu_plugin_insn_haddr(first) - address;
		program = regions_find(qemu_plugin_start_code(), guest_base);
	}
	block->region = regions_find(address, guest_base);
	g_ptr_array_add(blocks, block);
	g_mutex_unlock(&lock);

	block->event = event_of(address, qemu_plugin_tb_get_insn(translated, count - 1));
	block->event.is_in_file = *block->region->path;
	qemu_plugin_register_vcpu_insn_exec_cb(first, on_first_instruction, QEMU_NO_REGISTERS,
					       block);
	for (size_t i = 1; i < count; i++) {
		struct qemu_instruction *later = qemu_plugin_tb_get_insn(translated, i);
		unsigned offset = qemu_plugin_insn_vaddr(later) - address;
		qemu_plugin_register_vcpu_insn_exec_cb(later, on_later_instruction,
						       QEMU_NO_REGISTERS, GUINT_TO_POINTER(offset));
	}
}

/* QEMU has stopped every thread and dropped all its translations. */
static void on_flush(G_GNUC_UNUSED qemu_id id)
{
	g_ptr_array_set_size(blocks, 0);
}

static _Thread_local uint64_t second_argument;

static void on_syscall(G_GNUC_UNUSED qemu_id id, unsigned thread, int64_t number,
		       G_GNUC_UNUSED uint64_t first, uint64_t second)
{
	second_argument = second;
	if (thread != followed_thread)
		return;
	if (number == target->execve || number == target->execveat)
		current->ending = ENDING_EXEC;
	else
		current->ending = number == target->sigreturn ? ENDING_SIGRETURN : ENDING_SYSCALL;
}

static void list_signal_handler(uint64_t handler)
{
	for (size_t i = 0; handler > HANDLER_IGNORE && i < MAX_SIGNAL_HANDLERS; i++) {
		if (!ring->signal_handlers[i] || ring->signal_handlers[i] == handler) {
			ring->signal_handlers[i] = handler;
			return;
		}
	}
}

static void on_syscall_return(G_GNUC_UNUSED qemu_id id, unsigned thread, int64_t number,
			      int64_t result)
{
	if (is_forked_child)
		return;
	if (thread == followed_thread && current->ending == ENDING_EXEC)
		current->ending = ENDING_SYSCALL;

	g_mutex_lock(&lock);
	if (number == target->mmap || number == target->munmap || number == target->mremap)
		regions_doubt();
	/* Success shows that the struct sigaction is readable. It starts with the handler. */
	if (number == target->sigaction && !result && second_argument)
		list_signal_handler(load_u64((const uint8_t *)(second_argument + guest_base)));
	g_mutex_unlock(&lock);
}

static void on_new_thread(G_GNUC_UNUSED qemu_id id, unsigned thread)
{
	if (thread != followed_thread && !is_forked_child)
		ring->other_threads++;
}

static void on_fork_in_child(void)
{
	if (!is_forked_child)
		ring->forks++;
	is_forked_child = true;
	followed_thread = UINT_MAX;
}

/* The one argument is "ring=DESCRIPTOR". */
int qemu_plugin_install(qemu_id id, const struct qemu_info *info, int argc, char **argv)
{
	if (argc != 1 || !g_str_has_prefix(argv[0], "ring="))
		return -1;
	int fd = g_ascii_strtoll(argv[0] + strlen("ring="), NULL, 10);
	ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return -1;
	close(fd);

	target = g_str_equal(info->target_name, "x86_64") ? &x86_64 : &aarch64;
	blocks = g_ptr_array_new_with_free_func(g_free);
	pthread_atfork(NULL, NULL, on_fork_in_child);
	qemu_plugin_register_vcpu_init_cb(id, on_new_thread);
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	qemu_plugin_register_flush_cb(id, on_flush);
	qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
	qemu_plugin_register_vcpu_syscall_ret_cb(id, on_syscall_return);
	return 0;
}
