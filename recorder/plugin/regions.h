/* Which file holds the code at a guest address. Any thread may call these. */
#pragma once

#include <stdint.h>

/* QEMU keeps a guest's address at this much more. Set it before anything is looked up. */
extern uint64_t guest_base;

void regions_open(void);

/*
 * Before the program starts: its entry point if it has a loader, or else 0. QEMU 10.0 lacks the
 * function that would tell us.
 */
uint64_t regions_dynamic_entry(void);

/* Returns the number by which events name the region around `address`, and posts a new one. */
uint32_t regions_number(uint64_t address);

/* The calling thread has just mapped a file, or with a null path, memory without one. */
void regions_map(uint64_t start, uint64_t size, char *path, uint64_t offset);

/* It has just unmapped these addresses, or put something there that only the kernel knows. */
void regions_forget(uint64_t start, uint64_t size);
