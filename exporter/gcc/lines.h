/* Finds which blocks of a function hold each source line, and gives the line its count. */
#pragma once

#include "exporter/gcc/graph.h"
#include "exporter/gcc/homes.h"

void lines_count(struct gcc_builder *builder, const struct graph *graph);
