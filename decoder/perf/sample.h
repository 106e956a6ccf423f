/* A SAMPLE record, whose layout each event chooses. */
#pragma once

#include "decoder/perf/records.h"

struct perf_sample {
	const struct perf_event_attr *event;
	kernel_time_t time; /* 0 if absent */
	int32_t cpu;	    /* -1 if absent */
	struct cursor raw;  /* a tracepoint's fields */
};

/* False if the record is too short for its event's layout. */
bool perf_sample_parse(const struct perf_file *file, struct cursor body,
		       struct perf_sample *sample);
