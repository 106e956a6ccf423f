#include "decoder/flow/phrases.h"

#include "core/base/cursor.h"
#include "core/base/pages.h"

#define UNROLLED _Pragma("GCC unroll 4")

enum {
	WINDOW_WORDS = 4,
	WINDOW_SIZE = WINDOW_WORDS * 8,
	SLOT_BITS = 14,
	SLOTS = 1 << SLOT_BITS,
	MAX_STEPS = MAX_PASSAGE_RUNS,
	USUAL_STEPS = 15,
	MAX_RETURNS = 11, /* that a phrase pops, and that it pushes */
	USUAL_RETURNS = 3,
	LEARNING_STRIDE = 4, /* bytes */
	SIGHTINGS = 4, /* of a window, with no hit in its slot between, before it is learned */
	SIGHTINGS_MASK = 7,
	PHRASES_AHEAD = 2,
	MIN_SKIP = 13, /* bytes, which hold any step's packets */
	SKIP_PER_MISS = 2,
	MAX_SKIP = 2048,
};

/* The nth entry that a phrase pops off the return stack, and the nth that it pushes. */
struct exchange {
	uint64_t popped, pushed;
};

/* All that a usual hit touches, in two cache lines. */
struct phrase {
	uint64_t window[WINDOW_WORDS];
	uint64_t address_before, newest_before; /* the position, and history[0] */
	uint64_t address_after, newest_after;
	union {
		uint64_t count;
		const struct run *passage;
	};
	uint32_t setting; /* the address space and the dialect's variant */
	uint8_t size;	  /* the bytes of the window that it takes */
	uint8_t step_count, pop_count, push_count;
	union {
		struct exchange returns[USUAL_RETURNS];
		struct {
			uint64_t older_before[2], older_after[2];
		};
	};
};

struct further {
	struct exchange returns[MAX_RETURNS - USUAL_RETURNS];
};

struct spelling {
	location_t end;
	const struct run *steps[MAX_STEPS];
};

/* Tags from the hash, or 0. All doors stay in the cache, so a miss waits for no memory. */
struct door {
	uint16_t resident;
	uint16_t challenger; /* with its sightings in the low bits */
	uint16_t successor;  /* the slot of the next hit, last time */
};

struct phrases {
	struct door doors[SLOTS];
	struct phrase *slots;
	struct further *further;
	struct spelling *spellings;
	struct counts *counts;
	uint64_t weight;
	bool makes_passages;
	size_t latest_slot, misses; /* of the last hit, and since then */
};

struct phrases *phrases_new(bool makes_passages)
{
	struct phrases *phrases = g_new0(struct phrases, 1);
	phrases->makes_passages = makes_passages;
	phrases->slots = pages_reserve(SLOTS * sizeof(struct phrase));
	phrases->further = pages_reserve(SLOTS * sizeof(struct further));
	phrases->spellings = pages_reserve(SLOTS * sizeof(struct spelling));
	return phrases;
}

static void evict(struct phrases *phrases, size_t slot)
{
	const struct phrase *phrase = &phrases->slots[slot];
	const struct spelling *spelling = &phrases->spellings[slot];
	if (phrases->counts && phrases->doors[slot].resident && phrase->count)
		counts_add_steps(phrases->counts, spelling->steps, phrase->step_count,
				 spelling->end, phrase->count);
	phrases->doors[slot] = (struct door){0};
}

void phrases_free(struct phrases *phrases)
{
	for (size_t slot = 0; slot < SLOTS; slot++)
		evict(phrases, slot);
	g_aligned_free(phrases->slots);
	g_aligned_free(phrases->further);
	g_aligned_free(phrases->spellings);
	g_free(phrases);
}

void phrases_count_into(struct phrases *phrases, struct counts *counts, uint64_t weight)
{
	phrases->counts = counts;
	phrases->weight = weight;
}

/* The state of decoding, in registers. */
struct place {
	const uint8_t *at;
	uint64_t address, newest, older[2];
	uint64_t *returns;
	size_t depth;
	uint32_t setting;
};

static inline struct place place_of(struct walk *walk, const struct reader *reader)
{
	return (struct place){reader->at,
			      walk->address,
			      reader->history[0],
			      {reader->history[1], reader->history[2]},
			      walk->returns.addresses,
			      walk->returns.depth,
			      walk->followed_serial << 1 | reader->variant};
}

