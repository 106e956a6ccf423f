#include "decoder/pt/engines.h"

#include "decoder/pt/flow.h"
#include "decoder/pt/resync.h"

#define CODE_OF_32_BITS "32-bit x86 code"

/* What the packets so far make of the next FUP. */
enum fup_role {
	FUP_EVENT, /* the source of an interrupt or fault, whose TIP follows */
	FUP_NOTE,
	FUP_STATUS, /* inside a PSB's status packets */
	FUP_AFTER_OVERFLOW,
	FUP_TRANSACTION,
	FUP_ABORT,
};

struct pt_native {
	struct pt_parser parser;
	struct pt_flow flow;
	struct pt_tracker tracker;
	struct pt_timer timer;
	struct pt_resync resync;
	const struct pt_session *session;
	struct cursor packet; /* the bytes from the latest one on */
	const char *unsupported;
	enum fup_role fup_role;
	struct pt_item status_address;
	uint64_t cycles;     /* up to the next packet of flow */
	bool is_tracing;     /* then a lost walk means damage or unknown code */
	bool is_interrupted; /* the next TIP belongs to the last FUP */
	bool has_left;	     /* tracing went off at a branch, as at a filter's edge */
};

static bool is_near_indirect(enum flow flow)
{
	return flow >= FLOW_INDIRECT_JUMP && flow <= FLOW_RETURN;
}

static void forget_flow(struct pt_native *native)
{
	native->flow.waiting = FLOW_NONE;
	native->flow.deferred = native->flow.queued = 0;
	native->is_tracing = native->is_interrupted = false;
	native->fup_role = FUP_EVENT;
}

static void resynchronize(struct pt_native *native)
{
	struct cursor *bytes = &native->parser.bytes;
	size_t distance = pt_find_psb(bytes->at, bytes->left);
	cursor_take(bytes, distance);
	walk_skip(native->flow.walk, distance);
	forget_flow(native);
}

static void resume(struct pt_native *native, uint64_t address)
{
	forget_flow(native);
	native->is_tracing = true;
	native->has_left = false;
	pt_tracker_resume(&native->tracker, address, pt_timer_now(&native->timer));
}

static void skip_unreadable(struct pt_native *native)
{
	struct pt_resync *resync = &native->resync;
	size_t used = native->tracker.chunk->bytes->len - native->parser.bytes.left;
	struct pt_item next = pt_resync_next(resync, (struct pt_progress){used, used});
	native->parser = resync->parser;
	native->timer = resync->timer;
	native->cycles = 0;
	forget_flow(native);
	if (resync->is_32_bit)
		native->unsupported = CODE_OF_32_BITS;
	else if (next.has_address)
		resume(native, next.value);
}

/* A TIP that changes the privilege can be deferred like any other. */
static void resume_with_outcomes(struct pt_native *native, uint64_t address)
{
	struct pt_flow *flow = &native->flow, before = *flow;
	resume(native, address);
	flow->deferred = before.deferred;
	flow->queued = before.queued;
	pt_flow_drain(flow);
}

static void spend_cycles(struct pt_native *native)
{
	walk_add_cycles(native->flow.walk, native->cycles);
	if (native->cycles || !native->is_tracing)
		pt_tracker_note_time(&native->tracker, pt_timer_now(&native->timer));
	native->cycles = 0;
}

/* Each of these returns false if the packet cannot come here. */

static bool on_tnt(struct pt_native *native, uint64_t outcomes)
{
	if (!native->is_tracing || native->flow.waiting)
		return false;
	/* A cycle count reaches to the first outcome only. */
	if (native->cycles && outcomes > 1) {
		native->flow.queued = pt_take_oldest_outcome(&outcomes);
		pt_flow_drain(&native->flow);
		spend_cycles(native);
	}
	native->flow.queued = outcomes;
	pt_flow_drain(&native->flow);
	return true;
}

