/*
 * Makes a long recording from a short one, for tools/bench/scale. The same threads run everything
 * again and again, and each copy's records and timestamps come after those of the last. It takes
 * per-CPU trace with whole timestamps, in a plain file in which no sink is shared.
 */
#include <stdio.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/profile/profile.h"
#include "decoder/coresight/frames.h"
#include "decoder/coresight/packets.h"
#include "decoder/coresight/units.h"
#include "decoder/pt/info.h"
#include "decoder/pt/packets.h"

#define TICKS_PER_COPY (UINT64_C(1) << 34)

enum {
	DATA_SECTION_AT = 40,
	FEATURE_BITS_AT = 72,
	TSC_SIZE = 7,
	AUX_POSITION_AT = 0,
	AUXTRACE_POSITION_AT = 8,
	AUXTRACE_REFERENCE_AT = 16,
	AUXTRACE_CPU_AT = 32,
};

struct copier {
	const struct recording *recording;
	const uint8_t *file;
	struct time_conversion clock;
	GArray *units; /* NULL for Intel PT */
	uint64_t number;
};

static void add_to(uint8_t *word, uint64_t more)
{
	uint64_t sum = GUINT64_TO_LE(load_u64(word) + more);
	memcpy(word, &sum, sizeof(sum));
}

static void delay_pt(uint8_t *trace, size_t size, uint64_t ticks)
{
	struct pt_parser parser = {.bytes = cursor_over(trace, size)};
	for (struct pt_item item; (item = pt_parser_next(&parser)).kind != PT_END;) {
		uint64_t time = GUINT64_TO_LE(item.value + ticks);
		if (item.kind == PT_TSC)
			memcpy(trace + size - parser.bytes.left - TSC_SIZE, &time, TSC_SIZE);
	}
}

/* A byte of a stream, in its frame. One at an even place keeps its low bit in the frame's last. */
static uint8_t framed_byte(const uint8_t *frames, size_t at)
{
	uint8_t flags = frames[at | (FRAME_SIZE - 1)];
	return frames[at] | (at % 2 ? 0 : flags >> at % FRAME_SIZE / 2 & 1);
}

static void set_framed_byte(uint8_t *frames, size_t at, uint8_t value)
{
	uint8_t change = framed_byte(frames, at) ^ value, low_bit = at % 2 ? 0 : change & 1;
	frames[at] ^= change ^ low_bit;
	frames[at | (FRAME_SIZE - 1)] ^= low_bit << at % FRAME_SIZE / 2;
}

static void delay_etm(uint8_t *frames, size_t size, const struct trace_unit *unit, uint64_t ticks)
{
	g_autofree uint32_t *places = g_new(uint32_t, size);
	g_autofree uint8_t *stream = g_malloc(size);
	size_t count = 0;
	for (size_t at = 0; at < size; at++) {
		if (at % FRAME_SIZE == FRAME_SIZE - 1 || (at % 2 == 0 && frames[at] & 1))
			continue;
		stream[count] = framed_byte(frames, at);
		places[count++] = at;
	}
	struct etm_parser parser = parser_over(stream, count, unit);
	for (enum packet_kind kind = PACKET_OTHER; kind != PACKET_END;) {
		size_t at = count - parser.bytes.left;
		kind = parser_next(&parser).kind;
		uint64_t time = parser.time + ticks;
		for (; kind == PACKET_TIMESTAMP && ++at < count - parser.bytes.left; time >>= 7)
			set_framed_byte(frames, places[at], (stream[at] & 0x80) | (time & 0x7f));
	}
}

/* How far the positions of a copy lie beyond the original's. */
static uint64_t distance(const struct copier *copier, int32_t cpu)
{
	const GPtrArray *buffers = copier->recording->buffers;
	for (size_t i = 0; i < buffers->len; i++) {
		const struct buffer *buffer = g_ptr_array_index(buffers, i);
		const struct payload *last =
			&g_array_index(buffer->payloads, struct payload, buffer->payloads->len - 1);
		if (buffer->cpu == cpu)
			return copier->number * (last->position + last->size);
	}
	return 0;
}

