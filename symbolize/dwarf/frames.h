/* Holds each function, frame and file name of a binary once, so that pointers can be compared. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Equal functions of one binary are the same object. */
struct function {
	const char *name;      /* the linkage name where there is one, so mangled */
	const char *file;      /* "" if unknown */
	uint32_t line;	       /* of its declaration; 0 if unknown */
	uint32_t implied_line; /* where an artificial one seems to start, or 0 */
	bool is_artificial;    /* the compiler made it up, and gave it no `line` */
	bool in_dwarf;	       /* false if only an ELF symbol names it */
};

/* One level of an inline stack. Equal stacks of one binary are the same object. */
struct frame {
	const struct function *function;
	const struct frame *caller; /* where this function was inlined, or NULL */
	const char *file;	    /* of `line`; "" if unknown */
	uint32_t line;		    /* 0 if unknown */
	uint32_t discriminator;
};

static inline const struct frame *frame_outermost(const struct frame *frame)
{
	while (frame->caller)
		frame = frame->caller;
	return frame;
}

/* Where a source statement begins. GCC marks that even if it has moved or removed the code. */
struct statement {
	const char *file; /* the same pointer as a frame's or function's, for the same file */
	uint32_t line, discriminator;
};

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
