/*
 * The memory that the QEMU plugin shares with the recorder: a ring of what the first thread did.
 * Unlike a pipe, the traced program cannot close it, and it loses nothing when QEMU is killed.
 */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/isa/isa.h"

enum {
	RING_EVENTS = 1 << 18,
	RING_MAPPINGS = 16,
	MAX_SIGNAL_HANDLERS = 256,
	POLL_MICROSECONDS = 500,
};

/* What the last instruction of a block turned out to be. */
enum ending {
	ENDING_PLAIN,
	ENDING_SYSCALL,
	ENDING_SIGRETURN,
	ENDING_EXEC,
};

/* One execution of straight-line code. Only its last instruction can branch. */
struct event {
	uint64_t address;
	uint16_t last;	  /* the offset of the last instruction */
	uint16_t started; /* of the last that was started, which is lower if it faulted */

	/* The last instruction. The displacement counts from its end, so that it fits. */
	int32_t displacement;
	uint8_t length;
	enum flow flow : 8;
	bool conditional;

	enum ending ending : 8;
	bool is_in_file;
	uint8_t new_mappings; /* how many to take from ring.mappings before this code runs */
};

struct ring_mapping {
	uint64_t start, end, offset;
	char path[PATH_MAX]; /* "" for memory without a file */
};

struct ring {
	/* The newest event changes until another follows it or QEMU ends. */
	_Alignas(64) _Atomic uint64_t events_written;
	_Alignas(64) _Atomic uint64_t events_read;

	_Alignas(64) _Atomic uint64_t mappings_read;

	_Atomic uint32_t other_threads, forks;

	/* Every address that was ever installed as a signal handler, then zeros. */
	_Alignas(64) _Atomic uint64_t signal_handlers[MAX_SIGNAL_HANDLERS];

	struct ring_mapping mappings[RING_MAPPINGS];
	struct event events[RING_EVENTS];
};
