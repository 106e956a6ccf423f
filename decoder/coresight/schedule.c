#include "decoder/coresight/schedule.h"

#include "core/base/array.h"

#define SVC_MASK 0xffe0001f
#define SVC 0xd4000001

/* A system call, or a resumption elsewhere than where the last exception should return. */
struct clue {
	bool is_system_call;
	size_t offset;
	int32_t tid;
	uint64_t address;
};

struct scan {
	const struct piece *piece;
	struct parser parser;
	size_t offset; /* of `packet` */
	struct packet packet;
};

static struct scan scan_of(const struct piece *piece)
{
	return (struct scan){
		.piece = piece,
		.parser = parser_over(piece->bytes->data, piece->bytes->len, piece->origin),
	};
}

static bool scan_next(struct scan *scan)
{
	if (scan->packet.kind == PACKET_BAD)
		parser_seek_sync(&scan->parser);
	scan->offset = scan->piece->bytes->len - scan->parser.bytes.left;
	scan->packet = parser_next(&scan->parser);
	return scan->packet.kind != PACKET_END;
}

static void add_period(GArray *periods, size_t end, kernel_time_t time)
{
	g_array_append_vals(periods, &(struct period){end, time}, 1);
}

/* A timestamp follows the code that it dates, which began at the latest change of context. */
static void schedule_by_timestamps(const struct session *session, const struct piece *piece,
				   GArray *periods)
{
	kernel_time_t time = piece->until;
	bool is_dated = false;
	size_t resumed = 0;
	for (struct scan scan = scan_of(piece); scan_next(&scan);) {
		if (scan.packet.has_context && scan.packet.kind != PACKET_EXCEPTION)
			resumed = scan.offset;
		if (scan.packet.kind != PACKET_TIMESTAMP || !scan.parser.time)
			continue;
		kernel_time_t now = kernel_time_of(&session->clock, scan.parser.time);
		if (is_dated && now > time)
			add_period(periods, resumed ?: scan.offset, time);
		/* The latest moment with the same code also has every mapping added meanwhile. */
		if (!is_dated || now > time)
			time = MIN(machine_stable_until(session->machine, now),
				   MAX(now, piece->until));
		is_dated = true;
		resumed = 0;
	}
	add_period(periods, piece->bytes->len, time);
}

static GArray *find_clues(const struct session *session, const struct piece *piece)
{
	GArray *clues = ARRAY_OF(struct clue);
	int32_t tid = piece->tid;
	uint64_t expected = 0;
	bool resuming = false;
	for (struct scan scan = scan_of(piece); scan_next(&scan);) {
		const struct packet *packet = &scan.packet;
		if (packet->has_context)
			tid = session_thread(session, piece->origin, &packet->context, tid);
		resuming |= packet->has_context || packet->kind == PACKET_TRACE_ON;
		bool is_exception = packet->kind == PACKET_EXCEPTION;
		bool is_call = is_exception && packet->exception == EXCEPTION_CALL;
		if (is_call ||
		    (packet->kind == PACKET_ADDRESS && resuming && packet->address != expected))
			g_array_append_vals(
				clues, &(struct clue){is_call, scan.offset, tid, packet->address},
				1);
		if (is_exception)
			expected = packet->address;
		resuming &= !is_exception && packet->kind != PACKET_ADDRESS;
	}
	return clues;
}

static bool follows_system_call(const struct machine *machine, const struct space *space,
				uint64_t address)
{
	const struct mapping *mapping = space_find(space, address - 4);
	const struct region *region = machine_code(machine, mapping, address - 1);
	return region &&
	       (load_u32(region->bytes + (address - 4 - mapping->extent.start)) & SVC_MASK) == SVC;
}

/*
 * The AUX record's time holds for the end of the piece. Going backwards, a thread was still its
 * earlier program before it starts at an entry point, or at a system call that only that one has.
 */
static void schedule_by_clues(const struct session *session, const struct piece *piece,
			      GArray *periods)
{
	const struct machine *machine = session->machine;
	g_autoptr(GArray) clues = find_clues(session, piece);
	struct period period = {piece->bytes->len, piece->until};
	size_t next_resumption = period.end;
	for (size_t i = clues->len; i--;) {
		const struct clue *clue = &g_array_index(clues, struct clue, i);
		if (!clue->is_system_call)
			next_resumption = clue->offset;
		const struct task *task = machine_task(machine, clue->tid, period.time);
		if (!task->replaced_program || task->since <= piece->after)
			continue;
		const struct space *now = task_space(task, period.time);
		const struct space *before = task_space(task->earlier, task->since - 1);
		if (clue->is_system_call
			    ? !follows_system_call(machine, now, clue->address) &&
				      follows_system_call(machine, before, clue->address)
			    : machine_is_entry_point(machine, now, clue->address)) {
			g_array_prepend_val(periods, period);
			period = (struct period){next_resumption, task->since - 1};
		}
	}
	g_array_prepend_val(periods, period);
}

void schedule_piece(const struct session *session, const struct piece *piece, GArray *periods)
{
	g_array_set_size(periods, 0);
	kernel_time_t start = piece->after;
	if (session->clock.valid)
		start = MIN(start, kernel_time_of(&session->clock, piece->order));
	if (machine_stable_until(session->machine, start) >= piece->until ||
	    unit_obstacle(piece->origin))
		add_period(periods, piece->bytes->len, piece->until);
	else if (session->clock.valid)
		schedule_by_timestamps(session, piece, periods);
	else
		schedule_by_clues(session, piece, periods);
}