static void write_record(const struct copier *copier, const struct perf_record *record)
{
	const struct time_conversion *clock = &copier->clock;
	uint64_t ticks = copier->number * TICKS_PER_COPY;
	size_t size = record->body.left;
	g_autofree uint8_t *body = g_memdup2(record->body.at, size);
	g_autofree uint8_t *trace =
		g_memdup2(copier->file + record->payload.offset, record->payload.size);
	if (record->event) {
		const uint64_t from_time_on = PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
					      PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
					      PERF_SAMPLE_IDENTIFIER;
		add_to(body + size - size_of_words(record->event->attr.sample_type & from_time_on),
		       clock->valid ? kernel_time_of(clock, ticks) - kernel_time_of(clock, 0)
				    : ticks);
	}
	if (record->type == PERF_RECORD_AUX)
		add_to(body + AUX_POSITION_AT, distance(copier, record->cpu));
	if (record->type == PERF_RECORD_AUXTRACE) {
		int32_t cpu = load_u32(body + AUXTRACE_CPU_AT);
		add_to(body + AUXTRACE_POSITION_AT, distance(copier, cpu));
		add_to(body + AUXTRACE_REFERENCE_AT, ticks);
		if (copier->units)
			delay_etm(trace, record->payload.size, units_find_cpu(copier->units, cpu),
				  ticks);
		else
			delay_pt(trace, record->payload.size, ticks);
	}
	struct perf_event_header header = {record->type, record->misc, sizeof(header) + size};
	fwrite(&header, sizeof(header), 1, stdout);
	if (body)
		fwrite(body, 1, size, stdout);
	if (trace)
		fwrite(trace, 1, record->payload.size, stdout);
}

static bool recurs(uint32_t type)
{
	return type == PERF_RECORD_AUX || type == PERF_RECORD_AUXTRACE ||
	       type == PERF_RECORD_ITRACE_START || type == PERF_RECORD_SWITCH ||
	       type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static void write_copies(struct copier *copier, uint64_t copies)
{
	for (; copier->number < copies; copier->number++) {
		g_autoptr(PerfRecords) records = perf_records_new(copier->recording->file);
		for (struct perf_record record; perf_records_next(records, &record);)
			if (recurs(record.type) ||
			    copier->number == (record.type == PERF_RECORD_EXIT ? copies - 1 : 0))
				write_record(copier, &record);
	}
}

static void write_file(struct copier *copier, uint64_t copies)
{
	uint64_t start = load_u64(copier->file + DATA_SECTION_AT);
	uint64_t end = start + load_u64(copier->file + DATA_SECTION_AT + 8);
	fwrite(copier->file, 1, start, stdout);
	write_copies(copier, copies);

	uint64_t growth = ftello(stdout) - end, size = copier->recording->file->size - end;
	g_autofree uint8_t *features = g_memdup2(copier->file + end, size);
	for (size_t bit = 0, count = 0; bit < PERF_FEATURE_BITS; bit++)
		if (copier->file[FEATURE_BITS_AT + bit / 8] >> bit % 8 & 1)
			add_to(features + sizeof(struct perf_section) * count++, growth);
	fwrite(features, 1, size, stdout);
	fseeko(stdout, DATA_SECTION_AT + 8, SEEK_SET);
	fwrite(&(uint64_t){GUINT64_TO_LE(end - start + growth)}, 8, 1, stdout);
}

static void list_nothing(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const struct boot *so_far,
			 G_GNUC_UNUSED kernel_part_fn *add, G_GNUC_UNUSED void *add_self)
{
}

static void ignore_boot(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const struct boot *boot)
{
}

static bool repeat(const char *path, uint64_t copies, GError **error)
{
	struct code_provider code = {.list_unrecorded = list_nothing, .set_boot = ignore_boot};
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(Machine) machine = machine_new(&profile->modules, &code);
	g_autoptr(Recording) recording = recording_read(path, machine, &profile->stats, error);
	g_autoptr(GMappedFile) file = recording ? g_mapped_file_new(path, false, error) : NULL;
	if (!file)
		return false;
	const struct perf_part *part = &g_array_index(recording->file->parts, struct perf_part, 0);
	if (!recording->buffers->len || recording->per_thread || !part->is_whole ||
	    recording->file->is_compressed || !perf_events_are_timed(recording->file))
		return fail(error, ERROR_UNSUPPORTED,
			    "it is not a plain file of per-CPU trace with times");
	bool is_pt = recording->trace_kind == TRACE_INTEL_PT;
	g_autoptr(GArray) units = is_pt ? NULL : units_from_recording(recording, error);
	struct pt_info info;
	if (is_pt ? !pt_info_read(recording, &info, error) : !units)
		return false;
	struct copier copier = {recording, (const uint8_t *)g_mapped_file_get_contents(file),
				is_pt ? info.clock : recording->clock, units, 0};
	write_file(&copier, copies);
	return (!fflush(stdout) && !ferror(stdout)) ||
	       fail(error, ERROR_OUTPUT, "cannot write its copies");
}

int main(int argc, char **argv)
{
	uint64_t copies;
	if (argc != 3 || !g_ascii_string_to_unsigned(argv[2], 10, 1, 100, &copies, NULL) ||
	    ftello(stdout)) {
		fputs("Usage: bench-repeat RECORDING COPIES > FILE\n", stderr);
		return 2;
	}
	g_autoptr(GError) error = NULL;
	if (repeat(argv[1], copies, &error))
		return EXIT_SUCCESS;
	fprintf(stderr, "bench-repeat: %s: %s\n", argv[1], error->message);
	return EXIT_FAILURE;
}
