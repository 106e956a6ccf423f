/*
 * A thread's events wait until those of its creator have reached the system call that made it. The
 * file then has each fork at its place in the parent's trace.
 */
#include "recorder/emulator/threads.h"

enum {
	/* After a turn with fewer events, sleeping lets more gather. */
	BUSY_TURN_EVENTS = RING_EVENTS / 4,
	/* Some seconds. A creator never shows if it is unrecorded, or in another pid namespace. */
	MAX_TURNS_WAITED = 5000,
};

struct threads {
	struct following following;
	GPtrArray *followers; /* in the order in which they took their rings */
	GHashTable *expected; /* by tid: the tracers of threads whose rings are yet to be read */
	uint64_t started;     /* how many threads */
	uint32_t program_pid;

	struct unfollowed *unfollowed;
};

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

static struct tracer *start_program(const struct following *following, uint32_t pid)
{
	struct tracer *tracer = tracer_exec(following->file, pid, following->program_name);
	/* The kernel maps the program before its loader, and readers rely on that. */
	const struct perf_mapping *program =
		&reports_region(following->reports, PROGRAM_REGION)->code;
	tracer_map(tracer, program, program->start);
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
	if (!ring->creator_pid)
		return start_program(&threads->following, ring->pid);
	if (g_hash_table_steal_extended(threads->expected, GUINT_TO_POINTER(ring->tid), NULL,
					&tracer))
		return tracer;
	if (may_have_creator(threads, index) && follower->turns_waited++ < MAX_TURNS_WAITED)
		return NULL;
	return tracer_fork(threads->following.file, thread_of(ring),
			   (struct perf_thread){ring->creator_pid, ring->creator_pid});
}

static void expect_child(struct threads *threads, const struct ring *parent,
			 struct perf_thread child)
{
	g_hash_table_insert(threads->expected, GUINT_TO_POINTER(child.tid),
			    tracer_fork(threads->following.file, child, thread_of(parent)));
}

static void change_task(struct threads *threads, const struct follower *follower,
			const struct event *event)
{
	const struct ring *ring = follower->reader.ring;
	if (event->ending == ENDING_NEW_THREAD || event->ending == ENDING_NEW_PROCESS) {
		uint32_t pid = event->ending == ENDING_NEW_THREAD ? ring->pid : event->child;
		tracer_flush(follower->tracer);
		expect_child(threads, ring, (struct perf_thread){pid, event->child});
	} else if (event->ending == ENDING_RENAME) {
		tracer_rename(follower->tracer, ring->name);
	} else {
		unfollowed_add_exec(threads->unfollowed, ring->pid == threads->program_pid,
				    ring->exec_path);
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
		follower->strobe =
			strobe_for_thread(threads->following.strobing, threads->started++);
	}
	uint64_t start = follower->reader.position;
	if (start < follower->reader.available)
		tracer_take_turn(follower->tracer);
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

/* Returns how many events it followed. */
static uint64_t take_turn(struct threads *threads)
{
	uint64_t events = 0;
	admit_newcomers(threads);
	for (size_t i = 0; i < threads->followers->len;) {
		struct follower *follower = follower_at(threads, i);
		reader_poll(&follower->reader);
		events += follow_available(threads, i);
		reader_release(&follower->reader);
		if (follower->reader.has_ended && follower->tracer)
			g_ptr_array_remove_index(threads->followers, i);
		else
			i++;
	}
	return events;
}

/* As with perf, the recording ends with the program, whatever its children still do. */
static void take_last_turn(struct threads *threads)
{
	admit_newcomers(threads);
	while (threads->followers->len) {
		struct reader *reader = &follower_at(threads, 0)->reader;
		reader_poll(reader);
		threads->unfollowed->outlived |= reader->available && !reader->has_ended;
		reader->has_ended = true;
		follow_available(threads, 0);
		g_ptr_array_remove_index(threads->followers, 0);
	}
	GHashTableIter late;
	g_hash_table_iter_init(&late, threads->expected);
	for (void *tid; g_hash_table_iter_next(&late, &tid, NULL);)
		threads->unfollowed->outlived |= !kill(GPOINTER_TO_INT(tid), 0);
}

bool follow_threads(const struct following *following, struct child *qemu,
		    struct unfollowed *unfollowed)
{
	g_autoptr(GPtrArray) followers = g_ptr_array_new_with_free_func(follower_free);
	g_autoptr(GHashTable) expected =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)tracer_exit);
	struct threads threads = {*following, followers, expected, .program_pid = qemu->pid,
				  .unfollowed = unfollowed};
	while (!child_has_ended(qemu)) {
		reports_take_regions(following->reports);
		if (take_turn(&threads) < BUSY_TURN_EVENTS)
			g_usleep(POLL_MICROSECONDS);
	}
	take_last_turn(&threads);
	unfollowed->threads = following->reports->board->threads_without_ring;
	unfollowed->failed_clone = following->reports->board->clones_after_fork;
	return threads.started;
}
