#include "decoder/spe/spe.h"

#include "decoder/perf/switches.h"
#include "decoder/samples/choice.h"
#include "decoder/samples/tally.h"
#include "decoder/spe/packets.h"

enum {
	WINDOW_SIZE = 64 << 10
};

struct spe_reader {
	const struct recording *recording;
	struct summary *summary;
	struct tally *tally;
	GHashTable *switches_by_cpu;
	uint64_t period;
	bool timeless;
	uint8_t window[WINDOW_SIZE];
};

/* How far one buffer has been read. */
struct spe_stream {
	const struct buffer *buffer;
	const struct payload *payload;
	struct stats stats;
	bool is_snapshot, is_synchronized;
	trace_time_t latest, seen_until; /* of its records; and of those in earlier snapshots */
};

static const struct aux_record *aux_record_at(const struct buffer *buffer, uint64_t position)
{
	const struct aux_record *all = (const struct aux_record *)buffer->aux_records->data;
	size_t count = buffer->aux_records->len;
	size_t index = ARRAY_PARTITION(i, count, all[i].position + all[i].size < position);
	return index < count ? &all[index] : NULL;
}

/* Only root gets context ids. Failing all else, the AUX record at a thread's switch names it. */
static struct sample_id identify(const struct spe_reader *reader, const struct spe_stream *stream,
				 const struct spe_record *record, uint64_t end)
{
	const struct buffer *buffer = stream->buffer;
	const struct aux_record *aux = aux_record_at(buffer, end);
	const struct time_conversion *clock = &reader->recording->clock;
	bool is_timed = record->time && clock->valid && !reader->timeless;
	struct sample_id who = {-1, record->tid,
				is_timed ? kernel_time_of(clock, record->time)
				: aux	 ? aux->time
					 : stream->payload->time};
	const GArray *switches =
		g_hash_table_lookup(reader->switches_by_cpu, GINT_TO_POINTER(buffer->cpu));
	if (who.tid == -1 && buffer->cpu != -1 && is_timed && switches)
		who.tid = switches_thread_at(switches, who.time, (int64_t)record->address >= 0);
	else if (who.tid == -1)
		who.tid = aux && aux->tid != -1 ? aux->tid : buffer->tid;
	return who;
}

static void add_record(struct spe_reader *reader, struct spe_stream *stream,
		       const struct spe_record *record, uint64_t end)
{
	stream->is_synchronized = true;
	stream->latest = MAX(stream->latest, record->time);
	if (record->time && record->time <= stream->seen_until)
		return;
	reader->summary->has_timestamps |= record->time != 0;
	struct raw_sample sample =
		tally_sample_of(reader->tally, identify(reader, stream, record, end));
	struct raw_branch branch = {.from = record->address, .to = record->target};
	sample.cpu = stream->buffer->cpu;
	sample.address = record->address;
	sample.period = reader->period;
	sample.branches = &branch;
	sample.branch_count = record->target != 0;
	tally_add(reader->tally, &sample);
}

/* Returns how many bytes were used, which leaves out a record that the window cuts. */
static size_t read_window(struct spe_reader *reader, struct spe_stream *stream, uint64_t position,
			  size_t size)
{
	struct cursor bytes = cursor_over(reader->window, size);
	for (;;) {
		size_t before = bytes.left;
		struct spe_record record;
		enum spe_result result = spe_read_record(&bytes, &record);
		if (result == SPE_INCOMPLETE)
			return size - bytes.left;
		if (result == SPE_RECORD)
			add_record(reader, stream, &record, position + size - bytes.left);
		else
			stats_count_undecoded(&stream->stats, before - bytes.left,
					      stream->is_synchronized);
	}
}

/* A payload ends between records, but a snapshot begins anywhere, and overlaps the last. */
static void read_payload(struct spe_reader *reader, struct spe_stream *stream,
			 const struct payload *payload)
{
	stream->payload = payload;
	stream->is_synchronized = !stream->is_snapshot;
	stream->seen_until = stream->is_snapshot ? stream->latest : 0;
	stream->stats.trace_bytes += payload->size;
	uint64_t done = 0;
	for (size_t used = 1; used && done < payload->size; done += used) {
		size_t size = MIN(WINDOW_SIZE, payload->size - done);
		used = buffer_read(stream->buffer, payload->file_offset + done, size,
				   reader->window)
			       ? read_window(reader, stream, payload->position + done, size)
			       : 0;
	}
	stream->stats.loss[LOSS_MISSING_TRACE] += payload->size - done;
}

static void read_buffer(struct spe_reader *reader, const struct buffer *buffer, struct stats *stats)
{
	struct spe_stream stream = {.buffer = buffer, .stats = buffer->stats};
	ARRAY_FOREACH(struct aux_record, aux, buffer->aux_records)
		stream.is_snapshot |= (aux->flags & PERF_AUX_FLAG_OVERWRITE) != 0;
	ARRAY_FOREACH(struct payload, payload, buffer->payloads)
		read_payload(reader, &stream, payload);
	reader->summary->is_snapshot |= stream.is_snapshot;
	summary_add(reader->summary, buffer->cpu, buffer->cpu == -1 ? buffer->tid : -1,
		    &stream.stats);
	stats_add(stats, &stream.stats);
}

bool spe_decode(const struct recording *recording, const struct machine *machine,
		const struct decode_options *options, struct profile *profile,
		struct summary *summary, GError **error)
{
	g_autoptr(GHashTable) switches = switches_read(recording, SWITCHES_NONE, error);
	if (!switches)
		return false;
	const struct perf_event *event = trace_event(recording);
	struct sampling sampling = {event ? event->name : "arm_spe", false};
	struct tally *tally = tally_new(sampling, machine, options, profile, summary);
	summary->kind = INPUT_ARM_SPE;
	summary->per_thread = recording->per_thread;

	uint64_t period = event && !event->attr.freq ? event->attr.sample_period : 0;
	struct spe_reader reader = {.recording = recording,
				    .summary = summary,
				    .tally = tally,
				    .switches_by_cpu = switches,
				    .period = period ?: 1,
				    .timeless = options->timeless};
	for (size_t i = 0; i < recording->buffers->len; i++) {
		read_buffer(&reader, g_ptr_array_index(recording->buffers, i), &profile->stats);
		tell_progress(options, i + 1, recording->buffers->len);
	}
	tally_finish(tally);
	return true;
}
