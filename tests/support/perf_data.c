#include "tests/support/perf_data.h"
#include "tests/support/shell.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
	RECORD_ATTR = 64,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED2 = 83,
	FEATURE_BUILD_IDS = 2,
	MISC_BUILD_ID_SIZE = 1 << 15,
	HEADER_SIZE = 104,
	PIPE_HEADER_SIZE = 16,
	ATTR_SIZE = 128,
	SECTION_SIZE = 16,
	BUILD_ID_SIZE = 20,
	FEATURES = 256,
	MAX_EVENTS = 4,
};

struct event {
	struct perf_event_attr attr;
	uint64_t id;
};

static struct perf_layout layout;
static struct event events[MAX_EVENTS];
static size_t event_count;
static GString *features[FEATURES];
static GString *records, *build_ids, *uncompressed;
static ZSTD_CStream *zstd;
static size_t compressed_from;
static struct {
	size_t at; /* in the records */
	uint64_t size;
} hole;

static void put(GString *out, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		g_string_append_c(out, i < 8 ? value >> 8 * i : 0);
}

static void put_words(GString *out, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put(out, words[i], 8);
}

static void put_padded(GString *out, const void *bytes, size_t size)
{
	g_string_append_len(out, bytes, size);
	put(out, 0, -size % 8);
}

static void put_string(GString *out, const char *string)
{
	put_padded(out, string, strlen(string) + 1);
}

static void put_pair(GString *out, uint32_t first, uint32_t second)
{
	put(out, (uint64_t)second << 32 | first, 8);
}

static void put_build_id(GString *out, const char *hex)
{
	size_t size = strlen(hex) / 2;
	for (size_t i = 0; i < size; i++)
		put(out,
		    g_ascii_xdigit_value(hex[2 * i]) << 4 | g_ascii_xdigit_value(hex[2 * i + 1]),
		    1);
	put(out, 0, BUILD_ID_SIZE - size);
}

/* Returns the record's offset, for ending it. */
static size_t begin_record(GString *out, uint32_t type, uint16_t misc)
{
	put_pair(out, type, misc);
	return out->len - 8;
}

static void end_record(GString *out, size_t start)
{
	out->str[start + 6] = out->len - start;
	out->str[start + 7] = (out->len - start) >> 8;
}

static void end_kernel_record(size_t start, struct origin origin)
{
	put_pair(records, origin.pid, origin.tid);
	if (!layout.lacks_time)
		put(records, origin.time, 8);
	if (!layout.lacks_cpu)
		put_pair(records, origin.cpu, 0);
	put(records, PERF_FIRST_ID, 8);
	end_record(records, start);
}

static void put_attr(GString *out, struct perf_event_attr attr)
{
	attr.size = ATTR_SIZE;
	g_string_append_len(out, (const char *)&attr, PERF_ATTR_SIZE_VER3);
	put(out, 0, ATTR_SIZE - PERF_ATTR_SIZE_VER3);
}

void perf_add_event(struct perf_event_attr attr, uint64_t id)
{
	REQUIRE(event_count < MAX_EVENTS);
	events[event_count++] = (struct event){attr, id};
	if (!layout.is_pipe)
		return;
	size_t start = begin_record(records, RECORD_ATTR, 0);
	put_attr(records, attr);
	put(records, id, 8);
	end_record(records, start);
}

void perf_add_feature(uint8_t number, const void *bytes, size_t size)
{
	if (!layout.is_pipe) {
		features[number] = g_string_new_len(bytes, size);
		return;
	}
	size_t start = begin_record(records, RECORD_FEATURE, 0);
	put(records, number, 8);
	g_string_append_len(records, bytes, size);
	end_record(records, start);
}

static GString *emptied(GString *string)
{
	return string ? g_string_truncate(string, 0) : g_string_new("");
}

