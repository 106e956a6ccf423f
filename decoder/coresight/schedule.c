#include "decoder/coresight/schedule.h"

#include "core/base/array.h"
#include "decoder/coresight/fragments.h"
#include "decoder/coresight/native.h"

/* Each version that is tried costs a decoding of the window. */
enum {
	MAX_TRIALS = 16
};

/* Packets of one thread that no trace-on packet, change of context or timestamp divides. */
struct trace_window {
	struct parser packets;
	int32_t tid;
	bool has_code;
	kernel_time_t first_stamp; /* among the packets that precede its code, or 0 */
	kernel_time_t earliest;
	bool is_dated;	       /* the trace has run without a break since `earliest` */
	uint64_t fresh_start;  /* where it begins, unless an exception was due to return there */
	uint64_t after_a_call; /* the address after the system call that ends it, or 0 */
};

struct scan {
	const struct session *session;
	GArray *windows;
	struct trace_window window;
	uint8_t level;
	uint64_t expected; /* the return address of the last exception */
};

struct trial {
	const struct session *session;
	const struct piece *piece;
	struct walk *walk;
};

static void close_window(struct scan *scan, const struct parser *next)
{
	struct trace_window *window = &scan->window;
	window->packets.bytes.left -= next->bytes.left;
	g_array_append_val(scan->windows, *window);
	*window = (struct trace_window){
		.packets = *next, .tid = window->tid, .earliest = window->earliest};
}

static void note_packet(struct scan *scan, const struct packet *packet)
{
	struct trace_window *window = &scan->window;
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
static bool scan_packet(struct scan *scan, struct parser *parser)
{
	const struct session *session = scan->session;
	struct trace_window *window = &scan->window;
	struct parser before = *parser;
	struct packet packet = parser_next(parser);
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

static GArray *find_windows(const struct session *session, const struct piece *piece,
			    kernel_time_t start)
{
	struct parser parser = parser_over(piece->bytes->data, piece->bytes->len, piece->origin);
	struct scan scan = {.session = session,
			    .windows = ARRAY_OF(struct trace_window),
			    .window = {.packets = parser, .tid = piece->tid, .earliest = start}};
	while (scan_packet(&scan, &parser))
		continue;
	close_window(&scan, &parser);
	return scan.windows;
}

/* A window can be too short to hold a branch, but then it mostly ends in a system call. */
static bool lacks_system_call(const struct walk *walk, const struct trace_window *window)
{
	size_t available;
	const uint8_t *code =
		window->after_a_call ? walk_peek(walk, window->after_a_call - 4, &available) : NULL;
	return code && available >= 4 && !isa_ends_in_system_call(ISA_A64, code, 4);
}

static uint64_t misfits_at(const struct trial *trial, const struct trace_window *window,
			   kernel_time_t time)
{
	walk_begin(trial->walk, window->tid, time, 0);
	uint64_t misfits = etm_native_misfits(trial->session, window->packets, trial->walk);
	return misfits + lacks_system_call(trial->walk, window);
}

/* The time up to `latest` whose code fits best. `likely` wins a tie. */
static kernel_time_t best_time(const struct trial *trial, const struct trace_window *window,
			       kernel_time_t likely, kernel_time_t latest)
{
	const struct machine *machine = trial->session->machine;
	if (machine_code_since(machine, window->tid, latest) <= window->earliest)
		return likely;
	kernel_time_t best = likely, time = latest;
	uint64_t fewest = misfits_at(trial, window, likely);
	for (int trials = 0; fewest && trials < MAX_TRIALS; trials++) {
		uint64_t misfits = misfits_at(trial, window, time);
		if (misfits < fewest) {
			fewest = misfits;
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
static kernel_time_t time_before(const struct machine *machine, const struct trace_window *window,
				 kernel_time_t time)
{
	const struct task *task = machine_task(machine, window->tid, time);
	bool starts_program =
		task->replaced_program &&
		machine_is_entry_point(machine, task_space(task, time), window->fresh_start);
	return starts_program ? task->since - 1 : time;
}

/* Goes backwards, as a timestamp or an AUX record follows the code that it dates. */
static void date_windows(const struct trial *trial, const GArray *windows, GArray *periods)
{
	const struct machine *machine = trial->session->machine;
	const struct piece *piece = trial->piece;
	kernel_time_t latest = piece->until, likely = latest;
	g_array_set_size(periods, windows->len);
	for (size_t i = windows->len; i--;) {
		const struct trace_window *window = &g_array_index(windows, struct trace_window, i);
		latest = MAX(latest, window->earliest);
		likely = window->is_dated ? window->earliest
					  : CLAMP(likely, window->earliest, latest);
		kernel_time_t time = best_time(trial, window, likely, latest);
		likely = time_before(machine, window, time);
		latest = window->first_stamp ?: latest;

		/* The latest moment with the same code also has every task that began meanwhile. */
		const struct cursor *bytes = &window->packets.bytes;
		g_array_index(periods, struct period, i) = (struct period){
			bytes->at + bytes->left - piece->bytes->data,
			MIN(machine_stable_until(machine, time), MAX(time, piece->until))};
	}
}

static void stop_at_first_misfit(const struct trial *trial, const GArray *windows, GArray *periods)
{
	for (size_t i = 0; i < periods->len; i++)
		if (misfits_at(trial, &g_array_index(windows, struct trace_window, i),
			       g_array_index(periods, struct period, i).time))
			g_array_set_size(periods, i);
}

void schedule_piece(const struct session *session, const struct piece *piece, struct walk *walk,
		    GArray *periods)
{
	g_array_set_size(periods, 0);
	kernel_time_t start = piece->after;
	if (session->clock.valid)
		start = MIN(start, kernel_time_of(&session->clock, piece->order));
	bool is_stable = machine_stable_until(session->machine, start) >= piece->until;
	bool is_doubtful = session->is_cut && piece->until == UNANNOUNCED;
	if (unit_obstacle(piece->origin) || (is_stable && !is_doubtful)) {
		if (!is_doubtful)
			g_array_append_vals(periods,
					    &(struct period){piece->bytes->len, piece->until}, 1);
		return;
	}
	struct trial trial = {session, piece, walk};
	g_autoptr(GArray) windows = find_windows(session, piece, start);
	date_windows(&trial, windows, periods);
	if (is_doubtful)
		stop_at_first_misfit(&trial, windows, periods);
}
