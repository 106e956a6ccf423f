/* Decides by digests, inodes, times and host names whether a file is the one that ran. */
#pragma once

#include "core/profile/sighting.h"
#include "symbolize/locate/finder.h"

struct verdict evidence_judge(struct finder *finder, const struct sighting *sighting);
