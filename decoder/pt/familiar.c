#include "decoder/pt/familiar.h"

#include "decoder/flow/graph.h"
#include "decoder/flow/phrases.h"
#include "decoder/flow/stride.h"

struct pt_stride {
	struct stride walk;
	uint64_t *returns;
	size_t depth;
};

/* Takes compressed returns, and returns the run after them, if any. `packed` keeps what is left. */
static inline const struct run *stride_over_returns(struct pt_stride *stride, uint64_t *packed)
{
	do {
		const struct slot *slot = stride_look(&stride->walk, *packed);
		if (G_UNLIKELY(!slot))
			return NULL;
		const struct run *run = slot->pointer;
		if (!(slot->extra & PT_POPPED))
			return G_LIKELY(!slot->extra && !run->changes_level) ? run : NULL;
		if (G_UNLIKELY(!stride->depth))
			return NULL;
		stride_take(&stride->walk, run,
			    stride->returns[--stride->depth % RETURN_STACK_SIZE]);
		*packed = slot->extra & ~PT_POPPED;
	} while (*packed);
	return NULL;
}

/* Some short TNT packets, and the TIP after them. Either may be absent. */
struct group {
	uint64_t packed; /* 0 if both are */
	const uint8_t *tip, *end;
	uint64_t last_address; /* after the TIP */
};

static inline struct group read_group(const uint8_t *at, uint64_t last_address, size_t tnt_limit,
				      uint64_t flags)
{
	uint64_t word = load_u64(at);
	size_t count = pt_count_tnts(word, tnt_limit);
	const struct ip_form *form = &tip_forms[at[count]];
	uint64_t packed = (word & ~(UINT64_MAX << 8 * count)) | (form->size ? PT_TO_TARGET : 0);
	return (struct group){packed ? packed | flags : 0, at + count, at + count + form->size,
			      pt_expand_address(last_address, form, load_u64(at + count + 1))};
}

/* Returns what is left of the group's outcomes, or 0 if all of it was taken. */
static inline uint64_t stride_over_group(struct pt_stride *stride, const struct group *group)
{
	uint64_t packed = group->packed;
	const struct run *run = stride_over_returns(stride, &packed);
	if (!run)
		return packed;
	uint64_t address = stride->walk.address;
	stride->depth = push_returns(stride->returns, stride->depth, run, address);
	stride->depth -= (run->exit == FLOW_RETURN) & (stride->depth > 0);
	stride_take(&stride->walk, run,
		    group->end != group->tip ? group->last_address : address + run->advance);
	return 0;
}

enum {
	ROAM_SLACK =
		12 /* bytes that a stay in the graph may fall short or run over, to end at a TIP */
};

struct pt_reader {
	struct reader reader;
	const struct follower *follower;
	uint64_t unfamiliar; /* the outcomes at which it stopped, or 0 */
};

/*
 * Nearly all trace is outcomes, and now and then the target of an indirect branch. Takes those that
 * the walk has met before; see struct reader.
 */
static bool stride_through(struct reader *reader, const uint8_t *limit)
{
	struct pt_reader *self = (struct pt_reader *)reader;
	struct walk *walk = self->follower->walk;
	const uint8_t *at = reader->at;
	struct pt_stride stride = {stride_begin(walk), walk->returns.addresses,
				   walk->returns.depth};
	uint64_t address = reader->history[0], flags = self->follower->flags;
	size_t tnt_limit = self->follower->tnt_limit;
	struct group group = read_group(at, address, tnt_limit, flags);
	/* The byte after a group decides its end, so a phrase must have seen that too. */
	while (group.packed && group.end < limit) {
		/* Reading ahead hides the next look-up behind this group's mispredicted returns. */
		struct group next = read_group(group.end, group.last_address, tnt_limit, flags);
		stride_prefetch(&stride.walk, group.last_address, next.packed);
		uint64_t unfamiliar = stride_over_group(&stride, &group);
		if (G_UNLIKELY(unfamiliar)) {
			self->unfamiliar = unfamiliar;
			at = group.tip;
			break;
		}
		at = group.end;
		address = group.last_address;
		group = next;
	}
	stride_end(&stride.walk, walk);
	walk->returns.depth = stride.depth;
	reader->history[0] = address;
	reader->at = at;
	return group.end >= limit;
}

/* Returns the outcomes that are left, as a packet, or 0. */
G_ALWAYS_INLINE static inline unsigned roam_over_tnt(struct roam *roam, unsigned packet)
{
	for (unsigned bit = g_bit_storage(packet) - 2; bit; bit--)
		if (G_UNLIKELY(!roam_outcome(roam, packet >> bit & 1)))
			return (packet & ((2 << bit) - 1)) | 2 << bit;
	return 0;
}

/* It stops after a TIP if it can, since that is where phrases start; see struct reader. */
static bool roam_through(struct reader *reader, const uint8_t *limit, size_t size)
{
	struct pt_reader *self = (struct pt_reader *)reader;
	uint64_t flags = self->follower->flags, last_address = reader->history[0];
	const uint64_t packed[] = {PT_ONE_NOT_TAKEN | flags, PT_ONE_TAKEN | flags,
				   PT_TO_TARGET | flags, 0};
	size_t length = MIN(size + ROAM_SLACK, (size_t)(limit - reader->at));
	const uint8_t *at = reader->at, *end = at + length,
		      *goal = at + MIN(size - MIN(size, ROAM_SLACK), length);
	struct roam roam;
	if (!roam_begin(&roam, self->follower->walk, packed, 8 * length))
		return false;
	bool goes_on = true;
	while (goes_on && at < end) {
		if (pt_is_short_tnt(*at)) {
			unsigned left = roam_over_tnt(&roam, *at++);
			goes_on = !left;
			if (left)
				self->unfamiliar = left | flags;
			continue;
		}
		const struct ip_form *form = &tip_forms[*at];
		uint64_t target = pt_expand_address(last_address, form, load_u64(at + 1));
		goes_on = form->size && roam_exit(&roam, WAY_TO_TARGET, target);
		if (goes_on) {
			last_address = target;
			at += form->size;
			if (at >= goal)
				break;
		}
	}
	roam_end(&roam);
	reader->history[0] = last_address;
	reader->at = at;
	return goes_on;
}

uint64_t pt_follow_familiar(struct pt_parser *parser, const struct follower *follower)
{
	struct cursor *bytes = &parser->bytes;
	if (bytes->left <= PT_PARSER_MARGIN)
		return 0;
	struct pt_reader self = {
		{bytes->at, {parser->last_address}, .stride = stride_through, .roam = roam_through},
		.follower = follower};
	phrases_read(follower->walk, &self.reader, bytes->at + bytes->left - PT_PARSER_MARGIN);
	parser->last_address = self.reader.history[0];
	cursor_take(bytes, self.reader.at - bytes->at);
	return self.unfamiliar;
}
