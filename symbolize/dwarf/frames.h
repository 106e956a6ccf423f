/* Holds each function, frame and file name of a binary once, so that pointers can be compared. */
#pragma once

#include "symbolize/binary/binary.h"

struct frames;

struct frames *frames_new(void);
void frames_free(struct frames *frames);

extern const char unknown_file[];

/*
 * Returns `name`, below `directory` and then an absolute `root` as long as it is relative. Each may
 * be NULL, and a NULL name gives unknown_file.
 */
const char *frames_file(struct frames *frames, const char *root, const char *directory,
			const char *name);

/* Returns a copy of a small structure of pointers. It lives as long as `frames`. */
void *frames_keep(struct frames *frames, const void *value, size_t size);

/* Files must come from frames_file. Names are not copied. */
const struct function *frames_function(struct frames *frames, const struct function *function);
const struct frame *frames_frame(struct frames *frames, const struct frame *frame);
