#include "tests/decoder/coresight/random_run.h"

#include <inttypes.h>

enum {
	INSTRUCTIONS = 300,
	WINDOWS = 4, /* in a record, on average */
	HARDWARE_STACK = 16,
};

enum kind {
	PLAIN,
	SYSTEM_CALL,
	WAIT,
	BARRIER,
	CONDITIONAL,
	JUMP,
	CALL,
	INDIRECT_CALL,
	INDIRECT_JUMP,
	RETURN,
	KINDS
};

static const char *const mnemonics[KINDS] = {"nop", "svc 0", "wfe",    "isb",	"tbz x0, 1,",
					     "b",   "bl",    "blr x1", "br x1", "ret"};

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
static GHashTable *truth, *undamaged; /* counts, by the words of spell_ranges */
static GString *branches[PROCESSES];
static bool is_damaged; /* the record that is being written */

int roll(int sides)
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

void random_begin(uint32_t seed)
{
	dice = dice ?: g_rand_new();
	truth = truth ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	undamaged = undamaged ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_rand_set_seed(dice, seed);
	for (int i = 0; i < PROCESSES; i++)
		write_program(&programs[i], 'p' + i);
}

static const char *label(const struct tracer *tracer, int index)
{
	return text("%s%d", tracer->process->program->name, index);
}

static size_t count_in(GHashTable *counts, const char *word)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(counts, word));
}

static void add_one(GHashTable *counts, const char *word)
{
	g_hash_table_replace(counts, g_strdup(word), GSIZE_TO_POINTER(count_in(counts, word) + 1));
}

static void count(const char *first, char separator, const char *second)
{
	const char *word = text("%s%c%s", first, separator, second);
	add_one(truth, word);
	if (!is_damaged)
		add_one(undamaged, word);
}

#define emit(tracer, ...) g_string_append_printf((tracer)->packets, " " __VA_ARGS__)

static void emit_atom(struct tracer *tracer, bool taken)
{
	bool joins = strchr("EN", tracer->packets->str[tracer->packets->len - 1]) && roll(8);
	g_string_append(tracer->packets, joins ? "" : " ");
	g_string_append_c(tracer->packets, taken ? 'E' : 'N');
}

/* It stands for the untaken branches before it too. */
static void emit_source_address(struct tracer *tracer, int index)
{
	while (tracer->packets->str[tracer->packets->len - 1] == 'N')
		g_string_truncate(tracer->packets, tracer->packets->len - 1);
	emit(tracer, "from:%s", label(tracer, index));
}

static void emit_cycles(struct tracer *tracer)
{
	static const char *const forms[] = {"#11",   "#1f",	"#0cf7", "#0d95",
					    "#0e04", "#0ef701", "#0f"};
	if (mode & MODE_CYCLES && !roll(3))
		emit(tracer, "%s", forms[roll(G_N_ELEMENTS(forms))]);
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
	bool is_branch = kind >= CONDITIONAL;
	if (mode & MODE_SOURCE_ADDRESSES && is_branch && taken && !roll(4))
		emit_source_address(tracer, index);
	else
		emit_atom(tracer, taken);
	emit_cycles(tracer);
	process->next = index + 1;
	if (!is_branch || !taken)
		return true;
	process->next =
		kind < INDIRECT_CALL ? process->program->targets[index] : roll(INSTRUCTIONS);
	if (kind == RETURN && tracer->depth && roll(10))
		process->next = top_return(tracer);

	bool falls_silent = !roll(200);
	bool is_known = !falls_silent || kind < INDIRECT_CALL;
	count(label(tracer, index), '>', is_known ? label(tracer, process->next) : "0");
	g_string_append_printf(branches[process->origin.pid - FIRST_PID], "%lx %lx\n",
			       PROGRAM_ADDRESS + 4 * index,
			       is_known ? PROGRAM_ADDRESS + 4 * process->next : 0);
	return !falls_silent && emit_target(tracer, kind, index);
}

