/* Decides by digests, inodes, times and host names whether a file is the one that ran. */
#pragma once

#include "core/profile/mapped_file.h"
#include "symbolize/locate/finder.h"

struct file_identity evidence_judge(struct finder *finder, const struct mapped_file *mapped);
