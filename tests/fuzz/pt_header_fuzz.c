/*
 * Intel PT's AUXTRACE_INFO record with its filter string, and what their values drive. The input is
 * the event's config, an address, and the record.
 */
#include "core/base/array.h"
#include "decoder/pt/filters.h"
#include "decoder/pt/timer.h"
#include "tests/fuzz/fuzz.h"

enum {
	PMU_TYPE = 8
};

static void use_filters(const GArray *filters, uint64_t address)
{
	struct module module = {.path = "/a"};
	struct space *space = space_new(0, NULL);
	space_map(space, &(struct mapping){.extent = {0x401000, 0x3000, 0x1000}, &module});
	bool is_excluded = filters_exclude(filters, space, address);
	ARRAY_FOREACH(struct filter, filter, filters) {
		uint64_t start;
		if (filter->stops && filter_locate(filter, space, &start))
			g_assert(is_excluded || address - start >= filter->size);
	}
	space_free(space);
}

static void use_timing(const struct pt_info *info, uint64_t payload)
{
	static const enum pt_kind kinds[] = {PT_TSC, PT_TMA, PT_CBR, PT_MTC, PT_CYC};
	struct pt_timer timer = {.info = info};
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		pt_timer_update(&timer, &(struct pt_item){kinds[i], .value = payload});
	if (info->clock.valid)
		kernel_time_of(&info->clock, pt_timer_now(&timer));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	struct perf_event event = {.attr = {.type = PMU_TYPE, .config = cursor_u64(&input)}};
	uint64_t address = cursor_u64(&input);
	g_autoptr(GPtrArray) events = g_ptr_array_new();
	g_ptr_array_add(events, &event);
	g_autoptr(GBytes) record = g_bytes_new(input.at, input.left);
	struct perf_file file = {.events.list = events};
	struct recording recording = {.file = &file, .trace_info = record};

	struct pt_info info;
	g_autoptr(GError) error = NULL;
	if (!pt_info_read(&recording, &info, &error))
		return 0;
	use_timing(&info, address);
	g_autoptr(GArray) filters = filters_parse(info.filter, &error);
	if (filters)
		use_filters(filters, address);
	return 0;
}
