/*
 * A thread's events wait until those of its creator have reached the system call that made it. The
 * file then has each fork at its place in the parent's trace.
 */
#include "recorder/emulator/threads.h"

#include "recorder/emulator/missing_instruction.h"

enum {
	/* After a turn with fewer events, sleeping lets more gather. */
	BUSY_TURN_EVENTS = RING_EVENTS / 4,
	/* Some seconds. A creator never shows if it is unrecorded, or in another pid namespace. */
	MAX_TURNS_WAITED = 5000,
	/* QEMU may end a longer block just because it is long. */
	SHORT_BLOCK = 64,
};

struct threads {
	struct following following;
	GPtrArray *followers; /* in the order in which they took their rings */
	GHashTable *expected; /* by key_of: the tracers of threads whose rings are yet to be read */
	bool have_begun;
};

static void *key_of(struct perf_thread thread)
{
	return GSIZE_TO_POINTER((uint64_t)thread.pid << 32 | thread.tid);
}

static struct perf_thread thread_of(const struct ring *ring)
{
	return (struct perf_thread){ring->pid, ring->tid};
}

static struct follower *follower_at(const struct threads *threads, size_t index)
{
	return g_ptr_array_index(threads->followers, index);
}

static void admit_newcomers(struct threads *threads)
{
	struct reports *reports = threads->following.reports;
	for (struct ring *ring; (ring = reports_take_newcomer(reports));) {
		const struct follower follower = {.reports = reports, .reader.ring = ring};
		g_ptr_array_add(threads->followers, g_memdup2(&follower, sizeof(follower)));
		threads->have_begun = true;
	}
}

static bool may_have_creator(const struct threads *threads, size_t index)
{
	uint32_t creator_pid = follower_at(threads, index)->reader.ring->creator_pid;
	for (size_t i = 0; i < index; i++) {
		const struct reader *earlier = &follower_at(threads, i)->reader;
		if (earlier->available && earlier->ring->pid == creator_pid)
			return true;
	}
	return false;
}

static struct tracer *start_program(const struct following *following, const struct ring *ring)
{
	struct tracer *tracer =
		tracer_exec(following->file, ring->pid, following->program_name, ring->start_time);
	/* The kernel maps the program before its loader, and readers rely on that. */
	tracer_map(tracer, &reports_region(following->reports, PROGRAM_REGION)->code);
	return tracer;
}

/* Returns NULL if the thread has to wait. */
static struct tracer *claim_tracer(struct threads *threads, size_t index)
{
	struct follower *follower = follower_at(threads, index);
	const struct ring *ring = follower->reader.ring;
	void *tracer;
	if (!follower->reader.available)
		return NULL;
	if (g_hash_table_steal_extended(threads->expected, key_of(thread_of(ring)), NULL, &tracer))
		return tracer;
	bool has_creator = ring->creator_pid && may_have_creator(threads, index);
	if (has_creator && follower->turns_waited++ < MAX_TURNS_WAITED)
		return NULL;
	/* A process whose parent has left this program can inherit no code from it. */
	if (!has_creator && ring->pid == ring->tid)
		return start_program(&threads->following, ring);
	return tracer_fork(threads->following.file, thread_of(ring),
			   (struct perf_thread){ring->creator_pid, ring->creator_pid},
			   ring->start_time);
}

static void expect_child(struct threads *threads, const struct follower *parent,
			 struct perf_thread child)
{
	g_hash_table_insert(threads->expected, key_of(child),
			    tracer_fork(threads->following.file, child,
					thread_of(parent->reader.ring),
					tracer_time(parent->tracer)));
}

static void change_task(struct threads *threads, const struct follower *follower,
			const struct event *event)
{
	const struct ring *ring = follower->reader.ring;
	if (event->ending == ENDING_NEW_THREAD || event->ending == ENDING_NEW_PROCESS) {
		uint32_t pid = event->ending == ENDING_NEW_THREAD ? ring->pid : event->child;
		expect_child(threads, follower, (struct perf_thread){pid, event->child});
	} else if (event->ending == ENDING_RENAME) {
		tracer_rename(follower->tracer, ring->name);
	} else if (event->ending == ENDING_JITDUMP) {
		tracer_map(follower->tracer,
			   &reports_region(follower->reports, event->child)->whole);
	} else if (event->ending == ENDING_CLOCK_READING) {
		tracer_note_clock(follower->tracer, ring->clock_readings[event->child]);
	}
}

