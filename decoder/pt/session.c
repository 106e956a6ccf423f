#include "decoder/pt/session.h"

trace_time_t pt_stream_time(const struct pt_stream *stream, trace_time_t low_bits)
{
	trace_time_t reference =
		g_array_index(stream->buffer->payloads, struct payload, 0).reference;
	return reference + ((int64_t)((low_bits - reference) << 8) >> 8);
}

static void resume_by_time(const struct pt_tracker *tracker, uint64_t address, trace_time_t time)
{
	const struct pt_stream *stream = tracker->chunk->origin;
	struct walk *walk = tracker->walk;
	kernel_time_t now = kernel_time_of(&stream->session->info.clock, time);
	bool is_user_code = !(address >> 63);
	walk_set_thread(walk,
			stream->switches ? switches_thread_at(stream->switches, now, is_user_code)
					 : walk->tid,
			tracker->in_guest);
	/* The latest moment with the same code also has every mapping added meanwhile. */
	kernel_time_t moment =
		MIN(machine_stable_until(walk->machine, now), MAX(now, tracker->chunk->until));
	if (moment != walk->time)
		walk_set_time(walk, moment);
	walk_set_order(walk, time);
}

/*
 * Without time, a chunk in which its thread called exec starts in the earlier program. The next one
 * has begun when execution resumes at its entry point, or where the earlier has no code.
 */
static void resume_by_address(const struct pt_tracker *tracker, uint64_t address)
{
	struct walk *walk = tracker->walk;
	walk_set_thread(walk, walk->tid, tracker->in_guest);
	const struct task *next = machine_task(walk->machine, walk->tid, tracker->chunk->until);
	/* Both programs may have the same entry point, and the earlier has to start there first. */
	bool earlier_starts = walk->next_step == walk->steps &&
			      walk->task->since > tracker->chunk->after &&
			      machine_is_entry_point(walk->machine, walk->space, address);
	if (next == walk->task || earlier_starts)
		return;
	kernel_time_t moment = tracker->chunk->until;
	for (; next->earlier && next->earlier != walk->task; next = next->earlier)
		moment = next->since - 1;
	const struct space *space = task_space(next, moment);
	if (machine_is_entry_point(walk->machine, space, address) ||
	    (space_find(space, address) && !space_find(walk->space, address)))
		walk_set_time(walk, moment);
}

void pt_tracker_begin(struct pt_tracker *tracker, const struct chunk *chunk, struct walk *walk)
{
	*tracker = (struct pt_tracker){chunk, walk, false};
	kernel_time_t moment = chunk->until;
	const struct task *task = machine_task(walk->machine, chunk->tid, moment);
	for (; task->replaced_program && task->since > chunk->after; task = task->earlier)
		moment = task->since - 1;
	walk_begin(walk, chunk->tid, moment, chunk->order);
}

void pt_tracker_resume(const struct pt_tracker *tracker, uint64_t address, trace_time_t time)
{
	const struct pt_stream *stream = tracker->chunk->origin;
	if (stream->session->info.clock.valid && time)
		resume_by_time(tracker, address, pt_stream_time(stream, time));
	else
		resume_by_address(tracker, address);
	walk_to(tracker->walk, address);
}

void pt_tracker_note_time(const struct pt_tracker *tracker, trace_time_t time)
{
	if (tracker->walk->notes_times)
		walk_note_time(tracker->walk,
			       time ? pt_stream_time(tracker->chunk->origin, time) : 0);
}

void pt_tracker_pass_time(const struct pt_tracker *tracker, trace_time_t time)
{
	const struct pt_stream *stream = tracker->chunk->origin;
	const struct pt_info *info = &stream->session->info;
	const struct walk *walk = tracker->walk;
	pt_tracker_note_time(tracker, time);
	/* Where only chosen tasks are traced, tracing stops at each switch. */
	if (!(walk->address >> 63) || walk->position != POSITION_KNOWN || !time ||
	    !stream->switches || info->switch_mode == SWITCHES_PER_TASK)
		return;
	time = pt_stream_time(stream, time);
	kernel_time_t now = kernel_time_of(&info->clock, time);
	if (switches_thread_at(stream->switches, now, false) != walk->tid)
		resume_by_time(tracker, walk->address, time);
}
