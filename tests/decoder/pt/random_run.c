#include "tests/decoder/pt/random_run.h"

enum {
	BASE = 0x401000,
	FILE_OFFSET = 0x1000,
	COUNT = 400,
	TRACED = 340,
	HARDWARE_STACK = 64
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

struct run {
	GRand *random;
	struct tally *tally;
	bool compresses, defers, has_long_tnts, has_filter, has_events;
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

static uint64_t address(unsigned index)
{
	return BASE + code[index].offset;
}

/* Direct jumps and calls go forward, so every loop needs packets. Nothing falls off a part's end.
 */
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
	pt_put_address(type, address(index), g_rand_int_range(run->random, 1, 12) % 7 ?: 1);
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
	if (run->outcomes->len == (run->has_long_tnts ? 47 : 6))
		flush(run);
}

static void put_target(struct run *run, unsigned target, bool may_defer)
{
	g_array_append_val(run->deferred, target);
	if (!may_defer || !run->defers || !run->outcomes->len)
		flush(run);
}

static bool is_traced(const struct run *run, unsigned index)
{
	return !run->has_filter || index < TRACED;
}

/* Tracing comes back at `index`, or for an untraced one, somewhere else. */
static void enable(struct run *run, unsigned index)
{
	run->at = is_traced(run, index) ? index : any_index(run) % TRACED;
	run->remembered = 0;
	pt_mode(ptem_64bit);
	put_address(run, ppt_tip_pge, run->at);
}

static unsigned choose_target(struct run *run, const struct instruction *instruction,
			      bool *is_known)
{
	*is_known = false;
	if (instruction->kind <= CALL)
		return instruction->target;
	if (instruction->kind != RETURN || !run->calls->len)
		return any_index(run);
	unsigned back = g_array_index(run->calls, unsigned, run->calls->len - 1);
	g_array_set_size(run->calls, run->calls->len - 1);
	bool is_plain = !chance(run, 30);
	*is_known = is_plain && run->compresses && run->remembered;
	run->remembered = *is_known ? run->remembered - 1 : 0;
	return is_plain ? back : any_index(run);
}

static void take_branch(struct run *run, const struct instruction *instruction)
{
	bool is_known;
	unsigned target = choose_target(run, instruction, &is_known), back = run->at + 1;
	enum kind kind = instruction->kind;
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
		pt_put_address(ppt_tip_pgd, names_target ? address(target) : 0, pt_ipc_update_16);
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
	if (instruction->kind == WRITE && run->has_events) {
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
	if (chance(run, 3))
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
	if (run->has_events && left_packet && chance(run, 500))
		overflow(run);
	else if (run->has_events && chance(run, 25))
		put_event(run);
	else if (chance(run, 3000)) {
		flush(run);
		pt_psb(address(run->at), run->time += 100);
		run->remembered = 0;
	}
}

void random_run(uint32_t seed, size_t instructions, struct tally *tally)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GArray) calls = g_array_new(false, false, sizeof(unsigned));
	g_autoptr(GArray) deferred = g_array_new(false, false, sizeof(unsigned));
	g_autoptr(GString) outcomes = g_string_new("");
	struct run run = {random,
			  tally,
			  .compresses = !(seed & 1),
			  .defers = seed & 2,
			  .has_long_tnts = seed & 4,
			  .has_filter = seed & 8,
			  .has_events = seed & 16,
			  .time = 1000,
			  .calls = calls,
			  .outcomes = outcomes,
			  .deferred = deferred};
	struct perf_map map = make_program(&run);
	pt_begin((struct pt_setup){
		.config = PT_CONFIG_TSC | (run.compresses ? 0 : PT_CONFIG_NO_RETURN_COMPRESSION),
		.filter = run.has_filter
				  ? text("filter %#x/%u@/program", FILE_OFFSET, code[TRACED].offset)
				  : NULL});
	struct origin thread = {100, 100, -1, 1};
	perf_exec(thread, "program");
	perf_mmap(thread, map);
	pt_psb(0, run.time);
	enable(&run, 0);
	for (size_t i = 0; i < instructions; i++) {
		step(&run);
		if (chance(&run, 20000))
			pt_flush(thread, 0);
	}
	flush(&run);
	put_address(&run, ppt_fup, run.at);
	pt_disable(NULL);
	pt_flush(thread, 0);
	perf_save("perf.data");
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
