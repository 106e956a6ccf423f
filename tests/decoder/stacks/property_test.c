/* Random programs with recursion, callbacks, longjmp and fibers, against their execution's own
 * stacks. */
#include "library/trace2prof.h"
#include "tests/programs/scenarios.h"
#include "tests/support/outputs.h"

enum {
	FUNCTIONS = 7,
	FIBERS = 4,
	INSTRUCTIONS = 100000, /* in a program, roughly */
	LONGEST_CYCLE = 32,
};

/*
 * In a plain program, the place that a longjmp or a switch leads to belongs to one frame. In any
 * other, only the returns that follow can tell, and they need not.
 */
static void add_statement(GString *code, GRand *random, bool is_plain)
{
	int callee = g_rand_int_range(random, 0, FUNCTIONS), kind = g_rand_int_range(random, 0, 9);
	if (kind < 2)
		g_string_append_printf(code, "CALL(f%d);", callee);
	else if (kind == 2)
		g_string_append_printf(code, "CALL(callbacks[RANDOM(%d)]);", FUNCTIONS);
	else if (kind == 3)
		g_string_append_printf(code, is_plain ? "CALL(f%d);" : "GUARD(f%d);", callee);
	else if (kind == 4)
		g_string_append(code, "THROW();");
	else if (kind == 5)
		g_string_append_printf(code, "YIELD(%d);", is_plain);
	else
		g_string_append_printf(code, "WORK(%d);", g_rand_int_range(random, 1, 9));
}

static void build_program(unsigned seed, bool is_plain)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GString) code =
		g_string_new("#include \"maze.h\"\n"
			     "void f0(), f1(), f2(), f3(), f4(), f5(), f6();\n"
			     "void (*callbacks[])() = {f0, f1, f2, f3, f4, f5, f6};\n");
	for (int i = 0; i < FUNCTIONS; i++) {
		g_string_append_printf(code, "APART void f%d() { CALL(f%d); ", i,
				       (i + 1) % FUNCTIONS);
		for (int count = 0; count < 3; count++)
			add_statement(code, random, is_plain);
		g_string_append_printf(code, "if (++calls > %d) quit(steps, step_count); }\n",
				       INSTRUCTIONS / 160);
	}
	for (int i = FIBERS; i--;)
		g_string_append_printf(
			code, "APART void %s() { %s for (;;) { GUARD(f%d); YIELD(%d); } }\n",
			i ? text("fiber%d", i) : "_start",
			i ? ""
			  : "START_FIBER(1, fiber1); START_FIBER(2, fiber2); START_FIBER(3, "
			    "fiber3);",
			i, is_plain);
	write_file("maze.c", text("static int calls;\n%s", code->str));
	/* Without optimization, no variable lives in a register that a switch would have to keep.
	 */
	SHELL_OK("%s-linux-gnu-gcc -O0 -nostdlib -static -mgeneral-regs-only -I \"$(dirname "
		 "'%s')\" "
		 "maze.c -o scenarios",
		 machine->name, source_path("tests/decoder/stacks/maze.h"));
}

/* An instruction, as objdump lists it. */
struct code {
	const char *function;
	uint64_t next;
	char kind; /* c calls, r returns, j is the longjmp, s the switch; else - */
};

static char kind_of(const char *mnemonic)
{
	if (g_strv_contains((const char *[]){"call", "bl", "blr", NULL}, mnemonic))
		return 'c';
	return g_str_equal(mnemonic, "ret") ? 'r' : '-';
}

/* The labels `jumps` and `swaps` start no function, but mark the instruction that follows. */
static GHashTable *read_code(void)
{
	const char *listing =
		SHELL_OK("%s-linux-gnu-objdump -d --no-show-raw-insn scenarios", machine->name);
	GHashTable *by_address = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	const char *function = NULL;
	char mark = 0;
	struct code *last = &(struct code){0};
	FOR_EACH(line, split_lines(lines_with(listing, ">:$|^ +[0-9a-f]+:"))) {
		char **words = split_at(line, " \t<>:");
		if (*line == ' ') {
			last->next = hex(words[0]);
			last = g_new(struct code, 1);
			*last = (struct code){function, .kind = mark ?: kind_of(words[1])};
			g_hash_table_insert(by_address, GSIZE_TO_POINTER(hex(words[0])), last);
			mark = 0;
		} else if (matches(words[1], "^(jumps|swaps)$")) {
			mark = *words[1];
		} else {
			function = g_intern_string(words[1]);
		}
	}
	return by_address;
}

