#include "decoder/perf/sideband/android.h"

#include <simpleperf.pb-c.h>
#include <sys/mman.h>

#include "core/base/array.h"

enum device_file_kind {
	DEVICE_KERNEL,
	DEVICE_KERNEL_MODULE,
	DEVICE_ELF,
	DEVICE_DEX,	   /* its addresses are file offsets */
	DEVICE_SYMBOL_MAP, /* perf-PID.map */
};

struct device_symbol {
	uint64_t address, size;
	char *name;
};

#define UNKNOWN_OFFSET UINT64_MAX

/*
 * A file that samples hit, with the names of the functions that they hit. simpleperf reads those on
 * the device, so they cover system libraries, the kernel, JIT code and interpreted Java.
 */
struct device_file {
	char *path;
	enum device_file_kind kind;
	uint64_t code_address; /* where its code begins, as it was linked */
	uint64_t code_offset;  /* the same place in the file, or in a kernel module's memory */
	bool is_jit;	       /* its symbols have the addresses at which they ran */
	GArray *symbols;
};

struct android {
	const struct machine *machine;
	bool is_simpleperf;
	GHashTable *files; /* of struct device_file, by path */
	GByteArray *body;  /* of the last record that was rewritten */
};

static void symbol_clear(void *symbol)
{
	g_free(((struct device_symbol *)symbol)->name);
}

static struct device_file *file_new(void)
{
	struct device_file *file = g_new0(struct device_file, 1);
	file->symbols = ARRAY_OF(struct device_symbol);
	g_array_set_clear_func(file->symbols, symbol_clear);
	return file;
}

static void device_file_free(void *pointer)
{
	struct device_file *file = pointer;
	g_array_unref(file->symbols);
	g_free(file->path);
	g_free(file);
}

/* These two give NULL for a damaged entry. */
static struct device_file *parse_file(struct cursor entry)
{
	struct device_file *file = file_new();
	file->path = g_strdup(cursor_string(&entry));
	file->kind = cursor_u32(&entry);
	file->code_address = cursor_u64(&entry);
	for (uint32_t count = cursor_u32(&entry); count && !entry.overrun; count--) {
		struct device_symbol symbol;
		symbol.address = cursor_u64(&entry);
		symbol.size = cursor_u32(&entry);
		symbol.name = g_strdup(cursor_string(&entry));
		g_array_append_val(file->symbols, symbol);
	}
	file->code_offset = entry.left >= 8 ? cursor_u64(&entry) : UNKNOWN_OFFSET;
	if (entry.overrun)
		g_clear_pointer(&file, device_file_free);
	return file;
}

static char *text_of(ProtobufCBinaryData bytes)
{
	return g_strndup(bytes.len ? (const char *)bytes.data : "", bytes.len);
}

static struct device_file *parse_file2(struct cursor entry)
{
	Simpleperf__File *message =
		entry.overrun ? NULL : simpleperf__file__unpack(NULL, entry.left, entry.at);
	if (!message)
		return NULL;
	struct device_file *file = file_new();
	const Simpleperf__CodeStart *code = message->elf ?: message->kernel_module;
	file->path = text_of(message->path);
	file->kind = message->kind;
	file->code_address = message->code_address;
	file->code_offset = code ? code->offset : 0;
	for (size_t i = 0; i < message->n_symbols; i++) {
		const Simpleperf__Symbol *listed = message->symbols[i];
		struct device_symbol symbol = {listed->address, listed->size,
					       text_of(listed->name)};
		g_array_append_val(file->symbols, symbol);
	}
	simpleperf__file__free_unpacked(message, NULL);
	return file;
}

