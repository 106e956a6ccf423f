/*
 * The cache's wide keys. A look-up costs the same for any number of bytes, so where a whole window
 * of trace keeps coming back, the runs that it gave are found together.
 */
#include "decoder/graph/fast_path.h"

#include "core/base/cursor.h"
#include "core/base/memory.h"

enum {
	WINDOW_WORDS = 4,
	WINDOW_SIZE = WINDOW_WORDS * 8,
	PEEKED_BYTES = 2, /* after a group, which can decide where it ends */
	WINDOW_STEPS = 16,
	WINDOW_RETURNS = 5, /* that one can pop, and that it can push */
	SLOT_BITS = 14,
	SIGHTINGS = 7, /* with no hit in the slot between, before a window is kept; also a mask */
	MIN_SKIP = 12, /* bytes that go group by group after a miss; it grows while they go on */
	MAX_SKIP = 1024,
	STEPS_PER_BYTE = 25, /* at most, as each takes an outcome or a target */
};

#define UNROLLED _Pragma("GCC unroll 8")

struct cached_window {
	uint64_t bytes[WINDOW_WORDS];
	uint64_t address, next;
	uint32_t space;
	uint8_t size, step_count, pops, pushes;
	struct {
		uint64_t before, after;
	} history[3], returns[WINDOW_RETURNS];
	struct run *steps[WINDOW_STEPS];
} __attribute__((aligned(64)));

/* Tags from the hash. They all stay in the CPU's cache, so a miss waits for no memory. */
struct window_tags {
	uint16_t resident, challenger; /* the latter with its sightings in the low bits */
	uint16_t successor;	       /* the slot of the next hit, last time */
};

struct windows {
	struct window_tags tags[1 << SLOT_BITS];
	size_t latest, misses;
	struct cached_window slots[1 << SLOT_BITS]; /* uninitialized until a tag names one */
};

/* Never 0, and only its top bits are well mixed. Hashing the return stack too would cost time, and
 * seldom tell windows apart. */
static inline uint64_t hash_of(const struct packet_reader *reader, uint64_t address, size_t history)
{
	static const uint64_t odd[] = {0x9e3779b97f4a7c15, 0xd6e8feb86659fd93, 0xbf58476d1ce4e5b9,
				       0x94d049bb133111eb, 0x8ebc6af09c88c6e3};
	uint64_t past = history > 1 ? (reader->history[1] << 16) + (reader->history[2] << 28) : 0;
	uint64_t sum = (address + past) * odd[WINDOW_WORDS];
	UNROLLED for (size_t i = 0; i < WINDOW_WORDS; i++) sum +=
		load_u64(reader->at + 8 * i) * odd[i];
	return sum | 1;
}

static inline uint16_t tag_of(uint64_t hash)
{
	return hash >> (48 - SLOT_BITS) | SIGHTINGS;
}

/* It is branch-free, since the CPU cannot predict how many returns a window pops. */
static inline bool fits(const struct cached_window *window, const struct fast_path *path,
			const struct packet_reader *reader, size_t history, bool has_returns)
{
	const uint64_t *returns = path->walk->returns.addresses;
	uint64_t difference = (window->space ^ path->space) | (window->address ^ path->address);
	UNROLLED for (size_t i = 0; i < WINDOW_WORDS; i++) difference |=
		window->bytes[i] ^ load_u64(reader->at + 8 * i);
	UNROLLED for (size_t i = 0; i < history; i++) difference |=
		window->history[i].before ^ reader->history[i];
	UNROLLED for (size_t i = 0; i < WINDOW_RETURNS * (size_t)has_returns; i++) difference |=
		(window->returns[i].before ^ returns[(path->depth - 1 - i) % RETURN_STACK_SIZE]) &
		-(uint64_t)(i < window->pops);
	return !(difference | (has_returns && path->depth < window->pops));
}

/* Copies of a fixed size are quicker, and the excess lands in unused entries. */
static inline void take(const struct cached_window *window, struct fast_path *path,
			struct packet_reader *reader, size_t history, bool has_returns)
{
	uint64_t *returns = path->walk->returns.addresses;
	UNROLLED for (size_t i = 0; i < WINDOW_RETURNS * (size_t)has_returns; i++)
		returns[(path->depth - window->pops + i) % RETURN_STACK_SIZE] =
			window->returns[i].after;
	UNROLLED for (size_t i = 0; i < history; i++) reader->history[i] = window->history[i].after;
	memcpy(path->next_step, window->steps, sizeof(window->steps));
	path->next_step += window->step_count;
	path->depth += has_returns ? window->pushes - window->pops : 0;
	path->address = window->next;
	reader->at += window->size;
}

