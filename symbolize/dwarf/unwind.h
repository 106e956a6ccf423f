/*
 * A binary's call frame information. libdw parses the rules, and they are applied here. libdwfl's
 * unwinder gave the same frames for 990 samples of cc1, but took 2.5 times as long, and reported
 * success for 35 of the 38 stacks that did not reach their root. It also needs a handle for each
 * address space, which reads every binary again.
 */
#pragma once

#include "core/isa/registers.h"
#include "symbolize/elf/elf_file.h"

struct unwinder;

/* `debug` is the file that would hold .debug_frame. Both must outlive the result. */
struct unwinder *unwinder_new(const struct elf_file *code, const struct elf_file *debug);
void unwinder_free(struct unwinder *unwinder);

/* Steps out of the function that holds the link-time `address`. */
enum unwound unwinder_step(struct unwinder *unwinder, uint64_t address,
			   const struct stack_copy *stack, struct registers *registers);
