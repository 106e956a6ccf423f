/* The program that the flow and errata suites trace. */
#pragma once

#include "tests/decoder/pt/trace.h"

static const struct origin thread = {100, 100, -1, 1};

static const char program[] = "function main; nop\n"
			      "call_site: call leaf\n"
			      "again: jne main\n"
			      "dispatch: jmp *%rax\n"
			      "tail: nop\n"
			      "system: syscall\n"
			      "after: nop\n"
			      "leave: jmp outside\n"
			      "end main\n"
			      "function leaf; nop\n"
			      "back: ret\n"
			      "end leaf\n"
			      "function handler; syscall; end handler\n"
			      "function outside; ret; end outside\n";

/* One round of main's loop, whose last branch is not taken. */
#define ROUND "main-call_site:1 call_site>leaf:1 leaf-back:1 back>again:1 again-again:1 "

static inline void begin(struct pt_setup setup)
{
	struct perf_map map = assemble("x86_64", "program", 0x401000, program);
	pt_begin(setup);
	perf_exec(thread, "program");
	perf_mmap(thread, map);
	pt_psb(0, 0);
}

static inline void save(void)
{
	pt_flush(thread, 0);
	perf_save("perf.data");
}