/* Returns the hash of the first window that it does not know, or 0 from `limit` on. */
G_ALWAYS_INLINE static inline uint64_t take_known(struct walk *walk, struct packet_reader *given,
						  const uint8_t *limit, size_t history,
						  bool has_returns)
{
	struct windows *windows = walk->windows;
	struct fast_path path = fast_path_begin(walk);
	struct packet_reader reader = *given;
	uint64_t hash = 0;
	for (; reader.at < limit; hash = 0) {
		hash = hash_of(&reader, path.address, history);
		size_t slot = hash >> (64 - SLOT_BITS);
		struct window_tags *tags = &windows->tags[slot];
		/* Each look-up depends on the one before, so only a prediction can prefetch it. */
		const struct cached_window *guess =
			&windows->slots[windows->tags[tags->successor].successor];
		UNROLLED for (size_t at = 0; at < sizeof(*guess); at += 64)
			__builtin_prefetch((const char *)guess + at);
		if (tags->resident != tag_of(hash) ||
		    !fits(&windows->slots[slot], &path, &reader, history, has_returns))
			break;
		take(&windows->slots[slot], &path, &reader, history, has_returns);
		tags->challenger = windows->misses = 0;
		windows->tags[windows->latest].successor = slot;
		windows->latest = slot;
	}
	*given = reader;
	fast_path_end(&path);
	return hash;
}

static uint64_t take_windows(struct walk *walk, struct packet_reader *reader, const uint8_t *limit)
{
	if (walk->format.only_conditional)
		return take_known(walk, reader, limit, 1, true);
	return walk->format.has_return_stack ? take_known(walk, reader, limit, 3, true)
					     : take_known(walk, reader, limit, 3, false);
}

/* Extends a window to where the walk stands, if it has room for all that lies between. */
static bool extend(struct cached_window *window, const struct walk *walk, struct run *const *steps,
		   size_t depth_before)
{
	ptrdiff_t depth = 0, pops = 0, count = walk->next_step - steps;
	bool has_returns = walk->format.only_conditional || walk->format.has_return_stack;
	for (ptrdiff_t i = 0; has_returns && i < count; i++) {
		depth += steps[i]->call_count -
			 (steps[i]->details->pops_target || steps[i]->drops_return);
		pops = MAX(pops, -depth);
	}
	if (count > WINDOW_STEPS || MAX(pops, depth + pops) > WINDOW_RETURNS ||
	    (size_t)pops > depth_before)
		return false;
	window->next = walk->address;
	window->step_count = count;
	window->pops = pops;
	window->pushes = depth + pops;
	memcpy(window->steps, steps, count * sizeof(*steps));
	for (size_t i = 0; i < WINDOW_RETURNS; i++)
		window->returns[i].after =
			walk->returns.addresses[(depth_before - pops + i) % RETURN_STACK_SIZE];
	return true;
}

/* Follows a window group by group, and keeps as much of it as one entry can hold. */
static bool learn(struct walk *walk, struct packet_reader *reader, uint64_t hash)
{
	struct cached_window window = {.address = walk->address, .space = walk->space_number};
	const uint8_t *start = reader->at;
	struct run *const *steps = walk->next_step;
	size_t depth = walk->returns.depth;
	memcpy(window.bytes, start, WINDOW_SIZE);
	for (size_t i = 0; i < G_N_ELEMENTS(window.history); i++)
		window.history[i].before = reader->history[i];
	for (size_t i = 0; i < WINDOW_RETURNS; i++)
		window.returns[i].before =
			walk->returns.addresses[(depth - 1 - i) % RETURN_STACK_SIZE];
	bool goes_on;
	while ((goes_on = reader->follow(reader, walk, reader->at + 1)) &&
	       reader->at - start <= WINDOW_SIZE - PEEKED_BYTES &&
	       extend(&window, walk, steps, depth)) {
		window.size = reader->at - start;
		for (size_t i = 0; i < G_N_ELEMENTS(window.history); i++)
			window.history[i].after = reader->history[i];
	}
	if (window.size) {
		walk->windows->slots[hash >> (64 - SLOT_BITS)] = window;
		walk->windows->tags[hash >> (64 - SLOT_BITS)] =
			(struct window_tags){tag_of(hash), 0, 0};
	}
	return goes_on;
}

static bool is_worth_learning(struct windows *windows, uint64_t hash)
{
	uint16_t *challenger = &windows->tags[hash >> (64 - SLOT_BITS)].challenger;
	unsigned seen = (*challenger | SIGHTINGS) == tag_of(hash) ? *challenger & SIGHTINGS : 0;
	*challenger = tag_of(hash) - SIGHTINGS + (seen + 1) % (SIGHTINGS + 1);
	return seen == SIGHTINGS;
}

uint64_t fast_path_read(struct walk *walk, struct packet_reader *reader, const uint8_t *end)
{
	if (!walk->windows)
		walk->windows = memset(pages_reserve(sizeof(struct windows)), 0,
				       offsetof(struct windows, slots));
	reader->left = 0;
	for (bool goes_on = walk->segment.task; goes_on && reader->at < end;) {
		while (walk->steps_end - walk->next_step < 3 * MAX_SKIP * STEPS_PER_BYTE)
			walk_grow(walk);
		size_t room = end - reader->at,
		       reach = MIN(room - MIN(room, 2 * WINDOW_SIZE), MAX_SKIP);
		uint64_t hash = reach ? take_windows(walk, reader, reader->at + reach) : 0;
		if (reach && !hash)
			continue;
		size_t skip = MIN(MIN_SKIP + walk->windows->misses, MAX_SKIP);
		walk->windows->misses++;
		goes_on = hash && is_worth_learning(walk->windows, hash)
				  ? learn(walk, reader, hash)
				  : reader->follow(reader, walk,
						   reader->at +
							   MIN(skip, (size_t)(end - reader->at)));
	}
	return reader->left;
}