/* A frame, or what runs in the top one. */
struct moment {
	const struct code *code;
	const struct moment *caller;
};

struct truth {
	GHashTable *code;
	GPtrArray *moments; /* of every instruction, in order */
	GHashTable *stacks; /* the instructions of each, with cycles shown once */
	GHashTable *totals; /* of "own F", "inclusive F", "calls F", and the last two for "F;G" */
};

static uint64_t count_of(GHashTable *counts, const char *key)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key));
}

static GHashTable *counts_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* Takes the key. */
static void add_count(GHashTable *counts, char *key, uint64_t count)
{
	g_hash_table_insert(counts, key, GSIZE_TO_POINTER(count_of(counts, key) + count));
}

/* The calls that a stack shows, from the outermost on. */
static void list_calls(const struct moment *call, GPtrArray *calls)
{
	if (!call)
		return;
	list_calls(call->caller, calls);
	g_ptr_array_add(calls, (void *)call->code);
	for (size_t length = 1; length <= MIN(LONGEST_CYCLE, calls->len / 2); length++) {
		void **end = calls->pdata + calls->len;
		if (!memcmp(end - length, end - 2 * length, length * sizeof(*end))) {
			g_ptr_array_set_size(calls, calls->len - length);
			return;
		}
	}
}

/* Counts some instructions that ran in one frame. */
static void count_moments(struct truth *truth, const struct moment *moment, uint64_t count)
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new();
	list_calls(moment->caller, calls);
	GString *stack = g_string_new("");
	for (size_t i = 0; i < calls->len; i++)
		g_string_append_printf(stack, "%s;", ((struct code *)calls->pdata[i])->function);
	add_count(truth->stacks,
		  g_string_free(g_string_append(stack, moment->code->function), false), count);
	add_count(truth->totals, g_strconcat("own ", moment->code->function, NULL), count);
	g_autoptr(GHashTable) once = counts_new();
	for (; moment; moment = moment->caller) {
		const char *name = moment->code->function;
		add_count(once, g_strconcat("inclusive ", name, NULL), 1);
		if (moment->caller)
			add_count(once,
				  g_strconcat("inclusive ", moment->caller->code->function, ";",
					      name, NULL),
				  1);
	}
	g_autofree const char **keys = (const char **)g_hash_table_get_keys_as_array(once, NULL);
	for (const char **key = keys; *key; key++)
		add_count(truth->totals, g_strdup(*key), count);
}

static const struct moment *caller_at_depth(const struct moment *caller, size_t wanted)
{
	size_t depth = 0;
	for (const struct moment *call = caller; call; call = call->caller)
		depth++;
	while (caller && depth-- > wanted)
		caller = caller->caller;
	return caller;
}

static void follow_execution(struct truth *truth, char *addresses, const uint8_t *steps)
{
	const struct moment *caller = NULL, *parked[FIBERS] = {0};
	for (size_t fiber = 0; *addresses; addresses++) {
		uint64_t address = g_ascii_strtoull(addresses, &addresses, 16);
		struct moment now = {g_hash_table_lookup(truth->code, GSIZE_TO_POINTER(address)),
				     caller};
		REQUIRE(now.code);
		g_ptr_array_add(truth->moments, g_memdup2(&now, sizeof(now)));
		if (now.code->kind == 'c') {
			caller = truth->moments->pdata[truth->moments->len - 1];
		} else if (now.code->kind == 'j') {
			caller = caller_at_depth(caller, *steps++);
		} else if (now.code->kind != '-') {
			REQUIRE(caller);
			parked[fiber] = caller->caller;
			fiber = now.code->kind == 's' ? *steps++ : fiber;
			caller = parked[fiber];
		}
	}
}

