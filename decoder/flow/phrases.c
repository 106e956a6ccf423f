#include "decoder/flow/phrases.h"

#include "core/base/pages.h"

enum {
	SLOT_BITS = 14,
	SLOTS = 1 << SLOT_BITS,
	USUAL_STEPS = 15,
	SIGHTINGS = 4, /* of a window, with no hit in its slot between, before it is learned */
	SIGHTINGS_MASK = 7,
	PHRASES_AHEAD = 2,
	MIN_SKIP = 13, /* bytes, which hold any step's packets */
	SKIP_PER_MISS = 1,
	MAX_SKIP = 2048,
};

struct spelling {
	location_t end;
	const struct run *steps[MAX_PHRASE_STEPS];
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
	struct passages *passages;
	size_t latest_slot, misses; /* of the last hit, and since then */
};

struct phrases *phrases_new(struct passages *passages, struct counts *counts)
{
	struct phrases *phrases = g_new0(struct phrases, 1);
	phrases->passages = passages;
	phrases->counts = counts;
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

/* Copies of a fixed size are quicker, and the path has room for them. */
static inline const struct run **spell_out(const struct run **next_step,
					   const struct spelling *spelling, size_t count)
{
	memcpy(next_step, spelling->steps, USUAL_STEPS * sizeof(*next_step));
	if (count > USUAL_STEPS)
		memcpy(next_step + USUAL_STEPS, spelling->steps + USUAL_STEPS,
		       (MAX_PHRASE_STEPS - USUAL_STEPS) * sizeof(*next_step));
	return next_step + count;
}

/* The steps before a counted phrase lead to its start, which the path would not show. */
static void count_steps_so_far(struct walk *walk)
{
	const struct run **first = walk->steps + walk->segment.first_step;
	if (walk->next_step == first + 1 && !(*first)->block_count)
		return;
	if (walk->next_step > first)
		counts_add_steps(walk->phrases->counts, first, walk->next_step - first,
				 walk_locate(walk, walk->address), walk->weight);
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
		if (!is_counted && !phrases->passages) {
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
	if (!phrase_fits(phrase, place, has_returns))
		return false;
	if (has_returns && G_UNLIKELY(has_further_returns(phrase)) &&
	    !exchange_further(phrase, &phrases->further[slot], place))
		return false;
	note_hit(phrases, slot);
	phrase_advance(place, phrase, has_returns);
	return true;
}

/* Returns the hash of the window that it does not know, or 0 beyond `last`. */
G_ALWAYS_INLINE static inline uint64_t take_known(struct walk *walk, struct reader *reader,
						  const uint8_t *last, bool has_returns,
						  bool is_counted)
{
	struct phrases *phrases = walk->phrases;
	struct place place = place_of(walk, reader);
	const struct run **next_step = walk->next_step,
			 **last_step = walk->steps_end - MAX_PHRASE_STEPS;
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
			phrase->count += walk->weight;
		else if (phrases->passages)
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

static bool find_passage(struct walk *walk, struct phrase *phrase, const struct run *const *steps)
{
	const struct run *parts[MAX_PHRASE_STEPS + 1];
	memcpy(parts, steps, phrase->step_count * sizeof(*steps));
	parts[phrase->step_count] = walk_mark(walk, phrase->address_after);
	phrase->passage = passages_find(walk->phrases->passages, parts, phrase->step_count);
	return phrase->passage;
}

static void keep(struct walk *walk, uint64_t hash, struct phrase_draft *draft)
{
	struct phrases *phrases = walk->phrases;
	struct phrase *phrase = &draft->phrase;
	if (phrases->passages && !find_passage(walk, phrase, draft->steps))
		return;
	size_t slot = slot_of(hash);
	evict(phrases, slot);
	phrases->doors[slot].resident = tag_of(hash);
	phrases->slots[slot] = *phrase;
	if (has_further_returns(phrase))
		memcpy(&phrases->further[slot], draft->returns + USUAL_RETURNS,
		       sizeof(struct further));
	if (phrases->passages)
		return;
	phrases->spellings[slot].end = walk_locate(walk, phrase->address_after);
	memcpy(phrases->spellings[slot].steps, draft->steps,
	       phrase->step_count * sizeof(*draft->steps));
}

static bool stride_and_learn(struct walk *walk, struct reader *reader, uint64_t hash)
{
	struct phrase_draft draft;
	bool goes_on = phrase_learn(&draft, walk, reader);
	if (goes_on && draft.phrase.size)
		keep(walk, hash, &draft);
	return goes_on;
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

static bool skip(struct walk *walk, struct reader *reader, const uint8_t *limit, size_t size)
{
	if (!walk->graph || !reader->roam)
		return reader->stride(reader, reader->at + MIN(size, (size_t)(limit - reader->at)));
	count_steps_so_far(walk);
	return reader->roam(reader, limit, size);
}

void phrases_read(struct walk *walk, struct reader *reader, const uint8_t *limit)
{
	if (!walk->segment.task)
		return;
	for (uint64_t hash; !walk->avoids_phrases && limit - reader->at >= WINDOW_SIZE &&
			    (hash = take_phrases(walk, reader, limit - WINDOW_SIZE));) {
		size_t size = bytes_to_skip(walk->phrases);
		bool goes_on = is_worth_learning(walk->phrases, hash)
				       ? stride_and_learn(walk, reader, hash)
				       : skip(walk, reader, limit, size);
		if (!goes_on)
			return;
	}
	reader->stride(reader, limit);
}
