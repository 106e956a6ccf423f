#include "tools/record/tracer.h"

#include "core/base/array.h"
#include "tools/record/etm_encoder.h"

enum {
	PMU_TYPE = 9, /* the kernel picks any free number */
	TRACE_ID = 0x10,

	/* In bytes of packets. A fragment is what one AUX record announces. */
	SYNC_PERIOD = 4096,
	FRAGMENT_SIZE = 256 * 1024,
};

/* One Cortex-A53 trace unit with every option off. */
static const uint64_t trace_info[] = {
	1,			      /* header version */
	(uint64_t)PMU_TYPE << 32 | 1, /* and the number of CPUs */
	0,			      /* not snapshot mode */
	0x4040404040404040,	      /* ETMv4 */
	0,			      /* CPU */
	7,			      /* the number of registers */
	1,			      /* TRCCONFIGR */
	TRACE_ID,		      /* TRCTRACEIDR */
	0x28000ea1,		      /* TRCIDR0 */
	0x4100f403,		      /* TRCIDR1 */
	0x488,			      /* TRCIDR2 */
	0,			      /* TRCIDR8 */
	0xcc,			      /* TRCAUTHSTATUS */
};

struct span {
	uint64_t start, end;
};

struct tracer {
	struct perf_writer *writer;
	struct etm_encoder encoder;
	struct perf_thread thread;
	GArray *mapped; /* of struct span */

	bool is_in_kernel;
	uint64_t position; /* of the next instruction, unless in the kernel */
	size_t next_sync;  /* a size of the fragment */
};

struct tracer *tracer_new(const char *path, GError **error)
{
	const struct perf_event_attr event = {
		.type = PMU_TYPE,
		.sample_period = 1,
		.exclude_kernel = true,
		.exclude_hv = true,
		.mmap = true,
		.mmap2 = true,
		.build_id = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
	};
	struct perf_writer *writer = perf_writer_new(path, &event, "aarch64", error);
	if (!writer)
		return NULL;
	perf_write_trace_info(writer, TRACE_CORESIGHT, trace_info, G_N_ELEMENTS(trace_info));

	struct tracer *tracer = g_new(struct tracer, 1);
	*tracer = (struct tracer){
		.writer = writer,
		.mapped = ARRAY_OF(struct span),
		.is_in_kernel = true,
	};
	etm_encoder_init(&tracer->encoder);
	return tracer;
}

void tracer_free(struct tracer *tracer)
{
	perf_writer_free(tracer->writer);
	etm_encoder_clear(&tracer->encoder);
	g_array_unref(tracer->mapped);
	g_free(tracer);
}

void tracer_exec(struct tracer *tracer, uint32_t pid, const char *name)
{
	tracer->thread = (struct perf_thread){pid, pid};
	perf_write_exec(tracer->writer, tracer->thread, name);
}

void tracer_depart(struct tracer *tracer, enum departure why, uint64_t address)
{
	static const enum etm_exception types[] = {
		[DEPARTURE_SYSCALL] = ETM_CALL,
		[DEPARTURE_FAULT] = ETM_DATA_FAULT,
		[DEPARTURE_INTERRUPT] = ETM_IRQ,
	};
	etm_put_exception(&tracer->encoder, types[why], address);
	tracer->is_in_kernel = true;
}

/* As on hardware, it takes an interrupt to drain the buffer. */
static void end_fragment(struct tracer *tracer)
{
	if (!tracer->is_in_kernel)
		tracer_depart(tracer, DEPARTURE_INTERRUPT, tracer->position);
	g_autoptr(GString) frames = etm_take_frames(&tracer->encoder, TRACE_ID);
	if (frames->len)
		perf_write_trace(tracer->writer, tracer->thread, (const uint8_t *)frames->str,
				 frames->len);
	tracer->next_sync = 0;
}

static bool replaces_code(struct tracer *tracer, struct span span)
{
	ARRAY_FOREACH(struct span, earlier, tracer->mapped) {
		if (earlier->start < span.end && span.start < earlier->end) {
			earlier->start = MIN(earlier->start, span.start);
			earlier->end = MAX(earlier->end, span.end);
			return true;
		}
	}
	g_array_append_val(tracer->mapped, span);
	return false;
}

void tracer_map(struct tracer *tracer, const struct perf_mapping *mapping)
{
	/* A fragment is decoded with the mappings at its end, which must still hold its code. */
	if (replaces_code(tracer, (struct span){mapping->start, mapping->start + mapping->size}))
		end_fragment(tracer);
	perf_write_mapping(tracer->writer, tracer->thread, mapping);
}

static bool sync_if_due(struct tracer *tracer)
{
	size_t size = tracer->encoder.packets->len;
	if (size < tracer->next_sync)
		return false;
	etm_put_sync(&tracer->encoder);
	tracer->next_sync = size + SYNC_PERIOD;
	return true;
}

static void arrive(struct tracer *tracer, uint64_t address)
{
	tracer->position = address;
	if (tracer->is_in_kernel) {
		sync_if_due(tracer);
		etm_put_trace_on(&tracer->encoder, address);
		tracer->is_in_kernel = false;
	}
}

void tracer_run(struct tracer *tracer, uint64_t address, unsigned count)
{
	arrive(tracer, address);
	/* perf drops the target of a branch just before an interrupt, so prefer another place. */
	if (tracer->encoder.packets->len >= (count ? FRAGMENT_SIZE : 2 * FRAGMENT_SIZE)) {
		tracer->position += count ? 4 : 0;
		end_fragment(tracer);
		arrive(tracer, tracer->position);
	}
}

void tracer_step(struct tracer *tracer, enum flow flow, bool taken, uint64_t target)
{
	tracer->position = target;
	if (!flow_is_branch(flow) && flow != FLOW_BARRIER)
		return;
	etm_put_atom(&tracer->encoder, taken || flow == FLOW_BARRIER);
	if (flow_is_indirect(flow))
		etm_put_address(&tracer->encoder, target);
	/* Only after an atom has a decoder caught up with the thread. */
	if (sync_if_due(tracer))
		etm_put_context(&tracer->encoder, target);
}

bool tracer_finish(struct tracer *tracer, GError **error)
{
	end_fragment(tracer);
	perf_write_exit(tracer->writer, tracer->thread);
	return perf_writer_finish(tracer->writer, error);
}
