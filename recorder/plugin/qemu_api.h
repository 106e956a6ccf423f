/* The part of QEMU's plugin interface that we use. No Debian package ships its header. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	/* QEMU refuses a plugin whose version it does not support. */
	QEMU_API_VERSION = 1,
	QEMU_NO_REGISTERS = 0,
};

typedef uint64_t qemu_id;
struct qemu_block;
struct qemu_instruction;

/* More fields follow. */
struct qemu_info {
	const char *target_name;
};

#pragma GCC visibility push(default)

/* What a plugin defines. */
extern const int qemu_plugin_version;
int qemu_plugin_install(qemu_id id, const struct qemu_info *info, int argc, char **argv);

void qemu_plugin_register_flush_cb(qemu_id id, void (*callback)(qemu_id));
void qemu_plugin_register_vcpu_tb_trans_cb(qemu_id id,
					   void (*callback)(qemu_id, struct qemu_block *));
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_instruction *instruction,
					    void (*callback)(unsigned thread, void *data),
					    int flags, void *data);

/* QEMU passes eight arguments of the system call; a callback may take fewer. */
void qemu_plugin_register_vcpu_syscall_cb(qemu_id id,
					  void (*callback)(qemu_id, unsigned thread, int64_t number,
							   uint64_t first, uint64_t second));
void qemu_plugin_register_vcpu_syscall_ret_cb(qemu_id id,
					      void (*callback)(qemu_id, unsigned thread,
							       int64_t number, int64_t result));

size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
struct qemu_instruction *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_instruction *instruction);
void *qemu_plugin_insn_haddr(const struct qemu_instruction *instruction);
const void *qemu_plugin_insn_data(const struct qemu_instruction *instruction);
size_t qemu_plugin_insn_size(const struct qemu_instruction *instruction);

/* The lowest address of the program's own code. */
uint64_t qemu_plugin_start_code(void);

#pragma GCC visibility pop
