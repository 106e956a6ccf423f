/* Writes Intel PT with libipt's encoder, and puts it into a perf.data file. */
#pragma once

#include <intel-pt.h>

#include "tests/support/labels.h"

enum {
	PT_PMU = 8,
	PT_CONFIG_CYCLES = 1 << 1,
	PT_CONFIG_TSC = 1 << 10,
	PT_CONFIG_NO_RETURN_COMPRESSION = 1 << 11,
	PT_MTC_SHIFT = 3,
	PT_TSC_PER_CRYSTAL = 100,
	PT_INFO_WORDS = 17, /* up to the filter string */
};

/* A TSC tick is a nanosecond. */
struct pt_setup {
	uint64_t config;
	uint64_t switch_mode, nominal_ratio;
	bool is_snapshot, is_pipe, lacks_time;
	const char *filter;
	size_t words; /* of AUXTRACE_INFO; 0 for all */
};

/* The words of AUXTRACE_INFO for a setup, in an array that lasts until the next call. */
GArray *pt_info_words(struct pt_setup setup);

/* Starts a file, with its AUXTRACE_INFO, and an empty trace. */
void pt_begin(struct pt_setup setup);

/* The trace since pt_begin or pt_flush. */
GByteArray *pt_bytes(void);

/* Moves the trace to the file, as the next payload of a buffer, with its AUX record. */
void pt_flush(struct origin owner, uint64_t aux_flags);

void pt_put(struct pt_packet packet);

/* An address of 0 is left out. Others are compressed as far as `least` allows. */
void pt_put_address(enum pt_packet_type type, uint64_t address, enum pt_ip_compression least);

/* Outcomes such as "TNT", the oldest first; a long packet for more than six. */
void pt_tnt(const char *outcomes);

/* These take a label, or NULL for no address. */
void pt_tip(const char *label);
void pt_fup(const char *label);
void pt_enable(const char *label);
void pt_disable(const char *label);

/* A PSB and its status packets. Tracing is on if there is an address. A time of 0 is left out. */
void pt_psb(uint64_t address, uint64_t time);

void pt_tsc(uint64_t time); /* with its TMA */
void pt_mtc(uint64_t time);
void pt_mode(enum pt_exec_mode mode);
void pt_transaction(bool is_inside, bool is_aborted);
