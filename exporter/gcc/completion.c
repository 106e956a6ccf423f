#include "exporter/gcc/completion.h"

#include "core/base/array.h"
#include "core/base/table.h"
#include "exporter/gcc/loops.h"

/* These were chosen with tools/bench/panel. */
enum {
	/*
	 * Of the highest count. Instrumented PGO takes 10,000, but it knows which loops are too
	 * short to unroll, whereas here GCC unrolls every hot one.
	 */
	HOT_FRACTION = 2000,
	GROWTH_PERCENT = 20,
	LEAST_BUDGET = 512,	   /* bytes, so that a tiny program can inline too */
	BYTES_PER_HOT_COUNT = 160, /* larger callees need more calls in proportion */
	LEAST_HOT_COUNT = 500,	   /* for inlining, after a short run */
	SMALL_CALLEE = 512,	   /* bytes */
	MAX_DEPTH = 16,
};

static void find_highest(void *pointer, void *highest)
{
	const struct sample_function *function = pointer;
	for (size_t i = 0; i < function->lines->len; i++) {
		const struct sample_line *line = g_ptr_array_index(function->lines, i);
		*(uint64_t *)highest = MAX(*(uint64_t *)highest, line->count);
	}
	g_ptr_array_foreach(function->inlinees, find_highest, highest);
}

static uint64_t highest_count(const struct sample_profile *samples)
{
	uint64_t highest = 0;
	g_ptr_array_foreach(samples->functions, find_highest, &highest);
	return highest;
}

struct scale {
	uint64_t times, over;
};

/* Rounds up, since GCC takes 0 for code that never runs. */
static uint64_t scaled(uint64_t count, struct scale scale)
{
	return ((unsigned __int128)count * scale.times + scale.over - 1) / scale.over;
}

static void add_line(struct sample_line *sum, const struct sample_line *line, struct scale scale)
{
	sum->count += scaled(line->count, scale);
	sum->uncertain += scaled(line->uncertain, scale);
	sum->loop_count += scaled(line->loop_count, scale);
	sum->is_counted |= line->is_counted;
	if (line->targets)
		ARRAY_FOREACH(struct sample_target, target, line->targets)
			sample_line_target(sum, target->name)->count +=
				scaled(target->count, scale);
}

static bool is_within(const struct sample_function *function, const char *name)
{
	return function && (function->name == name || is_within(function->caller, name));
}

/* It leaves out recursion, so `copy` is never part of what it changes. */
static void add_copy(struct sample_profile *samples, struct sample_function *sum,
		     const struct sample_function *copy, struct scale scale)
{
	for (size_t i = 0; i < copy->lines->len; i++) {
		const struct sample_line *line = g_ptr_array_index(copy->lines, i);
		add_line(sample_profile_line(samples, sum, line->site), line, scale);
	}
	for (size_t i = 0; i < copy->inlinees->len; i++) {
		const struct sample_function *inlinee = g_ptr_array_index(copy->inlinees, i);
		if (!is_within(sum, inlinee->name))
			add_copy(
				samples,
				sample_profile_function(samples, sum, inlinee->site, inlinee->name),
				inlinee, scale);
	}
}

/* An inlined copy has no head, but its first line runs about as often. */
static uint64_t entries_of(const struct sample_function *copy)
{
	const struct sample_line *line = NULL;
	for (size_t i = 0; i < copy->lines->len && !line; i++)
		if (((const struct sample_line *)copy->lines->pdata[i])->is_counted)
			line = copy->lines->pdata[i];
	const struct sample_function *first = NULL;
	for (size_t i = 0; i < copy->inlinees->len; i++) {
		const struct sample_function *inlinee = g_ptr_array_index(copy->inlinees, i);
		if (!first || inlinee->site.line_offset < first->site.line_offset)
			first = inlinee;
	}
	if (first && (!line || first->site.line_offset < line->site.line_offset))
		return entries_of(first);
	return line ? line->count : 0;
}

static void list_inlinees(const struct sample_function *function, GPtrArray *all)
{
	for (size_t i = 0; i < function->inlinees->len; i++) {
		g_ptr_array_add(all, function->inlinees->pdata[i]);
		list_inlinees(function->inlinees->pdata[i], all);
	}
}

