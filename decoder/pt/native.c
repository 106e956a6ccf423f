#include "decoder/pt/native.h"

#include "decoder/pt/fast_path.h"
#include "decoder/pt/timer.h"

/* What the packets so far make of the next FUP. */
enum fup_role {
	FUP_EVENT, /* the source of an interrupt or fault, whose TIP follows */
	FUP_NOTE,
	FUP_STATUS, /* inside a PSB's status packets */
	FUP_AFTER_OVERFLOW,
	FUP_TRANSACTION,
	FUP_ABORT,
};

struct native {
	struct pt_parser parser;
	struct follower follower;
	struct pt_tracker tracker;
	struct pt_timer timer;
	const GArray *filters;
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

static void forget_flow(struct native *native)
{
	native->follower.waiting = FLOW_NONE;
	native->follower.deferred = native->follower.queued = 0;
	native->is_tracing = native->is_interrupted = false;
	native->fup_role = FUP_EVENT;
}

static void resynchronize(struct native *native)
{
	struct cursor *bytes = &native->parser.bytes;
	cursor_take(bytes, pt_find_psb(bytes->at, bytes->left));
	forget_flow(native);
}

static void resume(struct native *native, uint64_t address)
{
	forget_flow(native);
	native->is_tracing = true;
	native->has_left = false;
	pt_tracker_resume(&native->tracker, address, pt_timer_now(&native->timer));
}

/* A TIP that changes the privilege can be deferred like any other. */
static void resume_with_outcomes(struct native *native, uint64_t address)
{
	struct follower *follower = &native->follower, before = *follower;
	resume(native, address);
	follower->deferred = before.deferred;
	follower->queued = before.queued;
	follower_drain(follower);
}

static void spend_cycles(struct native *native)
{
	walk_add_cycles(native->follower.walk, native->cycles);
	native->cycles = 0;
}

/* Each of these returns false if the packet cannot come here. */

static bool on_tnt(struct native *native, uint64_t outcomes)
{
	if (!native->is_tracing || native->follower.waiting)
		return false;
	/* A cycle count reaches to the first outcome only. */
	if (native->cycles && outcomes > 1) {
		native->follower.queued = pt_take_oldest_outcome(&outcomes);
		follower_drain(&native->follower);
		spend_cycles(native);
	}
	native->follower.queued = outcomes;
	follower_drain(&native->follower);
	return true;
}

static bool on_tip(struct native *native, const struct pt_item *tip)
{
	struct follower *follower = &native->follower;
	/* Some CPUs drop the FUP after an overflow (erratum SKD010). */
	bool starts_anew = native->is_interrupted || native->fup_role == FUP_AFTER_OVERFLOW;
	if (!tip->has_address || !(native->is_tracing || starts_anew))
		return false;
	if (!starts_anew && !follower->waiting)
		follower_follow(follower, PT_TO_TARGET);
	if (is_near_indirect(follower->waiting)) {
		follower->waiting = FLOW_NONE;
		walk_to(follower->walk, tip->value);
		follower_drain(follower);
	} else if (follower->waiting || starts_anew) {
		if (follower->waiting == FLOW_SYSTEM_CALL)
			walk_stop(follower->walk, STOP_EXCEPTION);
		resume_with_outcomes(native, tip->value);
	}
	return true;
}

static bool on_enable(struct native *native, const struct pt_item *tip)
{
	struct walk *walk = native->follower.walk;
	if (!tip->has_address)
		return false;
	/* Untraced code that returns to the newest call has used up its return address. */
	size_t depth = walk->returns.depth;
	if (native->has_left && walk_pop_return(walk) != tip->value)
		walk->returns.depth = depth;
	resume(native, tip->value);
	return true;
}

static bool on_disable(struct native *native, const struct pt_item *tip)
{
	struct follower *follower = &native->follower;
	struct walk *walk = follower->walk;
	if (follower->waiting)
		return false;
	if (native->is_tracing) {
		follower_run_out(follower, tip->has_address ? &tip->value : NULL, native->filters);
		if (walk->position == POSITION_LOST)
			return true;
		if (walk->position == POSITION_AWAITED && tip->has_address)
			walk_to(walk, tip->value);
		native->has_left = follower->waiting != FLOW_SYSTEM_CALL;
		/* Whether earlier calls can still have compressed returns is the encoder's choice.
		 */
		size_t depth = walk->returns.depth;
		walk_stop(walk, native->has_left ? STOP_SILENCE : STOP_EXCEPTION);
		walk->returns.depth = depth;
	}
	walk->after_exception = false;
	forget_flow(native);
	return true;
}

static bool on_fup(struct native *native, const struct pt_item *fup)
{
	struct walk *walk = native->follower.walk;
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
	if (!native->is_tracing || !fup->has_address || native->follower.waiting)
		return false;
	follower_run_to(&native->follower, fup->value);
	if (role != FUP_TRANSACTION && walk->position == POSITION_KNOWN) {
		walk_stop(walk, STOP_EXCEPTION);
		walk->after_exception = role != FUP_ABORT;
		native->is_tracing = false;
		native->is_interrupted = true;
	}
	return true;
}

/* A PSB needs nothing from before it, so it also ends the damage that reaching it may reveal. */
static void on_status_end(struct native *native)
{
	struct walk *walk = native->follower.walk;
	struct pt_item address = native->status_address;
	if (native->is_tracing && (native->follower.waiting || !address.has_address))
		walk_stop(walk, STOP_SILENCE);
	else if (native->is_tracing)
		follower_run_to(&native->follower, address.value);
	forget_flow(native);
	if (address.has_address)
		resume(native, address.value);
}

static bool follow_item(struct native *native, const struct pt_item *item)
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
		walk_lose(native->follower.walk, LOSS_OVERFLOW);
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
		if (native->is_tracing && native->follower.walk->notes_cycles &&
		    native->timer.info->counts_cycles) /* else it is damage */
			native->cycles += item->value;
		pt_timer_update(&native->timer, item);
		return true;
	case PT_PIP:
		native->tracker.in_guest = item->value & PT_IN_GUEST;
		return true;
	default:
		pt_timer_update(&native->timer, item);
		return item->kind != PT_BAD;
	}
}

