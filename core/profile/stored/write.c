#include "core/profile/stored/stored.h"

#include <libdeflate.h>

#include "core/base/error.h"
#include "core/profile/stored/layout.h"
#include "core/profile/stored/table.h"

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
}

static bool fail_for_size(GError **error)
{
	return fail(
		error, ERROR_OUTPUT,
		"the counts would take over 2 GiB, the limit of their format; sum the inputs in "
		"several groups");
}

static bool put_tables(Trace2prof__Counts *counts, const struct profile *profile, GPtrArray *pool,
		       GError **error)
{
	counts->tables = allocate(pool, LIST_COUNT, sizeof(*counts->tables));
	LISTS_FOREACH(list) {
		if (!(*list_rows(list, profile))->len)
			continue;
		Trace2prof__Table *table = allocate(pool, 1, sizeof(*table));
		counts->tables[counts->n_tables++] = table;
		bool fits = table_write(list, profile, table);
		g_ptr_array_add(pool, table->keys.data);
		g_ptr_array_add(pool, table->rows.data);
		if (!fits)
			return fail_for_size(error);
	}
	return true;
}

static bool pack(const Trace2prof__Counts *counts, GString *out, GError **error)
{
	size_t start = out->len, size = trace2prof__counts__get_packed_size(counts);
	if (size > INT32_MAX - CHECKSUM_FIELD_SIZE)
		return fail_for_size(error);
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
	counts.periods = profile->periods;
	counts.stats = &stats;
	g_autoptr(GPtrArray) pool = g_ptr_array_new_with_free_func(g_free);
	put_lists(&counts, profile, pool);
	return put_tables(&counts, profile, pool, error) && pack(&counts, out, error);
}
