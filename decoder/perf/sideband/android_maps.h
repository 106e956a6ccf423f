/* Makes the mapping records of an Android device mean what they would on any other Linux. */
#pragma once

#include "decoder/perf/container/records.h"
#include "decoder/perf/sideband/device_files.h"

struct android_maps {
	const struct code_provider *code;
	struct device_files *files;
	bool is_simpleperf;
	GByteArray *body; /* of the last record that was rewritten */
};

/* Leaves all other records as they are. The result is valid until the next call. */
void android_maps_adapt(const struct android_maps *maps, struct perf_record *record);