/* False if the packet brings code that is not 64-bit. */
static bool decode_item(struct native *native)
{
	struct cursor before = native->parser.bytes;
	struct pt_item item = pt_parser_next(&native->parser);
	if (item.kind == PT_MODE_EXEC && !(item.value & PT_64_BIT))
		return false;
	if (!follow_item(native, &item)) {
		/* It may have swallowed the start of the next PSB. */
		native->parser.bytes = cursor_over(before.at + 1, before.left - 1);
		walk_doubt(native->follower.walk,
			   item.kind == PT_BAD ? DOUBT_MALFORMED : DOUBT_MISFIT);
		resynchronize(native);
	}
	if (item.kind == PT_TIP || item.kind == PT_TIP_DISABLE || item.kind == PT_PSB_END ||
	    !native->is_tracing)
		spend_cycles(native);
	return true;
}

static bool is_in_plain_flow(const struct native *native)
{
	return native->follower.walk->position == POSITION_KNOWN && native->is_tracing &&
	       !native->follower.waiting && native->fup_role == FUP_EVENT && !native->cycles;
}

const char *pt_native_decode(const struct piece *piece, struct walk *walk)
{
	const struct pt_session *session = ((const struct pt_stream *)piece->origin)->session;
	struct native native = {
		.parser.bytes = cursor_over(piece->bytes->data, piece->bytes->len),
		.follower.walk = walk,
		.timer.info = &session->info,
		.filters = session->filters,
	};
	pt_tracker_begin(&native.tracker, piece, walk);
	walk->dialect = pt_dialect(session->info.compresses_returns);

	while (native.parser.bytes.left) {
		uint64_t left =
			is_in_plain_flow(&native) ? pt_follow_fast(&native.parser, walk) : 0;
		if (left)
			follower_follow_packets(&native.follower, left, native.parser.bytes.at);
		else if (native.is_tracing && walk->position == POSITION_LOST)
			resynchronize(&native);
		else if (!decode_item(&native))
			return "32-bit x86 code";
	}
	return NULL;
}
