#include "decoder/coresight/schedule.h"

#include "core/base/array.h"
#include "decoder/coresight/fragments.h"

/* Each version that is tried costs a decoding of the window. */
enum {
	MAX_TRIALS = 16
};

/* Packets of one thread that no trace-on packet, change of context or timestamp divides. */
struct etm_window {
	struct etm_parser packets;
	int32_t tid;
	bool has_code;
	kernel_time_t first_stamp; /* among the packets that precede its code, or 0 */
	kernel_time_t earliest;
	bool is_dated;	       /* the trace has run without a break since `earliest` */
	uint64_t fresh_start;  /* where it begins, unless an exception was due to return there */
	uint64_t after_a_call; /* the address after the system call that ends it, or 0 */
};

struct scan {
	const struct etm_session *session;
	GArray *windows;
	struct etm_window window;
	uint8_t level;
	uint64_t expected; /* the return address of the last exception */
};

struct trial {
	const struct etm_session *session;
	const struct chunk *chunk;
	struct walk *walk;
};

static void close_window(struct scan *scan, const struct etm_parser *next)
{
	struct etm_window *window = &scan->window;
	window->packets.bytes.left -= next->bytes.left;
	g_array_append_val(scan->windows, *window);
	*window = (struct etm_window){
		.packets = *next, .tid = window->tid, .earliest = window->earliest};
}

static void note_packet(struct scan *scan, const struct etm_packet *packet)
{
	struct etm_window *window = &scan->window;
	if (packet->kind == PACKET_TRACE_ON)
		window->is_dated = false;
	if (packet->kind == PACKET_ADDRESS && !window->has_code)
		window->fresh_start = packet->address != scan->expected ? packet->address : 0;
	if (packet->kind == PACKET_EXCEPTION) {
		scan->expected = packet->address;
		window->after_a_call = packet->exception == EXCEPTION_CALL ? packet->address : 0;
	}
	window->has_code |= packet->kind == PACKET_ATOMS || packet->kind == PACKET_EXCEPTION ||
			    packet->kind == PACKET_SOURCE_ADDRESS;
}

/* False at the end. */
static bool scan_packet(struct scan *scan, struct etm_parser *parser)
{
	const struct etm_session *session = scan->session;
	struct etm_window *window = &scan->window;
	struct etm_parser before = *parser;
	struct etm_packet packet = parser_next(parser);
	if (packet.kind == PACKET_BAD)
		parser_seek_sync(parser);

	bool has_context = packet.has_context && packet.kind != PACKET_EXCEPTION;
	int32_t tid = has_context
			      ? session_thread(session, parser->unit, &packet.context, window->tid)
			      : window->tid;
	uint8_t level = has_context ? packet.context.level : scan->level;
	bool is_stamp = packet.kind == PACKET_TIMESTAMP && parser->time && session->clock.valid;
	if (window->has_code && (is_stamp || packet.kind == PACKET_TRACE_ON || tid != window->tid ||
				 level != scan->level))
		close_window(scan, &before);
	window->tid = tid;
	scan->level = level;
	if (is_stamp) {
		window->earliest = kernel_time_of(&session->clock, parser->time);
		window->first_stamp = window->first_stamp ?: window->earliest;
		window->is_dated = true;
	}
	note_packet(scan, &packet);
	return packet.kind != PACKET_END;
}

static GArray *find_windows(const struct etm_session *session, const struct chunk *chunk,
			    kernel_time_t start)
{
	struct etm_parser parser =
		parser_over(chunk->bytes->data, chunk->bytes->len, chunk->origin);
	struct scan scan = {.session = session,
			    .windows = ARRAY_OF(struct etm_window),
			    .window = {.packets = parser, .tid = chunk->tid, .earliest = start}};
	while (scan_packet(&scan, &parser))
		continue;
	close_window(&scan, &parser);
	return scan.windows;
}

/* A window can be too short to hold a branch, but then it mostly ends in a system call. */
static bool lacks_system_call(const struct walk *walk, const struct etm_window *window)
{
	size_t available;
	const uint8_t *code =
		window->after_a_call ? walk_peek(walk, window->after_a_call - 4, &available) : NULL;
	return code && available >= 4 && !isa_ends_in_system_call(ISA_A64, code, 4);
}

