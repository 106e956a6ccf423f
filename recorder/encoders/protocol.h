/* What differs between trace protocols: how perf describes one, and its packets. Times are in
 * nanoseconds, which is also the unit of timestamps. */
#pragma once

#include <glib.h>
#include <string.h>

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

/* A protocol's state starts with this, and is zero otherwise. */
struct encoder {
	GString *packets;
	uint32_t tid;
};

struct protocol {
	enum trace_kind kind;
	const uint64_t *info; /* the words of AUXTRACE_INFO */
	size_t info_count;
	uint64_t config; /* of the event */

	/* How many bytes of code should run between a branch and an interrupt of our own making. */
	unsigned interrupt_delay;

	/* A bit for each `enum flow` that has an outcome even where it is unconditional. */
	unsigned flows_with_outcomes;
	bool compresses_returns;

	size_t encoder_size;

	/* Let a decoder start here: while the thread is in the kernel, or at `address`. */
	void (*sync)(struct encoder *encoder, uint64_t time);
	void (*sync_at)(struct encoder *encoder, uint64_t address, uint64_t time);

	/* The thread leaves the kernel for `address`, or a pause ends there. */
	void (*arrive)(struct encoder *encoder, uint64_t address, uint64_t time);

	/* The bits below the highest say which branches were taken. Bit 0 is the newest. */
	void (*outcomes)(struct encoder *encoder, uint64_t outcomes);

	/* An indirect branch went to `address`. */
	void (*target)(struct encoder *encoder, uint64_t address);

	/* Code ran up to `address`, exclusive. */
	void (*depart)(struct encoder *encoder, enum departure why, uint64_t address,
		       uint64_t time);

	/* Tracing stops at `address`, and the thread goes on. */
	void (*pause)(struct encoder *encoder, uint64_t address, uint64_t time);

	/* It waits at the target of a branch. This is an interrupt only if that needs no delay. */
	void (*wait)(struct encoder *encoder, uint64_t address, uint64_t from, uint64_t until);

	/* After a departure or a pause: the packets as a new payload for perf.data. */
	GString *(*payload)(const struct encoder *encoder);
};

extern const struct protocol etm_protocol, pt_protocol;

static inline unsigned count_outcomes(uint64_t outcomes)
{
	return 63 - __builtin_clzll(outcomes);
}

/* Appends the lowest `size` bytes, lowest first. */
static inline void put_bytes(struct encoder *encoder, uint64_t bytes, size_t size)
{
	GString *packets = encoder->packets;
	size_t length = packets->len;
	if (G_UNLIKELY(length + sizeof(bytes) >= packets->allocated_len))
		g_string_set_size(packets, length + sizeof(bytes));
	bytes = GUINT64_TO_LE(bytes);
	memcpy(packets->str + length, &bytes, sizeof(bytes));
	packets->len = length + size;
}

static inline void put_byte(struct encoder *encoder, uint8_t byte)
{
	put_bytes(encoder, byte, 1);
}
