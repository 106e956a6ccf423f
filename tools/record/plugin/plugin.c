/* Runs inside qemu-user and puts what the first thread executes in the ring. It knows no trace. */
#include <glib.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/cursor.h"
#include "tools/record/plugin/qemu_api.h"
#include "tools/record/plugin/regions.h"
#include "tools/record/ring.h"

/* AArch64 Linux. */
enum {
	SYSCALL_SIGACTION = 134,
	SYSCALL_SIGRETURN = 139,
	SYSCALL_MUNMAP = 215,
	SYSCALL_MREMAP = 216,
	SYSCALL_EXECVE = 221,
	SYSCALL_MMAP = 222,
	SYSCALL_EXECVEAT = 281,

	HANDLER_IGNORE = 1, /* SIG_IGN; SIG_DFL is 0 */
};

struct block {
	struct event event;
	struct region *region;
};

const int qemu_plugin_version = QEMU_API_VERSION;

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

static void on_translation(G_GNUC_UNUSED qemu_id id, struct qemu_block *translated)
{
	if (is_forked_child)
		return;
	size_t length = qemu_plugin_tb_n_insns(translated);
	struct qemu_instruction *first = qemu_plugin_tb_get_insn(translated, 0);
	struct qemu_instruction *last = qemu_plugin_tb_get_insn(translated, length - 1);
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

	block->event = (struct event){
		.address = address,
		.last_opcode = load_u32(qemu_plugin_insn_data(last)),
		.length = length,
		.started = 1,
		.is_in_file = *block->region->path,
	};
	qemu_plugin_register_vcpu_insn_exec_cb(first, on_first_instruction, QEMU_NO_REGISTERS,
					       block);
	for (size_t i = 1; i < length; i++)
		qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(translated, i),
						       on_later_instruction, QEMU_NO_REGISTERS,
						       GUINT_TO_POINTER(i + 1));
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
	if (number == SYSCALL_EXECVE || number == SYSCALL_EXECVEAT)
		current->ending = ENDING_EXEC;
	else
		current->ending = number == SYSCALL_SIGRETURN ? ENDING_SIGRETURN : ENDING_SYSCALL;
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
	if (number == SYSCALL_MMAP || number == SYSCALL_MUNMAP || number == SYSCALL_MREMAP)
		regions_doubt();
	/* Success shows that the struct sigaction is readable. It starts with the handler. */
	if (number == SYSCALL_SIGACTION && !result && second_argument)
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
int qemu_plugin_install(qemu_id id, G_GNUC_UNUSED const void *info, int argc, char **argv)
{
	if (argc != 1 || !g_str_has_prefix(argv[0], "ring="))
		return -1;
	int fd = g_ascii_strtoll(argv[0] + strlen("ring="), NULL, 10);
	ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return -1;
	close(fd);

	blocks = g_ptr_array_new_with_free_func(g_free);
	pthread_atfork(NULL, NULL, on_fork_in_child);
	qemu_plugin_register_vcpu_init_cb(id, on_new_thread);
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	qemu_plugin_register_flush_cb(id, on_flush);
	qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
	qemu_plugin_register_vcpu_syscall_ret_cb(id, on_syscall_return);
	return 0;
}