static inline void move_to(struct walk *walk, struct reader *reader, const struct place *place)
{
	reader->at = place->at;
	walk->address = place->address;
	reader->history[0] = place->newest;
	reader->history[1] = place->older[0];
	reader->history[2] = place->older[1];
	walk->returns.depth = place->depth;
}

/* Entry 0 lies just above the top, and -1 is the top. */
static inline uint64_t *return_at(const struct place *place, ptrdiff_t entry)
{
	return &place->returns[(place->depth + entry) % RETURN_STACK_SIZE];
}

/* Only its top bits are well mixed. The return stack would delay it, and seldom tell more. */
static inline uint64_t hash_of(const struct place *place, bool has_returns)
{
	static const uint64_t odd[] = {0x9e3779b97f4a7c15, 0xd6e8feb86659fd93, 0xbf58476d1ce4e5b9,
				       0x94d049bb133111eb, 0x8ebc6af09c88c6e3};
	uint64_t past = has_returns ? 0 : (place->older[0] << 16) + (place->older[1] << 28);
	uint64_t sum = (place->address + past) * odd[WINDOW_WORDS];
	UNROLLED for (size_t i = 0; i < WINDOW_WORDS; i++) sum +=
		load_u64(place->at + 8 * i) * odd[i];
	return sum;
}

static inline size_t slot_of(uint64_t hash)
{
	return hash >> (64 - SLOT_BITS);
}

static inline uint16_t tag_of(uint64_t hash)
{
	return hash >> (48 - SLOT_BITS) | SIGHTINGS_MASK;
}

/* Branch-free, as is `advance`: how many returns a phrase pops cannot be predicted. */
static inline bool fits(const struct phrase *phrase, const struct place *place, bool has_returns)
{
	uint64_t difference = (phrase->setting ^ place->setting) |
			      (phrase->address_before ^ place->address) |
			      (phrase->newest_before ^ place->newest);
	UNROLLED for (size_t i = 0; i < WINDOW_WORDS; i++) difference |=
		phrase->window[i] ^ load_u64(place->at + 8 * i);
	if (!has_returns)
		return !(difference | (phrase->older_before[0] ^ place->older[0]) |
			 (phrase->older_before[1] ^ place->older[1]));
	UNROLLED for (int i = 0; i < USUAL_RETURNS; i++) difference |=
		(phrase->returns[i].popped ^ *return_at(place, -1 - i)) &
		-(uint64_t)(i < phrase->pop_count);
	return !(difference | (place->depth < phrase->pop_count));
}

/* If the further returns fit too, pushes those. */
static inline bool exchange_further(const struct phrase *phrase, const struct further *further,
				    const struct place *place)
{
	for (int i = USUAL_RETURNS; i < phrase->pop_count; i++)
		if (further->returns[i - USUAL_RETURNS].popped != *return_at(place, -1 - i))
			return false;
	for (int i = USUAL_RETURNS; i < phrase->push_count; i++)
		*return_at(place, i - phrase->pop_count) =
			further->returns[i - USUAL_RETURNS].pushed;
	return true;
}

static inline void advance(struct place *place, const struct phrase *phrase, bool has_returns)
{
	if (has_returns) {
		place->depth -= phrase->pop_count;
		UNROLLED for (int i = 0; i < USUAL_RETURNS; i++) * return_at(place, i) =
			phrase->returns[i].pushed;
		place->depth += phrase->push_count;
	} else {
		place->older[0] = phrase->older_after[0];
		place->older[1] = phrase->older_after[1];
	}
	place->address = phrase->address_after;
	place->newest = phrase->newest_after;
	place->at += phrase->size;
}

/* Copies of a fixed size are quicker, and the path has room for them. */
static inline const struct run **spell_out(const struct run **next_step,
					   const struct spelling *spelling, size_t count)
{
	memcpy(next_step, spelling->steps, USUAL_STEPS * sizeof(*next_step));
	if (count > USUAL_STEPS)
		memcpy(next_step + USUAL_STEPS, spelling->steps + USUAL_STEPS,
		       (MAX_STEPS - USUAL_STEPS) * sizeof(*next_step));
	return next_step + count;
}

/* The steps before a counted phrase lead to its start, which the path would not show. */
static void count_steps_so_far(struct walk *walk)
{
	const struct run **first = walk->steps + walk->segment.first_step;
	if (walk->next_step > first)
		counts_add_steps(walk->phrases->counts, first, walk->next_step - first,
				 walk_locate(walk, walk->address), walk->phrases->weight);
	walk->next_step = first;
	walk_append(walk, runs_nowhere());
}

