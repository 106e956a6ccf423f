#include "decoder/graph/runs.h"

#include "core/base/memory.h"

enum {
	MEMORY_BUDGET = 56 << 20,
	FIRST_SLAB_SIZE = 64 << 10,
	FIRST_INDEX_BITS = 10,
	SMALL_INDEX = 1 << 17, /* words, of which more stay free: a second probe is mispredicted */
	MAX_ADVANCE = 1 << 29, /* within a run, so that its `backs` have 32 bits */
};

/* Runs that are first seen together are mostly used together, so they lie side by side. */
struct slab {
	char *start;
	size_t used, size, total; /* the last with those before it */
	struct slab *earlier;
};

struct run_store {
	struct slab runs, details, notes;
	int references;
};

static void *allocate(struct slab *slab, size_t size)
{
	if (G_UNLIKELY(slab->used + size > slab->size)) {
		size_t room = slab->start ? HUGE_PAGE_SIZE : FIRST_SLAB_SIZE;
		*slab = (struct slab){pages_reserve(room), 0, room, slab->total + room,
				      g_memdup2(slab, sizeof(*slab))};
	}
	slab->used += size;
	return slab->start + slab->used - size;
}

static void free_slabs(struct slab slab)
{
	while (slab.earlier) {
		g_autofree struct slab *earlier = slab.earlier;
		g_aligned_free(slab.start);
		slab = *earlier;
	}
}

struct run_store *run_store_ref(struct run_store *store)
{
	g_atomic_int_inc(&store->references);
	return store;
}

void run_store_unref(struct run_store *store)
{
	if (!g_atomic_int_dec_and_test(&store->references))
		return;
	free_slabs(store->runs);
	free_slabs(store->details);
	free_slabs(store->notes);
	g_free(store);
}

bool run_store_is_spent(const struct run_store *store)
{
	return g_atomic_int_get(&store->references) == 1;
}

void *run_store_allocate_note(struct run_store *store, size_t size)
{
	return allocate(&store->notes, size);
}

static struct run_index new_index(unsigned bits)
{
	return (struct run_index){pages_allocate(sizeof(uint64_t) << bits), 64 - bits};
}

static size_t index_size(struct run_index index)
{
	return (size_t)1 << (64 - index.shift);
}

void runs_init(struct runs *runs, struct blocks *blocks)
{
	*runs = (struct runs){new_index(FIRST_INDEX_BITS), 0, blocks,
			      run_store_ref(g_new0(struct run_store, 1))};
}

void runs_clear(struct runs *runs)
{
	g_aligned_free(runs->index.words);
	run_store_unref(runs->store);
}

bool runs_are_full(const struct runs *runs)
{
	return runs->store->runs.total + runs->store->details.total > MEMORY_BUDGET;
}

void run_store_foreach(const struct run_store *store,
		       void (*visit)(void *self, const struct run *run), void *self)
{
	for (const struct slab *slab = &store->runs; slab; slab = slab->earlier)
		for (size_t at = 0; at < slab->used; at += sizeof(struct run))
			visit(self, (const struct run *)(slab->start + at));
}

uint64_t instructions_in(struct run *const *runs, size_t count)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += runs[i]->details->instructions;
	return sum;
}

struct run *runs_find(struct runs *runs, struct run_key key)
{
	uint64_t *words = runs->index.words, hash = run_hash(key);
	size_t home = hash >> runs->index.shift, mask = index_size(runs->index) - 1;
	for (size_t at = home; words[at]; at = (at + 1) & mask) {
		uint64_t word = words[at];
		struct run *run = run_match(word, hash, key);
		if (!run)
			continue;
		/* No word between the two is free, so the displaced run is still found. */
		words[at] = words[home];
		words[home] = word;
		return run;
	}
	return NULL;
}

static void add_word(struct run_index index, uint64_t word)
{
	size_t at = word >> index.shift;
	while (index.words[at])
		at = (at + 1) & (index_size(index) - 1);
	index.words[at] = word;
}

/* A word holds too little of its hash for the largest index to grow, so that one starts again. */
static void grow_index(struct runs *runs)
{
	struct run_index old = runs->index;
	bool is_largest = old.shift == RUN_ADDRESS_BITS + 1;
	runs->index = new_index(64 - old.shift + !is_largest);
	for (size_t i = 0; !is_largest && i < index_size(old); i++)
		if (old.words[i])
			add_word(runs->index, old.words[i]);
	runs->indexed = is_largest ? 0 : runs->indexed;
	g_aligned_free(old.words);
}

static struct run *add_to_index(struct runs *runs, struct run_key key, struct run *run)
{
	size_t size = index_size(runs->index);
	if (++runs->indexed > size / (size < SMALL_INDEX ? 8 : 2))
		grow_index(runs);
	add_word(runs->index,
		 run_hash(key) >> RUN_ADDRESS_BITS << RUN_ADDRESS_BITS | (uintptr_t)run >> 6);
	return run;
}