void perf_begin(struct perf_layout new_layout)
{
	layout = new_layout;
	records = emptied(records);
	uncompressed = emptied(uncompressed);
	g_clear_pointer(&zstd, ZSTD_freeCStream);
	for (size_t i = 0; i < FEATURES; i++)
		if (features[i])
			g_string_free(g_steal_pointer(&features[i]), true);
	build_ids = features[FEATURE_BUILD_IDS] = g_string_new("");
	event_count = hole.at = hole.size = 0;
	struct perf_event_attr attr = {
		.type = layout.type,
		.config = layout.config,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER |
			       (layout.lacks_time ? 0 : PERF_SAMPLE_TIME) |
			       (layout.lacks_cpu ? 0 : PERF_SAMPLE_CPU),
		.sample_id_all = true,
	};
	perf_add_event(attr, PERF_FIRST_ID);
}

static void put_features(GString *file, size_t count)
{
	size_t offset = file->len + hole.size + count * SECTION_SIZE;
	for (size_t i = 0; i < FEATURES; i++) {
		if (features[i]) {
			put_words(file, WORDS(offset, features[i]->len));
			offset += features[i]->len;
		}
	}
	for (size_t i = 0; i < FEATURES; i++)
		if (features[i])
			g_string_append_len(file, features[i]->str, features[i]->len);
}

/* Returns the offset of the records. */
static size_t put_file_layout(GString *file)
{
	const uint64_t stride = ATTR_SIZE + SECTION_SIZE, ids = HEADER_SIZE + event_count * stride;
	put_words(file, WORDS(HEADER_SIZE, stride, HEADER_SIZE, event_count * stride,
			      ids + 8 * event_count, records->len + hole.size, 0, 0));
	uint64_t bits[FEATURES / 64] = {0}, feature_count = 0;
	for (size_t i = 0; i < FEATURES; i++) {
		bits[i / 64] |= (uint64_t)(features[i] != NULL) << i % 64;
		feature_count += features[i] != NULL;
	}
	put_words(file, bits, G_N_ELEMENTS(bits));
	for (size_t i = 0; i < event_count; i++) {
		put_attr(file, events[i].attr);
		put_words(file, WORDS(ids + 8 * i, 8));
	}
	for (size_t i = 0; i < event_count; i++)
		put(file, events[i].id, 8);
	g_string_append_len(file, records->str, records->len);
	put_features(file, feature_count);
	return ids + 8 * event_count;
}

void perf_save(const char *path)
{
	g_autoptr(GString) file = g_string_new("PERFILE2");
	size_t start = PIPE_HEADER_SIZE;
	if (layout.is_pipe) {
		put(file, PIPE_HEADER_SIZE, 8);
		g_string_append_len(file, records->str, records->len);
	} else {
		start = put_file_layout(file);
	}
	size_t before = start + hole.at, after = file->len - before;
	write_bytes(path, file->str, before);
	int descriptor = open(path, O_WRONLY | O_CLOEXEC);
	REQUIRE(pwrite(descriptor, file->str + before, after, before + hole.size) ==
		(ssize_t)after);
	close(descriptor);
}

void perf_hole(uint64_t size)
{
	hole.at = records->len;
	hole.size = size;
}

void perf_kernel_record(uint32_t type, uint16_t misc, struct origin origin, const uint64_t *words,
			size_t count)
{
	size_t start = begin_record(records, type, misc);
	put_words(records, words, count);
	end_kernel_record(start, origin);
}

void perf_user_record(uint32_t type, const uint64_t *words, size_t count)
{
	size_t start = begin_record(records, type, 0);
	put_words(records, words, count);
	end_record(records, start);
}

void perf_raw_record(uint32_t type, uint16_t misc, const void *body, size_t size)
{
	size_t start = begin_record(records, type, misc);
	g_string_append_len(records, body, size);
	end_record(records, start);
}

GString perf_take_records(void)
{
	GString taken = {.str = until_test_ends(g_memdup2(records->str, records->len)),
			 .len = records->len};
	g_string_truncate(records, 0);
	return taken;
}

static void add_comm(struct origin origin, uint16_t misc, const char *name)
{
	size_t start = begin_record(records, PERF_RECORD_COMM, misc);
	put_pair(records, origin.pid, origin.tid);
	put_string(records, name);
	end_kernel_record(start, origin);
}

void perf_exec(struct origin origin, const char *name)
{
	add_comm(origin, PERF_RECORD_MISC_COMM_EXEC, name);
}

void perf_rename(struct origin origin, const char *name)
{
	add_comm(origin, 0, name);
}

