/*
 * The files that simpleperf's samples hit, with the names of the functions that they hit. It reads
 * those on the device, so they cover system libraries, the kernel, JIT code and interpreted Java.
 */
#pragma once

#include "decoder/machine/machine.h"
#include "decoder/perf/container/file.h"
#include "decoder/perf/sideband/device_file.h"

struct device_files;

/* Reads the FILE or FILE2 feature. A recording of perf's lists no files. */
struct device_files *device_files_read(const struct perf_file *file);
void device_files_free(struct device_files *files);

typedef struct device_files DeviceFiles;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DeviceFiles, device_files_free)

/* NULL if no sample hit it. */
struct device_file *device_files_find(const struct device_files *files, const char *path);

/* Gives the names to the modules of a sealed machine. */
void device_files_name_modules(const struct device_files *files, const struct machine *machine);
