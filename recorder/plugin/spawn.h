/*
 * QEMU runs the child of posix_spawn in a copy of its parent's memory, so the error that the child
 * leaves there when its exec fails would be lost. glibc keeps it on the parent's stack, behind the
 * signal mask that it has just saved. We carry the child's changes to those bytes back.
 */
#pragma once

#include <stdint.h>

/* The thread saves its signal mask at this address. */
void spawn_note_saved_mask(uint64_t address);

/* Around each clone. As with the kernel's vfork, the parent waits for the child's exec or exit. */
void spawn_before_clone(uint64_t flags, uint64_t stack);
void spawn_after_clone(int64_t result);

void spawn_before_exit(void);
