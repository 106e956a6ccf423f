/* The parts of the perf.data format that <linux/perf_event.h> does not name. */
#pragma once

#include <linux/perf_event.h>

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
	PERF_RECORD_TIME_CONV = 79,
	PERF_RECORD_FEATURE = 80,
	PERF_RECORD_COMPRESSED = 81,
	PERF_RECORD_COMPRESSED2 = 83,
};

enum perf_feature {
	PERF_FEATURE_TRACING_DATA = 1,
	PERF_FEATURE_BUILD_IDS = 2,
	PERF_FEATURE_ARCH = 6,
	PERF_FEATURE_CPUID = 9,
	PERF_FEATURE_AUXTRACE_INDEX = 18,
};

enum {
	PERF_BUILD_ID_HAS_SIZE = 1 << 15
}; /* in a build-id record's misc */

/* The first word of AUXTRACE_INFO. */
enum trace_kind {
	TRACE_NONE = 0,
	TRACE_INTEL_PT = 1,
	TRACE_CORESIGHT = 3,
};
