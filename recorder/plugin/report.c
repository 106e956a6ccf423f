#include "recorder/plugin/report.h"

#include <sys/mman.h>
#include <unistd.h>

_Thread_local struct reporter reporter;

static _Thread_local struct event unrecorded_event;

static struct board *board;
static uint32_t parent_pid; /* 0 in the first process */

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

static bool join_ring(void)
{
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
	g_private_set(&ring_until_thread_ends, ring);
	reporter.ring = ring;
	return true;
}

bool report_make_room(void)
{
	if (reporter.is_unrecorded)
		return false;
	if ((reporter.ring || join_ring()) &&
	    wait_for_room(&reporter.ring->events_read, reporter.written, RING_EVENTS)) {
		reporter.limit = reporter.ring->events_read + RING_EVENTS;
		return true;
	}
	reporter = (struct reporter){.current = &unrecorded_event, .is_unrecorded = true};
	return false;
}

uint32_t report_region(const struct region *region)
{
	lifeline_hold(&board->poster);
	uint64_t number = board->regions_written;
	if (wait_for_room(&board->regions_read, number, BOARD_REGIONS)) {
		struct posted_region *posted = &board->regions[number % BOARD_REGIONS];
		*posted = (struct posted_region){region->start, region->end, region->offset, ""};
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

void report_signal_handler(uint64_t address)
{
	for (size_t i = 0; i < MAX_SIGNAL_HANDLERS; i++) {
		uint64_t listed = 0;
		if (atomic_compare_exchange_strong(&board->signal_handlers[i], &listed, address) ||
		    listed == address)
			return;
	}
}

void report_cloning(bool has_begun)
{
	if (parent_pid)
		board->clones_after_fork += has_begun ? 1 : -1;
}

static _Thread_local uint32_t forking_pid;

static void before_fork(void)
{
	forking_pid = getpid();
}

static void after_fork_in_child(void)
{
	parent_pid = forking_pid;
	g_private_set(&ring_until_thread_ends, NULL);
	reporter = (struct reporter){.current = &unrecorded_event};
}

bool report_open(int board_id)
{
	board = attach_segment(board_id);
	pthread_atfork(before_fork, NULL, after_fork_in_child);
	return board;
}
