/* The folder that simpleperf's binary_cache_builder.py fills, and indexes in `build_id_list`. */
#pragma once

#include "core/profile/module.h"

/* The path that the folder's index gives this build id, or NULL. The caller frees it. */
char *binary_cache_find(const char *folder, const struct build_id *id);
