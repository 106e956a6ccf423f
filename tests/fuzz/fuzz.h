/* What the fuzz targets share. Each NAME_fuzz.c is one target, which `tools/fuzz/run NAME` runs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each target defines this. It returns 0, and reports a finding by crashing. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns the path of a file in memory that holds these bytes, until the next call. */
const char *fuzz_file(const void *bytes, size_t size);