/* A run that is being built. */
struct run_builder {
	location_t start, at;
	uint32_t instructions;
	size_t edge_count, call_count, outcomes_used;
	enum flow exit;
	bool awaits_target, pops_target;
	uint32_t *link; /* where the last block notes its successor */
	edge_t edges[MAX_RUN_BLOCKS];
	struct block *calls[MAX_RUN_BLOCKS];
};

static void start_builder(struct run_builder *builder, location_t start)
{
	memset(builder, 0, offsetof(struct run_builder, edges));
	builder->start = builder->at = start;
}

static inline void add_edge(struct run_builder *builder, edge_t edge, struct block *block,
			    bool pops_target)
{
	bool taken = edge_is_taken(edge);
	builder->edges[builder->edge_count++] = edge;
	builder->instructions += block->instructions;
	if (G_UNLIKELY(pops_target) && block->flow == FLOW_RETURN && builder->call_count) {
		struct block *call = builder->calls[--builder->call_count];
		builder->at = block_end(call);
		builder->link = &call->after[false];
		builder->exit = FLOW_NONE;
		return;
	}
	builder->calls[builder->call_count] = block;
	builder->call_count += edge_calls(edge, block);
	builder->at = edge_target(edge, block);
	builder->link = &block->after[taken];
	builder->exit = taken || block->flow == FLOW_SYSTEM_CALL ? block->flow : FLOW_NONE;
	builder->awaits_target = taken && block->is_indirect;
	builder->pops_target = pops_target;
}

static struct run_details *new_details(struct runs *runs, size_t words)
{
	size_t size = offsetof(struct run_details, edges) + words * sizeof(edge_t);
	return allocate(&runs->store->details, (size + 7) & ~7);
}

static struct run *new_run(struct runs *runs, struct run run)
{
	return memcpy(allocate(&runs->store->runs, sizeof(run)), &run, sizeof(run));
}

/* Where the new run leads, as an address and as a location. */
static uint64_t find_end(const struct run_builder *builder, struct run_key key,
			 const struct run_site *site, location_t *end)
{
	uint64_t next = builder->pops_target	 ? site->likely_return
			: builder->awaits_target ? key.target
						 : key.address + (builder->at - builder->start);
	uint64_t offset = site->offset + (next - key.address);
	*end = !next && builder->awaits_target	 ? NOWHERE
	       : offset < site->region->readable ? region_locate(site->region, offset)
						 : site->locate(site->self, next);
	return next;
}

static struct run *keep_builder(struct runs *runs, const struct run_builder *builder,
				struct run_key key, const struct run_site *site)
{
	struct run_details *details = new_details(runs, builder->edge_count + builder->call_count);
	*details = (struct run_details){builder->start,	     NOWHERE,	    builder->instructions,
					builder->edge_count, builder->exit, builder->pops_target};
	struct run run = {
		.address = key.address,
		.outcomes = key.outcomes,
		.next = find_end(builder, key, site, &details->end),
		.details = details,
		.space = key.space,
		.call_count = builder->call_count,
		.target_mask = -(builder->awaits_target && !builder->pops_target),
	};
	memcpy(details->edges, builder->edges, builder->edge_count * sizeof(edge_t));
	for (size_t i = 0; i < builder->call_count; i++) {
		details->edges[builder->edge_count + i] =
			block_end(builder->calls[i]) - builder->start;
		if (i < G_N_ELEMENTS(run.backs))
			run.backs[i] = details->edges[builder->edge_count + i];
	}
	return add_to_index(runs, key, new_run(runs, run));
}

static inline bool takes_outcome(const struct block *block, const struct outcome_format *format,
				 const struct outcomes *outcomes, size_t used)
{
	if (outcomes->reach == REACH_NEXT_BRANCH)
		return false;
	if (!format->only_conditional)
		return block->flow != FLOW_NONE;
	/* A return that is given a target is never deferred behind outcomes. */
	return block->conditional ||
	       (block->flow == FLOW_RETURN && format->has_return_stack && used < outcomes->count);
}

/* For an indirect branch whose outcome is the last of those `used`. */
static inline bool pops_target(const struct outcome_format *format, const struct outcomes *outcomes,
			       size_t used)
{
	return format->has_return_stack && (format->only_conditional || used < outcomes->count ||
					    outcomes->reach == REACH_RETURN);
}

/* 0 beyond the region. Any worker may set a link, and all set it alike. */
static inline uint32_t next_block(struct runs *runs, const struct run_builder *builder,
				  const struct outcome_format *format, const struct run_site *site)
{
	uint32_t number = builder->link ? __atomic_load_n(builder->link, __ATOMIC_ACQUIRE) : 0;
	uint64_t offset = site->offset + (builder->at - builder->start);
	if (G_LIKELY(number) || offset >= site->region->readable)
		return number;
	number = blocks_find(runs->blocks, site->region, offset, format->isa,
			     format->waits_have_outcomes);
	if (builder->link)
		__atomic_store_n(builder->link, number, __ATOMIC_RELEASE);
	return number;
}