void complete_inlined_functions(struct sample_profile *samples, GHashTable *shared)
{
	g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) copies = g_ptr_array_new();
	for (size_t i = 0; i < samples->functions->len; i++) {
		const struct sample_function *function = g_ptr_array_index(samples->functions, i);
		g_hash_table_add(present, (void *)function->name);
		list_inlinees(function, copies);
	}
	for (size_t i = 0; i < copies->len; i++) {
		const struct sample_function *copy = g_ptr_array_index(copies, i);
		if (g_hash_table_contains(present, copy->name) ||
		    g_hash_table_contains(shared, copy->name))
			continue;
		struct sample_function *sum =
			sample_profile_function(samples, NULL, (struct sample_site){0}, copy->name);
		sum->head += entries_of(copy);
		add_copy(samples, sum, copy, (struct scale){1, 1});
	}
}

/* How often the line at `site` called `callee`, or 0. Two calls on a line share one record. */
static uint64_t calls_at(const struct sample_function *caller, struct sample_site site,
			 const char *callee)
{
	const struct sample_line *line = sample_function_find_line(caller, site);
	if (line && line->targets)
		ARRAY_FOREACH(struct sample_target, target, line->targets)
			if (target->name == callee)
				return line->count ? MIN(target->count, line->count)
						   : target->count;
	return 0;
}

/* The count of the loop around a call, if GCC might vectorize it with the callee inlined; or 0. */
static uint64_t loop_count_at(const struct sample_function *caller, struct sample_site site)
{
	const struct sample_line *line = sample_function_find_line(caller, site);
	return line ? line->loop_count : 0;
}

/* Gives a count to every line of a copy that is now part of such a loop; see loops.h. */
static void fill_copy(struct sample_profile *samples, struct sample_function *copy, uint64_t least,
		      uint64_t loop_count)
{
	/* A new line goes after the one that calls for it, so the earlier ones keep their places.
	 */
	for (size_t i = copy->lines->len; i--;) {
		struct sample_site site = ((struct sample_line *)copy->lines->pdata[i])->site;
		for (unsigned k = 0; k <= LOOP_LONGEST_ARM && site.line_offset <= UINT16_MAX;
		     k++, site.line_offset++) {
			struct sample_line *line = sample_profile_line(samples, copy, site);
			line->count = MAX(line->count - MIN(line->count, line->uncertain), least);
			line->uncertain = 0;
			line->loop_count = loop_count;
		}
	}
	for (size_t i = 0; i < copy->inlinees->len; i++)
		fill_copy(samples, g_ptr_array_index(copy->inlinees, i), least, loop_count);
}

/* Adds an inlined copy with the calls' share of the counts of `model`, unless there is one. */
static bool inline_call(struct sample_profile *samples, struct sample_function *caller,
			struct sample_site site, const struct sample_function *model)
{
	struct scale scale = {calls_at(caller, site, model->name),
			      model->caller ? entries_of(model) : model->head};
	if (!scale.times || !scale.over || is_within(caller, model->name) ||
	    sample_profile_find(samples, caller, site, model->name))
		return false;
	struct sample_function *copy = sample_profile_function(samples, caller, site, model->name);
	add_copy(samples, copy, model, scale);
	uint64_t loop_count = loop_count_at(caller, site);
	if (loop_count)
		fill_copy(samples, copy, MAX(scale.times / LOOP_SMALL_SHARE, 1), loop_count);
	return true;
}

static int densest_first(const void *left, const void *right)
{
	const struct direct_call *a = left, *b = right;
	return COMPARE((unsigned __int128)b->count * a->bytes,
		       (unsigned __int128)a->count * b->bytes);
}

/* What inlining has done to a function so far. */
DEFINE_TABLE(growth_table, const char *, name, uint64_t bytes, copies);

static const char *outermost_name(const struct sample_function *function)
{
	return function->caller ? outermost_name(function->caller) : function->name;
}

