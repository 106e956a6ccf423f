/* /tmp/perf-PID.map, in which a JIT compiler names the code that it made. */
#pragma once

#include "symbolize/binary/binary.h"

/* The binary has no bytes. Fails with a message that begins with the path and gives no remedy. */
struct binary *perf_map_open(const char *path, GError **error);
