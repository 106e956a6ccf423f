/*
 * A binary's call frame information. libdw parses the rules and they are applied here, because its
 * own unwinder belongs to one address space and would read every binary again for each process.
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
