/*
 * MiniDebugInfo: a small debug file, compressed with xz, in a stripped binary's .gnu_debugdata. It
 * has the function symbols that .dynsym lacks, and on Android also .debug_frame.
 */
#pragma once

#include "symbolize/elf/elf_file.h"

/* NULL if `packed` is damaged, or unpacks to more than may_unpack allows. `path` is its owner's. */
struct elf_file *mini_debug_info_open(const char *path, struct cursor packed);