void perf_fork(struct origin parent, int32_t pid, int32_t tid)
{
	size_t start = begin_record(records, PERF_RECORD_FORK, 0);
	put_pair(records, pid, parent.pid);
	put_pair(records, tid, parent.tid);
	put(records, parent.time, 8);
	end_kernel_record(start, parent);
}

void perf_mmap(struct origin origin, struct perf_map map)
{
	perf_mmap_with(origin, map, PROT_READ | PROT_EXEC, 0);
}

void perf_mmap_with(struct origin origin, struct perf_map map, uint32_t protection, uint16_t misc)
{
	misc |= (origin.pid == -1 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
		(map.build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
	size_t start = begin_record(records, PERF_RECORD_MMAP2, misc);
	put_pair(records, origin.pid, origin.tid);
	put_words(records, WORDS(map.start, map.size, map.offset));
	put(records, strlen(map.build_id ?: "") / 2, 4);
	put_build_id(records, map.build_id ?: "");
	put_pair(records, protection, MAP_PRIVATE);
	put_string(records, map.path);
	end_kernel_record(start, origin);
}

void perf_list_build_id(const char *path, const char *build_id)
{
	size_t start = begin_record(build_ids, 0, PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE);
	put(build_ids, -1, 4);
	put_build_id(build_ids, build_id);
	put(build_ids, strlen(build_id) / 2, 4);
	put_string(build_ids, path);
	end_record(build_ids, start);
}

void perf_trace_info(uint32_t kind, const uint64_t *words, size_t count)
{
	size_t start = begin_record(records, RECORD_AUXTRACE_INFO, 0);
	put_pair(records, kind, 0);
	put_words(records, words, count);
	end_record(records, start);
}

void perf_clock(uint64_t shift, uint64_t multiplier, uint64_t zero)
{
	const uint64_t has_zero = 1;
	perf_user_record(RECORD_TIME_CONV, WORDS(shift, multiplier, zero, 0, 0, has_zero));
}

void perf_announce(struct origin origin, uint64_t position, uint64_t size, uint64_t flags)
{
	perf_kernel_record(PERF_RECORD_AUX, 0, origin, WORDS(position, size, flags));
}

static void announce_payload(struct origin owner, uint64_t position, size_t size)
{
	size_t start = begin_record(records, RECORD_AUXTRACE, 0);
	put_words(records, WORDS(size, position, owner.time));
	put_pair(records, 0, owner.tid);
	put_pair(records, owner.cpu, 0);
	end_record(records, start);
}

void perf_payload(struct origin owner, uint64_t position, const void *bytes, size_t size)
{
	announce_payload(owner, position, size + -size % 8);
	put_padded(records, bytes, size);
}

void perf_packed_payload(struct origin owner, uint64_t position, const void *bytes, size_t size)
{
	g_autofree char *frame = g_malloc(ZSTD_compressBound(size));
	size_t frame_size = ZSTD_compress(frame, ZSTD_compressBound(size), bytes, size, 1);
	announce_payload(owner, position, frame_size);
	g_string_append_len(records, frame, frame_size);
}

void perf_begin_compressed(void)
{
	zstd = zstd ?: ZSTD_createCStream();
	compressed_from = records->len;
}

void perf_end_compressed(uint32_t type, size_t chunk, size_t held_back)
{
	g_string_append_len(uncompressed, records->str + compressed_from,
			    records->len - compressed_from);
	g_string_truncate(records, compressed_from);
	ZSTD_inBuffer in = {uncompressed->str, uncompressed->len - held_back, 0};
	g_autofree char *bytes = g_malloc(chunk);
	for (size_t unflushed = 1; unflushed;) {
		ZSTD_outBuffer out = {bytes, chunk, 0};
		unflushed = ZSTD_compressStream2(zstd, &out, &in, ZSTD_e_flush);
		REQUIRE(!ZSTD_isError(unflushed));
		size_t start = begin_record(records, type, 0);
		if (type == RECORD_COMPRESSED2) {
			put(records, out.pos, 8);
			put_padded(records, bytes, out.pos);
		} else {
			g_string_append_len(records, bytes, out.pos);
		}
		end_record(records, start);
	}
	g_string_erase(uncompressed, 0, in.pos);
}
