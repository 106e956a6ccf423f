#include "symbolize/jit/jitdump.h"

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/table.h"
#include "symbolize/elf/files.h"
#include "symbolize/elf/symbols.h"
#include "symbolize/jit/jit_lines.h"

enum {
	MAGIC = 0x4a695444,
	HEADER_SIZE = 40,
	FLAG_TICKS = 1,
	RECORD_HEADER_SIZE = 16,
	MEMORY_PER_BYTE = 4,
};

enum record_type {
	RECORD_LOAD,
	RECORD_MOVE,
	RECORD_DEBUG_INFO,
};

DEFINE_TABLE(loads_by_index, uint64_t, index, uint64_t offset, size);
/* The body of a load is its name and its code. */
DEFINE_TABLE(by_address, uint64_t, address, struct cursor entries, body);

struct dump_reader {
	const uint8_t *file;
	GArray *loads, *described;
	struct symbols *symbols;
	struct loads_by_index by_index;
	struct by_address by_address; /* the entries await their load; the body is the latest */
};

static void read_load(struct dump_reader *reader, struct cursor record, struct jit_load load)
{
	cursor_take(&record, 16); /* the thread, and an address that repeats the next */
	load.address = cursor_u64(&record);
	load.size = cursor_u64(&record);
	uint64_t index = cursor_u64(&record);
	struct cursor body = record;
	const char *name = cursor_string(&record);
	cursor_take(&record, load.size);
	if (record.overrun || !load.size || load.address + load.size < load.address)
		return;
	body.left -= record.left;

	/* Each of V8's threads logs the code that they share. */
	struct by_address_entry *place = by_address_get(&reader->by_address, load.address);
	bool is_new =
		place->body.left != body.left || memcmp(place->body.at, body.at, body.left) != 0;
	if (is_new)
		place->body = body;
	load.offset = place->body.at + body.left - load.size - reader->file;
	if (is_new)
		symbols_add(reader->symbols, *name ? name : "[unnamed]", load.offset,
			    load.offset + load.size);
	if (is_new && place->entries.left)
		g_array_append_vals(reader->described,
				    &(struct described_function){load, name, place->entries}, 1);
	place->entries = (struct cursor){0};
	struct loads_by_index_entry *known = loads_by_index_get(&reader->by_index, index);
	known->offset = load.offset;
	known->size = load.size;
	g_array_append_val(reader->loads, load);
}

static void read_move(struct dump_reader *reader, struct cursor record, struct jit_load load)
{
	cursor_take(&record, 24); /* the thread, the new address once more, and the old one */
	load.address = cursor_u64(&record);
	cursor_u64(&record); /* the size, which cannot change */
	const struct loads_by_index_entry *known =
		loads_by_index_find(&reader->by_index, cursor_u64(&record));
	if (record.overrun || !known || load.address + known->size < load.address)
		return;
	load.offset = known->offset;
	load.size = known->size;
	g_array_append_val(reader->loads, load);
}

static void read_debug_info(struct dump_reader *reader, struct cursor record)
{
	uint64_t address = cursor_u64(&record);
	if (cursor_u64(&record))
		by_address_get(&reader->by_address, address)->entries = record;
}

static void read_records(struct dump_reader *reader, struct cursor records)
{
	for (;;) {
		uint32_t type = cursor_u32(&records), size = cursor_u32(&records);
		struct jit_load load = {.time = cursor_u64(&records)};
		struct cursor record = cursor_part(&records, (uint64_t)size - RECORD_HEADER_SIZE);
		if (records.overrun)
			return;
		if (type == RECORD_LOAD)
			read_load(reader, record, load);
		else if (type == RECORD_MOVE)
			read_move(reader, record, load);
		else if (type == RECORD_DEBUG_INFO)
			read_debug_info(reader, record);
	}
}

/* Leaves the cursor at the first record. */
static bool read_header(struct cursor *file, struct jit_code *code)
{
	struct cursor header = *file;
	uint32_t magic = cursor_u32(&header), version = cursor_u32(&header);
	uint32_t size = cursor_u32(&header), machine = cursor_u32(&header);
	cursor_take(&header, 16); /* padding, the pid and the time */
	code->counts_ticks = cursor_u64(&header) & FLAG_TICKS;
	code->has_isa = machine == EM_X86_64 || machine == EM_386 || machine == EM_AARCH64;
	code->isa = machine == EM_X86_64 ? ISA_X86_64 : machine == EM_386 ? ISA_X86_32 : ISA_A64;
	if (header.overrun || magic != MAGIC || version > 2 || size < HEADER_SIZE)
		return false;

	/* The header has a time, and stays as it is while the file grows. */
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
	g_checksum_update(checksum, file->at, HEADER_SIZE);
	g_checksum_get_digest(checksum, code->id.bytes, &(size_t){MAX_BUILD_ID_SIZE});
	code->id.size = MAX_BUILD_ID_SIZE;
	return cursor_take(file, size);
}

static bool check_size(const char *path, GError **error)
{
	struct stat status;
	uint64_t size = stat(path, &status) ? 0 : status.st_size;
	if (size > MAX_JITDUMP_SIZE)
		return fail(error, ERROR_UNSUPPORTED, "%s is larger than 1 GiB", path);
	return memory_has_room(MEMORY_PER_BYTE * size) ||
	       fail(error, ERROR_INPUT, "%s does not fit in memory", path);
}

struct binary *jitdump_open(const char *path, struct jit_code *code, GError **error)
{
	g_autoptr(GBytes) bytes = check_size(path, error) ? read_bytes(path, error) : NULL;
	if (!bytes)
		return NULL;
	struct cursor file = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	struct dump_reader reader = {.file = file.at};
	if (!read_header(&file, code)) {
		(void)fail(error, ERROR_INPUT, "%s %s", path,
			   g_bytes_get_size(bytes) ? "is no jitdump that trace2prof can read"
						   : "is empty");
		return NULL;
	}
	g_autoptr(GArray) described = ARRAY_OF(struct described_function);
	reader.described = described;
	reader.loads = code->loads = ARRAY_OF(struct jit_load);
	reader.symbols = symbols_new();
	loads_by_index_init(&reader.by_index);
	by_address_init(&reader.by_address);
	read_records(&reader, file);
	by_address_clear(&reader.by_address);
	loads_by_index_clear(&reader.by_index);

	GArray *lines = jit_lines_read(described, reader.symbols->own_names);
	g_autofree char *problem = g_strdup_printf(
		"%s names the code of a JIT compiler, but gives no source lines", path);
	struct binary *binary =
		binary_of_symbols(path, reader.symbols, lines->len ? NULL : problem);
	binary_set_bytes(binary, bytes);
	binary_set_lines(binary, lines);
	return binary;
}
