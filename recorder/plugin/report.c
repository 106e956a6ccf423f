/*
 * Each thread has a clock that counts its instructions, as the emulator's real time is distorted
 * and never repeats. The threads order themselves through a shared clock, in Lamport's way.
 */
#include "recorder/plugin/report.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
	/* What a system call takes at least. No thread is ever this far ahead of the shared clock.
	 */
	KERNEL_TIME = 2000,
	QEMU_MAX_BLOCK_INSTRUCTIONS = 512,
	TICK = KERNEL_TIME - QEMU_MAX_BLOCK_INSTRUCTIONS,
	/* Each block has an instruction, and a tick and a system call add two events each. */
	MAX_EVENTS_PER_TICK = TICK + 4,

	/* A thread that falls further behind catches up, as if it had been preempted. */
	MAX_LAG = 20000,
};

_Thread_local struct reporter reporter;

static _Thread_local struct event unrecorded_event;

static struct board *board;
static struct schedule *schedule;
static uint32_t parent_pid;	  /* 0 in the first process */
static atomic_int unborn_threads; /* this process's part of clones_after_fork */

/* Waits until fewer than `capacity` of the `written` items are unread, unless in vain. */
static bool wait_for_room(_Atomic uint64_t *read, uint64_t written, uint64_t capacity)
{
	while (written - *read >= capacity) {
		if (!lifeline_is_held(&board->recorder))
			return false;
		g_usleep(POLL_MICROSECONDS);
	}
	return true;
}

static void leave_ring(void *ring)
{
	lifeline_release(&((struct ring *)ring)->thread);
	shmdt(ring);
}

static GPrivate ring_until_thread_ends = G_PRIVATE_INIT(leave_ring);

static struct ring *take_spare_ring(void)
{
	/* Without the recorder, the id could be anyone's. */
	while (lifeline_is_held(&board->recorder)) {
		int id = board->spare_ring;
		if (id == RING_UNAVAILABLE)
			break;
		if (id == RING_TAKEN)
			g_usleep(POLL_MICROSECONDS);
		else if (atomic_compare_exchange_strong(&board->spare_ring, &id, RING_TAKEN))
			return attach_segment(id);
	}
	return NULL;
}

/* Brings the thread's time and its strobe up to date. Its next block will begin with a tick. */
static void count_instructions(void)
{
	uint64_t instructions = reporter.granted - reporter.left;
	reporter.granted = reporter.left = 0;
	reporter.time += instructions;
	reporter.strobe.left -= instructions;
}

/* Shows the thread's time on the shared clock, unless that is later, and returns it. */
static uint64_t show_time(void)
{
	uint64_t shown = schedule->clock;
	while (shown < reporter.time)
		if (atomic_compare_exchange_weak(&schedule->clock, &shown, reporter.time))
			return reporter.time;
	return shown;
}

void report_syscall_return(void)
{
	count_instructions();
	show_time();
	reporter.time = atomic_fetch_add(&schedule->clock, KERNEL_TIME) + KERNEL_TIME;
	reporter.has_waited = true;
}

static void report_event(const struct event *event)
{
	report_event_in(&reporter.ring->events[reporter.written % RING_EVENTS], event);
}

void report_syscall(void)
{
	if (reporter.is_tracing || !reporter.ring)
		return;
	count_instructions();
	report_event(&(struct event){.kind = EVENT_CLOCK, .time = reporter.time});
	report_event(&(struct event){.kind = EVENT_PAUSE});
}

static bool join_ring(void)
{
	if (gettid() != getpid())
		report_cloning(false);
	struct ring *ring = take_spare_ring();
	if (!ring) {
		board->threads_without_ring++;
		return false;
	}
	madvise(ring, sizeof(*ring), MADV_DONTFORK);
	lifeline_hold(&ring->thread);
	ring->pid = getpid();
	ring->tid = gettid();
	ring->creator_pid = ring->pid == ring->tid ? parent_pid : ring->pid;
	report_syscall_return();
	ring->start_time = reporter.time;
	reporter.strobe = strobe_for_thread(schedule->strobing, schedule->threads_started++);
	g_private_set(&ring_until_thread_ends, ring);
	reporter.ring = ring;
	return true;
}

static bool make_room(void)
{
	return !reporter.is_unrecorded && (reporter.ring || join_ring()) &&
	       wait_for_room(&reporter.ring->events_read, reporter.written,
			     RING_EVENTS - MAX_EVENTS_PER_TICK);
}

static void keep_time(void)
{
	count_instructions();
	uint64_t shown = show_time();
	if (shown > reporter.time + MAX_LAG) {
		reporter.time = shown;
		reporter.has_waited = true;
	}
}

void report_tick(const struct event *block)
{
	if (!make_room()) {
		reporter = (struct reporter){.current = &unrecorded_event, .is_unrecorded = true};
		return;
	}
	keep_time();
	bool was_tracing = reporter.is_tracing, is_first = !reporter.written;
	reporter.is_tracing = strobe_is_on(&reporter.strobe);
	struct event note = {.address = block->address,
			     .time = reporter.time,
			     .is_handler = block->is_handler,
			     .kind = reporter.is_tracing ? EVENT_CLOCK : EVENT_PAUSE};
	if (is_first || reporter.is_tracing != was_tracing || (was_tracing && reporter.has_waited))
		report_event(&note);
	reporter.has_waited = false;
	if (reporter.is_tracing)
		report_event(block);
	/* Each block has an instruction, so this many cannot run past the end of the ring. */
	int64_t slots = RING_EVENTS - (reporter.written - 1) % RING_EVENTS;
	reporter.granted = MIN(MIN(TICK, reporter.strobe.left), reporter.is_tracing ? slots : TICK);
	reporter.left = reporter.granted - block->instructions;
}

bool report_is_strobed(void)
{
	return schedule->strobing.period;
}

uint32_t report_region(const struct region *region)
{
	lifeline_hold(&board->poster);
	uint64_t number = board->regions_written;
	if (wait_for_room(&board->regions_read, number, BOARD_REGIONS)) {
		struct posted_region *posted = &board->regions[number % BOARD_REGIONS];
		*posted = (struct posted_region){region->start, region->end, region->offset,
						 region->since, ""};
		g_strlcpy(posted->path, region->path, sizeof(posted->path));
		board->regions_written++;
	}
	lifeline_release(&board->poster);
	return number;
}

void report_wait_for_regions(void)
{
	while (board->regions_read < board->regions_written && lifeline_is_held(&board->recorder))
		g_usleep(POLL_MICROSECONDS);
}

void report_cloning(bool has_begun)
{
	if (!parent_pid)
		return;
	unborn_threads += has_begun ? 1 : -1;
	board->clones_after_fork += has_begun ? 1 : -1;
}

void report_exit(void)
{
	board->clones_after_fork -= atomic_exchange(&unborn_threads, 0);
}

static _Thread_local uint32_t forking_pid;

static void before_fork(void)
{
	forking_pid = getpid();
}

static void after_fork_in_child(void)
{
	parent_pid = forking_pid;
	unborn_threads = 0;
	g_private_set(&ring_until_thread_ends, NULL);
	reporter = (struct reporter){.current = &unrecorded_event};
}

bool report_open(int board_id, struct schedule *shared)
{
	schedule = shared;
	board = attach_segment(board_id);
	pthread_atfork(before_fork, NULL, after_fork_in_child);
	return board;
}