/* Runs one range. Returns false if the window ends. */
static bool run_range(struct tracer *tracer)
{
	struct process *process = tracer->process;
	const enum kind *kinds = process->program->kinds;
	int first = process->next, last = first;
	while (kinds[last] == PLAIN || (kinds[last] == WAIT && !(mode & MODE_WAITS)))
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

static struct etm_setup choose_setup(void)
{
	uint32_t config = roll(2) ? CONFIG_VMID : 0;
	return (struct etm_setup){
		.layout.is_pipe = roll(2),
		.per_thread = mode & MODE_PER_THREAD,
		.is_ete = mode & MODE_ETE,
		.has_frames = mode & MODE_SHARED_SINK,
		.traces_waits = mode & MODE_WAITS,
		.has_kernel_clock = true,
		.config = config | (mode & MODE_RETURN_STACK ? CONFIG_RETURN_STACK : 0) |
			  (mode & MODE_TIMESTAMPS ? CONFIG_TIMESTAMPS : 0) |
			  (mode & MODE_CYCLES ? CONFIG_CYCLES : 0) |
			  (mode & MODE_BROADCAST ? CONFIG_BROADCAST : 0),
	};
}

/* Runs a few windows on the owner's CPU, or with a shared sink on any CPU. Returns the sink's
 * bytes. */
static struct bytes fill_sink(struct process *processes, struct origin *owner)
{
	GString *packets[ETM_CPUS];
	for (size_t cpu = 0; cpu < ETM_CPUS; cpu++)
		packets[cpu] = g_string_new("");
	for (int windows = 1 + roll(2 * WINDOWS); windows--;) {
		int32_t pid = mode & MODE_PER_THREAD ? owner->pid : FIRST_PID + roll(PROCESSES);
		struct process *process = &processes[pid - FIRST_PID];
		process->origin.cpu = mode & MODE_SHARED_SINK ? roll(ETM_CPUS) : owner->cpu;
		process->origin.time = owner->time += 100;
		run_window(process, packets[process->origin.cpu]);
	}
	owner->time += 2;
	struct stream streams[ETM_CPUS];
	for (size_t cpu = 0; cpu < ETM_CPUS; cpu++)
		streams[cpu] = (struct stream){trace_id_of(cpu), etm_packets(packets[cpu]->str)};
	struct bytes bytes = mode & MODE_SHARED_SINK
				     ? etm_frames(streams, ETM_CPUS, 1 + roll(40))
				     : etm_sink_bytes(owner->cpu, packets[owner->cpu]->str);
	for (size_t cpu = 0; cpu < ETM_CPUS; cpu++)
		g_string_free(packets[cpu], true);
	return bytes;
}

void random_record(int new_mode, struct damage damage)
{
	mode = new_mode;
	g_hash_table_remove_all(truth);
	g_hash_table_remove_all(undamaged);
	etm_begin(choose_setup());
	struct process processes[PROCESSES];
	for (int i = 0; i < PROCESSES; i++) {
		processes[i].origin = (struct origin){FIRST_PID + i, FIRST_PID + i, 0, 1};
		exec(&processes[i], &programs[i]);
		branches[i] = g_string_truncate(branches[i] ?: g_string_new(""), 0);
	}
	struct origin owner = {.time = 1};
	for (int record = 0; record < RECORDS; record++) {
		owner.pid = owner.tid = FIRST_PID + roll(PROCESSES);
		owner.cpu = roll(ETM_CPUS);
		is_damaged = damage_hits(damage, record, owner.cpu);
		struct bytes bytes = fill_sink(processes, &owner);
		if (is_damaged)
			damage_bytes(damage, dice, (uint8_t *)bytes.data, bytes.size);
		etm_write_bytes(owner, bytes, 0);
	}
}

const char *true_counts(void)
{
	GString *words = g_string_new("");
	GHashTableIter entries;
	g_hash_table_iter_init(&entries, truth);
	for (void *word; g_hash_table_iter_next(&entries, &word, NULL);)
		g_string_append_printf(words, "%s:%zu ", (char *)word, count_in(truth, word));
	return until_test_ends(g_string_free(words, false));
}

const char *true_branches(int32_t pid)
{
	return branches[pid - FIRST_PID]->str;
}

struct verdict judge_ranges(const char *ranges)
{
	struct verdict verdict = {0};
	size_t kept = 0;
	g_auto(GStrv) words = g_strsplit(spell_ranges(ranges), " ", -1);
	for (char **word = words; *word; word++) {
		char *colon = strchr(*word, ':');
		size_t found = g_ascii_strtoull(colon + 1, NULL, 10);
		*colon = 0;
		verdict.found += found;
		kept += MIN(found, count_in(undamaged, *word));
		/* A cut may part a branch from its target. */
		if (!g_str_has_suffix(*word, ">0"))
			verdict.invented += found - MIN(found, count_in(truth, *word));
	}
	GHashTableIter entries;
	g_hash_table_iter_init(&entries, undamaged);
	for (void *count; g_hash_table_iter_next(&entries, NULL, &count);)
		verdict.lost += GPOINTER_TO_SIZE(count);
	verdict.lost -= kept;
	return verdict;
}