/* The one place where an outcome is taken. False if the block does not fit the outcomes. */
static inline bool take_block(struct runs *runs, struct run_builder *builder, uint32_t number,
			      const struct outcome_format *format, const struct outcomes *outcomes)
{
	struct block *block = block_of(runs->blocks, 2 * number);
	size_t used = builder->outcomes_used;
	bool has_outcome = takes_outcome(block, format, outcomes, used);
	if (!block->instructions || (has_outcome && used == outcomes->count))
		return false;
	bool taken = (!has_outcome || outcomes->taken[used]) && flow_is_branch(block->flow);
	if (!taken && block->is_indirect && format->only_conditional)
		return false;
	builder->outcomes_used += has_outcome;
	add_edge(builder, 2 * number + taken, block,
		 has_outcome && taken && block->is_indirect &&
			 pops_target(format, outcomes, used + 1));
	return true;
}

static inline bool has_reached(const struct run_builder *builder, const struct outcomes *outcomes)
{
	bool needs_target = builder->exit == FLOW_SYSTEM_CALL ||
			    (builder->awaits_target && !builder->pops_target);
	return builder->outcomes_used == outcomes->count &&
	       (outcomes->reach != REACH_TARGET || needs_target);
}

static inline bool must_end(const struct run_builder *builder)
{
	return builder->awaits_target || builder->exit == FLOW_SYSTEM_CALL ||
	       builder->edge_count == MAX_RUN_BLOCKS ||
	       builder->at - builder->start + MAX_ADVANCE > 2 * MAX_ADVANCE;
}

static enum run_ending ending_of(const struct run_builder *builder, const struct outcomes *outcomes)
{
	if (builder->pops_target)
		return ENDING_POPS;
	bool changes_level =
		builder->exit == FLOW_SYSTEM_CALL || builder->exit == FLOW_EXCEPTION_RETURN;
	bool is_done = has_reached(builder, outcomes) &&
		       builder->awaits_target == (outcomes->reach == REACH_TARGET);
	return is_done && !changes_level ? ENDING_DONE : ENDING_IRREGULAR;
}

struct run *runs_learn(struct runs *runs, struct run_key key, const struct outcome_format *format,
		       const struct run_site *site)
{
	struct outcomes outcomes;
	format->unpack(key.outcomes, &outcomes);
	struct run_builder builder;
	start_builder(&builder, region_locate(site->region, site->offset));
	for (uint32_t number; (number = next_block(runs, &builder, format, site)) &&
			      take_block(runs, &builder, number, format, &outcomes) &&
			      !has_reached(&builder, &outcomes) && !must_end(&builder);)
		continue;
	if (!builder.edge_count)
		return NULL;
	struct run *run = keep_builder(runs, &builder, key, site);
	if (!has_reached(&builder, &outcomes))
		run->rest = format->drop(key.outcomes, builder.outcomes_used);
	run->ending = ending_of(&builder, &outcomes);
	run->drops_return = format->only_conditional && builder.exit == FLOW_RETURN;
	return run;
}

struct run *runs_learn_range(struct runs *runs, struct run_key key, struct code_range range,
			     const struct run_site *site)
{
	struct run_builder builder;
	start_builder(&builder, region_locate(site->region, site->offset));
	edge_t edge = 2 * blocks_find_range(runs->blocks, site->region, site->offset, range);
	struct block *block = block_of(runs->blocks, edge);
	if (block->instructions)
		add_edge(&builder, edge + (range.taken && flow_is_branch(block->flow)), block,
			 false);
	return keep_builder(runs, &builder, key, site);
}

static struct run_details *copy_details(struct runs *runs, const struct run_details *from,
					size_t words)
{
	return memcpy(new_details(runs, words), from,
		      offsetof(struct run_details, edges) + words * sizeof(edge_t));
}

struct run *runs_learn_twin(struct runs *runs, const struct run *run, uint64_t target,
			    location_t end)
{
	struct run_details *details = copy_details(runs, run->details, run->details->edge_count);
	details->end = end;
	struct run_key key = run_twin_key(run, target);
	return add_to_index(
		runs, key,
		new_run(runs, (struct run){key.address, key.outcomes, target, .details = details,
					   .call_count = run->call_count, .target_mask = -1}));
}

struct run *runs_prefix(struct runs *runs, struct run *run, size_t edge_count)
{
	if (edge_count == run->details->edge_count)
		return run;
	struct run_details *details = copy_details(runs, run->details, edge_count);
	*details = (struct run_details){details->start,
					run_target(run->details, runs->blocks, edge_count - 1),
					.edge_count = edge_count};
	for (size_t i = 0; i < edge_count; i++)
		details->instructions +=
			block_of(runs->blocks, run->details->edges[i])->instructions;
	uint64_t next = run->address + (details->end - details->start);
	return new_run(runs, (struct run){run->address, .next = next, .details = details});
}
