/* Random programs run at random, and the decoder must count what they did. Seeds are fixed. */
#include <inttypes.h>

#include "tests/decoder/programs.h"

enum {
	MODE_RETURN_STACK = 1,
	MODE_TIMESTAMPS = 2,
	MODE_PER_THREAD = 4,
	MODE_ETE = 8,
	MODE_BROADCAST = 16,
	MODES = 32
};

enum {
	INSTRUCTIONS = 300,
	PROCESSES = 2,
	WINDOWS = 60,
	HARDWARE_STACK = 16,
	FIRST_PID = 100
};

enum kind {
	PLAIN,
	SYSTEM_CALL,
	BARRIER,
	CONDITIONAL,
	JUMP,
	CALL,
	INDIRECT_CALL,
	INDIRECT_JUMP,
	RETURN,
	KINDS
};

static const char *const mnemonics[KINDS] = {"nop", "svc 0",  "isb",   "tbz x0, 1,", "b",
					     "bl",  "blr x1", "br x1", "ret"};

struct program {
	char name[2]; /* its labels are this and a number */
	enum kind kinds[INSTRUCTIONS];
	int targets[INSTRUCTIONS];
	struct perf_map map;
};

struct process {
	const struct program *program;
	struct origin origin;
	int next;
};

/* The state of the trace unit within one window. */
struct tracer {
	struct process *process;
	GString *packets;
	int returns[HARDWARE_STACK];
	unsigned top, depth;
};

static GRand *dice;
static int mode;
static struct program programs[PROCESSES];
static GHashTable *truth; /* counts, by the words of spell_ranges */

static int roll(int sides)
{
	return g_rand_int_range(dice, 0, sides);
}

static void write_program(struct program *program, char name)
{
	g_autoptr(GString) source = g_string_new("");
	program->name[0] = name;
	for (int i = 0; i < INSTRUCTIONS; i++) {
		enum kind kind = roll(2) ? PLAIN : roll(3) ? roll(KINDS) : CONDITIONAL;
		program->kinds[i] = kind = i == INSTRUCTIONS - 1 ? INDIRECT_JUMP : kind;
		program->targets[i] = roll(INSTRUCTIONS);
		g_string_append_printf(source, "%c%d: %s", name, i, mnemonics[kind]);
		if (kind >= CONDITIONAL && kind <= CALL)
			g_string_append_printf(source, " %c%d", name, program->targets[i]);
		g_string_append_c(source, '\n');
	}
	program->map = assemble("aarch64", program->name, PROGRAM_ADDRESS, source->str);
}

static void begin_test(uint32_t seed)
{
	dice = dice ?: g_rand_new();
	truth = truth ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_rand_set_seed(dice, seed);
	for (int i = 0; i < PROCESSES; i++)
		write_program(&programs[i], 'p' + i);
}

static const char *label(const struct tracer *tracer, int index)
{
	return text("%s%d", tracer->process->program->name, index);
}

static size_t true_count(const char *word)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(truth, word));
}

static void count(const char *first, char separator, const char *second)
{
	char *word = g_strdup_printf("%s%c%s", first, separator, second);
	g_hash_table_replace(truth, word, GSIZE_TO_POINTER(true_count(word) + 1));
}

#define emit(tracer, ...) g_string_append_printf((tracer)->packets, " " __VA_ARGS__)

static void emit_atom(struct tracer *tracer, bool taken)
{
	bool joins = strchr("EN", tracer->packets->str[tracer->packets->len - 1]) && roll(8);
	g_string_append(tracer->packets, joins ? "" : " ");
	g_string_append_c(tracer->packets, taken ? 'E' : 'N');
}

static void emit_start(struct tracer *tracer, const char *packets)
{
	struct process *process = tracer->process;
	emit(tracer, "%s %s/%d", packets, label(tracer, process->next), process->origin.tid);
	if (mode & MODE_TIMESTAMPS)
		emit(tracer, "time:%" PRIu64, process->origin.time);
	tracer->depth = 0;
}

