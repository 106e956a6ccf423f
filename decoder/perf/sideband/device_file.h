/* One entry of simpleperf's FILE or FILE2 feature. */
#pragma once

#include "core/base/cursor.h"

enum device_file_kind {
	DEVICE_KERNEL,
	DEVICE_KERNEL_MODULE,
	DEVICE_ELF,
	DEVICE_DEX,	   /* its addresses are file offsets */
	DEVICE_SYMBOL_MAP, /* perf-PID.map */
};

struct device_symbol {
	uint64_t address, size;
	char *name;
};

#define UNKNOWN_OFFSET UINT64_MAX

struct device_file {
	char *path;
	enum device_file_kind kind;
	uint64_t code_address; /* where its code begins, as it was linked */
	uint64_t code_offset;  /* the same place in the file, or in a kernel module's memory */
	bool is_jit;	       /* its symbols have the addresses at which they ran */
	GArray *symbols;
};

/* Each gives NULL for a damaged entry. */
struct device_file *device_file_parse(struct cursor entry);
struct device_file *device_file_parse_protobuf(struct cursor entry);

void device_file_free(void *pointer);
