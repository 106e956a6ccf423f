#include "decoder/perf/recording.h"

#include "core/base/array.h"
#include "core/base/error.h"
#include "core/base/memory.h"
#include "decoder/perf/sideband/android.h"
#include "decoder/perf/sideband/sideband.h"

/* Only a damaged record claims to have lost more. */
#define MAX_LOST (UINT64_C(1) << 44)

enum {
	RECORDS_PER_MEMORY_CHECK = 4096
};

/* What the pass needs and the recording does not keep. */
struct first_pass {
	struct recording *recording;
	struct stats *stats;
	GHashTable *buffer_by_owner;
	GArray *aux_records;
	uint64_t cpu_payloads, thread_payloads;
	uint64_t lost_by_records, lost_by_counters;
};

static void *owner_key(bool is_thread, int32_t number)
{
	return GSIZE_TO_POINTER((uint64_t)is_thread << 32 | (uint32_t)number);
}

static void add_payload(struct first_pass *pass, const struct perf_record *record)
{
	struct cursor body = record->body;
	struct payload payload = {
		.size = record->payload.size,
		.file_offset = record->payload.offset,
		.time = record->time,
	};
	cursor_u64(&body);
	payload.position = cursor_u64(&body);
	payload.reference = cursor_u64(&body);
	cursor_u32(&body); /* an index, which is not the CPU */
	int32_t tid = cursor_u32(&body), cpu = cursor_u32(&body);
	if (body.overrun || !payload.size || payload.position + payload.size < payload.position)
		return;

	++*(cpu == -1 ? &pass->thread_payloads : &pass->cpu_payloads);
	void *owner = owner_key(cpu == -1, cpu == -1 ? tid : cpu);
	struct buffer *buffer = g_hash_table_lookup(pass->buffer_by_owner, owner);
	if (!buffer) {
		buffer = buffer_new(fileno(pass->recording->file->stream), cpu, tid);
		g_hash_table_insert(pass->buffer_by_owner, owner, buffer);
		g_ptr_array_add(pass->recording->buffers, buffer);
	}
	g_array_append_val(buffer->payloads, payload);
}

/* A recorder writes buffers of one kind, so a few payloads of the other have damaged headers. */
static bool choose_buffers(struct first_pass *pass, GError **error)
{
	struct recording *recording = pass->recording;
	if (pass->cpu_payloads && pass->cpu_payloads == pass->thread_payloads)
		return fail(error, ERROR_UNSUPPORTED,
			    "the recording mixes per-thread and per-CPU trace buffers; record "
			    "again, either with --per-thread or without it");
	recording->per_thread = pass->thread_payloads > pass->cpu_payloads;
	recording->file->data_is_cut |= pass->cpu_payloads && pass->thread_payloads;
	for (size_t i = recording->buffers->len; i--;) {
		const struct buffer *buffer = g_ptr_array_index(recording->buffers, i);
		if ((buffer->cpu == -1) != recording->per_thread)
			g_ptr_array_remove_index(recording->buffers, i);
	}
	return true;
}

static void add_aux_record(struct first_pass *pass, const struct perf_record *record)
{
	struct cursor body = record->body;
	struct aux_record aux = {.time = record->time, .tid = record->tid, .cpu = record->cpu};
	aux.position = cursor_u64(&body);
	aux.size = cursor_u64(&body);
	aux.flags = cursor_u64(&body);
	if (aux.flags & PERF_AUX_FLAG_OVERWRITE) {
		/* In snapshot mode the record gives the end of its range. */
		aux.size = MIN(aux.size, aux.position);
		aux.position -= aux.size;
	}
	if (!body.overrun && aux.size <= MAX_TRACE_SIZE && aux.position + aux.size >= aux.position)
		g_array_append_val(pass->aux_records, aux);
}

/* The drivers of SPE and TRBE each have their own meaning for a collision. */
static void count_flagged_losses(uint64_t flags, enum trace_kind kind, struct stats *stats)
{
	bool is_snapshot = flags & PERF_AUX_FLAG_OVERWRITE;
	if (!is_snapshot && flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL))
		stats->loss[LOSS_TRUNCATED]++;
	if (flags & PERF_AUX_FLAG_COLLISION && kind == TRACE_ARM_SPE)
		stats->loss[LOSS_COLLISION]++;
	else if (flags & PERF_AUX_FLAG_COLLISION && !is_snapshot)
		stats->loss[LOSS_WRAPPED]++;
}

static void assign_aux_records(struct first_pass *pass)
{
	bool per_thread = pass->recording->per_thread;
	ARRAY_FOREACH(struct aux_record, aux, pass->aux_records) {
		int32_t owner = per_thread ? aux->tid : aux->cpu;
		struct buffer *buffer =
			g_hash_table_lookup(pass->buffer_by_owner, owner_key(per_thread, owner));
		bool is_snapshot = aux->flags & PERF_AUX_FLAG_OVERWRITE;
		count_flagged_losses(aux->flags, pass->recording->trace_kind,
				     buffer ? &buffer->stats : pass->stats);
		if (buffer)
			g_array_append_val(buffer->aux_records, *aux);
		else if (owner != -1 && !is_snapshot)
			pass->stats->loss[LOSS_MISSING_TRACE] += aux->size;
	}
}

