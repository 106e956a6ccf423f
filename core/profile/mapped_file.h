/* All that a recording says about which file was behind a mapping. */
#pragma once

#include "core/profile/module.h"

/* Follows the path of a module if the file that has this path is known to be another. */
#define REPLACED_MARK " (replaced)"

/* As the kernel reports a file. Each is 0 if unknown. */
struct inode {
	uint32_t major, minor;
	uint64_t number, generation;
};

/* `record --emulate` writes no inode, and in place of its generation the module's code digest. */
static inline uint64_t inode_code_digest(const struct inode *inode)
{
	return inode->number ? 0 : inode->generation;
}

/* Where and when a recording was made. Times are upper bounds, in microseconds since 1970. */
struct perf_env {
	const char *host, *release; /* as uname gives them; "" if unknown */
	struct build_id kernel;
	int64_t began_by, ended_by;
};

struct mapped_file {
	const char *path;
	struct build_id listed; /* for that path, when the recording ended */
	struct inode inode;
	int64_t mapped_by;
	const struct perf_env *env;
};

/* Which build was behind the mapping. */
struct file_identity {
	struct build_id id;   /* of what ran, if that is known */
	uint64_t code_digest; /* likewise; else 0 */
	bool is_replaced;     /* so its module's path needs the mark */
};
