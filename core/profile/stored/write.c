#include "core/profile/stored/stored.h"

#include <libdeflate.h>

#include "core/base/error.h"
#include "core/profile/stored/layout.h"

/* Returns zeroed memory that lives as long as `pool`. */
static void *allocate(GPtrArray *pool, size_t count, size_t size)
{
	void *memory = g_malloc0_n(count, size);
	g_ptr_array_add(pool, memory);
	return memory;
}

static ProtobufCBinaryData bytes_of(const char *text)
{
	return (ProtobufCBinaryData){text ? strlen(text) : 0, (uint8_t *)text};
}

static void put_column(struct stored_column column, uint64_t *values, size_t count)
{
	uint64_t previous = 0, any_bits = 0;
	for (size_t row = 0; row < count; row++) {
		uint64_t value = values[row];
		any_bits |= value;
		if (column.holds_differences)
			values[row] -= previous;
		previous = value;
	}
	*column.values = values;
	*column.count = any_bits ? count : 0;
}

static void put_cells(ProtobufCMessage *table, const struct column *column, struct cells cells,
		      GPtrArray *pool)
{
	uint64_t *values = allocate(pool, cells.count, sizeof(*values));
	for (size_t row = 0; row < cells.count; row++)
		values[row] = cells_get(&cells, row) + stored_bias(column->kind);
	if (column->kind != COLUMN_LOCATION) {
		put_column(stored_column(table, column, ""), values, cells.count);
		return;
	}
	uint64_t *modules = allocate(pool, cells.count, sizeof(*modules));
	for (size_t row = 0; row < cells.count; row++) {
		modules[row] = location_module(values[row]);
		values[row] = location_offset(values[row]);
	}
	put_column(stored_column(table, column, "_module"), modules, cells.count);
	put_column(stored_column(table, column, "_offset"), values, cells.count);
}

static ProtobufCMessage *table_of(const struct list *list, GArray *rows, GPtrArray *pool)
{
	if (!rows->len)
		return NULL;
	const ProtobufCMessageDescriptor *type = stored_table_type(list);
	ProtobufCMessage *table = allocate(pool, 1, type->sizeof_message);
	protobuf_c_message_init(type, table);
	COLUMNS_FOREACH(column, list)
		put_cells(table, column, cells_of(rows, column), pool);
	/* A lone row of zeros has no columns, and so reads back as no row. */
	return rows->len > 1 || protobuf_c_message_get_packed_size(table) ? table : NULL;
}

static Trace2prof__Name *message_of_name(const struct name *name, GPtrArray *pool)
{
	Trace2prof__Name *message = allocate(pool, 1, sizeof(*message));
	trace2prof__name__init(message);
	message->offset = name->offset;
	message->size = name->size;
	message->text = bytes_of(name->text);
	return message;
}

static Trace2prof__Module *message_of_module(struct module *module, GPtrArray *pool)
{
	Trace2prof__Module *message = allocate(pool, 1, sizeof(*message));
	trace2prof__module__init(message);
	message->path = bytes_of(module->path);
	message->build_id = (ProtobufCBinaryData){module->build_id.size, module->build_id.bytes};
	message->code_digest = module->code_digest;
	message->is_program = module->is_program;
	message->is_kernel = module->is_kernel;
	message->is_dump = module->is_dump;
	message->map_start = module->map_start;
	message->map_size = module->map_size;
	message->map_offset = module->map_offset;
	message->code_misses = module->code_misses;
	message->n_names = module->names ? module->names->len : 0;
	message->names = allocate(pool, message->n_names, sizeof(*message->names));
	for (size_t i = 0; i < message->n_names; i++)
		message->names[i] =
			message_of_name(&g_array_index(module->names, struct name, i), pool);
	return message;
}

static Trace2prof__Thread *message_of_thread(const struct thread *thread, GPtrArray *pool)
{
	Trace2prof__Thread *message = allocate(pool, 1, sizeof(*message));
	trace2prof__thread__init(message);
	message->pid = thread->pid;
	message->tid = thread->tid;
	message->name = bytes_of(thread->name);
	message->instructions = thread->instructions;
	message->is_sampled = thread->is_sampled;
	return message;
}

static void put_lists(Trace2prof__Counts *counts, const struct profile *profile, GPtrArray *pool)
{
	counts->n_modules = profile->modules.list->len;
	counts->modules = allocate(pool, counts->n_modules, sizeof(*counts->modules));
	for (size_t i = 0; i < counts->n_modules; i++)
		counts->modules[i] = message_of_module(modules_at(&profile->modules, i), pool);

	counts->n_threads = profile->threads->len;
	counts->threads = allocate(pool, counts->n_threads, sizeof(*counts->threads));
	for (size_t i = 0; i < counts->n_threads; i++)
		counts->threads[i] =
			message_of_thread(&g_array_index(profile->threads, struct thread, i), pool);

	counts->n_selections = profile->selections->len;
	counts->selections = allocate(pool, counts->n_selections, sizeof(*counts->selections));
	for (size_t i = 0; i < counts->n_selections; i++)
		counts->selections[i] = bytes_of(g_ptr_array_index(profile->selections, i));

	LISTS_FOREACH(list)
		*stored_table(counts, list) = table_of(list, *list_rows(list, profile), pool);
}

static bool pack(const Trace2prof__Counts *counts, GString *out, GError **error)
{
	size_t start = out->len, size = trace2prof__counts__get_packed_size(counts);
	if (size > INT32_MAX - CHECKSUM_FIELD_SIZE)
		return fail(error, ERROR_OUTPUT,
			    "the counts would take over 2 GiB, the limit of a protocol buffer; sum "
			    "the inputs in several groups");
	uint8_t *bytes = (uint8_t *)g_string_set_size(out, start + size)->str + start;
	trace2prof__counts__pack(counts, bytes);
	uint32_t checksum = GUINT32_TO_LE(libdeflate_crc32(0, bytes, size));
	g_string_append_c(out, CHECKSUM_TAG);
	g_string_append_len(out, (const char *)&checksum, sizeof(checksum));
	return true;
}

bool stored_write(const struct profile *profile, GString *out, GError **error)
{
	Trace2prof__Stats stats = TRACE2PROF__STATS__INIT;
	for (const struct figure *figure = figures; figure->name; figure++)
		*stored_figure(&stats, figure) =
			G_STRUCT_MEMBER(uint64_t, &profile->stats, figure->offset);

	Trace2prof__Counts counts = TRACE2PROF__COUNTS__INIT;
	counts.magic = (char *)&STORED_MAGIC[2];
	counts.version = STORED_VERSION;
	counts.event = bytes_of(profile->event);
	counts.recursion_folded = profile->recursion_folded;
	counts.cycles_collapsed = profile->cycles_collapsed;
	counts.is_whole = profile->is_whole;
	counts.stats = &stats;
	g_autoptr(GPtrArray) pool = g_ptr_array_new_with_free_func(g_free);
	put_lists(&counts, profile, pool);
	return pack(&counts, out, error);
}