struct android *android_new(const struct perf_file *file, const struct machine *machine)
{
	struct android *android = g_new(struct android, 1);
	*android = (struct android){
		machine, perf_file_is_simpleperf(file),
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, device_file_free),
		g_byte_array_new()};
	bool is_file2 = file->features[SIMPLEPERF_FEATURE_FILE2].size;
	g_autoptr(GBytes) bytes = perf_file_feature(file, is_file2 ? SIMPLEPERF_FEATURE_FILE2
								   : SIMPLEPERF_FEATURE_FILE);
	for (struct cursor table = cursor_over_bytes(bytes); table.left;) {
		struct cursor entry = cursor_part(&table, cursor_u32(&table));
		struct device_file *listed = is_file2 ? parse_file2(entry) : parse_file(entry);
		if (listed)
			g_hash_table_replace(android->files, listed->path, listed);
	}
	return android;
}

void android_free(struct android *android)
{
	g_hash_table_unref(android->files);
	g_byte_array_unref(android->body);
	g_free(android);
}

static void add_name(const struct machine *machine, const struct module *module, uint64_t offset,
		     const struct device_symbol *symbol)
{
	names_add(modules_at(machine->modules, module->index), offset & MAX_FILE_OFFSET,
		  symbol->size, symbol->name);
}

/* `shift` leads from a symbol to its address in the running kernel. */
static void name_kernel_code(const struct machine *machine, const struct space *kernel,
			     const struct device_file *file, uint64_t shift)
{
	ARRAY_FOREACH(struct device_symbol, symbol, file->symbols) {
		uint64_t address = symbol->address + shift;
		const struct mapping *mapping = space_find(kernel, address);
		if (mapping)
			add_name(machine, mapping->module, mapping_offset(mapping, address),
				 symbol);
	}
}

static void name_kernel(GHashTable *files, const struct machine *machine)
{
	const struct space *kernel = machine_kernel(machine, UINT64_MAX);
	const struct device_file *file = g_hash_table_lookup(files, KERNEL_PATH);
	if (file)
		name_kernel_code(machine, kernel, file, 0);
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
	SPACE_FOREACH(mapping, kernel) {
		file = g_hash_table_lookup(files, mapping->module->path);
		if (file && file->kind == DEVICE_KERNEL_MODULE &&
		    file->code_offset != UNKNOWN_OFFSET && g_hash_table_add(named, (void *)file))
			name_kernel_code(machine, kernel, file,
					 mapping->extent.start + file->code_offset -
						 file->code_address);
	}
}

static void name_user_code(const struct machine *machine, const struct region *region,
			   const struct device_file *file)
{
	/* Early versions take the code to begin where its mapping does. */
	uint64_t code_offset =
		file->code_offset == UNKNOWN_OFFSET ? region->offset : file->code_offset;
	uint64_t shift =
		file->kind == DEVICE_ELF && !file->is_jit ? code_offset - file->code_address : 0;
	ARRAY_FOREACH(struct device_symbol, symbol, file->symbols)
		add_name(machine, region->module, symbol->address + shift, symbol);
}

void android_name_modules(const struct android *android)
{
	const struct machine *machine = android->machine;
	if (!g_hash_table_size(android->files))
		return;
	name_kernel(android->files, machine);
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < machine->regions->len; i++) {
		const struct region *region = g_ptr_array_index(machine->regions, i);
		const struct device_file *file =
			g_hash_table_lookup(android->files, region->module->path);
		if (file && !region->module->is_kernel &&
		    g_hash_table_add(named, (void *)region->module))
			name_user_code(machine, region, file);
	}
	for (size_t i = 0; i < machine->modules->list->len; i++)
		names_sort(modules_at(machine->modules, i));
}

/* Offsets in the body of an MMAP or MMAP2 record. */
enum {
	START_AT = 8,
	OFFSET_AT = 24,
	MMAP_PATH_AT = 32,
	MMAP2_PROTECTION_AT = 56,
	MMAP2_PATH_AT = 64,
};

enum {
	PROT_JIT_METHOD = 0x4000 /* simpleperf's own mark */
};

static size_t path_offset(const struct perf_record *record)
{
	return record->type == PERF_RECORD_MMAP2 ? MMAP2_PATH_AT : MMAP_PATH_AT;
}

