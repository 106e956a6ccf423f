#include "decoder/flow/passages.h"

#include "core/base/arena.h"
#include "core/base/table.h"

enum {
	MAX_PASSAGES = 1 << 17
};

struct passages {
	GMutex lock;
	struct table by_hash;
	struct arena arena;
};

struct passages *passages_new(void)
{
	struct passages *passages = g_new0(struct passages, 1);
	g_mutex_init(&passages->lock);
	table_init(&passages->by_hash);
	return passages;
}

void passages_free(struct passages *passages)
{
	g_mutex_clear(&passages->lock);
	table_clear(&passages->by_hash);
	arena_clear(&passages->arena);
	g_free(passages);
}

static const struct run *keep(struct arena *arena, const struct run *const *runs, size_t count)
{
	struct run passage = {.start = runs[0]->start,
			      .run_count = count,
			      .change = stack_change_of(runs, count),
			      .instructions = instructions_in(runs, count),
			      .runs = arena_keep(arena, runs, (count + 1) * sizeof(*runs))};
	return arena_keep(arena, &passage, sizeof(passage));
}

const struct run *passages_find(struct passages *passages, const struct run *const *runs,
				size_t count)
{
	uint64_t hash = 0;
	for (size_t i = 0; i <= count; i++)
		hash = hash_pair(hash, (uintptr_t)runs[i]);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&passages->lock);
	const struct slot *slot = table_find(&passages->by_hash, hash, count);
	const struct run *known = slot ? slot->pointer : NULL;
	if (known)
		return memcmp(known->runs, runs, (count + 1) * sizeof(*runs)) == 0 ? known : NULL;
	if (passages->by_hash.used == MAX_PASSAGES)
		return NULL;
	return table_add(&passages->by_hash, hash, count)->pointer =
		       keep(&passages->arena, runs, count);
}
