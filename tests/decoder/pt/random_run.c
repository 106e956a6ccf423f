#include "tests/decoder/pt/random_run.h"

enum {
	BASE = 0x401000,
	FILE_OFFSET = 0x1000,
	COUNT = 400,
	TRACED = 340,
	HARDWARE_STACK = 64,
	MIN_OVERLAP = 64,
	PROCESS_DISTANCE = 0x70000000 /* between the places of their code */
};

enum kind {
	PLAIN,
	LONG_PLAIN,
	WRITE,
	SYSTEM,
	BRANCH,
	JUMP,
	CALL,
	JUMP_TO,
	CALL_TO,
	RETURN
};

static const struct {
	const char *source;
	uint8_t size;
} encodings[] = {
	[PLAIN] = {"nop", 1},		[LONG_PLAIN] = {"movabs $0x0202828202028282, %rax", 10},
	[WRITE] = {"ptwrite %eax", 4},	[SYSTEM] = {"syscall", 2},
	[BRANCH] = {"{disp32} jne", 6}, [JUMP] = {"{disp32} jmp", 5},
	[CALL] = {"call", 5},		[JUMP_TO] = {"notrack jmp *%rax", 3},
	[CALL_TO] = {"call *%rax", 2},	[RETURN] = {"ret", 1},
};

static struct instruction {
	enum kind kind;
	unsigned offset, target;
} code[COUNT + 1];

static GString *branches[2]; /* by process */

struct run {
	GRand *random;
	struct tally *tally, *intact, *damaged; /* the first is one of the others */
	int mode;
	struct damage damage;
	struct origin thread;
	int slices;		     /* so far: times that the thread has come onto a CPU */
	GByteArray *snapshots[CPUS]; /* the last of each */
	unsigned at;
	uint64_t time;
	GArray *calls;	   /* return indexes */
	size_t remembered; /* how many of the newest calls can have compressed returns */
	GString *outcomes;
	GArray *deferred; /* target indexes */
};

static bool chance(const struct run *run, int one_in)
{
	return !g_rand_int_range(run->random, 0, one_in);
}

static unsigned any_index(const struct run *run)
{
	return g_rand_int_range(run->random, 0, COUNT);
}

static uint64_t address(const struct run *run, unsigned index)
{
	return BASE + (run->thread.pid - FIRST_PID) * PROCESS_DISTANCE + code[index].offset;
}

/* Direct jumps and calls go forward, so every loop needs packets. Nothing falls off the end. */
static struct perf_map make_program(const struct run *run)
{
	static const enum kind mix[] = {PLAIN,	 PLAIN,	  PLAIN,  PLAIN,  LONG_PLAIN, BRANCH,
					BRANCH,	 BRANCH,  BRANCH, JUMP,	  CALL,	      CALL,
					JUMP_TO, CALL_TO, RETURN, RETURN, RETURN,     BRANCH};
	g_autoptr(GString) source = g_string_new("");
	for (unsigned i = 0; i < COUNT; i++) {
		enum kind kind = chance(run, 50) ? (enum kind)(WRITE + chance(run, 2))
						 : mix[any_index(run) % G_N_ELEMENTS(mix)];
		if (i == TRACED - 1 || i >= COUNT - 2)
			kind = JUMP_TO;
		unsigned target = kind == BRANCH ? any_index(run) : i + 2 + any_index(run) % 40;
		target = kind == BRANCH && target == i + 1 ? i : MIN(target, COUNT - 1);
		code[i] = (struct instruction){kind, code[i].offset, target};
		code[i + 1].offset = code[i].offset + encodings[kind].size;
		g_string_append_printf(source, ".L%u: %s", i, encodings[kind].source);
		g_string_append_printf(source, kind >= BRANCH && kind <= CALL ? " .L%u\n" : "\n",
				       target);
	}
	return assemble("x86_64", "program", BASE, source->str);
}

static void put_address(const struct run *run, enum pt_packet_type type, unsigned index)
{
	pt_put_address(type, address(run, index), g_rand_int_range(run->random, 1, 12) % 7 ?: 1);
}

static void flush(struct run *run)
{
	if (run->outcomes->len)
		pt_tnt(run->outcomes->str);
	g_string_truncate(run->outcomes, 0);
	for (size_t i = 0; i < run->deferred->len; i++)
		put_address(run, ppt_tip, g_array_index(run->deferred, unsigned, i));
	g_array_set_size(run->deferred, 0);
}

