#include "decoder/pt/timer.h"

enum {
	TMA_BITS = 16,
	MTC_BITS = 8,
	MAX_TICKS_SINCE_CRYSTAL = 511,
};

trace_time_t pt_timer_now(const struct pt_timer *timer)
{
	if (!timer->anchor || !timer->core_ratio)
		return timer->anchor;
	return timer->anchor + timer->cycles * timer->info->nominal_ratio / timer->core_ratio;
}

static void set_anchor(struct pt_timer *timer, trace_time_t time)
{
	timer->anchor = time;
	timer->cycles = 0;
}

static void tie_crystal(struct pt_timer *timer, uint64_t payload)
{
	/* The packet also says how many TSC ticks ago the crystal last ticked. */
	timer->crystal_start = timer->anchor ? timer->anchor - bit_field(payload, 32, 24) : 0;
	timer->crystal_ticks = 0;
	timer->crystal = bit_field(payload, TMA_BITS - 1, 0);
	timer->crystal_mask = (1U << MIN(timer->info->mtc_shift + MTC_BITS, TMA_BITS)) - 1;
}

static trace_time_t crystal_time(const struct pt_timer *timer)
{
	const struct pt_info *info = timer->info;
	return timer->crystal_start +
	       timer->crystal_ticks * info->tsc_numerator / info->tsc_denominator;
}

static void advance_crystal(struct pt_timer *timer, uint8_t payload)
{
	const struct pt_info *info = timer->info;
	if (!timer->crystal_start || !info->tsc_denominator)
		return;
	uint32_t crystal = (uint32_t)payload << info->mtc_shift;
	timer->crystal_ticks += (crystal - timer->crystal) & timer->crystal_mask;
	timer->crystal = crystal;
	timer->crystal_mask = (1U << (info->mtc_shift + MTC_BITS)) - 1;
	set_anchor(timer, crystal_time(timer));
}

void pt_timer_update(struct pt_timer *timer, const struct pt_item *item)
{
	switch (item->kind) {
	case PT_TSC:
		set_anchor(timer, item->value);
		timer->crystal_start = 0;
		break;
	case PT_TMA:
		tie_crystal(timer, item->value);
		break;
	case PT_MTC:
		advance_crystal(timer, item->value);
		break;
	case PT_CYC:
		timer->cycles += item->value;
		break;
	case PT_CBR:
		set_anchor(timer, pt_timer_now(timer));
		timer->core_ratio = (uint8_t)item->value;
		break;
	default:
		break;
	}
}

void pt_timer_write(const struct pt_timer *timer, GByteArray *packets)
{
	if (timer->anchor)
		pt_append(packets, 0x19 | timer->anchor << 8, 8); /* TSC */
	if (timer->crystal_start && timer->info->tsc_denominator) {
		uint64_t since = MIN(timer->anchor - crystal_time(timer), MAX_TICKS_SINCE_CRYSTAL);
		pt_append(packets, 0x7302, 2); /* TMA */
		pt_append(packets, (uint16_t)timer->crystal | since << 24, 5);
	}
	if (timer->core_ratio)
		pt_append(packets, 0x0302 | timer->core_ratio << 16, 4); /* CBR */
}