static int top_return(const struct tracer *tracer)
{
	return tracer->depth ? tracer->returns[(tracer->top - 1) % HARDWARE_STACK] : -1;
}

/* Tells where a taken branch went. Returns false if that ends the window. */
static bool emit_target(struct tracer *tracer, enum kind kind, int source)
{
	int target = tracer->process->next;
	bool is_indirect = kind >= INDIRECT_CALL;
	if (kind == CALL || kind == INDIRECT_CALL) {
		tracer->returns[tracer->top++ % HARDWARE_STACK] = source + 1;
		tracer->depth += tracer->depth < HARDWARE_STACK;
	}
	if (is_indirect && !roll(60)) {
		emit(tracer, "irq=%s", label(tracer, target));
		return false;
	}
	if (!roll(30)) {
		emit_start(tracer, "sync");
	} else if (kind == RETURN && mode & MODE_RETURN_STACK && target == top_return(tracer)) {
		tracer->top--;
		tracer->depth--;
	} else if (is_indirect || mode & MODE_BROADCAST) {
		emit(tracer, "%s", label(tracer, target));
	}
	return true;
}

/* Runs the instruction at `index`, which has an atom. Returns false if the window ends. */
static bool run_waypoint(struct tracer *tracer, int index)
{
	struct process *process = tracer->process;
	enum kind kind = process->program->kinds[index];
	bool taken = kind != CONDITIONAL || roll(3);
	emit_atom(tracer, taken);
	process->next = index + 1;
	if (kind == BARRIER || !taken)
		return true;
	process->next =
		kind < INDIRECT_CALL ? process->program->targets[index] : roll(INSTRUCTIONS);
	if (kind == RETURN && tracer->depth && roll(10))
		process->next = top_return(tracer);

	bool falls_silent = !roll(200);
	count(label(tracer, index), '>',
	      falls_silent && kind >= INDIRECT_CALL ? "0" : label(tracer, process->next));
	return !falls_silent && emit_target(tracer, kind, index);
}

/* Runs one range. Returns false if the window ends. */
static bool run_range(struct tracer *tracer)
{
	struct process *process = tracer->process;
	const enum kind *kinds = process->program->kinds;
	int first = process->next, last = first;
	while (kinds[last] == PLAIN)
		last++;
	bool is_interrupted = !roll(100);
	if (is_interrupted)
		last = first - 1 + roll(last - first + 1);
	if (last >= first)
		count(label(tracer, first), '-', label(tracer, last));
	if (!is_interrupted && kinds[last] != SYSTEM_CALL)
		return run_waypoint(tracer, last);
	process->next = last + 1;
	emit(tracer, "%s:%s", is_interrupted ? "irq" : "svc", label(tracer, process->next));
	return false;
}

static void exec(struct process *process, const struct program *program)
{
	process->program = program;
	process->next = 0;
	perf_exec(process->origin, program->name);
	perf_mmap(process->origin, program->map);
}

static void run_window(struct process *process, GString *packets)
{
	/* Only timestamps can place an exec inside a record for certain. */
	if (mode & MODE_TIMESTAMPS && !roll(8))
		exec(process, &programs[roll(PROCESSES)]);
	process->origin.time++;
	struct tracer tracer = {.process = process, .packets = packets};
	emit_start(&tracer, packets->len ? "on" : "sync on");
	while (run_range(&tracer))
		continue;
}