static bool on_tip(struct pt_native *native, const struct pt_item *tip)
{
	struct pt_flow *flow = &native->flow;
	/* Some CPUs drop the FUP after an overflow (erratum SKD010). */
	bool starts_anew = native->is_interrupted || native->fup_role == FUP_AFTER_OVERFLOW;
	if (!tip->has_address || !(native->is_tracing || starts_anew))
		return false;
	if (!starts_anew && !flow->waiting)
		pt_flow_follow(flow, PT_TO_TARGET);
	if (is_near_indirect(flow->waiting)) {
		flow->waiting = FLOW_NONE;
		walk_to(flow->walk, tip->value);
		pt_flow_drain(flow);
	} else if (flow->waiting || starts_anew) {
		if (flow->waiting == FLOW_SYSTEM_CALL)
			walk_stop(flow->walk, STOP_EXCEPTION);
		resume_with_outcomes(native, tip->value);
	} else if (flow->walk->lacks_calls) {
		/* The way to its branch had no bytes, so decoding may resume at this very TIP. */
		native->parser.bytes = native->packet;
	}
	return true;
}

static bool on_enable(struct pt_native *native, const struct pt_item *tip)
{
	struct walk *walk = native->flow.walk;
	if (!tip->has_address)
		return false;
	/* Untraced code that returns to the newest call has used up its return address. */
	size_t depth = walk->returns.depth;
	if (native->has_left && walk_pop_return(walk) != tip->value)
		walk->returns.depth = depth;
	resume(native, tip->value);
	return true;
}

static bool on_disable(struct pt_native *native, const struct pt_item *tip)
{
	struct pt_flow *flow = &native->flow;
	struct walk *walk = flow->walk;
	if (flow->waiting)
		return false;
	if (native->is_tracing) {
		pt_flow_run_out(flow, tip->has_address ? &tip->value : NULL,
				native->session->filters);
		if (walk->position == POSITION_LOST)
			return true;
		if (walk->position == POSITION_AWAITED && tip->has_address)
			walk_to(walk, tip->value);
		native->has_left = flow->waiting != FLOW_SYSTEM_CALL;
		/* Some encoders still compress the returns of earlier calls. */
		size_t depth = walk->returns.depth;
		walk_stop(walk, native->has_left ? STOP_SILENCE : STOP_EXCEPTION);
		walk->returns.depth = depth;
	}
	walk->after_exception = false;
	forget_flow(native);
	return true;
}

/* Broadwell may give a wrong outcome or target for the branch before an abort. */
static bool has_erratum_bdm64(struct intel_cpu cpu)
{
	return cpu.family == 6 &&
	       (cpu.model == 0x3d || cpu.model == 0x47 || cpu.model == 0x4f || cpu.model == 0x56);
}

static bool on_fup(struct pt_native *native, const struct pt_item *fup)
{
	struct walk *walk = native->flow.walk;
	enum fup_role role = native->fup_role;
	if (role == FUP_STATUS) {
		native->status_address = *fup;
		return true;
	}
	native->fup_role = FUP_EVENT;
	if (role == FUP_AFTER_OVERFLOW && fup->has_address)
		resume(native, fup->value);
	if (role == FUP_AFTER_OVERFLOW || role == FUP_NOTE)
		return true;
	if (!native->is_tracing || !fup->has_address || native->flow.waiting)
		return false;
	pt_flow_run_to(&native->flow, fup->value);
	if (role == FUP_ABORT && walk->position == POSITION_LOST && !walk->lacks_calls &&
	    has_erratum_bdm64(native->session->cpu))
		native->unsupported = "an aborted transaction with erratum BDM64";
	if (role != FUP_TRANSACTION && walk->position == POSITION_KNOWN) {
		walk_stop(walk, STOP_EXCEPTION);
		walk->after_exception = role != FUP_ABORT;
		native->is_tracing = false;
		native->is_interrupted = true;
	}
	return true;
}

/* A PSB is a sync point, so decoding resumes there even if the way to it shows an error. */
static void on_status_end(struct pt_native *native)
{
	struct walk *walk = native->flow.walk;
	struct pt_item address = native->status_address;
	if (native->is_tracing && (native->flow.waiting || !address.has_address))
		walk_stop(walk, STOP_SILENCE);
	else if (native->is_tracing)
		pt_flow_run_to(&native->flow, address.value);
	forget_flow(native);
	walk->lacks_calls = false;
	if (address.has_address)
		resume(native, address.value);
}