static void put_outcome(struct run *run, bool taken)
{
	g_string_append_c(run->outcomes, taken ? 'T' : 'N');
	if (run->outcomes->len == (run->mode & MODE_LONG_TNTS ? 47 : 6))
		flush(run);
}

static void put_target(struct run *run, unsigned target, bool may_defer)
{
	g_array_append_val(run->deferred, target);
	if (!may_defer || !(run->mode & MODE_DEFERRED_TIPS) || !run->outcomes->len)
		flush(run);
}

static bool is_traced(const struct run *run, unsigned index)
{
	return !(run->mode & MODE_FILTER) || index < TRACED;
}

/* Tracing comes back at `index`, or for an untraced one, somewhere else. */
static void enable(struct run *run, unsigned index)
{
	run->at = is_traced(run, index) ? index : any_index(run) % TRACED;
	run->remembered = 0;
	pt_mode(ptem_64bit);
	put_address(run, ppt_tip_pge, run->at);
}

/* The decoder tells a CPU that defers TIPs by its returns, which must then lead behind calls. */
static unsigned any_return(const struct run *run)
{
	unsigned index = any_index(run);
	while (run->mode & MODE_MISSING_CODE && (!index || code[index - 1].kind != CALL))
		index = any_index(run);
	return index;
}

static unsigned choose_target(struct run *run, const struct instruction *instruction,
			      bool *is_known)
{
	*is_known = false;
	if (instruction->kind <= CALL)
		return instruction->target;
	if (instruction->kind != RETURN)
		return any_index(run);
	if (!run->calls->len)
		return any_return(run);
	unsigned back = g_array_index(run->calls, unsigned, run->calls->len - 1);
	g_array_set_size(run->calls, run->calls->len - 1);
	bool is_plain = !chance(run, 30);
	*is_known = is_plain && !(run->mode & MODE_NO_RETURN_COMPRESSION) && run->remembered;
	run->remembered = *is_known ? run->remembered - 1 : 0;
	return is_plain ? back : any_return(run);
}

static void take_branch(struct run *run, const struct instruction *instruction)
{
	bool is_known;
	unsigned target = choose_target(run, instruction, &is_known), back = run->at + 1;
	enum kind kind = instruction->kind;
	g_string_append_printf(branches[run->thread.pid - FIRST_PID], "%lx %lx\n",
			       address(run, run->at), address(run, target));
	run->tally->taken[instruction->offset]++;
	run->tally->target_sum += (uint64_t)instruction->offset * code[target].offset;
	if (kind == CALL || kind == CALL_TO) {
		g_array_append_val(run->calls, back);
		run->remembered = MIN(run->remembered + 1, HARDWARE_STACK);
	}
	run->at = target;
	if (!is_traced(run, target)) {
		flush(run);
		bool names_target = (kind != JUMP && kind != CALL) || chance(run, 2);
		pt_put_address(ppt_tip_pgd, names_target ? address(run, target) : 0,
			       pt_ipc_update_16);
		enable(run, target);
	} else if (kind == BRANCH || is_known) {
		put_outcome(run, true);
	} else if (kind > CALL) {
		put_target(run, target, kind != RETURN);
	}
}

/* Returns whether the instruction left a packet. */
static bool execute(struct run *run)
{
	const struct instruction *instruction = &code[run->at];
	run->tally->executions[instruction->offset]++;
	if (instruction->kind == SYSTEM) {
		flush(run);
		pt_disable(NULL);
		enable(run, run->at + 1);
		return true;
	}
	if (instruction->kind > BRANCH || (instruction->kind == BRANCH && chance(run, 2))) {
		take_branch(run, instruction);
		return instruction->kind != JUMP && instruction->kind != CALL;
	}
	if (instruction->kind == BRANCH)
		put_outcome(run, false);
	if (instruction->kind == WRITE && run->mode & MODE_EVENTS) {
		flush(run);
		bool has_address = chance(run, 2);
		pt_put((struct pt_packet){ppt_ptw,
					  .payload.ptw = {2, chance(run, 2), has_address}});
		if (has_address)
			put_address(run, ppt_fup, run->at);
	}
	run->at++;
	return instruction->kind == BRANCH;
}

