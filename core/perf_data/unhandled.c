#include "core/perf_data/unhandled.h"

#include <inttypes.h>

#include "core/base/error.h"

#define REMEDY "; the rest was read, and a newer trace2prof may read them too"

/* The newest that we know of. Much of it has no bearing on a profile, and is skipped silently. */
enum {
	LAST_KERNEL_RECORD = 22, /* CALLCHAIN_DEFERRED */
	LAST_USER_RECORD = 86,	 /* SCHEDSTAT_DOMAIN */
	LAST_PERF_FEATURE = 36,	 /* BOOT_ID */
	SAMPLE_TYPE_BITS = 25,	 /* up to WEIGHT_STRUCT */
	READ_FORMAT_BITS = 5,	 /* up to LOST */
	BRANCH_TYPE_BITS = 20,	 /* up to COUNTERS */
	ATTR_FLAG_BITS = 40,	 /* up to defer_output */
	KNOWN_AUX_FLAGS = 0xff0f,
	RECORD_AUXTRACE_ERROR = 72,
};

static bool is_known_record(uint32_t type)
{
	return (type && type <= LAST_KERNEL_RECORD) ||
	       (type >= PERF_RECORD_FIRST_USER && type <= LAST_USER_RECORD) ||
	       (type > SIMPLEPERF_RECORD_BASE && type <= SIMPLEPERF_RECORD_LAST);
}

static void note_type(struct unhandled *unhandled, uint32_t type)
{
	unhandled->records++;
	for (size_t i = 0; i < unhandled->type_count; i++)
		if (unhandled->types[i] == type)
			return;
	if (unhandled->type_count < MAX_LISTED_TYPES)
		unhandled->types[unhandled->type_count++] = type;
}

void unhandled_note(struct unhandled *unhandled, const struct perf_record *record)
{
	if (record->type == PERF_RECORD_SAMPLE) {
		unhandled->samples += !record->event;
	} else if (record->type == PERF_RECORD_AUX) {
		struct cursor body = record->body;
		cursor_take(&body, 16);
		unhandled->aux_flags |= cursor_u64(&body) & ~(uint64_t)KNOWN_AUX_FLAGS;
	} else if (record->type == RECORD_AUXTRACE_ERROR) {
		unhandled->decode_errors++;
	} else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
		unhandled->cut_maps +=
			(record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT) != 0;
	} else if (!is_known_record(record->type)) {
		note_type(unhandled, record->type);
	}
}

static void warn_of_records(const struct unhandled *unhandled, GPtrArray *warnings)
{
	g_autoptr(GString) types = g_string_new("");
	for (size_t i = 0; i < unhandled->type_count; i++)
		g_string_append_printf(types, "%s%u", i ? ", " : "", unhandled->types[i]);
	if (unhandled->records)
		warn(warnings,
		     "records of unknown types were skipped (records: %" PRIu64
		     "; types: %s)" REMEDY,
		     unhandled->records, types->str);
	if (unhandled->samples)
		warn(warnings,
		     "samples of events that the recording does not describe were skipped "
		     "(samples: %" PRIu64 "); use the file as its recorder wrote it",
		     unhandled->samples);
}

static void warn_of_features(const struct perf_file *file, GPtrArray *warnings)
{
	g_autoptr(GString) numbers = g_string_new("");
	for (int feature = LAST_PERF_FEATURE + 1; feature < PERF_FEATURE_BITS; feature++)
		if (file->features[feature].size &&
		    (feature < SIMPLEPERF_FEATURE_FIRST || feature > SIMPLEPERF_FEATURE_LAST))
			g_string_append_printf(numbers, "%s%d", numbers->len ? ", " : "", feature);
	if (numbers->len)
		warn(warnings, "unknown header features were skipped (features: %s)" REMEDY,
		     numbers->str);
}

static void list_bits(GString *list, const char *field, uint64_t bits, unsigned known)
{
	if (bits >> known)
		g_string_append_printf(list, "%s%s: %#" PRIx64, list->len ? ", " : "", field,
				       bits >> known << known);
}

static void warn_of_flags(const struct unhandled *unhandled, const struct perf_file *file,
			  GPtrArray *warnings)
{
	uint64_t sample_type = 0, read_format = 0, branch_type = 0, flags = 0;
	EVLIST_FOREACH(event, &file->events) {
		sample_type |= event->attr.sample_type;
		read_format |= event->attr.read_format;
		branch_type |= event->attr.branch_sample_type;
		/* The word of bit fields has no name of its own. */
		flags |= load_u64((const uint8_t *)&event->attr +
				  offsetof(struct perf_event_attr, read_format) + 8);
	}
	g_autoptr(GString) list = g_string_new("");
	list_bits(list, "sample_type", sample_type, SAMPLE_TYPE_BITS);
	list_bits(list, "read_format", read_format, READ_FORMAT_BITS);
	list_bits(list, "branch_sample_type", branch_type, BRANCH_TYPE_BITS);
	list_bits(list, "event flags", flags, ATTR_FLAG_BITS);
	list_bits(list, "AUX flags", unhandled->aux_flags, 0);
	if (list->len)
		warn(warnings, "unknown flag bits were ignored (%s)" REMEDY, list->str);
}

static void warn_of_omissions(const struct unhandled *unhandled, const struct perf_file *file,
			      GPtrArray *warnings)
{
	if (unhandled->decode_errors)
		warn(warnings,
		     "perf could not decode parts of the trace that it made these samples from "
		     "(errors: %" PRIu64 "); give trace2prof the recording of the trace itself",
		     unhandled->decode_errors);
	if (unhandled->cut_maps)
		warn(warnings,
		     "perf gave up listing the mappings of running processes, so some code is "
		     "unknown (processes: %" PRIu64 "); record with a larger --proc-map-timeout",
		     unhandled->cut_maps);
	bool has_aux_samples = false;
	EVLIST_FOREACH(event, &file->events)
		has_aux_samples |= event->samples && event->attr.sample_type & PERF_SAMPLE_AUX;
	if (has_aux_samples)
		warn(warnings, "the trace within samples is not read, only their addresses and "
			       "callers; record without --aux-sample");
}

void unhandled_warn(const struct unhandled *unhandled, const struct perf_file *file,
		    GPtrArray *warnings)
{
	warn_of_records(unhandled, warnings);
	warn_of_omissions(unhandled, file, warnings);
	warn_of_features(file, warnings);
	warn_of_flags(unhandled, file, warnings);
}
