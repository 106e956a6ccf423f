#include "decoder/perf/sideband/android_maps.h"

#include <sys/mman.h>

/* Places in the body of a record. */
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

static size_t place_of_path(const struct perf_record *record)
{
	return record->type == PERF_RECORD_MMAP2 ? MMAP2_PATH_AT : MMAP_PATH_AT;
}

static void rewrite(GByteArray *body, struct perf_record *record, const char *path, uint64_t offset)
{
	g_byte_array_set_size(body, 0);
	g_byte_array_append(body, record->body.at, place_of_path(record));
	g_byte_array_append(body, (const uint8_t *)path, strlen(path) + 1);
	offset = GUINT64_TO_LE(offset);
	memcpy(body->data + OFFSET_AT, &offset, sizeof(offset));
	record->body = cursor_over(body->data, body->len);
}

/* Returns whether the mapping is of native code. simpleperf leaves some data unmarked. */
static bool adapt_simpleperf(const struct android_maps *maps, struct perf_record *record,
			     const char *path)
{
	struct device_file *listed = device_files_find(maps->files, path);
	uint32_t protection = load_u32(record->body.at + MMAP2_PROTECTION_AT);
	if (protection & PROT_JIT_METHOD) {
		/* Methods that share a symbol file are all mapped at its start. */
		rewrite(maps->body, record, path,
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
static void name_library(const struct android_maps *maps, struct perf_record *record,
			 const char *apk)
{
	uint64_t offset = load_u64(record->body.at + OFFSET_AT);
	g_autofree char *library = maps->code->library_in_apk(maps->code->self, apk, &offset);
	if (library)
		rewrite(maps->body, record, library, offset);
}

void android_maps_adapt(const struct android_maps *maps, struct perf_record *record)
{
	struct cursor rest = record->body;
	if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
	    !cursor_take(&rest, place_of_path(record)))
		return;
	const char *path = cursor_string(&rest);
	bool is_native = maps->is_simpleperf && record->type == PERF_RECORD_MMAP2
				 ? adapt_simpleperf(maps, record, path)
				 : !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (is_native && g_str_has_suffix(path, ".apk"))
		name_library(maps, record, path);
}