static void put_note(struct run *run)
{
	static const struct pt_packet notes[] = {
		{ppt_pad, .size = 0},
		{ppt_cyc, .payload.cyc.value = 3},
		{ppt_cyc, .payload.cyc.value = 70000},
		{ppt_cbr, .payload.cbr.ratio = 30},
		{ppt_mnt, .payload.mnt.payload = 0x8202820282028202},
		{ppt_pwrx, .payload.pwrx = {1, 2, true, false, false}},
		{ppt_pwre, .payload.pwre = {1, 2, false}},
		{ppt_exstop, .payload.exstop.ip = false},
	};
	/* Padding and cycle counts do not force deferred TIPs out, and the decoder relies on that.
	 */
	if (chance(run, 3) || (run->mode & MODE_MISSING_CODE && run->mode & MODE_DEFERRED_TIPS))
		pt_mtc(run->time += PT_TSC_PER_CRYSTAL << PT_MTC_SHIFT);
	else
		pt_put(notes[any_index(run) % G_N_ELEMENTS(notes)]);
}

static void interrupt(struct run *run)
{
	put_address(run, ppt_fup, run->at);
	if (chance(run, 2)) {
		run->at = any_index(run) % TRACED;
		pt_put((struct pt_packet){ppt_pip, .payload.pip.cr3 = 0x1000});
		put_address(run, ppt_tip, run->at);
		return;
	}
	pt_disable(NULL);
	pt_put((struct pt_packet){ppt_vmcs, .payload.vmcs.base = 0x2000});
	pt_tsc(run->time += 12345);
	enable(run, run->at);
}

static void put_event(struct run *run)
{
	flush(run);
	switch (any_index(run) % 8) {
	case 0:
		interrupt(run);
		break;
	case 1:
		pt_transaction(chance(run, 2), false);
		put_address(run, ppt_fup, run->at);
		break;
	case 2:
		pt_transaction(false, true);
		put_address(run, ppt_fup, run->at);
		run->at = any_index(run) % TRACED;
		put_address(run, ppt_tip, run->at);
		break;
	case 3:
		pt_put((struct pt_packet){ppt_mwait, .payload.mwait = {1, 1}});
		pt_put((struct pt_packet){ppt_exstop, .payload.exstop.ip = true});
		put_address(run, ppt_fup, run->at);
		break;
	default:
		put_note(run);
	}
}

static void overflow(struct run *run)
{
	flush(run);
	pt_put((struct pt_packet){.type = ppt_ovf});
	run->at = any_index(run) % TRACED;
	run->remembered = 0;
	if (chance(run, 2))
		put_address(run, ppt_fup, run->at);
	else
		enable(run, run->at);
}

static void step(struct run *run)
{
	bool left_packet = execute(run);
	if (run->mode & MODE_EVENTS && left_packet && chance(run, 500))
		overflow(run);
	else if (run->mode & MODE_EVENTS && chance(run, 25))
		put_event(run);
	else if (chance(run, 3000)) {
		flush(run);
		pt_psb(address(run, run->at), run->time += 100);
		run->remembered = 0;
	}
}

/* Repeats the end of the snapshot before, but at least enough to be recognized. */
static void take_snapshot(struct run *run)
{
	GByteArray *bytes = run->snapshots[MAX(run->thread.cpu, 0)];
	if (bytes->len > MIN_OVERLAP)
		g_byte_array_remove_range(
			bytes, 0, g_rand_int_range(run->random, 0, bytes->len - MIN_OVERLAP));
	g_byte_array_append(bytes, pt_bytes()->data, pt_bytes()->len);
	g_byte_array_set_size(pt_bytes(), 0);
	perf_payload(run->thread, 0, bytes->data, bytes->len);
}

static void write_payload(struct run *run)
{
	run->thread.time = run->time;
	if (run->tally == run->damaged)
		damage_bytes(run->damage, run->random, pt_bytes()->data, pt_bytes()->len);
	if (run->mode & MODE_SNAPSHOT)
		take_snapshot(run);
	else
		pt_flush(run->thread, 0);
}

static void come_in(struct run *run)
{
	struct origin *thread = &run->thread;
	thread->time = run->time += 1000;
	if (run->mode & MODE_PER_CPU) {
		/* A snapshot has no AUX records, so only time could tell threads apart. */
		bool is_alone = run->mode & MODE_SNAPSHOT && run->mode & MODE_TIMELESS;
		thread->pid = thread->tid = FIRST_PID + (!is_alone && chance(run, 2));
		thread->cpu = any_index(run) % CPUS;
		perf_kernel_record(PERF_RECORD_SWITCH, 0, *thread, NULL, 0);
	}
	bool is_hit = damage_hits(run->damage, run->slices++, thread->cpu);
	run->tally = is_hit ? run->damaged : run->intact;
	g_array_set_size(run->calls, 0);
	pt_psb(0, run->time += 1000);
	enable(run, run->at);
}

