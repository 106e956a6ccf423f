/* The running kernel and perf's build-id cache, as this is often the recorded machine. */
#pragma once

#include "core/profile/module.h"

/* Of size 0 if unknown. */
struct build_id running_kernel_id(void);

/* The ELF image that the kernel has mapped into this process, or NULL. */
GBytes *running_vdso(void);

/* Of size 0 if it has none. */
struct build_id running_vdso_id(void);

/* A new path in perf's build-id cache. `kind` is "elf", "debug" or "vdso". */
char *perf_cache_path(const struct build_id *id, const char *kind);

/* What the cache knows a binary by: its build id, or else the digest of its code, if that is not 0.
 */
struct build_id perf_cache_key(const struct build_id *id, uint64_t code_digest);
