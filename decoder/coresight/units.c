#include "decoder/coresight/units.h"

#include "core/base/array.h"
#include "core/base/error.h"

#define MAGIC_ETM3 0x3030303030303030
#define MAGIC_ETM4 0x4040404040404040
#define MAGIC_ETE 0x5050505050505050

enum {
	NEWEST_HEADER = 2,
	ETM3_PARAMETERS = 4,
	ETM4_PARAMETERS = 7
};

static void parse_etm3(struct cursor *words, struct trace_unit *unit)
{
	unit->config = cursor_u64(words);
	unit->trace_id = cursor_u64(words) & 0x7f;
	unit->ccer = cursor_u64(words);
	unit->idr1 = cursor_u64(words);
	unit->protocol = bit_field(unit->idr1, 9, 8) == 3 ? PROTOCOL_PTM : PROTOCOL_ETM3;
}

static void parse_etm4(struct cursor *words, bool has_devarch, struct trace_unit *unit)
{
	unit->config = cursor_u64(words);
	unit->trace_id = cursor_u64(words) & 0x7f;
	unit->idr0 = cursor_u64(words);
	unit->idr1 = cursor_u64(words);
	unit->idr2 = cursor_u64(words);
	unit->idr8 = cursor_u64(words);
	cursor_u64(words);
	unit->devarch = has_devarch ? cursor_u64(words) : 0;
	/* Some recorders give ETE's layout to ETMv4 units too. */
	unit->protocol = bit_field(unit->devarch, 15, 12) >= 5 ? PROTOCOL_ETE : PROTOCOL_ETM4;
	unit->has_kernel_clock = words->left && cursor_u64(words) == 1;
}

static bool parse_unit(struct cursor *info, uint64_t version, struct trace_unit *unit)
{
	uint64_t magic = cursor_u64(info);
	unit->cpu = cursor_u64(info);
	uint64_t count = version	       ? cursor_u64(info)
			 : magic == MAGIC_ETM3 ? ETM3_PARAMETERS
					       : ETM4_PARAMETERS;
	if (count > info->left / 8)
		return false;
	struct cursor words = cursor_part(info, count * 8);
	if (magic == MAGIC_ETM3)
		parse_etm3(&words, unit);
	else if (magic == MAGIC_ETM4 || magic == MAGIC_ETE)
		parse_etm4(&words, magic == MAGIC_ETE, unit);
	else
		return false;
	return !words.overrun;
}

static bool parse_header(struct cursor info, GArray *units, GError **error)
{
	uint64_t version = cursor_u64(&info);
	uint32_t count = cursor_u64(&info);
	cursor_u64(&info);
	if (version > NEWEST_HEADER)
		return fail(error, ERROR_UNSUPPORTED,
			    "the CoreSight header has version %" G_GUINT64_FORMAT
			    ", and versions 0 to %d are known; use a newer trace2prof",
			    version, NEWEST_HEADER);
	for (struct trace_unit unit = {0}; units->len < count && parse_unit(&info, version, &unit);
	     unit = (struct trace_unit){0})
		g_array_append_val(units, unit);
	if (!count || units->len < count)
		return fail(error, ERROR_INPUT,
			    "the CoreSight header does not describe its trace units; the file is "
			    "damaged, so record again");
	return true;
}

static bool apply_hardware_id(GArray *units, const struct hardware_id *record, GError **error)
{
	if (bit_field(record->value, 63, 60))
		return fail(
			error, ERROR_UNSUPPORTED,
			"the trace IDs are recorded in an unknown version; use a newer trace2prof");
	uint8_t trace_id = record->value & 0x7f;
	uint32_t sink = bit_field(record->value, 59, 56) ? bit_field(record->value, 39, 8) : 0;
	struct trace_unit *unit = (struct trace_unit *)units_find_cpu(units, record->cpu);
	if (!unit) {
		/* The record names no CPU, so the first unit's registers have to do. */
		struct trace_unit stand_in = g_array_index(units, struct trace_unit, 0);
		stand_in.trace_id = trace_id;
		if (!units_find_id(units, trace_id, -1))
			g_array_append_val(units, stand_in);
		return true;
	}
	if (unit->trace_id && unit->trace_id != trace_id)
		return fail(
			error, ERROR_INPUT,
			"CPU %d changes its trace ID from %#x to %#x, so its trace cannot be told "
			"apart; record again with no other trace session running",
			unit->cpu, unit->trace_id, trace_id);
	unit->trace_id = trace_id;
	unit->sink = sink;
	return true;
}

GArray *units_from_recording(const struct recording *recording, GError **error)
{
	g_autoptr(GArray) units = ARRAY_OF(struct trace_unit);
	if (!parse_header(cursor_over_bytes(recording->trace_info), units, error))
		return NULL;
	/* A kernel that reports IDs assigns them itself, and the header's are guesses. */
	if (recording->hardware_ids->len)
		ARRAY_FOREACH(struct trace_unit, unit, units)
			unit->trace_id = 0;
	ARRAY_FOREACH(struct hardware_id, record, recording->hardware_ids)
		if (!apply_hardware_id(units, record, error))
			return NULL;
	return g_steal_pointer(&units);
}

const struct trace_unit *units_find_cpu(const GArray *units, int32_t cpu)
{
	ARRAY_FOREACH(struct trace_unit, unit, units)
		if (unit->cpu == cpu)
			return unit;
	return NULL;
}

const struct trace_unit *units_find_id(const GArray *units, uint8_t trace_id, int32_t cpu)
{
	const struct trace_unit *own = units_find_cpu(units, cpu);
	if (own && own->trace_id == trace_id)
		return own;
	ARRAY_FOREACH(struct trace_unit, unit, units)
		if (unit->trace_id == trace_id &&
		    (!own || !own->trace_id || unit->sink == own->sink))
			return unit;
	return NULL;
}
