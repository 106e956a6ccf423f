/* The two steps of writing pprof that take the time: packing samples, and compressing. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* One entry of Profile.sample. Its neighbours share most of it, so that comes already packed. */
struct wire_sample {
	uint64_t leaf;	  /* a location's id */
	GString *callers; /* the other ids, as from wire_append_number */
	const uint64_t *values;
	size_t value_count;
	GString *labels; /* a Sample message of nothing else */
};

void wire_append_number(GString *out, uint64_t number);
void wire_append_sample(GString *out, const struct wire_sample *sample);
void wire_append_gzip(GString *out, const GString *plain);
