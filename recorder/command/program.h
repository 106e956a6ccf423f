/* What the recorder needs to know about ELF files. */
#pragma once

#include "exporter/perf_data/writer.h"
#include "recorder/command/architecture.h"

/* Finds `name` as a shell would. The caller frees it. */
char *program_path(const char *name, GError **error);

/* Whether `name` is an ELF program that this machine's CPU cannot run. */
bool program_is_foreign(const char *name);

/* Whether it is an ELF file of a type that can be executed. */
bool file_is_program(const char *path);

/* NULL unless it is one that can be recorded. */
const struct architecture *program_architecture(const char *path);

/* A new path, or NULL for a static program. */
char *program_loader(const char *path);

/* Whether it has AddressSanitizer, MemorySanitizer or ThreadSanitizer, which map terabytes. */
bool program_has_shadow_memory(const char *path);

/* Has size 0 if the file has none or is no ELF file. */
struct build_id file_build_id(const char *path);

/* 0 if it is no ELF file. */
uint64_t file_code_digest(const char *path);

/* The part of a file's mapping that the kernel would have made executable, or else all of it. */
struct perf_mapping executable_part(struct perf_mapping mapping);
