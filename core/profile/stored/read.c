/* The checksum catches accidents. All else is checked too, as other programs write these files. */
#include "core/base/memory.h"
#include "core/profile/stored/stored.h"

#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>

#include "core/base/error.h"
#include "core/profile/kinds.h"
#include "core/profile/stored/layout.h"

enum {
	VERSION_TAG = 2 << 3 | PROTOBUF_C_WIRE_TYPE_VARINT
};

struct stored_reader {
	struct profile *profile;
	Trace2prof__Counts *counts;
	uint32_t *module_index; /* in the profile, of each of the file's modules */
	size_t context_count;
};

/* Returns NULL if the bytes hold a NUL. */
static char *text_of(ProtobufCBinaryData bytes)
{
	if (!bytes.len)
		return g_strdup("");
	return memchr(bytes.data, 0, bytes.len) ? NULL : g_strndup((char *)bytes.data, bytes.len);
}

static bool read_names(struct module *module, const Trace2prof__Module *message)
{
	for (size_t i = 0; i < message->n_names; i++) {
		const Trace2prof__Name *name = message->names[i];
		g_autofree char *text = text_of(name->text);
		if (!text)
			return false;
		names_add(module, name->offset, name->size, text);
	}
	return true;
}

static bool read_module(struct stored_reader *reader, size_t index)
{
	const Trace2prof__Module *message = reader->counts->modules[index];
	struct modules *modules = &reader->profile->modules;
	g_autofree char *path = text_of(message->path);
	if (!path || message->build_id.len > MAX_BUILD_ID_SIZE)
		return false;
	struct build_id id = {0};
	if (message->build_id.len)
		id = build_id_from(message->build_id.data, message->build_id.len);
	struct module *module = index ? modules_intern(modules, path, &id) : modules_at(modules, 0);
	reader->module_index[index] = module->index;
	module->code_digest = message->code_digest;
	module->is_program |= message->is_program;
	module->is_kernel |= message->is_kernel;
	module->is_dump |= message->is_dump;
	module->map_start = message->map_start;
	module->map_size = message->map_size;
	module->map_offset = message->map_offset;
	return (!index || (module->index && paths_share_offsets(module->path, path))) &&
	       read_names(module, message) &&
	       g_uint64_checked_add(&module->code_misses, module->code_misses,
				    message->code_misses);
}

static bool read_thread(struct profile *profile, const Trace2prof__Thread *message)
{
	struct thread thread = {message->pid, message->tid, text_of(message->name),
				message->instructions, message->is_sampled};
	g_array_append_val(profile->threads, thread);
	return thread.name && thread.pid >= -1 && thread.tid >= -1;
}

/* Returns the length of the longest column. */
static size_t count_rows(const ProtobufCMessage *table)
{
	size_t count = 0;
	for (size_t i = 0; table && i < table->descriptor->n_fields; i++)
		count = MAX(count, G_STRUCT_MEMBER(size_t, table,
						   table->descriptor->fields[i].quantifier_offset));
	return count;
}

/* Undoes the differences, and fails if the column has the wrong length. */
static bool open_column(struct stored_column column, size_t rows)
{
	for (size_t row = 1; column.holds_differences && row < *column.count; row++)
		(*column.values)[row] += (*column.values)[row - 1];
	return !*column.count || *column.count == rows;
}

static uint64_t value_at(struct stored_column column, size_t row)
{
	return *column.count ? (*column.values)[row] : 0;
}

static bool read_locations(const struct stored_reader *reader, ProtobufCMessage *table,
			   const struct column *column, struct cells cells)
{
	struct stored_column modules = stored_column(table, column, "_module");
	struct stored_column offsets = stored_column(table, column, "_offset");
	if (!open_column(modules, cells.count) || !open_column(offsets, cells.count))
		return false;
	for (size_t row = 0; row < cells.count; row++) {
		uint64_t module = value_at(modules, row), offset = value_at(offsets, row);
		if (module >= reader->counts->n_modules || offset > MAX_FILE_OFFSET)
			return false;
		cells_set(&cells, row, location_at(reader->module_index[module], offset));
	}
	return true;
}

static bool read_values(const struct stored_reader *reader, struct stored_column stored,
			enum column_kind kind, struct cells cells)
{
	if (!open_column(stored, cells.count))
		return false;
	uint64_t end = kind == COLUMN_ISA	     ? ISA_X86_32 + 1
		       : kind == COLUMN_CONTEXT_KIND ? CONTEXT_GAP + 1
						     : reader->context_count;
	for (size_t row = 0; row < cells.count; row++) {
		uint64_t value = value_at(stored, row) - stored_bias(kind);
		if (kind != COLUMN_AMOUNT && value >= end)
			return false;
		cells_set(&cells, row, value);
	}
	return true;
}

static bool read_list(const struct stored_reader *reader, const struct list *list)
{
	ProtobufCMessage *table = *stored_table(reader->counts, list);
	if (!table)
		return true;
	GArray *rows = g_array_set_size(*list_rows(list, reader->profile), count_rows(table));
	COLUMNS_FOREACH(column, list) {
		struct cells cells = cells_of(rows, column);
		if (column->kind == COLUMN_LOCATION
			    ? !read_locations(reader, table, column, cells)
			    : !read_values(reader, stored_column(table, column, ""), column->kind,
					   cells))
			return false;
	}
	return !table->n_unknown_fields;
}