void inline_hot_calls(struct sample_profile *samples, GArray *calls, uint64_t running_bytes)
{
	const uint64_t highest = highest_count(samples);
	const uint64_t hot = MAX(highest / HOT_FRACTION, LEAST_HOT_COUNT);
	uint64_t budget = MAX(running_bytes * GROWTH_PERCENT / 100, LEAST_BUDGET);
	struct growth_table growth;
	growth_table_init(&growth);
	g_array_sort(calls, densest_first);
	ARRAY_FOREACH(struct direct_call, call, calls) {
		const char *caller = outermost_name(call->caller);
		uint64_t bytes = call->bytes + growth_table_get(&growth, call->callee)->bytes;
		uint64_t cost = bytes * (1 + growth_table_get(&growth, caller)->copies);
		const struct sample_function *callee =
			sample_profile_find(samples, NULL, (struct sample_site){0}, call->callee);
		bool pays = cost <= budget && call->count > hot * cost / BYTES_PER_HOT_COUNT;
		/* GCC might inline this by itself, and then with the zeros of the callee's record.
		 */
		bool needs_filling =
			bytes <= SMALL_CALLEE &&
			loop_count_at(call->caller, call->site) > highest / HOT_FRACTION;
		if (!callee || !(pays || needs_filling) ||
		    !inline_call(samples, call->caller, call->site, callee))
			continue;
		budget -= MIN(budget, cost);
		growth_table_get(&growth, caller)->bytes += bytes;
		growth_table_get(&growth, call->callee)->copies++;
	}
	growth_table_clear(&growth);
}

static void complete_copy(struct sample_profile *samples, struct sample_function *copy,
			  unsigned depth)
{
	const struct sample_function *own =
		sample_profile_find(samples, NULL, (struct sample_site){0}, copy->name);
	for (size_t i = 0; own && own != copy && depth < MAX_DEPTH && i < own->inlinees->len; i++) {
		const struct sample_function *model = g_ptr_array_index(own->inlinees, i);
		inline_call(samples, copy, model->site, model);
	}
	for (size_t i = 0; i < copy->inlinees->len; i++)
		complete_copy(samples, g_ptr_array_index(copy->inlinees, i), depth + 1);
}

void complete_inlined_copies(struct sample_profile *samples)
{
	for (size_t i = 0; i < samples->functions->len; i++)
		complete_copy(samples, g_ptr_array_index(samples->functions, i), 0);
}

static void drop_lines_of(void *pointer, G_GNUC_UNUSED void *unused)
{
	struct sample_function *function = pointer;
	int kept = 0;
	for (size_t i = 0; i < function->lines->len; i++) {
		struct sample_line *line = g_ptr_array_index(function->lines, i);
		if ((!line->is_counted && !line->count) || line->uncertain > line->count / 2)
			g_clear_pointer(&line->targets, g_array_unref);
		else
			function->lines->pdata[kept++] = line;
	}
	g_ptr_array_set_size(function->lines, kept);
	g_ptr_array_foreach(function->inlinees, drop_lines_of, NULL);
}

void drop_uncertain_lines(struct sample_profile *samples)
{
	g_ptr_array_foreach(samples->functions, drop_lines_of, NULL);
}

static void forget_lines(void *pointer, G_GNUC_UNUSED void *unused)
{
	struct sample_function *function = pointer;
	for (size_t i = 0; i < function->lines->len; i++)
		g_clear_pointer(&((struct sample_line *)function->lines->pdata[i])->targets,
				g_array_unref);
	g_ptr_array_set_size(function->lines, 0);
	g_ptr_array_foreach(function->inlinees, forget_lines, NULL);
}

/* Returns the highest count from before. */
static uint64_t cool_function(struct sample_function *function, uint64_t hot)
{
	uint64_t highest = 0;
	if (function->head < hot)
		function->head = MIN(function->head, 1);
	for (size_t i = 0; i < function->lines->len; i++) {
		struct sample_line *line = g_ptr_array_index(function->lines, i);
		/* A hot loop keeps its rare lines, since inlining would round a 1 down to 0. */
		uint64_t heat = MAX(line->count, line->loop_count);
		if (heat < hot)
			line->count = MIN(line->count, 1);
		highest = MAX(highest, heat);
	}
	for (size_t i = 0; i < function->inlinees->len; i++) {
		struct sample_function *inlinee = g_ptr_array_index(function->inlinees, i);
		uint64_t heat = cool_function(inlinee, hot);
		/* GCC would inline it again if its ones added up to more than 1. */
		if (heat && heat < hot)
			forget_lines(inlinee, NULL);
		highest = MAX(highest, heat);
	}
	return highest;
}

void cool_rare_lines(struct sample_profile *samples)
{
	uint64_t hot = highest_count(samples) / HOT_FRACTION;
	for (size_t i = 0; i < samples->functions->len; i++)
		cool_function(g_ptr_array_index(samples->functions, i), hot);
}
