#include "decoder/pt/follower.h"

#include "decoder/pt/filters.h"

/* More steps than this without a packet are a loop of direct jumps, which only an event can end. */
enum {
	MAX_IDLE_RUNS = 256,
	MAX_BLOCKS_TO_EVENT = 4096
};

/* The steps that we made up are taken back. None of them awaited a target. */
static void take_back(struct walk *walk, size_t steps)
{
	while (steps--)
		walk->address -= (*--walk->next_step)->advance;
	walk_doubt(walk, DOUBT_MISFIT);
}

void follower_follow(struct follower *follower, uint64_t packed)
{
	struct walk *walk = follower->walk;
	for (unsigned idle = 0;;) {
		const struct slot *slot = walk_look(walk, packed);
		if (G_UNLIKELY(!slot))
			return;
		const struct run *run = slot->pointer;
		uint64_t rest = slot->extra & ~PT_POPPED;
		walk_take(walk, run);
		/* The hardware pops for every return, also one whose target it then spells out. */
		uint64_t back = run->exit == FLOW_RETURN ? walk_pop_return(walk) : 0;
		if (run->pops_target) {
			if (G_UNLIKELY(!back)) {
				walk_doubt(walk, DOUBT_MISFIT);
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
		idle = rest == packed ? idle + 1 : 0;
		if (G_UNLIKELY(idle == MAX_IDLE_RUNS)) {
			take_back(walk, MAX_IDLE_RUNS);
			return;
		}
		packed = rest;
	}
}

void follower_drain(struct follower *follower)
{
	while (!follower->waiting && follower->walk->position == POSITION_KNOWN &&
	       (follower->deferred || follower->queued > 1)) {
		uint64_t packed =
			follower->deferred
				?: pt_pack_outcomes(&follower->queued, follower->tnt_limit) |
					   follower->flags;
		follower->deferred = 0;
		follower_follow(follower, packed);
	}
}

/* The next block with its branch taken, as a run, or NULL if the walk is lost. */
static const struct run *look_ahead(struct walk *walk)
{
	const struct slot *slot = walk_look(walk, PT_TO_NEXT_BRANCH);
	return slot ? slot->pointer : NULL;
}

static uint64_t size_of(const struct run *run)
{
	return run->blocks[0]->next - run->start;
}

static bool needs_no_packet(const struct run *run)
{
	return !run->awaits_target && run->exit != FLOW_SYSTEM_CALL && !run->blocks[0]->conditional;
}

void follower_run_to(struct follower *follower, uint64_t address)
{
	struct walk *walk = follower->walk;
	size_t steps = 0;
	for (const struct run *run; walk->address != address && (run = look_ahead(walk)); steps++) {
		uint64_t distance = address - walk->address;
		if (distance < size_of(run)) {
			walk_stretch(walk, (struct stretch){.size = distance, .isa = ISA_X86_64});
			if (walk->address != address)
				take_back(walk, steps + 1);
			return;
		}
		if (!needs_no_packet(run) || steps == MAX_BLOCKS_TO_EVENT) {
			take_back(walk, steps);
			return;
		}
		walk_take(walk, run);
	}
}

static bool ends_tracing(const struct walk *walk, uint64_t target, const uint64_t *address,
			 const GArray *filters)
{
	return address ? target == *address : filters_exclude(filters, walk->space, target);
}

void follower_run_out(struct follower *follower, const uint64_t *address, const GArray *filters)
{
	struct walk *walk = follower->walk;
	size_t steps = 0;
	for (const struct run *run; (run = look_ahead(walk)); steps++) {
		bool is_direct = !run->awaits_target && run->exit != FLOW_SYSTEM_CALL;
		if (!is_direct) {
			follower_follow(follower, PT_TO_TARGET | follower->flags);
			return;
		}
		if (ends_tracing(walk, walk->address + run->advance, address, filters)) {
			walk_take(walk, run);
			return;
		}
		if (run->blocks[0]->conditional &&
		    ends_tracing(walk, walk->address + size_of(run), address, filters)) {
			follower_follow(follower, PT_ONE_NOT_TAKEN);
			return;
		}
		if (!needs_no_packet(run) || steps == MAX_BLOCKS_TO_EVENT) {
			take_back(walk, steps);
			return;
		}
		walk_take(walk, run);
	}
}
