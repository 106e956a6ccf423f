/* Call stacks from registers and a copy of the stack. The recorded suite covers x86-64. */
#include "tests/decoder/samples/sampled.h"

enum {
	REGISTERS = 33, /* x0 to x30, sp, pc */
	LINK = 30,
	STACK_WORDS = 128,
};

/* A program without a C library that writes out its registers and stack in a deep call. */
static const char stopped[] =
	"#define FUNCTION __attribute__((noipa)) static\n"
	"#define INLINE static inline __attribute__((always_inline))\n"
	"static struct {\n"
	"  long registers[33], stack[128];\n"
	"} state;\n"
	"INLINE void system_call(long number, long a, void *b, long c)\n"
	"{\n"
	"  register long x8 asm(\"x8\") = number, x0 asm(\"x0\") = a, x2 asm(\"x2\") = c;\n"
	"  register void *x1 asm(\"x1\") = b;\n"
	"  asm volatile(\"svc 0\" : \"+r\"(x0) : \"r\"(x8), \"r\"(x1), \"r\"(x2) : \"memory\");\n"
	"}\n"
	"FUNCTION void stop(void)\n"
	"{\n"
	"  asm volatile(\"stp x29, x30, [%0]; mov x9, sp; adr x10, .; stp x9, x10, [%0, 16]\"\n"
	"         :\n"
	"         : \"r\"(state.registers + 29)\n"
	"         : \"x9\", \"x10\", \"memory\");\n"
	"  for (int i = 0; i < 128; i++)\n"
	"    state.stack[i] = ((volatile long *)state.registers[31])[i];\n"
	"  system_call(64, 1, &state, sizeof(state));\n"
	"}\n"
	"FUNCTION void descend(int depth)\n"
	"{\n"
	"  if (depth)\n"
	"    descend(depth - 1);\n"
	"  else\n"
	"    stop();\n"
	"  asm volatile(\"\");\n"
	"}\n"
	"/* Its frame is found from a register that its callees have to restore. */\n"
	"FUNCTION void sized(int size)\n"
	"{\n"
	"  char *bytes = __builtin_alloca(size);\n"
	"  descend(1);\n"
	"  asm volatile(\"\" : : \"r\"(bytes));\n"
	"}\n"
	"void _start(void)\n"
	"{\n"
	"  /* The copy must not reach beyond the stack. */\n"
	"  char room[sizeof(state)];\n"
	"  asm volatile(\"\" : : \"r\"(room));\n"
	"  sized(40);\n"
	"  system_call(93, 0, 0, 0);\n"
	"}\n";

struct state {
	uint64_t registers[REGISTERS], stack[STACK_WORDS];
};

static struct state run_stopped(const char *flags)
{
	write_file("stopped.c", stopped);
	SHELL_OK("aarch64-linux-gnu-gcc -O2 -static -nostdlib %s -o program stopped.c && "
		 "qemu-aarch64 program >state",
		 flags);
	struct state state;
	g_autofree char *bytes = NULL;
	size_t size;
	REQUIRE(g_file_get_contents("state", &bytes, &size, NULL) && size == sizeof(state));
	memcpy(&state, bytes, size);
	return state;
}

static const char *unwound_with(const struct state *state, size_t filled, bool has_vectors)
{
	begin_process((struct perf_map){"/program", 0x400000, 0x10000, 0, NULL});
	add_event(1, "cycles",
		  (struct perf_event_attr){.sample_type =
						   PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
					   .sample_regs_user = (UINT64_C(1) << REGISTERS) - 1});
	g_autoptr(GArray) words = g_array_new(false, false, 8);
	g_array_append_vals(words, WORDS(PERF_SAMPLE_REGS_ABI_64 | has_vectors << 2));
	g_array_append_vals(words, state->registers, REGISTERS);
	if (has_vectors) /* two of two words each, and one predicate */
		g_array_append_vals(words, WORDS(2, 2, 1, 1, 9, 9, 9, 9, 9));
	g_array_append_vals(words, WORDS(sizeof(state->stack)));
	g_array_append_vals(words, state->stack, STACK_WORDS);
	g_array_append_vals(words, WORDS(filled));
	add_sample(USER, state->registers[REGISTERS - 1], (const uint64_t *)words->data,
		   words->len);
	perf_save("perf.data");
	return stacks_with("");
}

static const char *unwound(const struct state *state, size_t filled)
{
	return unwound_with(state, filled, false);
}

TEST(vector_registers_before_the_stack_are_stepped_over)
{
	struct state state = run_stopped("-fomit-frame-pointer");
	CHECK_TEXT(unwound_with(&state, sizeof(state.stack), true),
		   "_start;sized;descend;descend;stop:1");
}

TEST(frame_rules_lead_to_the_outermost_caller)
{
	static const char *const builds[] = {
		"-fomit-frame-pointer",
		"-mbranch-protection=pac-ret",
		"-fomit-frame-pointer -g -gz -fno-asynchronous-unwind-tables -fno-unwind-tables",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
		struct state state = run_stopped(builds[i]);
		CHECK_TEXT(unwound(&state, sizeof(state.stack)),
			   "_start;sized;descend;descend;stop:1");
	}
}

TEST(a_gap_stands_for_the_callers_beyond_the_copy)
{
	struct state state = run_stopped("-fomit-frame-pointer");
	CHECK_TEXT(unwound(&state, 8), "[gap];descend;descend;stop:1");
}

TEST(code_without_rules_is_left_by_its_frame_pointer)
{
	struct state state = run_stopped("-fno-asynchronous-unwind-tables -fno-unwind-tables");
	/* The leaf has no frame, so its caller is missed. */
	CHECK_TEXT(unwound(&state, sizeof(state.stack)), "_start;sized;descend;stop:1");
}

TEST(the_link_register_gives_a_leafs_caller_where_it_holds_it)
{
	begin_process(assemble("aarch64", "program", 0x401000,
			       "function top; bl middle; t_back: nop; end top\n"
			       "function middle; .cfi_startproc; str x30, [sp, -16]!\n"
			       "  .cfi_def_cfa_offset 16; .cfi_offset 30, -16\n"
			       "  bl leaf; m_back: nop; m_later: nop; .cfi_endproc; end middle\n"
			       "function leaf; .cfi_startproc; ret; .cfi_endproc; end leaf"));
	add_event(1, "cycles",
		  (struct perf_event_attr){.sample_type =
						   PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER,
					   .sample_regs_user = 1 << LINK});
	const uint64_t stops[] = {AT(leaf), AT(m_later)};
	for (size_t i = 0; i < G_N_ELEMENTS(stops); i++)
		add_sample(USER, stops[i],
			   WORDS(3, PERF_CONTEXT_USER, stops[i], AT(t_back),
				 PERF_SAMPLE_REGS_ABI_64, AT(m_back)));
	perf_save("perf.data");
	CHECK_TEXT(stacks_with(""), "top;middle:1 top;middle;leaf:1");
}