/* Each look-up needs the one before, so their cache misses overlap only by guessing. */
G_ALWAYS_INLINE static inline void prefetch_successors(const struct phrases *phrases, size_t slot,
						       bool is_counted)
{
	UNROLLED for (int i = 0; i < PHRASES_AHEAD; i++)
	{
		slot = phrases->doors[slot].successor;
		__builtin_prefetch(phrases->slots[slot].window);
		__builtin_prefetch(&phrases->slots[slot].count);
		if (!is_counted && !phrases->makes_passages) {
			__builtin_prefetch(phrases->spellings[slot].steps);
			__builtin_prefetch(&phrases->spellings[slot].steps[USUAL_STEPS - 1]);
		}
	}
}

static inline void note_hit(struct phrases *phrases, size_t slot)
{
	phrases->doors[slot].challenger = 0;
	phrases->doors[phrases->latest_slot].successor = slot;
	phrases->latest_slot = slot;
}

/* Takes the phrase in the slot, if it is that of the place. */
G_ALWAYS_INLINE static inline bool try_phrase(struct phrases *phrases, size_t slot,
					      struct place *place, bool has_returns)
{
	const struct phrase *phrase = &phrases->slots[slot];
	if (!fits(phrase, place, has_returns))
		return false;
	bool is_unusual = has_returns && (phrase->pop_count | phrase->push_count) > USUAL_RETURNS;
	if (G_UNLIKELY(is_unusual) && !exchange_further(phrase, &phrases->further[slot], place))
		return false;
	note_hit(phrases, slot);
	advance(place, phrase, has_returns);
	return true;
}

/* Returns the hash of the window that it does not know, or 0 beyond `last`. */
G_ALWAYS_INLINE static inline uint64_t take_known(struct walk *walk, struct reader *reader,
						  const uint8_t *last, bool has_returns,
						  bool is_counted)
{
	struct phrases *phrases = walk->phrases;
	struct place place = place_of(walk, reader);
	const struct run **next_step = walk->next_step, **last_step = walk->steps_end - MAX_STEPS;
	uint64_t hash = 0;
	for (; place.at <= last && next_step <= last_step; hash = 0) {
		hash = hash_of(&place, has_returns);
		size_t slot = slot_of(hash);
		struct phrase *phrase = &phrases->slots[slot];
		prefetch_successors(phrases, slot, is_counted);
		if (phrases->doors[slot].resident != tag_of(hash) ||
		    !try_phrase(phrases, slot, &place, has_returns))
			break;
		if (is_counted)
			phrase->count += phrases->weight;
		else if (phrases->makes_passages)
			*next_step++ = phrase->passage;
		else
			next_step =
				spell_out(next_step, &phrases->spellings[slot], phrase->step_count);
	}
	walk->next_step = next_step;
	if (place.at != reader->at) {
		phrases->misses = 0;
		if (is_counted)
			count_steps_so_far(walk);
		move_to(walk, reader, &place);
	}
	return hash;
}

/* Each of the four cases gets a loop of its own. */
static uint64_t take_phrases(struct walk *walk, struct reader *reader, const uint8_t *last)
{
	if (walk->returns.enabled)
		return walk->phrases->counts ? take_known(walk, reader, last, true, true)
					     : take_known(walk, reader, last, true, false);
	return walk->phrases->counts ? take_known(walk, reader, last, false, true)
				     : take_known(walk, reader, last, false, false);
}

/* A phrase in the making. */
struct draft {
	struct phrase phrase;
	struct exchange returns[MAX_RETURNS];
	struct place start;
	const struct run *const *steps;
};

static void start_draft(struct draft *draft, struct walk *walk, const struct reader *reader)
{
	struct place start = draft->start = place_of(walk, reader);
	draft->steps = walk->next_step;
	draft->phrase = (struct phrase){.address_before = start.address,
					.newest_before = start.newest,
					.setting = start.setting,
					.older_before = {start.older[0], start.older[1]}};
	memcpy(draft->phrase.window, start.at, WINDOW_SIZE);
	for (int i = 0; i < MAX_RETURNS; i++)
		draft->returns[i] = (struct exchange){.popped = *return_at(&start, -1 - i)};
}

