/* What ran in the one binary of a per-binary format. */
#pragma once

#include "exporter/common/writer.h"

/* A view of a writer's input. It owns nothing. */
struct executed {
	const struct module *module;
	struct binary *binary;
	const struct range_count *ranges, *ranges_end;
	const struct branch_count *branches, *branches_end; /* those that start in the binary */
	bool is_whole;					    /* the rest never ran */
};

/* Fails if the binary was not found. */
bool executed_open(struct executed *code, const struct writer_input *input, GError **error);

/* The kind of one of `branches`. */
enum flow executed_flow(const struct executed *code, const struct branch_count *branch);

/* Neighbouring instructions, each of which ran `count` times. */
struct counted_block {
	uint64_t start, end; /* file offsets; `end` is exclusive */
	uint64_t count;
	enum isa isa;
};

/* Sums the ranges, which overlap, into a new sorted array of struct counted_block, which do not. */
GArray *executed_blocks(const struct executed *code);
