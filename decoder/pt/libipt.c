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
