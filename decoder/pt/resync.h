/*
 * Outcomes mean nothing in code without bytes, so both engines pass over them to the next packet
 * that gives an address. This has its own parser, which catches up with the engine only when
 * needed.
 */
#pragma once

#include "decoder/pt/session.h"
#include "decoder/pt/timer.h"

/* What came before a TIP, which says whether outcomes from after its branch can precede it. */
enum pt_lead {
	PT_AFTER_OTHER,
	PT_AFTER_EVENT, /* the FUP of an interrupt, fault or abort */
	PT_AFTER_PARTIAL_TNT,
	PT_AFTER_FULL_TNT,
};

struct pt_resync {
	struct pt_tracker *tracker;

	/* An engine goes on from these. */
	struct pt_parser parser;
	struct pt_timer timer;
	bool is_32_bit;

	enum pt_lead lead;
	bool fup_needs_tip;
	bool follows_tnt; /* with only padding and cycle counts between */
	bool is_prompt;	  /* the CPU has shown that it does not defer TIPs */
};

/* The tracker has begun. */
struct pt_resync pt_resync_for(struct pt_tracker *tracker);

/* How far into the chunk an engine has used TIPs: those of branches, and those of events. */
struct pt_progress {
	size_t branches, events;
};

/*
 * Counts the bytes that it passes over. Returns the TIP or TIP.PGE at which to go on, with the
 * parser after it; or a PSB, an overflow, a bad packet or the end, with the parser before it.
 */
struct pt_item pt_resync_next(struct pt_resync *resync, struct pt_progress progress);

static inline size_t pt_resync_offset(const struct pt_resync *resync)
{
	return resync->tracker->chunk->bytes->len - resync->parser.bytes.left;
}
