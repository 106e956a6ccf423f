/* The steps of writing pprof that take the time: packing its long lists, and compressing. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* One entry of Profile.sample. Its neighbours share most of it, so that comes already packed. */
struct wire_sample {
	uint64_t leaf;		/* a location's id */
	const GString *callers; /* the other ids, as from wire_append_number */
	const uint64_t *values;
	size_t value_count;
	const GString *labels; /* a Sample message of nothing else */
};

/* One entry of Profile.location. */
struct wire_location {
	uint64_t id, mapping_id, address;
	const GString *lines; /* from wire_append_line */
};

void wire_append_number(GString *out, uint64_t number);
void wire_append_sample(GString *out, const struct wire_sample *sample);
void wire_append_line(GString *lines, uint64_t function_id, uint64_t line);
void wire_append_location(GString *out, const struct wire_location *location);
void wire_append_string(GString *out, const char *text);
void wire_append_gzip(GString *out, const GString *plain);
