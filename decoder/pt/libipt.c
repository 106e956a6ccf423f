#include "decoder/pt/libipt.h"

#include "core/base/array.h"
#include "decoder/pt/filters.h"

enum {
	MAX_RANGES = 4,
	RANGE_FILTERS = 1,
	RANGE_STOPS = 2
};

static void set_errata(struct pt_config *config, struct intel_cpu cpu)
{
	if (cpu.family) {
		config->cpu = (struct pt_cpu){pcv_intel, cpu.family, cpu.model, cpu.stepping};
		pt_cpu_errata(&config->errata, &config->cpu);
	}
	/* These do no harm on any CPU, and the native engine always allows for them. */
	config->errata.bdm70 = true;  /* a FUP in a PSB just before tracing starts */
	config->errata.skd007 = true; /* an overflow inside a CYC */
	config->errata.skl014 = true; /* a TIP.PGD without an address at a filter's edge */
	config->errata.skd010 = true; /* no FUP after an overflow, but a TIP or TIP.PGD */
}

struct pt_insn_decoder *libipt_new(const struct pt_session *session, const GByteArray *trace,
				   read_memory_callback_t *read_code, void *self)
{
	struct pt_config config;
	pt_config_init(&config);
	config.begin = trace->data;
	config.end = trace->data + trace->len;
	config.cpuid_0x15_ebx = session->info.tsc_numerator;
	config.cpuid_0x15_eax = session->info.tsc_denominator;
	config.mtc_freq = session->info.mtc_shift;
	config.nom_freq = session->info.nominal_ratio;
	set_errata(&config, session->cpu);
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
	if (!decoder)
		g_error("out of memory");
	pt_image_set_callback(pt_insn_get_image(decoder), read_code, self);
	return decoder;
}

void libipt_set_filters(struct pt_insn_decoder *decoder, const GArray *filters,
			const struct space *space)
{
	/* libipt expects one address space per decoder, but reads its configuration afresh. */
	struct pt_conf_addr_filter *set =
		(struct pt_conf_addr_filter *)&pt_insn_get_config(decoder)->addr_filter;
	uint64_t *bounds[MAX_RANGES][2] = {{&set->addr0_a, &set->addr0_b},
					   {&set->addr1_a, &set->addr1_b},
					   {&set->addr2_a, &set->addr2_b},
					   {&set->addr3_a, &set->addr3_b}};
	set->config.addr_cfg = 0;
	size_t count = 0;
	ARRAY_FOREACH(struct filter, filter, filters) {
		uint64_t start;
		if (count == MAX_RANGES || !filter_locate(filter, space, &start))
			continue;
		set->config.addr_cfg |= (filter->stops ? RANGE_STOPS : RANGE_FILTERS) << 4 * count;
		*bounds[count][0] = start;
		*bounds[count++][1] = start + filter->size - 1;
	}
}

static void append_mode(GByteArray *to, bool is_32_bit)
{
	pt_append(to, PT_MODE_HEADER | (is_32_bit ? PT_32_BIT : PT_64_BIT) << 8, 2);
}

/* libipt decodes nothing before a MODE.Exec, so a PSB without one is given the last. */
static void append_from_psb(GByteArray *to, const uint8_t *trace, size_t size, bool is_32_bit)
{
	g_byte_array_append(to, trace, PSB_SIZE);
	if (!pt_read_status(trace, size).has_mode)
		append_mode(to, is_32_bit);
	g_byte_array_append(to, trace + PSB_SIZE, size - PSB_SIZE);
}

/* Where the packets of flow end, short of any that is malformed or cut. */
struct ending {
	size_t size;
	bool lacks_tip, is_malformed, is_cut;
};

static struct ending find_ending(const GByteArray *bytes)
{
	struct pt_parser parser = {.bytes = cursor_over(bytes->data, bytes->len)};
	struct ending ending = {0};
	for (bool needs_tip = false; parser.bytes.left;) {
		struct pt_item item = pt_parser_next(&parser);
		ending.is_cut = item.kind == PT_END;
		ending.is_malformed = item.kind == PT_BAD;
		if (ending.is_cut || ending.is_malformed)
			break;
		if (item.kind <= PT_FUP || item.kind == PT_OVERFLOW) {
			ending.size = bytes->len - parser.bytes.left;
			ending.lacks_tip = item.kind == PT_FUP && needs_tip;
		}
		needs_tip = pt_fup_needs_tip(item, needs_tip);
	}
	return ending;
}

/* libipt reads ahead, and drops what came just before a bad packet or half of an event. */
static void end_cleanly(GByteArray *bytes, struct ending ending)
{
	const uint8_t tip_disable = 0x01;
	g_byte_array_append(g_byte_array_set_size(bytes, ending.size), &tip_disable,
			    ending.lacks_tip);
}

struct psb_segment psb_segment_at(const GByteArray *chunk, size_t start, bool is_32_bit)
{
	const uint8_t *trace = chunk->data + start;
	size_t size = chunk->len - start;
	size_t next = PSB_SIZE + pt_find_psb(trace + PSB_SIZE, size - PSB_SIZE);
	struct psb_segment segment = {
		.bytes = g_byte_array_new(),
		.end = start + next,
		.opening = pt_read_status(trace, next),
	};
	append_from_psb(segment.bytes, trace, next, is_32_bit);
	segment.shift = (ptrdiff_t)segment.end - segment.bytes->len;
	struct ending ending = find_ending(segment.bytes);
	segment.is_malformed = ending.is_malformed || (ending.is_cut && next < size);
	if (!segment.is_malformed)
		segment.closing = pt_read_status(trace + next, size - next);
	if (!segment.closing.size)
		end_cleanly(segment.bytes, ending);
	segment.closing_offset = segment.bytes->len;
	if (segment.closing.size)
		append_from_psb(segment.bytes, trace + next, segment.closing.size, is_32_bit);
	return segment;
}

size_t psb_segment_used(const struct psb_segment *segment, size_t offset, size_t reported)
{
	struct pt_parser parser = {.bytes = cursor_over(segment->bytes->data, offset)};
	size_t used = offset;
	while (parser.bytes.left) {
		size_t start = offset - parser.bytes.left;
		enum pt_kind kind = pt_parser_next(&parser).kind;
		if (kind <= PT_BAD)
			break;
		if (kind == PT_OVERFLOW && start >= reported)
			used = start;
		else if (kind < PT_FUP)
			used = offset;
	}
	return used;
}

void psb_segment_resume(struct psb_segment *segment, const struct pt_resync *resync,
			struct pt_item next)
{
	g_autoptr(GByteArray) old = segment->bytes;
	GByteArray *bytes = g_byte_array_append(g_byte_array_new(), old->data, PSB_SIZE);
	pt_timer_write(&resync->timer, bytes);
	append_mode(bytes, resync->is_32_bit);
	pt_append(bytes, 0x2302, 2); /* PSBEND */
	if (next.has_address) {
		pt_append(bytes, 0xd1, 1); /* TIP.PGE, with a whole address */
		pt_append(bytes, next.value, sizeof(next.value));
	}
	size_t cut = MIN(pt_resync_offset(resync) - segment->shift, segment->closing_offset);
	segment->shift += (ptrdiff_t)cut - bytes->len;
	segment->closing_offset = segment->closing_offset - cut + bytes->len;
	segment->opening.time = pt_timer_now(&resync->timer);
	segment->bytes = g_byte_array_append(bytes, old->data + cut, old->len - cut);
}
