/* Moves the walk by Intel PT's rules. Whatever does not fit the code loses the walk. */
#pragma once

#include "decoder/flow/walk.h"
#include "decoder/pt/packets.h"

struct follower {
	struct walk *walk;
	uint64_t flags;	  /* for every packed word */
	size_t tnt_limit; /* of packets in one */

	/* The instruction that waits for a TIP, or FLOW_NONE, and the outcomes that wait behind it.
	 */
	enum flow waiting;
	uint64_t deferred, queued; /* packed; a TNT packet's value */
};

/* More runs than this without an outcome are a loop of direct jumps that only an event can end. */
enum {
	MAX_IDLE_RUNS = 256
};

void follower_give_up_loop(struct follower *follower);

/* Follows outcomes until they are used up, or an instruction needs a TIP. */
G_ALWAYS_INLINE static inline void follower_follow(struct follower *follower, uint64_t packed)
{
	struct walk *walk = follower->walk;
	for (unsigned idle = 0;;) {
		const struct slot *slot = walk_look(walk, packed);
		if (G_UNLIKELY(!slot))
			return;
		const struct run *run = slot->pointer;
		uint64_t rest = slot->extra;
		walk_take(walk, run);
		/* The hardware pops for every return, also one whose target it then spells out. */
		uint64_t back = run->exit == FLOW_RETURN ? walk_pop_return(walk) : 0;
		if (run->pops_target) {
			if (G_UNLIKELY(!back)) {
				walk_lose(walk, LOSS_BAD_PACKET);
				return;
			}
			walk_to(walk, back);
		} else if (run->awaits_target || run->exit == FLOW_SYSTEM_CALL) {
			follower->waiting = run->exit;
			follower->deferred = pt_holds_outcomes(rest) ? rest & ~PT_TO_TARGET : 0;
			return;
		}
		if (!rest)
			return;
		if (G_UNLIKELY(rest == packed) && ++idle == MAX_IDLE_RUNS) {
			follower_give_up_loop(follower);
			return;
		}
		packed = rest;
	}
}

/* Follows the deferred and the queued outcomes, as far as the next instruction that needs a TIP. */
void follower_drain(struct follower *follower);

/* Runs on, through direct jumps and calls, to the address of an event. */
void follower_run_to(struct follower *follower, uint64_t address);

/*
 * Takes the branch at which tracing went off: the one that leads to `address` if there is one, else
 * the first that leaves the filters, else the next that needs a TIP.
 */
void follower_run_out(struct follower *follower, const uint64_t *address, const GArray *filters);
