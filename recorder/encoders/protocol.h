/* What differs between trace protocols: how perf describes one, and its packets. */
#pragma once

#include <glib.h>

#include "core/isa/isa.h"
#include "exporter/perf_data/writer.h"

enum {
	PMU_TYPE = 9, /* the kernel picks any free number */
};

/* Why the thread entered the kernel. */
enum departure {
	DEPARTURE_SYSCALL,
	DEPARTURE_FAULT,
	DEPARTURE_INTERRUPT,
};

/* An instruction that completed. */
struct step {
	enum flow flow;
	bool conditional;
	uint64_t fall_through, target;
};

/* A protocol's state starts with this, and is zero otherwise. */
struct encoder {
	GString *packets;
};

struct protocol {
	enum trace_kind kind;
	const uint64_t *info; /* the words of AUXTRACE_INFO */
	size_t info_count;
	uint64_t config; /* of the event */

	/* How many bytes of code should run between a branch and an interrupt of our own making. */
	unsigned interrupt_delay;

	size_t encoder_size;

	/* Let a decoder start here: while the thread is in the kernel, or at `address`. */
	void (*sync)(struct encoder *encoder);
	void (*sync_at)(struct encoder *encoder, uint64_t address);

	/* The thread leaves the kernel for `address`, or a pause ends there. */
	void (*arrive)(struct encoder *encoder, uint64_t address);

	/* Returns whether the step is traced, so that a decoder has caught up with the thread. */
	bool (*step)(struct encoder *encoder, const struct step *step);

	/* Code ran up to `address`, exclusive. */
	void (*depart)(struct encoder *encoder, enum departure why, uint64_t address);

	/* Tracing stops at `address`, and the thread goes on. */
	void (*pause)(struct encoder *encoder, uint64_t address);

	/* After a departure or a pause: the packets as a new payload for perf.data. */
	GString *(*payload)(const struct encoder *encoder);
};

extern const struct protocol etm_protocol, pt_protocol;

static inline bool step_is_taken(const struct step *step)
{
	return !step->conditional || step->target != step->fall_through;
}

static inline void put_byte(struct encoder *encoder, uint8_t byte)
{
	g_string_append_c(encoder->packets, byte);
}