static bool note_returns(struct draft *draft, size_t step_count)
{
	struct stack_change change = stack_change_of(draft->steps, step_count);
	if (change.pops > MIN(MAX_RETURNS, draft->start.depth) || change.pushes > MAX_RETURNS)
		return false;
	draft->phrase.pop_count = change.pops;
	draft->phrase.push_count = change.pushes;
	for (size_t i = 0; i < change.pushes; i++)
		draft->returns[i].pushed = *return_at(&draft->start, (ptrdiff_t)(i - change.pops));
	memcpy(draft->phrase.returns, draft->returns, sizeof(draft->phrase.returns));
	return true;
}

/* Makes the phrase end at the walk's position, if it has room for the steps up to there. */
static bool extend(struct draft *draft, const struct walk *walk, const struct reader *reader)
{
	struct phrase *phrase = &draft->phrase;
	size_t count = walk->next_step - draft->steps;
	if (count > MAX_STEPS || (walk->returns.enabled && !note_returns(draft, count)))
		return false;
	if (!walk->returns.enabled)
		memcpy(phrase->older_after, reader->history + 1, sizeof(phrase->older_after));
	phrase->size = reader->at - draft->start.at;
	phrase->step_count = count;
	phrase->address_after = walk->address;
	phrase->newest_after = reader->history[0];
	return true;
}

static bool find_passage(struct walk *walk, struct phrase *phrase, const struct run *const *steps)
{
	const struct run *parts[MAX_STEPS + 1];
	memcpy(parts, steps, phrase->step_count * sizeof(*steps));
	parts[phrase->step_count] = walk_mark(walk, phrase->address_after);
	phrase->passage = runs_passage(walk->runs, parts, phrase->step_count);
	return phrase->passage;
}

static void keep(struct walk *walk, uint64_t hash, struct draft *draft)
{
	struct phrases *phrases = walk->phrases;
	struct phrase *phrase = &draft->phrase;
	if (phrases->makes_passages && !find_passage(walk, phrase, draft->steps))
		return;
	size_t slot = slot_of(hash);
	evict(phrases, slot);
	phrases->doors[slot].resident = tag_of(hash);
	phrases->slots[slot] = *phrase;
	if (MAX(phrase->pop_count, phrase->push_count) > USUAL_RETURNS)
		memcpy(&phrases->further[slot], draft->returns + USUAL_RETURNS,
		       sizeof(struct further));
	if (phrases->makes_passages)
		return;
	phrases->spellings[slot].end = walk_locate(walk, phrase->address_after);
	memcpy(phrases->spellings[slot].steps, draft->steps,
	       phrase->step_count * sizeof(*draft->steps));
}

/* Returns what the reader's stride does. */
static bool stride_and_learn(struct walk *walk, struct reader *reader, uint64_t hash)
{
	struct draft draft;
	start_draft(&draft, walk, reader);
	for (size_t size = LEARNING_STRIDE; size <= WINDOW_SIZE; size += LEARNING_STRIDE) {
		if (!reader->stride(reader, draft.start.at + size))
			return false;
		if (!extend(&draft, walk, reader))
			break;
	}
	if (draft.phrase.size)
		keep(walk, hash, &draft);
	return true;
}

static bool is_worth_learning(struct phrases *phrases, uint64_t hash)
{
	uint16_t *challenger = &phrases->doors[slot_of(hash)].challenger, tag = tag_of(hash);
	unsigned seen = (*challenger | SIGHTINGS_MASK) == tag ? *challenger & SIGHTINGS_MASK : 0;
	*challenger = (tag & ~SIGHTINGS_MASK) | MIN(seen + 1, SIGHTINGS);
	return seen == SIGHTINGS;
}

/*
 * A short skip soon meets a known phrase again. But where branches follow the data nothing repeats,
 * so it grows.
 */
static size_t bytes_to_skip(struct phrases *phrases)
{
	size_t bytes = MIN_SKIP + SKIP_PER_MISS * phrases->misses++;
	return MIN(bytes, MAX_SKIP);
}

void phrases_read(struct walk *walk, struct reader *reader, const uint8_t *limit)
{
	if (!walk->segment.task)
		return;
	for (uint64_t hash; !walk->avoids_phrases && limit - reader->at >= WINDOW_SIZE &&
			    (hash = take_phrases(walk, reader, limit - WINDOW_SIZE));) {
		size_t skip = bytes_to_skip(walk->phrases), left = limit - reader->at;
		bool goes_on = is_worth_learning(walk->phrases, hash)
				       ? stride_and_learn(walk, reader, hash)
				       : reader->stride(reader, reader->at + MIN(skip, left));
		if (!goes_on)
			return;
	}
	reader->stride(reader, limit);
}
