/*
 * The traced machine over time: its threads, and their address spaces. It is built from changes in
 * time order and then sealed, after which any thread may query it. While none does, the next part
 * of a recording may add to it and seal it again.
 */
#pragma once

#include "decoder/machine/code.h"
#include "decoder/machine/pokes.h"

enum {
	KERNEL_PID = -1
};

/* The thread that a record concerns, and when, as in the trailer of perf's records. */
struct sample_id {
	int32_t pid, tid;
	kernel_time_t time;
};

enum task_origin {
	TASK_SEEN, /* it was running before */
	TASK_FORKED,
	TASK_EXECED,
};

/* A thread for as long as it runs one program. */
struct task {
	uint32_t index;
	int32_t pid, tid;
	char *name; /* its last */
	kernel_time_t since;
	kernel_time_t exit_time; /* 0 if no exit was recorded */
	enum task_origin origin;
	struct sample_id parent;    /* if it was forked */
	bool replaced_program;	    /* it began with an exec that dropped known code */
	const struct task *earlier; /* the previous holder of this tid, or NULL */
	GPtrArray *spaces;	    /* the versions, by time; shared by the process's threads */
};

struct machine {
	struct modules *modules;
	const struct code_provider *code;
	GPtrArray *tasks; /* by index; task 0 stands for unknown threads, and holds the kernel */
	GHashTable *tasks_by_tid, *spaces_by_pid; /* of arrays, by time */
	GPtrArray *regions;
	struct region_table *regions_by_place;
	GArray *replacements; /* the times at which code was replaced, ascending */
	struct boot boot;
	struct pokes *pokes;
};

struct machine *machine_new(struct modules *modules, const struct code_provider *code);
void machine_free(struct machine *machine);

typedef struct machine Machine;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_free)

static inline bool module_is_file(const struct module *module)
{
	return *module->path != '[' && !g_str_has_prefix(module->path, "//") &&
	       module_kind(module) != MODULE_JIT;
}

/* The process's mappings after the changes so far, or NULL. */
const struct space *machine_latest_space(const struct machine *machine, int32_t pid);

/* Notes that a thread exists. */
void machine_see(struct machine *machine, struct sample_id who);
void machine_fork(struct machine *machine, struct sample_id child, struct sample_id parent);
void machine_exit(struct machine *machine, struct sample_id who);
void machine_exec(struct machine *machine, struct sample_id who, const char *name);
void machine_rename(struct machine *machine, struct sample_id who, const char *name);
void machine_map(struct machine *machine, struct sample_id who, struct module *module,
		 struct extent extent);
void machine_poke(struct machine *machine, struct poke poke);
void machine_seal(struct machine *machine);

/* Never NULL: an unknown tid gives task 0. */
const struct task *machine_task(const struct machine *machine, int32_t tid, kernel_time_t time);

const struct space *task_space(const struct task *task, kernel_time_t time);

const struct space *machine_kernel(const struct machine *machine, kernel_time_t time);

/* When the thread last had its code or the kernel's replaced, up to `time`, or 0. */
kernel_time_t machine_code_since(const struct machine *machine, int32_t tid, kernel_time_t time);

/* The last moment, from `time` on, before any process has code replaced. */
kernel_time_t machine_stable_until(const struct machine *machine, kernel_time_t time);

bool machine_is_entry_point(const struct machine *machine, const struct space *space,
			    uint64_t address);

/* The mapping's region with its bytes loaded, or NULL if `address` is not readable there. */
const struct region *machine_code(const struct machine *machine, const struct mapping *mapping,
				  uint64_t address);