static struct time_conversion parse_clock(struct cursor body)
{
	struct time_conversion clock = {.mask = UINT64_MAX};
	clock.shift = cursor_u64(&body);
	clock.multiplier = cursor_u64(&body);
	clock.zero = cursor_u64(&body);
	clock.valid = !body.overrun && clock.multiplier && clock.shift < 64;

	uint64_t epoch = cursor_u64(&body), mask = cursor_u64(&body);
	bool has_zero = cursor_u8(&body), is_short = cursor_u8(&body);
	if (!body.overrun)
		clock.valid &= has_zero;
	if (is_short) {
		clock.epoch = epoch;
		clock.mask = mask;
	}
	return clock;
}

static uint64_t read_lost(struct cursor *body)
{
	uint64_t count = cursor_u64(body);
	return count <= MAX_LOST ? count : 1;
}

static void add_lost(struct first_pass *pass, struct cursor body)
{
	if (cursor_u64(&body) == LOST_THREADS_ID)
		pass->stats->loss[LOSS_UNRECORDED] += read_lost(&body);
	else
		pass->lost_by_records += read_lost(&body);
}

static void add_lost_samples(struct first_pass *pass, const struct perf_record *record)
{
	struct cursor body = record->body;
	uint64_t count = read_lost(&body);
	if (record->misc & PERF_LOST_SAMPLES_WERE_FILTERED)
		return;
	/* perf ends with each counter's total, in a blank trailer. LOST records overlap with it. */
	if (record->event && record->event->attr.read_format & PERF_FORMAT_LOST && record->tid <= 0)
		pass->lost_by_counters += count;
	else
		pass->stats->loss[LOSS_SAMPLES] += count;
}

static void add_feature(struct perf_file *file, const struct perf_record *record)
{
	struct cursor body = record->body;
	uint64_t feature = cursor_u64(&body);
	if (feature < PERF_FEATURE_BITS && !file->features[feature].size)
		file->features[feature] = record->payload;
}

static void add_switch(struct recording *recording, const struct perf_record *record)
{
	struct cursor body = record->body;
	struct switch_record entry = {.time = record->time,
				      .cpu = record->cpu,
				      .tid = record->tid,
				      .named_tid = cursor_u64(&body) >> 32,
				      .type = record->type,
				      .is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT};
	if (recording->trace_kind == TRACE_INTEL_PT || recording->trace_kind == TRACE_ARM_SPE)
		g_array_append_val(recording->switch_records, entry);
}

static void add_record(struct first_pass *pass, const struct perf_record *record)
{
	struct recording *recording = pass->recording;
	struct cursor body = record->body;
	switch (record->type) {
	case PERF_RECORD_FEATURE:
		add_feature(recording->file, record);
		break;
	case PERF_RECORD_AUXTRACE:
		add_payload(pass, record);
		break;
	case PERF_RECORD_AUX:
		add_aux_record(pass, record);
		break;
	case PERF_RECORD_AUXTRACE_INFO:
		recording->trace_kind = (uint32_t)cursor_u64(&body);
		g_bytes_unref(recording->trace_info);
		recording->trace_info = g_bytes_new(body.at, body.left);
		break;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		g_array_append_vals(recording->hardware_ids,
				    &(struct hardware_id){cursor_u64(&body), record->cpu}, 1);
		break;
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		add_switch(recording, record);
		break;
	case PERF_RECORD_TIME_CONV:
		recording->clock = parse_clock(body);
		break;
	case PERF_RECORD_LOST:
		add_lost(pass, body);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		add_lost_samples(pass, record);
		break;
	default:
		evlist_update(&recording->file->events, record->type, body);
		break;
	}
}

static uint64_t trace_unit_type(const struct recording *recording)
{
	struct cursor info = cursor_over_bytes(recording->trace_info);
	uint64_t first = cursor_u64(&info), second = cursor_u64(&info), third = cursor_u64(&info);
	if (recording->trace_kind == TRACE_CORESIGHT)
		return second >> 32;
	/* SPE's first header has two words. Later ones begin with their version and length. */
	return recording->trace_kind == TRACE_ARM_SPE && !info.overrun ? third : first;
}

/* The kernel picks a trace unit's number anew, so its attributes alone give no useful name. */
static void name_trace_event(const struct recording *recording)
{
	static const char *const units[] = {[TRACE_INTEL_PT] = "intel_pt//",
					    [TRACE_CORESIGHT] = "cs_etm//",
					    [TRACE_ARM_SPE] = "arm_spe//"};
	const char *unit =
		recording->trace_kind < G_N_ELEMENTS(units) ? units[recording->trace_kind] : NULL;
	uint64_t type = trace_unit_type(recording);
	EVLIST_FOREACH(event, &recording->file->events)
		if (unit && event->attr.type == type && g_str_has_prefix(event->name, UNNAMED_UNIT))
			perf_event_set_name(event, unit);
}

