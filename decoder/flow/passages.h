/* The passages of a recording: see struct run. They are shared by all workers and never change. */
#pragma once

#include "decoder/flow/runs.h"

enum {
	MAX_PASSAGE_RUNS = 23
};

struct passages *passages_new(void);
void passages_free(struct passages *passages);

/* `runs` holds `count` runs and the mark. NULL if passages have used up their memory. */
const struct run *passages_find(struct passages *passages, const struct run *const *runs,
				size_t count);