/* Gives each context its thread, and fails unless they form one tree for each. */
static bool link_contexts(struct profile *profile)
{
	uint32_t roots = 0;
	for (uint32_t i = 0; i < profile->contexts->len; i++) {
		struct context *context = &g_array_index(profile->contexts, struct context, i);
		bool is_root = context->kind == CONTEXT_THREAD;
		if (is_root ? context->parent != i : context->parent >= i)
			return false;
		context->thread =
			is_root ? roots++ : profile_context(profile, context->parent)->thread;
	}
	return roots == profile->threads->len;
}

static bool are_ranges(const GArray *ranges)
{
	ARRAY_FOREACH(const struct range_count, range, ranges)
		if (range->first > range->last ||
		    location_module(range->first) != location_module(range->last))
			return false;
	return true;
}

static bool read_selections(struct profile *profile, const Trace2prof__Counts *counts)
{
	for (size_t i = 0; i < counts->n_selections; i++) {
		g_autofree char *options = text_of(counts->selections[i]);
		if (!options)
			return false;
		profile_add_selection(profile, options);
	}
	return true;
}

static bool sum_periods(struct profile *profile)
{
	ARRAY_FOREACH(const struct sample_count, sample, profile->context_samples)
		if (!g_uint64_checked_add(&profile->periods, profile->periods, sample->period))
			return false;
	return true;
}

/* Returns the name of the first part that makes no sense, or NULL. */
static const char *read_parts(struct stored_reader *reader)
{
	const Trace2prof__Counts *counts = reader->counts;
	struct profile *profile = reader->profile;
	if (counts->base.n_unknown_fields || !counts->stats)
		return "fields";
	profile->event = counts->event.len ? text_of(counts->event) : NULL;
	if (counts->event.len && !profile->event)
		return "event";
	profile->recursion_folded = counts->recursion_folded;
	profile->cycles_collapsed = counts->cycles_collapsed;
	profile->is_whole = counts->is_whole;
	for (const struct figure *figure = figures; figure->name; figure++)
		G_STRUCT_MEMBER(uint64_t, &profile->stats, figure->offset) =
			*stored_figure(counts->stats, figure);
	for (size_t i = 0; i < counts->n_modules; i++)
		if (!read_module(reader, i))
			return "modules";
	for (size_t i = 0; i < counts->n_threads; i++)
		if (!read_thread(profile, counts->threads[i]))
			return "threads";
	LISTS_FOREACH(list)
		if (!read_list(reader, list))
			return list->name;
	if (!read_selections(profile, counts))
		return "selections";
	if (!sum_periods(profile))
		return "periods";
	if (!link_contexts(profile))
		return "contexts";
	bool are_valid = are_ranges(profile->ranges) && are_ranges(profile->context_ranges) &&
			 are_ranges(profile->sampled_ranges);
	return are_valid ? NULL : "ranges";
}

static bool check_version(struct cursor file, GError **error)
{
	cursor_take(&file, strlen(STORED_MAGIC));
	uint64_t version = cursor_u8(&file) == VERSION_TAG ? cursor_uleb128(&file) : 0;
	return version <= STORED_VERSION ||
	       fail(error, ERROR_UNSUPPORTED,
		    "these counts are of version %" PRIu64 ", and trace2prof " TRACE2PROF_VERSION
		    " reads up to version %d; use a newer release",
		    version, STORED_VERSION);
}

static bool is_whole(struct cursor file)
{
	if (file.left < CHECKSUM_FIELD_SIZE || file.left > INT32_MAX)
		return false;
	struct cursor body = cursor_part(&file, file.left - CHECKSUM_FIELD_SIZE);
	return cursor_u8(&file) == CHECKSUM_TAG &&
	       cursor_u32(&file) == libdeflate_crc32(0, body.at, body.left);
}

/* A row can take one byte in the file. Arrays grow to powers of two. */
static bool has_room_for_rows(Trace2prof__Counts *counts, const struct profile *profile)
{
	uint64_t size = 0;
	LISTS_FOREACH(list)
		size += count_rows(*stored_table(counts, list)) *
			g_array_get_element_size(*list_rows(list, profile));
	return memory_has_room(2 * size);
}

bool stored_read(struct cursor file, struct profile *empty, GError **error)
{
	if (!check_version(file, error))
		return false;
	if (!is_whole(file))
		return fail(error, ERROR_INPUT,
			    "these counts are cut short or damaged, as their checksum shows; copy "
			    "them again, or export them again from their recordings");

	errno = 0;
	Trace2prof__Counts *counts = trace2prof__counts__unpack(NULL, file.left, file.at);
	if (counts ? !has_room_for_rows(counts, empty) : errno == ENOMEM) {
		trace2prof__counts__free_unpacked(counts, NULL);
		return fail_for_memory(error, "these counts");
	}
	const char *fault = "fields";
	if (counts && counts->version) {
		uint32_t *module_index = g_new0(uint32_t, counts->n_modules);
		struct stored_reader reader = {empty, counts, module_index,
					       count_rows((ProtobufCMessage *)counts->contexts)};
		fault = read_parts(&reader);
		g_free(module_index);
	}
	trace2prof__counts__free_unpacked(counts, NULL);
	return !fault ||
	       fail(error, ERROR_INPUT,
		    "these counts are malformed in their %s; export them again from their "
		    "recordings",
		    fault);
}
