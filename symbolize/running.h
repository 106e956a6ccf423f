/* The kernel of this machine, which is often the one that was recorded. */
#pragma once

#include "core/profile/module.h"

/* Of size 0 if unknown. */
struct build_id running_kernel_id(void);

/* The ELF image that the kernel has mapped into this process, or NULL. */
GBytes *running_vdso(void);

/* Of size 0 if it has none. */
struct build_id running_vdso_id(void);
