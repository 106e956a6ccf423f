/*
 * The part of QEMU's plugin interface that we use, in a form that is the same from QEMU 7.2
 * to 11.1. No Debian package ships its header. Declare here only functions that all of those define
 * alike: inline operations, for one, changed their names in 9.0. qemu_api.c adapts the rest.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	QEMU_NO_REGISTERS = 0,
	QEMU_MAX_INSTRUCTION_SIZE = 16,
	QEMU_SYSCALL_ARGUMENTS = 6,
};

struct qemu_block;
struct qemu_instruction;

/* The plugin defines this. `target` is as uname gives it, and each option is "name=value". */
bool plugin_install(const char *target, int option_count, char **options);

void qemu_on_translation(void (*callback)(struct qemu_block *block));

/* QEMU has stopped every thread and dropped all its translations. */
void qemu_on_flush(void (*callback)(void));

void qemu_on_syscall(void (*callback)(int64_t number,
				      const uint64_t arguments[QEMU_SYSCALL_ARGUMENTS]));
void qemu_on_syscall_return(void (*callback)(int64_t number, int64_t result));

/* Only while its block is being translated. Returns the size. */
size_t qemu_instruction_bytes(const struct qemu_instruction *instruction,
			      uint8_t bytes[QEMU_MAX_INSTRUCTION_SIZE]);

#pragma GCC visibility push(default)

void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_instruction *instruction,
					    void (*callback)(unsigned thread, void *data),
					    int flags, void *data);

size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
struct qemu_instruction *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_instruction *instruction);
void *qemu_plugin_insn_haddr(const struct qemu_instruction *instruction);
size_t qemu_plugin_insn_size(const struct qemu_instruction *instruction);

#pragma GCC visibility pop