static void rewrite(GByteArray *body, struct perf_record *record, const char *path, uint64_t offset)
{
	g_byte_array_set_size(body, 0);
	g_byte_array_append(body, record->body.at, path_offset(record));
	g_byte_array_append(body, (const uint8_t *)path, strlen(path) + 1);
	offset = GUINT64_TO_LE(offset);
	memcpy(body->data + OFFSET_AT, &offset, sizeof(offset));
	record->body = cursor_over(body->data, body->len);
}

/* Returns whether the mapping is of native code. simpleperf leaves some data unmarked. */
static bool adapt_simpleperf(const struct android *android, struct perf_record *record,
			     const char *path)
{
	struct device_file *listed = g_hash_table_lookup(android->files, path);
	uint32_t protection = load_u32(record->body.at + MMAP2_PROTECTION_AT);
	if (protection & PROT_JIT_METHOD) {
		/* Methods that share a symbol file are all mapped at its start. */
		rewrite(android->body, record, path,
			load_u64(record->body.at + START_AT) & MAX_FILE_OFFSET);
		if (listed)
			listed->is_jit = true;
		return false;
	}
	/* Bytecode is data to the kernel, but the call chains of interpreted Java point into it. */
	if (listed && listed->kind == DEVICE_DEX)
		record->misc &= ~PERF_RECORD_MISC_MMAP_DATA;
	else if (!(protection & PROT_EXEC))
		record->misc |= PERF_RECORD_MISC_MMAP_DATA;
	return protection & PROT_EXEC;
}

/* The kernel names only the APK. simpleperf adds the library, and perf does not. */
static void name_library(const struct android *android, struct perf_record *record, const char *apk)
{
	uint64_t offset = load_u64(record->body.at + OFFSET_AT);
	const struct code_provider *code = android->machine->code;
	g_autofree char *library = code->library_in_apk(code->self, apk, &offset);
	if (library)
		rewrite(android->body, record, library, offset);
}

void android_adapt_mmap(const struct android *android, struct perf_record *record)
{
	struct cursor rest = record->body;
	if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
	    !cursor_take(&rest, path_offset(record)))
		return;
	const char *path = cursor_string(&rest);
	bool is_native = android->is_simpleperf && record->type == PERF_RECORD_MMAP2
				 ? adapt_simpleperf(android, record, path)
				 : !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (is_native && g_str_has_suffix(path, ".apk"))
		name_library(android, record, path);
}

/* Each event has a line, "name,type,config". */
static void name_events(struct perf_file *file, const char *list)
{
	g_auto(GStrv) lines = g_strsplit(list, "\n", -1);
	EVLIST_FOREACH(event, &file->events) {
		if (!lines[event->index])
			break;
		g_auto(GStrv) fields = g_strsplit(lines[event->index], ",", 3);
		/* The config cannot match: a trace unit's is listed without its options. */
		if (g_strv_length(fields) < 3 ||
		    g_ascii_strtoull(fields[1], NULL, 10) != event->attr.type)
			continue;
		perf_event_set_name(event, fields[0]);
	}
}

/* The list is "key=number,key=number". */
static uint64_t number_in(const char *list, const char *key)
{
	const char *found = strstr(list, key);
	return found ? g_ascii_strtoull(found + strlen(key), NULL, 10) : 0;
}

void android_read_meta_info(struct perf_file *file, struct stats *stats)
{
	EVLIST_FOREACH(event, &file->events)
		event->chain_holds_calls = perf_file_is_simpleperf(file);
	g_autoptr(GBytes) bytes = perf_file_feature(file, SIMPLEPERF_FEATURE_META_INFO);
	for (struct cursor pairs = cursor_over_bytes(bytes); pairs.left;) {
		const char *key = cursor_string(&pairs), *value = cursor_string(&pairs);
		if (g_str_equal(key, "event_type_info")) {
			name_events(file, value);
		} else if (g_str_equal(key, "record_stat")) {
			stats->loss[LOSS_SAMPLES] += number_in(value, "userspace_lost_samples=");
			stats->loss[LOSS_SIDE_BAND] +=
				number_in(value, "userspace_lost_non_samples=");
		}
	}
}
