/* From 8.2 on, QEMU gives a program a vDSO of its own, which it copies into anonymous memory. */
#pragma once

#include "core/profile/module.h"

/*
 * Takes it out of QEMU's executable, and keeps it where readers look for a [vdso]. Returns its
 * build id, whose size is 0 if there is none.
 */
struct build_id qemu_vdso_keep(const char *qemu_path);
