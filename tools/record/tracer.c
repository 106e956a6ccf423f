#include "tools/record/tracer.h"

#include "core/base/array.h"

enum {
	/* In bytes of packets. A fragment is what one AUX record announces. */
	SYNC_PERIOD = 4096,
	FRAGMENT_SIZE = 256 * 1024,
};

struct span {
	uint64_t start, end;
};

struct tracer {
	struct perf_writer *writer;
	const struct protocol *protocol;
	struct encoder *encoder;
	struct perf_thread thread;
	GArray *mapped; /* of struct span */

	bool is_in_kernel;
	uint64_t position; /* of the next instruction, unless in the kernel */
	size_t next_sync;  /* a size of the fragment */
};

struct tracer *tracer_new(const char *path, const struct architecture *architecture, GError **error)
{
	const struct protocol *protocol = architecture->protocol;
	const struct perf_event_attr event = {
		.type = PMU_TYPE,
		.config = protocol->config,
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
	struct perf_writer *writer = perf_writer_new(path, &event, architecture->name, error);
	if (!writer)
		return NULL;
	perf_write_trace_info(writer, protocol->kind, protocol->info, protocol->info_count);

	struct tracer *tracer = g_new(struct tracer, 1);
	*tracer = (struct tracer){
		.writer = writer,
		.protocol = protocol,
		.encoder = g_malloc0(protocol->encoder_size),
		.mapped = ARRAY_OF(struct span),
		.is_in_kernel = true,
	};
	tracer->encoder->packets = g_string_new(NULL);
	return tracer;
}

void tracer_free(struct tracer *tracer)
{
	perf_writer_free(tracer->writer);
	g_string_free(tracer->encoder->packets, true);
	g_free(tracer->encoder);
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
	tracer->protocol->depart(tracer->encoder, why, address);
	tracer->is_in_kernel = true;
}

/* As on hardware, it takes an interrupt to drain the buffer. */
static void end_fragment(struct tracer *tracer)
{
	if (!tracer->is_in_kernel)
		tracer_depart(tracer, DEPARTURE_INTERRUPT, tracer->position);
	g_autoptr(GString) payload = tracer->protocol->payload(tracer->encoder);
	if (payload->len)
		perf_write_trace(tracer->writer, tracer->thread, (const uint8_t *)payload->str,
				 payload->len);
	g_string_truncate(tracer->encoder->packets, 0);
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

/* Says yes once per period. */
static bool claim_sync(struct tracer *tracer)
{
	size_t size = tracer->encoder->packets->len;
	if (size < tracer->next_sync)
		return false;
	tracer->next_sync = size + SYNC_PERIOD;
	return true;
}

static void arrive(struct tracer *tracer, uint64_t address)
{
	tracer->position = address;
	if (tracer->is_in_kernel) {
		if (claim_sync(tracer))
			tracer->protocol->sync(tracer->encoder);
		tracer->protocol->arrive(tracer->encoder, address);
		tracer->is_in_kernel = false;
	}
}

void tracer_run(struct tracer *tracer, uint64_t address, unsigned size)
{
	arrive(tracer, address);
	unsigned delay = tracer->protocol->interrupt_delay;
	bool can_delay = size >= delay;
	if (tracer->encoder->packets->len >= (can_delay ? FRAGMENT_SIZE : 2 * FRAGMENT_SIZE)) {
		tracer->position += can_delay ? delay : 0;
		end_fragment(tracer);
		arrive(tracer, tracer->position);
	}
}

void tracer_step(struct tracer *tracer, const struct step *step)
{
	tracer->position = step->target;
	if (tracer->protocol->step(tracer->encoder, step) && claim_sync(tracer))
		tracer->protocol->sync_at(tracer->encoder, step->target);
}

bool tracer_finish(struct tracer *tracer, GError **error)
{
	end_fragment(tracer);
	perf_write_exit(tracer->writer, tracer->thread);
	return perf_writer_finish(tracer->writer, error);
}
