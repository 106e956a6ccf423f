#include "decoder/samples/deferred.h"

#include "core/base/table.h"

/* A cookie counts a CPU's entries into the kernel in 32 bits, so in time it can recur. */
DEFINE_TABLE2(chains_by_cookie, uint64_t, cookie, uint32_t, tid, GBytes *chain);

struct deferred_chains {
	GHashTable *distinct; /* the set of GBytes */
	struct chains_by_cookie by_cookie;
};

static void add_chain(struct deferred_chains *chains, const struct perf_record *record)
{
	struct cursor body = record->body;
	uint64_t cookie = cursor_u64(&body), count = cursor_u64(&body);
	struct cursor addresses = cursor_part(&body, MIN(count, UINT32_MAX) * sizeof(uint64_t));
	if (body.overrun)
		return;
	g_autoptr(GBytes) chain = g_bytes_new(addresses.at, addresses.left);
	if (!g_hash_table_contains(chains->distinct, chain))
		g_hash_table_add(chains->distinct, g_bytes_ref(chain));
	chains_by_cookie_get(&chains->by_cookie, cookie, (uint32_t)record->tid)->chain =
		g_hash_table_lookup(chains->distinct, chain);
}

struct deferred_chains *deferred_chains_read(struct perf_file *file)
{
	struct deferred_chains *chains = g_new(struct deferred_chains, 1);
	chains->distinct = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						 (GDestroyNotify)g_bytes_unref, NULL);
	chains_by_cookie_init(&chains->by_cookie);
	g_autoptr(PerfRecords) records = perf_records_new(file);
	for (struct perf_record record; perf_records_next(records, &record);)
		if (record.type == RECORD_CALLCHAIN_DEFERRED && !perf_is_of_guest(record.misc))
			add_chain(chains, &record);
	return chains;
}

void deferred_chains_free(struct deferred_chains *chains)
{
	chains_by_cookie_clear(&chains->by_cookie);
	g_hash_table_unref(chains->distinct);
	g_free(chains);
}

struct cursor deferred_chains_find(struct deferred_chains *chains, const struct perf_sample *sample)
{
	const struct chains_by_cookie_entry *entry =
		chains_by_cookie_find(&chains->by_cookie, sample->cookie, (uint32_t)sample->tid);
	return cursor_over_bytes(entry ? entry->chain : NULL);
}
