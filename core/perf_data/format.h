/* The parts of the perf.data format that <linux/perf_event.h> does not name. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#define PERF_MAGIC "PERFILE2"

enum {
	PERF_PIPE_HEADER_SIZE = 16,
	PERF_FILE_HEADER_SIZE = 104,
	PERF_FEATURE_BITS = 256,
};

/* Records that the recorder writes, not the kernel. They carry no trailer. */
enum perf_user_record {
	PERF_RECORD_FIRST_USER = 64,
	PERF_RECORD_ATTR = 64,
	PERF_RECORD_TRACING_DATA = 66,
	PERF_RECORD_BUILD_ID = 67,
	PERF_RECORD_FINISHED_ROUND = 68,
	PERF_RECORD_AUXTRACE_INFO = 70,
	PERF_RECORD_AUXTRACE = 71,
	PERF_RECORD_EVENT_UPDATE = 78,
	PERF_RECORD_TIME_CONV = 79,
	PERF_RECORD_FEATURE = 80,
	PERF_RECORD_COMPRESSED = 81,
	PERF_RECORD_COMPRESSED2 = 83,

	SIMPLEPERF_RECORD_BASE = 32768,
	SIMPLEPERF_RECORD_EVENT_ID = 32774,
	SIMPLEPERF_RECORD_LAST = 32778,
};

enum perf_feature {
	PERF_FEATURE_TRACING_DATA = 1,
	PERF_FEATURE_BUILD_IDS = 2,
	PERF_FEATURE_HOSTNAME = 3,
	PERF_FEATURE_OS_RELEASE = 4,
	PERF_FEATURE_ARCH = 6,
	PERF_FEATURE_CPU_DESCRIPTION = 8,
	PERF_FEATURE_CPUID = 9,
	PERF_FEATURE_EVENT_DESC = 12,
	PERF_FEATURE_BRANCH_STACK = 15,
	PERF_FEATURE_AUXTRACE_INDEX = 18,
	PERF_FEATURE_FOLDER = 24,

	SIMPLEPERF_FEATURE_FIRST = 128,
	SIMPLEPERF_FEATURE_FILE = 128,
	SIMPLEPERF_FEATURE_META_INFO = 129,
	SIMPLEPERF_FEATURE_FILE2 = 132,
	SIMPLEPERF_FEATURE_DECODED_TRACE = 133,
	SIMPLEPERF_FEATURE_FIRST_MAPS = 134, /* records, of what ran before a system-wide trace */
	SIMPLEPERF_FEATURE_LAST = 134,
};

/* In a record's misc. */
enum {
	PERF_BUILD_ID_HAS_SIZE = 1 << 15,
	PERF_LOST_SAMPLES_WERE_FILTERED = 1 << 15, /* by `perf record --filter` */
};

static inline bool perf_is_of_guest(uint16_t misc)
{
	uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

/* The first word of AUXTRACE_INFO. */
enum trace_kind {
	TRACE_NONE = 0,
	TRACE_INTEL_PT = 1,
	TRACE_CORESIGHT = 3,
	TRACE_ARM_SPE = 4,
};

/*
 * In place of an event's id, this makes a LOST record count the threads that our emulator could not
 * follow. It spells "unfollow". Other readers still see that something was lost.
 */
#define LOST_THREADS_ID UINT64_C(0x776f6c6c6f666e75)

/*
 * After its value, this makes a READ record say what CLOCK_MONOTONIC showed a program under our
 * emulator at the record's time. It spells "monotone".
 */
#define CLOCK_READING_ID UINT64_C(0x656e6f746f6e6f6d)

/* As the description of the CPU, this says that times are our emulator's, and were not measured. */
#define EMULATED_CPU "trace2prof's emulator, at one instruction per nanosecond"
