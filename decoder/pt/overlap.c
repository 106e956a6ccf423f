#include "decoder/pt/overlap.h"

#include "decoder/pt/packets.h"

/* A shorter match without a PSB could be chance. */
enum {
	MIN_OVERLAP = 32
};

/* The length of the longest end of `earlier` that `later` begins with, in linear time. */
static size_t measure_join(struct cursor earlier, struct cursor later)
{
	const uint64_t base = 0x9e3779b97f4a7c15;
	uint64_t end_hash = 0, start_hash = 0, power = 1;
	size_t longest = 0;
	for (size_t size = 1; size <= MIN(earlier.left, later.left); size++, power *= base) {
		end_hash += earlier.at[earlier.left - size] * power;
		start_hash = start_hash * base + later.at[size - 1];
		if (end_hash == start_hash)
			longest = size;
	}
	return longest && !memcmp(earlier.at + earlier.left - longest, later.at, longest) ? longest
											  : 0;
}

/* Where the first copy of `part` in `whole` ends, or 0. */
static size_t end_of_copy(struct cursor whole, struct cursor part)
{
	const uint8_t *found = whole.left ? memmem(whole.at, whole.left, part.at, part.left) : NULL;
	return found ? found - whole.at + part.left : 0;
}

/* How much of `later` repeats `earlier` up to the end of either, judged from `anchor` on; or 0. */
static size_t match_from(struct cursor earlier, struct cursor later, size_t anchor, size_t least)
{
	cursor_take(&later, anchor);
	if (later.left < least)
		return 0;
	size_t size = end_of_copy(earlier, later) ? later.left : measure_join(earlier, later);
	return size >= least ? anchor + size : 0;
}

/* The same for a snapshot that reaches further back than the one before. */
static size_t match_within(struct cursor earlier, struct cursor later)
{
	cursor_take(&earlier, pt_find_psb(earlier.at, earlier.left));
	return earlier.left >= MIN_OVERLAP ? end_of_copy(later, earlier) : 0;
}

/* Returns the supposed overlap if its copies differ only within half of it, or else 0. */
static size_t confirm_despite_damage(struct cursor earlier, struct cursor later, size_t overlap)
{
	if (overlap > earlier.left)
		return 0;
	const uint8_t *copy = earlier.at + earlier.left - overlap;
	size_t size = MIN(overlap, later.left), start = 0, end = size;
	while (start < end && copy[start] == later.at[start])
		start++;
	while (start < end && copy[end - 1] == later.at[end - 1])
		end--;
	return end - start <= size / 2 ? size : 0;
}

/* Damage to either copy spares at least one end of the overlap. */
static size_t match_despite_damage(struct cursor earlier, struct cursor later, size_t first_psb)
{
	const size_t size = PSB_SIZE + MIN_OVERLAP;
	if (earlier.left < size)
		return 0;
	size_t by_end = end_of_copy(later, cursor_over(earlier.at + earlier.left - size, size));
	size_t end = later.left - first_psb >= size
			     ? end_of_copy(earlier, cursor_over(later.at + first_psb, size))
			     : 0;
	size_t by_start = end ? first_psb + size + earlier.left - end : 0;
	return confirm_despite_damage(earlier, later, by_end)
		       ?: confirm_despite_damage(earlier, later, by_start);
}

size_t pt_measure_overlap(struct cursor earlier, struct cursor later)
{
	if (!later.left)
		return 0;
	/* The bytes before it may have been overwritten while the snapshot was being copied. */
	size_t first_psb = pt_find_psb(later.at, later.left);
	size_t overlap = match_from(earlier, later, first_psb, PSB_SIZE)
				 ?: match_from(earlier, later, 0, MIN(MIN_OVERLAP, later.left));
	overlap = overlap ?: match_within(earlier, later);
	return overlap ?: match_despite_damage(earlier, later, first_psb);
}
