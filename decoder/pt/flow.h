/* Intel PT's instruction flow: moves the walk by packets, and stops it at any that contradicts the
 * code. */
#pragma once

#include "decoder/graph/walk.h"
#include "decoder/pt/packets.h"

struct pt_flow {
	struct walk *walk;
	enum flow waiting; /* the instruction that waits for a TIP, or FLOW_NONE */
	uint64_t deferred; /* packed outcomes that wait behind it */
	uint64_t queued;   /* and those behind them, as a TNT packet's value */
};

/* Follows outcomes until they are used up, or an instruction needs a TIP. */
void pt_flow_follow(struct pt_flow *flow, uint64_t packed);

/* The same for the last outcomes of some short TNT packets, which lie just before `end`. */
void pt_flow_follow_packets(struct pt_flow *flow, uint64_t packed, const uint8_t *end);

/* Follows the deferred and the queued outcomes, as far as the next instruction that needs a TIP. */
void pt_flow_drain(struct pt_flow *flow);

/* Runs on, through direct jumps and calls, to the address of an event. */
void pt_flow_run_to(struct pt_flow *flow, uint64_t address);

/*
 * Takes the branch at which tracing went off: the one that leads to `address` if there is one, else
 * the first that leaves the filters, else the next that needs a TIP.
 */
void pt_flow_run_out(struct pt_flow *flow, const uint64_t *address, const GArray *filters);

/*
 * The hot loop, which takes only short TNT packets and TIPs. It needs a known position with nothing
 * waiting. Returns the outcomes that it has read but could not take, packed, or 0.
 */
uint64_t pt_flow_fast_path(struct pt_parser *parser, struct walk *walk);