static void count_execution(struct truth *truth)
{
	const struct moment **all = (const struct moment **)truth->moments->pdata;
	for (size_t first = 0, end = 1; first < truth->moments->len; end++) {
		if (end < truth->moments->len && all[end - 1]->code->kind == '-')
			continue;
		count_moments(truth, all[first], end - first);
		if (end < truth->moments->len && all[end - 1]->code->kind == 'c')
			add_count(truth->totals,
				  g_strconcat("calls ", all[first]->code->function, ";",
					      all[end]->code->function, NULL),
				  1);
		first = end;
	}
}

static void truth_clear(struct truth *truth)
{
	g_hash_table_unref(truth->code);
	g_ptr_array_unref(truth->moments);
	g_hash_table_unref(truth->stacks);
	g_hash_table_unref(truth->totals);
}

/* Leaves the program's recording in perf.data. */
static struct truth run_program(unsigned seed, bool is_plain)
{
	build_program(seed, is_plain);
	SHELL_OK(RECORD "> steps");
	char *addresses =
		(char *)SHELL_OK("qemu-%s " SINGLE_STEP " -d exec,nochain -D log ./scenarios "
				 "> /dev/null && cut -d/ -f2 log",
				 machine->name);
	struct truth truth = {read_code(), g_ptr_array_new_with_free_func(g_free), counts_new(),
			      counts_new()};
	follow_execution(&truth, addresses, (const uint8_t *)read_file("steps"));
	count_execution(&truth);
	return truth;
}

/* From lines of a key, a space and a number. */
static GHashTable *parse_counts(const char *lines)
{
	GHashTable *counts = counts_new();
	g_auto(GStrv) all = g_strsplit(lines, "\n", 0);
	for (char **line = all; **line; line++) {
		const char *space = strrchr(*line, ' ');
		add_count(counts, g_strndup(*line, space - *line), number_in(space));
	}
	return counts;
}

static const char *spell_counts(GHashTable *counts)
{
	g_autoptr(GString) lines = g_string_new("");
	GList *keys = g_list_sort(g_hash_table_get_keys(counts), (GCompareFunc)strcmp);
	for (const GList *key = keys; key; key = key->next)
		g_string_append_printf(lines, "%s %" G_GUINT64_FORMAT "\n", (char *)key->data,
				       count_of(counts, key->data));
	g_list_free(keys);
	return text("%s", lines->str);
}

static GHashTable *reported_totals(void)
{
	const char *report = SHELL_OK("trace2prof report --json");
	const char *functions = replaced(rows_at(report, "functions", "name count inclusive"),
					 "\"(.*)\" (.*) (.*)", "own \\1 \\2\ninclusive \\1 \\3");
	const char *edges =
		replaced(rows_at(report, "edges", "caller.name callee.name inclusive calls"),
			 "\"(.*)\" \"(.*)\" (.*) (.*)", "inclusive \\1;\\2 \\3\ncalls \\1;\\2 \\4");
	return parse_counts(text("%s%s", functions, edges));
}

TEST_ON_BOTH(every_stack_and_total_is_that_of_the_execution)
{
	for (unsigned seed = 1; seed <= 3; seed++) {
		struct truth truth = run_program(seed, true);
		g_autoptr(GHashTable) stacks =
			parse_counts(SHELL_OK("trace2prof export -f folded -o -"));
		g_autoptr(GHashTable) totals = reported_totals();
		CU_ASSERT(g_hash_table_size(truth.stacks) > 200);
		CHECK_TEXT(spell_counts(stacks), spell_counts(truth.stacks));
		CHECK_TEXT(spell_counts(totals), spell_counts(truth.totals));
		truth_clear(&truth);
	}
}

struct comparison {
	const struct truth *truth;
	size_t next, wrong, whole;
};

static bool compare_callers(void *self, const struct trace2prof_sample *sample)
{
	struct comparison *comparison = self;
	const struct moment *moment = comparison->truth->moments->pdata[comparison->next++];
	size_t same = 0;
	for (moment = moment->caller;
	     moment && same < sample->caller_count && sample->callers[same] == moment->code->next;
	     moment = moment->caller)
		same++;
	comparison->wrong += same < sample->caller_count;
	comparison->whole += !moment;
	return comparison->next < comparison->truth->moments->len;
}

