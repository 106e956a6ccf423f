/* The checksum catches accidents. All else is checked too, as other programs write these files. */
#include "core/profile/stored/stored.h"

#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/profile/kinds.h"
#include "core/profile/stored/layout.h"
#include "core/profile/stored/table.h"
#include "core/profile/stored/version1.h"

enum {
	VERSION_TAG = 2 << 3 | PROTOBUF_C_WIRE_TYPE_VARINT
};

struct stored_reader {
	struct profile *profile;
	Trace2prof__Counts *counts;
	uint32_t *module_index; /* in the profile, of each of the file's modules */

	/* By list. Version 1 has none, and its rows are read when it is opened. */
	const Trace2prof__Table *tables[LIST_COUNT];
	struct table_reader *open[LIST_COUNT];
	size_t rows_left[LIST_COUNT];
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

/* Returns the name of the first part that makes no sense, or NULL. */
static const char *read_parts(struct stored_reader *reader)
{
	const Trace2prof__Counts *counts = reader->counts;
	struct profile *profile = reader->profile;
	if (counts->base.n_unknown_fields || !counts->stats || !counts->version ||
	    counts->version > STORED_VERSION)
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
	return read_selections(profile, counts) ? NULL : "selections";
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

static bool fail_as_malformed(const char *part, GError **error)
{
	return fail(error, ERROR_INPUT,
		    "these counts are malformed in their %s; export them again from their "
		    "recordings",
		    part);
}

static bool read_version1(struct stored_reader *reader, GError **error)
{
	if (reader->counts->n_tables)
		return fail_as_malformed("fields", error);
	if (!memory_has_room(version1_memory(reader->counts, reader->profile)))
		return fail_for_memory(error, "these counts");
	const char *fault = version1_read(reader->counts, reader->module_index, reader->profile);
	return !fault || fail_as_malformed(fault, error);
}

/* The table of contexts is read at once, as the others refer to it. */
static bool read_version2(struct stored_reader *reader, GError **error)
{
	const Trace2prof__Counts *counts = reader->counts;
	if (version1_memory(counts, reader->profile))
		return fail_as_malformed("fields", error);
	reader->profile->periods = counts->periods;
	for (size_t i = 0; i < counts->n_tables; i++) {
		Trace2prof__Table *table = counts->tables[i];
		uint32_t index = (uint32_t)table->list - 1;
		if (index >= LIST_COUNT || reader->tables[index] || table->base.n_unknown_fields ||
		    table->key_count > table->row_count || table->row_count > MAX_TABLE_SIZE)
			return fail_as_malformed("tables", error);
		reader->tables[index] = table;
		reader->rows_left[index] = table->row_count;
	}
	return stored_read_rows(reader, &lists[LIST_OF_CONTEXTS], SIZE_MAX, error);
}

static bool read_head(struct stored_reader *reader, GError **error)
{
	const Trace2prof__Counts *counts = reader->counts;
	reader->module_index = g_new0(uint32_t, counts->n_modules);
	const char *fault = read_parts(reader);
	if (fault)
		return fail_as_malformed(fault, error);
	return (counts->version == 1 ? read_version1(reader, error)
				     : read_version2(reader, error)) &&
	       (link_contexts(reader->profile) || fail_as_malformed("contexts", error));
}

struct stored_reader *stored_open(struct cursor file, struct profile *empty, GError **error)
{
	if (!check_version(file, error))
		return NULL;
	if (!is_whole(file)) {
		(void)fail(error, ERROR_INPUT,
			   "these counts are cut short or damaged, as their checksum shows; copy "
			   "them again, or export them again from their recordings");
		return NULL;
	}
	struct stored_reader *reader = g_new0(struct stored_reader, 1);
	reader->profile = empty;
	errno = 0;
	reader->counts = trace2prof__counts__unpack(NULL, file.left, file.at);
	bool is_read = reader->counts	 ? read_head(reader, error)
		       : errno == ENOMEM ? fail_for_memory(error, "these counts")
					 : fail_as_malformed("fields", error);
	if (is_read)
		return reader;
	stored_close(reader);
	return NULL;
}

void stored_close(struct stored_reader *reader)
{
	for (size_t i = 0; i < LIST_COUNT; i++)
		g_clear_pointer(&reader->open[i], table_reader_free);
	trace2prof__counts__free_unpacked(reader->counts, NULL);
	g_free(reader->module_index);
	g_free(reader);
}

size_t stored_rows_left(const struct stored_reader *reader, const struct list *list)
{
	return reader->rows_left[list - lists];
}

static bool open_table(struct stored_reader *reader, const struct list *list, GError **error)
{
	const Trace2prof__Table *table = reader->tables[list - lists];
	const Trace2prof__Table *contexts = reader->tables[LIST_OF_CONTEXTS];
	struct table_bounds bounds = {reader->module_index, reader->counts->n_modules,
				      contexts ? contexts->row_count : 0};
	uint64_t size = table_memory(table, row_shape_of(list, reader->profile).size);
	if (size && !memory_has_room(size))
		return fail_for_memory(error, "these counts");
	reader->open[list - lists] =
		size ? table_reader_new(table, list, reader->profile, &bounds) : NULL;
	return reader->open[list - lists] || fail_as_malformed(list->name, error);
}

bool stored_read_rows(struct stored_reader *reader, const struct list *list, size_t most,
		      GError **error)
{
	size_t index = list - lists, count = MIN(most, reader->rows_left[index]);
	if (!count)
		return true;
	if (!reader->open[index] && !open_table(reader, list, error))
		return false;
	if (!table_read(reader->open[index], *list_rows(list, reader->profile), count))
		return fail_as_malformed(list->name, error);
	reader->rows_left[index] -= count;
	if (!reader->rows_left[index])
		g_clear_pointer(&reader->open[index], table_reader_free);
	return true;
}
