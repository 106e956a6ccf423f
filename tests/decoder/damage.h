/* What the random runs of both protocols share: their choice of modes, and of damage. */
#pragma once

#include "tests/support/check.h"

enum {
	MIXED_MODES = 64
};

/* Spreads a number below MIXED_MODES over eight flags, so that any three meet in every way. */
static inline int mixed_mode(int number)
{
	return number | __builtin_parity(number & 007) << 6 | __builtin_parity(number & 070) << 7;
}

enum damage_kind {
	DAMAGE_NONE,
	DAMAGE_NOISE,
	DAMAGE_ZEROS,
	DAMAGE_ONES,
	DAMAGE_BIT,
	DAMAGE_KINDS
};

struct damage {
	enum damage_kind kind;
	bool is_of_cpu; /* all its records; else one record */
	int victim;
};

static inline bool damage_hits(struct damage damage, int record, int cpu)
{
	return damage.kind && damage.victim == (damage.is_of_cpu ? cpu : record);
}

/* Overwrites a stretch, which half of the time reaches to the start or the end. */
static inline void damage_bytes(struct damage damage, GRand *random, uint8_t *bytes, int size)
{
	int start = g_rand_int_range(random, 0, size), reach = g_rand_int_range(random, 0, 4);
	int end = reach == 0 ? size : g_rand_int_range(random, start, size) + 1;
	if (damage.kind == DAMAGE_BIT) {
		bytes[start] ^= 1 << g_rand_int_range(random, 0, 8);
		return;
	}
	for (int i = reach == 1 ? 0 : start; i < end; i++)
		bytes[i] = damage.kind == DAMAGE_NOISE	? g_rand_int(random)
			   : damage.kind == DAMAGE_ONES ? UINT8_MAX
							: 0;
}
