/* What the recorder needs to know about ELF files. */
#pragma once

#include "exporter/perf_data/writer.h"
#include "recorder/command/architecture.h"

struct program {
	char *path;
	const struct architecture *architecture;
	const char *sysroot;
};

/* Finds `name` as a shell would. The caller frees it. */
char *program_path(const char *name, GError **error);

/* Whether it is an ELF program that this machine's CPU cannot run. */
bool program_is_foreign(const char *name);

/*
 * Finds `name`, and checks that QEMU can run it with the loader in `sysroot` or on this machine.
 * `program` starts zeroed, and borrows `sysroot`; NULL means the architecture's default. Even a
 * failure needs program_clear.
 */
bool program_find(struct program *program, const char *name, const char *sysroot, GError **error);
void program_clear(struct program *program);

typedef struct program Program;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Program, program_clear)

/* Has size 0 if the file has none or is no ELF file. */
struct build_id file_build_id(const char *path);

/* 0 if it is no ELF file. */
uint64_t file_code_digest(const char *path);

/* The part of a file's mapping that the kernel would have made executable, or else all of it. */
struct perf_mapping executable_part(struct perf_mapping mapping);