/* Writes ./perf.data and fills `truth`. */
static void record(int new_mode)
{
	mode = new_mode;
	g_hash_table_remove_all(truth);
	uint32_t config = roll(2) ? CONFIG_VMID : 0;
	etm_begin((struct etm_setup){
		.layout.is_pipe = roll(2),
		.per_thread = mode & MODE_PER_THREAD,
		.is_ete = mode & MODE_ETE,
		.has_kernel_clock = true,
		.config = config | (mode & MODE_RETURN_STACK ? CONFIG_RETURN_STACK : 0) |
			  (mode & MODE_TIMESTAMPS ? CONFIG_TIMESTAMPS : 0) |
			  (mode & MODE_BROADCAST ? CONFIG_BROADCAST : 0),
	});
	struct process processes[PROCESSES], *process = processes;
	for (int i = 0; i < PROCESSES; i++) {
		processes[i].origin = (struct origin){FIRST_PID + i, FIRST_PID + i, 0, 1};
		exec(&processes[i], &programs[i]);
	}
	g_autoptr(GString) packets = g_string_new("");
	for (int window = 1, cpu = 0; window <= WINDOWS; window++) {
		if (!packets->len || !(mode & MODE_PER_THREAD))
			process = &processes[roll(PROCESSES)];
		process->origin.cpu = cpu;
		process->origin.time = 100 * window;
		run_window(process, packets);
		if (window < WINDOWS && roll(4))
			continue;
		process->origin.time++;
		etm_write(process->origin, packets->str);
		g_string_truncate(packets, 0);
		cpu = roll(ETM_CPUS);
	}
}

static const char *true_counts(void)
{
	GString *words = g_string_new("");
	GHashTableIter entries;
	g_hash_table_iter_init(&entries, truth);
	for (void *word; g_hash_table_iter_next(&entries, &word, NULL);)
		g_string_append_printf(words, "%s:%zu ", (char *)word, true_count(word));
	return until_test_ends(g_string_free(words, false));
}

TEST(every_mode_gives_the_executed_counts)
{
	begin_test(1);
	for (int each = 0; each < MODES; each++) {
		record(each);
		CHECK_TEXT(CHECK_COUNTS(true_counts()), "");
	}
}

static uint8_t *read_recording(size_t *size)
{
	char *bytes;
	REQUIRE(g_file_get_contents("perf.data", &bytes, size, NULL));
	return until_test_ends(bytes);
}

/* Returns the profile, or "" if there is none. */
static const char *export_damaged(const void *bytes, size_t size, const char *format)
{
	write_bytes("damaged.data", bytes, size);
	struct result result =
		shell("timeout 60 trace2prof export damaged.data --symfs . -o - -f %s --decoder %s",
		      format, roll(2) ? "auto" : "reference");
	if (result.status != 1 || !g_str_has_prefix(result.err, "trace2prof: "))
		shell_output(result, __FILE__, __LINE__);
	return result.out;
}

/* Returns how many counts it checked. */
static size_t check_subset(const char *ranges)
{
	size_t checked = 0;
	g_auto(GStrv) words = g_strsplit(spell_ranges(ranges), " ", -1);
	for (char **word = words; *word; word++, checked++) {
		char *colon = strchr(*word, ':');
		*colon = 0;
		/* The cut may part a branch from its target. */
		if (!g_str_has_suffix(*word, ">0"))
			CU_ASSERT(g_ascii_strtoull(colon + 1, NULL, 10) <= true_count(*word));
	}
	return checked;
}

TEST(a_cut_file_gives_a_part_of_the_executed_counts)
{
	begin_test(2);
	size_t checked = 0, size;
	for (int round = 0; round < 2 * MODES; round++) {
		record(round % MODES);
		const uint8_t *bytes = read_recording(&size);
		checked += check_subset(export_damaged(bytes, roll(size), "ranges"));
	}
	CU_ASSERT(checked > 1000);
}

TEST(an_overwritten_file_gives_a_profile_or_a_message)
{
	begin_test(3);
	for (int round = 0; round < 4 * MODES; round++) {
		record(round % MODES);
		size_t size;
		uint8_t *bytes = read_recording(&size);
		for (int spots = 1 + roll(20); spots--;) {
			uint8_t value = roll(3) ? roll(256) : 0xff * roll(2);
			bytes[roll(size)] = value;
		}
		export_damaged(bytes, size, roll(2) ? "ranges" : "folded");
	}
}
