/*
 * Call-chain clustering (C3), from Ottoni and Maher, "Optimizing Function Placement for Large-Scale
 * Data-Center Applications", CGO 2017. It knows no addresses and no symbols.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct call_node {
	uint64_t size; /* in bytes; not 0 */
	double work;   /* how much ran in it */
	uint64_t calls;
	uint32_t caller; /* the node that made most of those calls, if there are any */
	uint64_t calls_from_caller;
};

/* Returns a new array of uint32_t: the index of each struct call_node, in the order to link them.
 */
GArray *clusters_order(const GArray *nodes);