/* What precedes a gap must be the start of a true stack, and a stack without one all of it. */
static void check_outer_frames(const struct truth *truth, GHashTable *stacks)
{
	g_autofree const char **keys = (const char **)g_hash_table_get_keys_as_array(stacks, NULL);
	for (const char **stack = keys; *stack; stack++) {
		const char *gap = strstr(*stack, "[gap]");
		if (!gap)
			CU_ASSERT(count_of(stacks, *stack) <= count_of(truth->stacks, *stack));
		if (gap && gap > *stack)
			CU_ASSERT(count_of(truth->stacks,
					   text("%.*s", (int)(gap - *stack - 1), *stack)) > 0);
	}
}

TEST_ON_BOTH(where_frames_look_alike_a_gap_stands_for_them_and_nothing_is_guessed)
{
	for (unsigned seed = 4; seed <= 14; seed++) {
		struct truth truth = run_program(seed, false);
		struct comparison comparison = {.truth = &truth};
		struct trace2prof_session *session = trace2prof_session_new();
		struct trace2prof_input input = {sizeof(input), .itrace = "i1ig1024"};
		CHECK_EQUAL(trace2prof_read_samples(session, &input, compare_callers, &comparison),
			    TRACE2PROF_OK);
		trace2prof_session_free(session);
		CHECK_EQUAL(comparison.next, truth.moments->len);
		CHECK_EQUAL(comparison.wrong, 0);
		CU_ASSERT(comparison.whole > comparison.next / 10);
		g_autoptr(GHashTable) stacks =
			parse_counts(SHELL_OK("trace2prof export -f folded -o -"));
		check_outer_frames(&truth, stacks);
		truth_clear(&truth);
	}
}

static GHashTable *totals_of(GHashTable *stacks)
{
	GHashTable *totals = counts_new();
	g_autofree char **keys = (char **)g_hash_table_get_keys_as_array(stacks, NULL);
	FOR_EACH(stack, keys) {
		uint64_t count = count_of(stacks, stack);
		for (char **frame = split_at(stack, ";"); *frame; frame++) {
			if (!frame[1])
				add_count(totals, g_strconcat("own ", *frame, NULL), count);
			if (!g_strv_contains((const char **)frame + 1, *frame))
				add_count(totals, g_strconcat("inclusive ", *frame, NULL), count);
		}
	}
	return totals;
}

static void check_sample(const struct truth *truth, const char *folded)
{
	g_autoptr(GHashTable) stacks = parse_counts(folded);
	g_autofree const char **keys = (const char **)g_hash_table_get_keys_as_array(stacks, NULL);
	for (const char **stack = keys; *stack; stack++)
		CU_ASSERT(count_of(truth->stacks, *stack) > 0);
	CU_ASSERT(g_hash_table_size(stacks) < g_hash_table_size(truth->stacks) / 2);

	g_autoptr(GHashTable) totals = totals_of(stacks);
	g_autofree const char **names =
		(const char **)g_hash_table_get_keys_as_array(truth->totals, NULL);
	for (const char **name = names; *name; name++) {
		double error =
			(double)count_of(totals, *name) - (double)count_of(truth->totals, *name);
		if (g_str_has_prefix(*name, "own "))
			CHECK_EQUAL(count_of(totals, *name), count_of(truth->totals, *name));
		if (!strchr(*name, ';'))
			CU_ASSERT(ABS(error) <= 0.003 * truth->moments->len);
	}
}

TEST_ON_BOTH(beyond_a_small_budget_the_stacks_are_a_fair_sample)
{
	for (unsigned seed = 1; seed <= 2; seed++) {
		struct truth truth = run_program(seed, true);
		struct result sampled = shell("trace2prof export --max-stacks 50 -f folded -o -");
		CHECK_CONTAINS(sampled.err, "a fair sample of them");
		check_sample(&truth, sampled.out);
		CHECK_TEXT(SHELL_OK("trace2prof export --max-stacks 50 -j 3 -f counts -o - | "
				    "trace2prof export - --max-stacks 50 -f folded -o -"),
			   sampled.out);
		/* Here the decoder is exact, and only the writer samples. */
		check_sample(&truth,
			     SHELL_OK("trace2prof export -f counts -o - | "
				      "trace2prof export - --max-stacks 50 -f folded -o -"));
		truth_clear(&truth);
	}
}
