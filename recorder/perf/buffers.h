/* The sizes of perf's buffers. Each CPU has one for records and, for a trace, an AUX buffer. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* In bytes. 0 leaves a size to perf. */
struct buffers {
	uint64_t data, aux;
};

/* Reads perf's "[DATA][,AUX]", and rounds up as it does. Fails with a usage error. */
bool buffers_parse(struct buffers *buffers, const char *text, GError **error);

/* The bytes per CPU that the kernel will let perf lock, and that the machine can spare. */
uint64_t buffers_allowance(void);

/* Fills in the sizes that are not `wanted` with the largest useful ones that fit. */
struct buffers buffers_choose(struct buffers wanted, bool has_aux, uint64_t allowance);

/* As a new value for perf's -m; "" if both are 0. */
char *buffers_text(struct buffers buffers);