static void go_out(struct run *run)
{
	flush(run);
	put_address(run, ppt_fup, run->at);
	pt_disable(NULL);
	run->time += 1000000000; /* more than any estimate from the random cycle counts */
	write_payload(run);
	if (run->mode & MODE_PER_CPU)
		perf_kernel_record(PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, run->thread,
				   NULL, 0);
}

static void begin_recording(const struct run *run, struct perf_map map)
{
	int mode = run->mode;
	const char *filter = text("filter %#x/%u@/program", FILE_OFFSET, code[TRACED].offset);
	pt_begin((struct pt_setup){
		.config = (mode & MODE_TIMELESS ? 0 : PT_CONFIG_TSC) |
			  (mode & MODE_EVENTS ? PT_CONFIG_CYCLES : 0) |
			  (mode & MODE_NO_RETURN_COMPRESSION ? PT_CONFIG_NO_RETURN_COMPRESSION : 0),
		.is_snapshot = mode & MODE_SNAPSHOT,
		.is_pipe = chance(run, 2),
		.filter = mode & MODE_FILTER ? filter : NULL});
	for (int32_t pid = FIRST_PID; pid < FIRST_PID + 2; pid++, map.start += PROCESS_DISTANCE) {
		perf_exec((struct origin){pid, pid, 0, 1}, "program");
		perf_mmap((struct origin){pid, pid, 0, 1}, map);
		if (mode & MODE_MISSING_CODE)
			perf_mmap((struct origin){pid, pid, 0, 1},
				  (struct perf_map){"/gone", map.start + code[TRACED].offset,
						    .size = CODE_SIZE});
	}
}

static void run_slices(struct run *run, size_t instructions)
{
	come_in(run);
	for (size_t i = 1; i <= instructions; i++) {
		step(run);
		if (i < instructions && i % (instructions / SLICES) == 0) {
			go_out(run);
			come_in(run);
		} else if (!run->damage.kind && !(run->mode & MODE_PER_CPU) && chance(run, 20000)) {
			write_payload(run);
		}
	}
	go_out(run);
}

void random_run(struct run_plan plan, struct tally *intact, struct tally *damaged)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(plan.seed);
	g_autoptr(GArray) calls = g_array_new(false, false, sizeof(unsigned));
	g_autoptr(GArray) deferred = g_array_new(false, false, sizeof(unsigned));
	g_autoptr(GString) outcomes = g_string_new("");
	struct run run = {.random = random,
			  .intact = intact,
			  .damaged = damaged,
			  .mode = plan.mode,
			  .damage = plan.damage,
			  .thread = {FIRST_PID, FIRST_PID, -1, 1},
			  .calls = calls,
			  .outcomes = outcomes,
			  .deferred = deferred};
	for (size_t cpu = 0; cpu < CPUS; cpu++)
		run.snapshots[cpu] = g_byte_array_new();
	for (size_t i = 0; i < G_N_ELEMENTS(branches); i++)
		branches[i] = g_string_truncate(branches[i] ?: g_string_new(""), 0);
	begin_recording(&run, make_program(&run));
	run_slices(&run, plan.instructions);
	perf_save("perf.data");
	for (size_t cpu = 0; cpu < CPUS; cpu++)
		g_byte_array_unref(run.snapshots[cpu]);
}

void tally_ranges(const char *ranges, struct tally *tally)
{
	g_auto(GStrv) lines = g_strsplit(ranges, "\n", -1);
	for (char **line = lines; *line; line++) {
		char *rest;
		uint64_t first = g_ascii_strtoull(*line, &rest, 16) - FILE_OFFSET;
		if (*rest != '-')
			continue;
		bool is_branch = rest[1] == '>';
		uint64_t second = g_ascii_strtoull(rest + 1 + is_branch, &rest, 16) - FILE_OFFSET;
		uint64_t count = g_ascii_strtoull(rest + 1, NULL, 10);
		REQUIRE(first < CODE_SIZE);
		tally->taken[first] += is_branch ? count : 0;
		tally->target_sum += is_branch ? first * second * count : 0;
		for (size_t i = 0; !is_branch && i < COUNT; i++)
			tally->executions[code[i].offset] +=
				code[i].offset >= first && code[i].offset <= second ? count : 0;
	}
}

const char *true_branches(int32_t pid)
{
	return branches[pid - FIRST_PID]->str;
}