/* A small compressed file can hold millions of records. Each array may double, by a copy. */
static bool has_room_for_more(const struct first_pass *pass, const struct sideband *sideband)
{
	const struct recording *recording = pass->recording;
	uint64_t entries = pass->aux_records->len + pass->cpu_payloads + pass->thread_payloads +
			   recording->switch_records->len + recording->hardware_ids->len;
	uint64_t objects = recording->file->events.list->len + recording->buffers->len;
	return memory_has_room(sideband_cost(sideband) + 3 * entries * sizeof(struct aux_record) +
			       4 * objects * sizeof(struct perf_event));
}

static bool read_records(struct recording *recording, struct machine *machine, struct stats *stats,
			 GError **error)
{
	struct perf_file *file = recording->file;
	g_autoptr(GHashTable) buffer_by_owner = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) aux_records = ARRAY_OF(struct aux_record);
	g_autoptr(Sideband) sideband = sideband_new(file, &recording->clock);
	g_autoptr(Android) android = android_new(file, machine);
	g_autoptr(PerfRecords) records = perf_records_new(file);
	struct first_pass pass = {recording, stats, buffer_by_owner, aux_records,
				  .cpu_payloads = 0};
	uint64_t count = 0;
	for (struct perf_record record; perf_records_next(records, &record);) {
		unhandled_note(&recording->unhandled, &record);
		if (record.type == PERF_RECORD_SAMPLE) {
			if (record.event)
				record.event->samples++;
			continue;
		}
		android_adapt_mmap(android, &record);
		sideband_add(sideband, &record);
		add_record(&pass, &record);
		if (++count % RECORDS_PER_MEMORY_CHECK == 0 && !has_room_for_more(&pass, sideband))
			return fail_for_memory(error, "its side-band records");
	}
	if (file->expands_too_far)
		return fail(error, ERROR_INPUT, EXPANDS_TOO_FAR);
	if (!choose_buffers(&pass, error))
		return false;

	g_autoptr(GBytes) names = perf_file_feature(file, PERF_FEATURE_EVENT_DESC);
	evlist_read_names(&file->events, cursor_over_bytes(names));
	android_read_meta_info(file, stats);
	name_trace_event(recording);
	assign_aux_records(&pass);
	sideband_apply(sideband, machine, recording->warnings);
	android_name_modules(android);
	recording->clock.valid &= perf_events_are_timed(file);
	stats->loss[LOSS_SIDE_BAND] += MAX(pass.lost_by_records, pass.lost_by_counters);
	stats->loss[LOSS_CUT_FILE] += file->data_is_cut || file->features_are_cut;
	return !file->is_compressed || recording->trace_kind != TRACE_CORESIGHT ||
	       buffers_unpack(recording->buffers, &recording->spool, error);
}

struct recording *recording_read(const char *path, struct machine *machine, struct stats *stats,
				 GError **error)
{
	struct perf_file *file = perf_file_open(path, error);
	if (!file)
		return NULL;
	g_autoptr(Recording) recording = g_new0(struct recording, 1);
	recording->file = file;
	recording->hardware_ids = ARRAY_OF(struct hardware_id);
	recording->switch_records = ARRAY_OF(struct switch_record);
	recording->warnings = g_ptr_array_new_with_free_func(g_free);
	recording->buffers = g_ptr_array_new_with_free_func(buffer_free);
	return read_records(recording, machine, stats, error) ? g_steal_pointer(&recording) : NULL;
}

/* Other events can pause and resume a trace. Our own recorder gives the trace a period. */
static bool strobes_trace(const struct recording *recording, const struct perf_event_attr *attr)
{
	/* aux_action, which older headers do not name. */
	size_t action = offsetof(struct perf_event_attr, aux_sample_size) + sizeof(uint32_t);
	return load_u32((const uint8_t *)attr + action) ||
	       (attr->type == trace_unit_type(recording) && !attr->freq && attr->sample_period > 1);
}

void recording_warn(const struct recording *recording, GPtrArray *warnings)
{
	unhandled_warn(&recording->unhandled, recording->file, warnings);
	for (size_t i = 0; i < recording->warnings->len; i++)
		g_ptr_array_add(warnings, g_strdup(g_ptr_array_index(recording->warnings, i)));
}

void recording_describe(const struct recording *recording, struct summary *summary,
			GPtrArray *warnings)
{
	recording_warn(recording, warnings);
	summary->has_emulated_clock = perf_file_is_emulated(recording->file);
	summary->is_simpleperf = perf_file_is_simpleperf(recording->file);
	EVLIST_FOREACH(event, &recording->file->events) {
		struct event_summary entry = {.name = g_strdup(event->name),
					      .samples = event->samples};
		g_array_append_val(summary->events, entry);
		summary->is_strobed |=
			recording->trace_kind && strobes_trace(recording, &event->attr);
	}
}

void recording_free(struct recording *recording)
{
	g_ptr_array_unref(recording->buffers);
	g_ptr_array_unref(recording->warnings);
	g_array_unref(recording->hardware_ids);
	g_array_unref(recording->switch_records);
	g_bytes_unref(recording->trace_info);
	g_clear_pointer(&recording->spool, fclose);
	perf_file_close(recording->file);
	g_free(recording);
}
