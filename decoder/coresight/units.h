/* Trace units: the hardware that traces one CPU each, as its registers describe it. */
#pragma once

#include "core/base/cursor.h"
#include "decoder/perf/recording.h"

enum protocol {
	PROTOCOL_ETM3,
	PROTOCOL_PTM,
	PROTOCOL_ETM4,
	PROTOCOL_ETE
};

struct trace_unit {
	enum protocol protocol;
	int32_t cpu;
	uint8_t trace_id; /* 0 if unknown */
	uint32_t sink;	  /* trace IDs are unique among the units of one sink */
	uint32_t config;  /* TRCCONFIGR, or ETMCR */
	uint32_t idr0, idr1, idr2, idr8, devarch; /* ETMv3 and PTM keep ETMIDR in idr1 */
	uint32_t ccer;				  /* ETMv3 and PTM */
	bool has_kernel_clock;			  /* its timestamps convert to kernel time */
};

/* ETE extends ETMv4's packets. */
static inline bool unit_speaks_etm4(const struct trace_unit *unit)
{
	return unit->protocol >= PROTOCOL_ETM4;
}

static inline bool unit_has_timestamps(const struct trace_unit *unit)
{
	return unit->config >> (unit_speaks_etm4(unit) ? 11 : 28) & 1;
}

static inline bool unit_counts_cycles(const struct trace_unit *unit)
{
	return unit->config >> (unit_speaks_etm4(unit) ? 4 : 12) & 1;
}

static inline bool unit_has_return_stack(const struct trace_unit *unit)
{
	return unit->config >> (unit_speaks_etm4(unit) ? 12 : 29) & 1;
}

/* A kernel at EL2 writes the thread to the register that the trace shows as VMID. */
static inline bool unit_has_thread_in_vmid(const struct trace_unit *unit)
{
	return unit_speaks_etm4(unit) && unit->config & (1 << 7 | 1 << 15);
}

static inline bool unit_traces_waits(const struct trace_unit *unit)
{
	return unit->idr2 >> 31 &&
	       (unit->protocol == PROTOCOL_ETE || bit_field(unit->idr1, 7, 4) >= 3);
}

/* What keeps the native engine from this unit's trace, or NULL. */
static inline const char *unit_unsupported_feature(const struct trace_unit *unit)
{
	const uint32_t data_conditional_or_q = 0x3 << 1 | 0x7 << 8 | 0x3 << 13 | 0x3 << 16;
	if (!unit_speaks_etm4(unit))
		return "ETMv3 and PTM trace";
	if (unit->idr8)
		return "speculative trace";
	return unit->config & data_conditional_or_q ? "data, conditional or Q trace" : NULL;
}

/* Returns an array of struct trace_unit, from the recording's header and its HW_ID records. */
GArray *units_from_recording(const struct recording *recording, GError **error);

/* The unit of `cpu`, or NULL. */
const struct trace_unit *units_find_cpu(const GArray *units, int32_t cpu);

/* The unit that writes under `trace_id` to the sink that `cpu` uses, or NULL. */
const struct trace_unit *units_find_id(const GArray *units, uint8_t trace_id, int32_t cpu);