/* Returns how many events it followed. */
static uint64_t follow_available(struct threads *threads, size_t index)
{
	struct follower *follower = follower_at(threads, index);
	reports_take_regions(threads->following.reports);
	if (!follower->tracer) {
		follower->tracer = claim_tracer(threads, index);
		if (!follower->tracer)
			return 0;
		follower->is_strobed = threads->following.strobing.period;
		++*threads->following.threads_started;
	}
	uint64_t start = follower->reader.position;
	for (const struct event *event; (event = follow_thread(follower));)
		change_task(threads, follower, event);
	return follower->reader.position - start;
}

static void follower_free(void *pointer)
{
	struct follower *follower = pointer;
	g_clear_pointer(&follower->tracer, tracer_exit);
	reader_close(&follower->reader);
	g_free(follower);
}

struct threads *threads_open(const struct following *following)
{
	const struct threads threads = {
		.following = *following,
		.followers = g_ptr_array_new_with_free_func(follower_free),
		.expected = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)tracer_exit),
	};
	return g_memdup2(&threads, sizeof(threads));
}

bool threads_have_begun(struct threads *threads)
{
	admit_newcomers(threads);
	return threads->have_begun;
}

static void explain_dead_end(const struct following *following, const struct event *block)
{
	if (block->last_length && block->instructions >= SHORT_BLOCK)
		return;
	g_autofree char *message = explain_missing_instruction(
		following->architecture, &reports_mapping(following->reports, block)->mapping,
		block->address + block->size - block->last_length);
	if (message)
		unfollowed_add_message(following->unfollowed, message);
}

/* Returns how many events it followed. */
static uint64_t give_turn(struct threads *threads, size_t index)
{
	struct follower *follower = follower_at(threads, index);
	reader_poll(&follower->reader);
	uint64_t events = follow_available(threads, index);
	reader_release(&follower->reader);
	/* While it searches for a handler's return, the block may yet lead on. */
	if (follower->dead_end.address && !follower->search.distance) {
		explain_dead_end(&threads->following, &follower->dead_end);
		follower->dead_end = (struct event){0};
	}
	return events;
}

bool threads_take_turn(struct threads *threads)
{
	uint64_t events = 0;
	admit_newcomers(threads);
	for (size_t i = 0; i < threads->followers->len;) {
		events += give_turn(threads, i);
		const struct follower *follower = follower_at(threads, i);
		if (follower->reader.has_ended && follower->tracer)
			g_ptr_array_remove_index(threads->followers, i);
		else
			i++;
	}
	return events >= BUSY_TURN_EVENTS;
}

static gboolean is_in_process(void *key, G_GNUC_UNUSED void *tracer, void *pid)
{
	return (uint64_t)GPOINTER_TO_SIZE(key) >> 32 == GPOINTER_TO_UINT(pid);
}

/* A thread that execs takes the first thread's id, so the kernel leaves its lifeline held. */
bool threads_end_process(struct threads *threads, uint32_t pid)
{
	bool has_ended = true;
	admit_newcomers(threads);
	for (size_t i = 0; i < threads->followers->len; i++) {
		struct reader *reader = &follower_at(threads, i)->reader;
		if (reader->ring->pid != pid || !reader->ring->events_written)
			continue;
		reader->available = reader->ring->events_written;
		reader->has_ended = true;
		has_ended = false;
	}
	if (has_ended)
		g_hash_table_foreach_remove(threads->expected, is_in_process,
					    GUINT_TO_POINTER(pid));
	return has_ended;
}

void threads_close(struct threads *threads)
{
	admit_newcomers(threads);
	while (threads->followers->len) {
		give_turn(threads, 0);
		follower_at(threads, 0)->reader.has_ended = true;
		follow_available(threads, 0);
		g_ptr_array_remove_index(threads->followers, 0);
	}
	const struct board *board = threads->following.reports->board;
	threads->following.unfollowed->threads += board->threads_without_ring;
	threads->following.unfollowed->failed_clone |= board->clones_after_fork > 0;
	g_ptr_array_unref(threads->followers);
	g_hash_table_unref(threads->expected);
	g_free(threads);
}
