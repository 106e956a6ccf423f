#include "decoder/pt/info.h"

#include <inttypes.h>

#include "core/base/error.h"
#include "core/perf_data/records.h"

#define DAMAGED "; the file is damaged, so record again"

/* perf has only ever appended words, so the record's size says which it holds. */
enum word {
	WORD_PMU_TYPE,
	WORD_TIME_SHIFT,
	WORD_TIME_MULTIPLIER,
	WORD_TIME_ZERO,
	WORD_HAS_TIME_ZERO,
	WORD_TSC_MASK,
	WORD_NO_RETURN_COMPRESSION_MASK,
	WORD_SWITCH_MODE,
	WORD_SNAPSHOT,
	WORD_PER_CPU,
	REQUIRED_WORDS,
	WORD_MTC_MASK = REQUIRED_WORDS,
	WORD_MTC_PERIOD_MASK,
	WORD_TSC_NUMERATOR,
	WORD_TSC_DENOMINATOR,
	WORD_CYCLES_MASK,
	WORD_NOMINAL_RATIO,
	WORD_FILTER_LENGTH,
	KNOWN_WORDS,
};

enum {
	CONFIG_EXPLICIT = 0,
	CONFIG_BRANCHES = 13,
	CONFIG_NO_TNT = 55
};

static const struct perf_event_attr *find_event(const struct perf_file *file, uint64_t type)
{
	EVLIST_FOREACH(event, &file->events)
		if (event->attr.type == type)
			return &event->attr;
	return NULL;
}

static bool traces_branches(uint64_t config)
{
	return !(config >> CONFIG_NO_TNT & 1) &&
	       (!(config >> CONFIG_EXPLICIT & 1) || config >> CONFIG_BRANCHES & 1);
}

static bool read_filter(struct cursor rest, uint64_t length, struct pt_info *info, GError **error)
{
	info->filter = "";
	if (!length)
		return true;
	const char *filter = (const char *)rest.at;
	if (length > rest.left || strnlen(filter, length) < length)
		return fail(error, ERROR_INPUT,
			    "the Intel PT address filter string has a bad length (%" PRIu64
			    ")" DAMAGED,
			    length);
	if (length == rest.left || filter[length])
		return fail(error, ERROR_INPUT,
			    "the Intel PT address filter string has no terminator" DAMAGED);
	info->filter = filter;
	return true;
}

static unsigned derive_nominal_ratio(const struct time_conversion *clock)
{
	/* A tick lasts multiplier / 2^shift ns, and the ratio is the number of them in 10 ns. */
	if (!clock->multiplier || clock->shift >= 64)
		return 0;
	unsigned __int128 twice = ((unsigned __int128)20 << clock->shift) / clock->multiplier;
	return MIN((twice + 1) / 2, UINT8_MAX);
}

static void read_timing(const uint64_t *words, uint64_t config, struct pt_info *info)
{
	struct time_conversion *clock = &info->clock;
	*clock = (struct time_conversion){.shift = words[WORD_TIME_SHIFT],
					  .multiplier = words[WORD_TIME_MULTIPLIER],
					  .zero = words[WORD_TIME_ZERO],
					  .mask = UINT64_MAX};
	clock->valid = config & words[WORD_TSC_MASK] && words[WORD_HAS_TIME_ZERO] &&
		       clock->multiplier && clock->shift < 64;
	uint64_t period_mask = words[WORD_MTC_PERIOD_MASK];
	info->mtc_shift =
		period_mask ? (config & period_mask) >> __builtin_ctzll(period_mask) & 0xf : 0;
	if ((uint32_t)words[WORD_TSC_NUMERATOR] && (uint32_t)words[WORD_TSC_DENOMINATOR]) {
		info->tsc_numerator = words[WORD_TSC_NUMERATOR];
		info->tsc_denominator = words[WORD_TSC_DENOMINATOR];
	}
	info->nominal_ratio = (uint8_t)words[WORD_NOMINAL_RATIO] ?: derive_nominal_ratio(clock);
}

bool pt_info_read(const struct recording *recording, struct pt_info *info, GError **error)
{
	struct cursor record = cursor_over_bytes(recording->trace_info);
	if (record.left / 8 < REQUIRED_WORDS)
		return fail(error, ERROR_INPUT, "the Intel PT header is too short" DAMAGED);
	uint64_t words[KNOWN_WORDS];
	for (size_t i = 0; i < KNOWN_WORDS; i++)
		words[i] = cursor_u64(&record);

	const struct perf_event_attr *event = find_event(recording->file, words[WORD_PMU_TYPE]);
	if (!event)
		return fail(error, ERROR_INPUT, "the Intel PT header matches no event" DAMAGED);
	if (!traces_branches(event->config))
		return fail(error, ERROR_UNSUPPORTED,
			    "Intel PT was recorded without branches; record again without branch=0 "
			    "and notnt");
	*info = (struct pt_info){
		.switch_mode = MIN(words[WORD_SWITCH_MODE], SWITCHES_CPU_WIDE),
		.is_snapshot = words[WORD_SNAPSHOT],
		.counts_cycles = event->config & words[WORD_CYCLES_MASK],
		.compresses_returns = !(event->config & words[WORD_NO_RETURN_COMPRESSION_MASK]),
	};
	read_timing(words, event->config, info);
	info->clock.valid &= perf_events_are_timed(recording->file);
	return read_filter(record, words[WORD_FILTER_LENGTH], info, error);
}