static uint64_t mismatches_at(const struct trial *trial, const struct etm_window *window,
			      kernel_time_t time)
{
	walk_begin(trial->walk, window->tid, time, 0);
	uint64_t mismatches = etm_native_mismatches(trial->session, window->packets, trial->walk);
	return mismatches + lacks_system_call(trial->walk, window);
}

/* The time up to `latest` whose code fits best. `likely` wins a tie. */
static kernel_time_t best_time(const struct trial *trial, const struct etm_window *window,
			       kernel_time_t likely, kernel_time_t latest)
{
	const struct machine *machine = trial->session->machine;
	if (machine_code_since(machine, window->tid, latest) <= window->earliest)
		return likely;
	kernel_time_t best = likely, time = latest;
	uint64_t fewest = mismatches_at(trial, window, likely);
	for (int trials = 0; fewest && trials < MAX_TRIALS; trials++) {
		uint64_t mismatches = mismatches_at(trial, window, time);
		if (mismatches < fewest) {
			fewest = mismatches;
			best = time;
		}
		kernel_time_t since = machine_code_since(machine, window->tid, time);
		if (since <= window->earliest)
			break;
		time = since - 1;
	}
	return best;
}

/* What precedes the start of a program ran before its exec, even where both have the same code. */
static kernel_time_t time_before(const struct machine *machine, const struct etm_window *window,
				 kernel_time_t time)
{
	const struct task *task = machine_task(machine, window->tid, time);
	bool starts_program =
		task->replaced_program &&
		machine_is_entry_point(machine, task_space(task, time), window->fresh_start);
	return starts_program ? task->since - 1 : time;
}

/* Goes backwards, since a timestamp or an AUX record comes after the code whose time it gives. */
static void date_windows(const struct trial *trial, const GArray *windows, GArray *intervals)
{
	const struct machine *machine = trial->session->machine;
	const struct chunk *chunk = trial->chunk;
	kernel_time_t latest = chunk->until, likely = latest;
	g_array_set_size(intervals, windows->len);
	for (size_t i = windows->len; i--;) {
		const struct etm_window *window = &g_array_index(windows, struct etm_window, i);
		latest = MAX(latest, window->earliest);
		likely = window->is_dated ? window->earliest
					  : CLAMP(likely, window->earliest, latest);
		kernel_time_t time = best_time(trial, window, likely, latest);
		likely = time_before(machine, window, time);
		latest = window->first_stamp ?: latest;

		/* The latest moment with the same code also has every task that began meanwhile. */
		const struct cursor *bytes = &window->packets.bytes;
		g_array_index(intervals, struct etm_interval, i) = (struct etm_interval){
			bytes->at + bytes->left - chunk->bytes->data,
			MIN(machine_stable_until(machine, time), MAX(time, chunk->until))};
	}
}

static void stop_at_first_mismatch(const struct trial *trial, const GArray *windows,
				   GArray *intervals)
{
	for (size_t i = 0; i < intervals->len; i++)
		if (mismatches_at(trial, &g_array_index(windows, struct etm_window, i),
				  g_array_index(intervals, struct etm_interval, i).time))
			g_array_set_size(intervals, i);
}

GArray *schedule_chunk(const struct etm_session *session, const struct chunk *chunk,
		       struct walk *walk)
{
	GArray *intervals = ARRAY_OF(struct etm_interval);
	kernel_time_t start = chunk->after;
	if (session->clock.valid)
		start = MIN(start, kernel_time_of(&session->clock, chunk->order));
	bool is_stable = machine_stable_until(session->machine, start) >= chunk->until;
	bool may_lack_side_band = session->is_cut && chunk->until == UNANNOUNCED;
	if (unit_unsupported_feature(chunk->origin) || (is_stable && !may_lack_side_band)) {
		if (!may_lack_side_band)
			g_array_append_vals(intervals,
					    &(struct etm_interval){chunk->bytes->len, chunk->until},
					    1);
		return intervals;
	}
	struct trial trial = {session, chunk, walk};
	g_autoptr(GArray) windows = find_windows(session, chunk, start);
	date_windows(&trial, windows, intervals);
	if (may_lack_side_band)
		stop_at_first_mismatch(&trial, windows, intervals);
	return intervals;
}
