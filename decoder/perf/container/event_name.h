/* Names for events that a recording does not name, such as one that perf never finished. */
#pragma once

#include <linux/perf_event.h>

/* How the name of an event begins if only the number of its unit is known. */
#define UNNAMED_UNIT "pmu"

/* A new name such as "cycles:u". `counter` is the part before the modifiers, or NULL. */
char *perf_event_name(const struct perf_event_attr *attr, const char *counter);