static bool follow_item(struct pt_native *native, const struct pt_item *item)
{
	switch (item->kind) {
	case PT_TNT:
		return on_tnt(native, item->value);
	case PT_TIP:
		return on_tip(native, item);
	case PT_TIP_ENABLE:
		return on_enable(native, item);
	case PT_TIP_DISABLE:
		return on_disable(native, item);
	case PT_FUP:
		return on_fup(native, item);
	case PT_PSB:
		native->fup_role = FUP_STATUS;
		native->status_address.has_address = false;
		return true;
	case PT_PSB_END:
		if (native->fup_role == FUP_STATUS)
			on_status_end(native);
		return true;
	case PT_OVERFLOW:
		walk_overflow(native->flow.walk);
		forget_flow(native);
		native->fup_role = FUP_AFTER_OVERFLOW;
		return true;
	case PT_MODE_TSX:
		if (native->is_tracing && native->fup_role != FUP_STATUS)
			native->fup_role = item->value & PT_ABORTED ? FUP_ABORT : FUP_TRANSACTION;
		return true;
	case PT_NOTE_WITH_FUP:
		native->fup_role = FUP_NOTE;
		return true;
	case PT_CYC:
		if (native->is_tracing && native->flow.walk->notes_cycles &&
		    native->timer.info->counts_cycles) /* else it is damage */
			native->cycles += item->value;
		pt_timer_update(&native->timer, item);
		return true;
	case PT_MTC:
	case PT_TSC:
		pt_timer_update(&native->timer, item);
		if (native->is_tracing && native->fup_role == FUP_EVENT)
			pt_tracker_pass_time(&native->tracker, native->timer.anchor);
		return true;
	case PT_MODE_EXEC:
		if (!(item->value & PT_64_BIT))
			native->unsupported = CODE_OF_32_BITS;
		return true;
	case PT_PIP:
		native->tracker.in_guest = item->value & PT_IN_GUEST;
		return true;
	default:
		pt_timer_update(&native->timer, item);
		return item->kind != PT_BAD;
	}
}

static void decode_item(struct pt_native *native)
{
	struct cursor before = native->packet = native->parser.bytes;
	struct pt_item item = pt_parser_next(&native->parser);
	if (!follow_item(native, &item)) {
		/* It may have swallowed the start of the next PSB. */
		native->parser.bytes = cursor_over(before.at + 1, before.left - 1);
		walk_error(native->flow.walk,
			   item.kind == PT_BAD ? DECODE_BAD_PACKET : DECODE_MISMATCH);
		walk_skip(native->flow.walk, 1);
		resynchronize(native);
	}
	if (item.kind == PT_TIP || item.kind == PT_TIP_DISABLE || item.kind == PT_PSB_END ||
	    !native->is_tracing)
		spend_cycles(native);
}

static bool is_in_plain_flow(const struct pt_native *native)
{
	return native->flow.walk->position == POSITION_KNOWN && native->is_tracing &&
	       !native->flow.waiting && native->fup_role == FUP_EVENT && !native->cycles;
}

const char *pt_native_decode(G_GNUC_UNUSED const struct source *source, const struct chunk *chunk,
			     struct walk *walk)
{
	const struct pt_session *session = ((const struct pt_stream *)chunk->origin)->session;
	struct pt_native native = {
		.parser.bytes = cursor_over(chunk->bytes->data, chunk->bytes->len),
		.flow.walk = walk,
		.timer.info = &session->info,
		.session = session,
	};
	pt_tracker_begin(&native.tracker, chunk, walk);
	native.resync = pt_resync_for(&native.tracker);
	walk->format = pt_outcome_format(session->info.compresses_returns);

	while (native.parser.bytes.left && !native.unsupported) {
		uint64_t left =
			is_in_plain_flow(&native) ? pt_flow_fast_path(&native.parser, walk) : 0;
		if (left)
			pt_flow_follow_packets(&native.flow, left, native.parser.bytes.at);
		else if (!native.is_tracing || walk->position != POSITION_LOST)
			decode_item(&native);
		else if (walk->lacks_calls)
			skip_unreadable(&native);
		else
			resynchronize(&native);
	}
	return native.unsupported;
}
