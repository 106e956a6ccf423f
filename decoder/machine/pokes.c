#include "decoder/machine/pokes.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/base/array.h"
#include "core/base/table.h"

/* Each poke can cost each stage a page. */
enum {
	PAGE_BUDGET = 1 << 16,
	MIN_STAGES = 16,
	MAX_STAGES = 1024,
};

enum {
	MAX_NEW_CODE = 1 << 16
};

DEFINE_TABLE2(memory_files, const uint8_t *, bytes, size_t, size, int fd);

struct pokes {
	GArray *times;
	GHashTable *by_module; /* of arrays of struct poke, whose addresses are offsets */
	GStringChunk *bytes;

	GMutex lock;		       /* guards the rest */
	struct memory_files originals; /* memory files, by the bytes that they hold */
	GArray *copies;
};

struct copy {
	void *bytes;
	size_t size;
};

struct pokes *pokes_new(void)
{
	struct pokes *pokes = g_new0(struct pokes, 1);
	pokes->times = ARRAY_OF(kernel_time_t);
	pokes->by_module = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	pokes->bytes = g_string_chunk_new(4096);
	g_mutex_init(&pokes->lock);
	memory_files_init(&pokes->originals);
	pokes->copies = ARRAY_OF(struct copy);
	return pokes;
}

void pokes_free(struct pokes *pokes)
{
	ARRAY_FOREACH(struct copy, copy, pokes->copies)
		munmap(copy->bytes, copy->size);
	g_array_unref(pokes->copies);
	TABLE_FOREACH(original, &pokes->originals)
		close(original->fd);
	memory_files_clear(&pokes->originals);
	g_mutex_clear(&pokes->lock);
	g_string_chunk_free(pokes->bytes);
	g_hash_table_unref(pokes->by_module);
	g_array_unref(pokes->times);
	g_free(pokes);
}

void pokes_add(struct pokes *pokes, const struct mapping *mapping, struct poke poke)
{
	GArray *list = g_hash_table_lookup(pokes->by_module, mapping->module);
	if (!list) {
		list = ARRAY_OF(struct poke);
		g_hash_table_insert(pokes->by_module, (void *)mapping->module, list);
	}
	poke.address = mapping_offset(mapping, poke.address);
	poke.bytes = (const uint8_t *)g_string_chunk_insert_len(
		pokes->bytes, (const char *)poke.bytes, poke.old_size + poke.new_size);
	g_array_append_val(list, poke);
	g_array_append_val(pokes->times, poke.time);
}

/* The first time of each burst, in which no pause is longer than `pause`. */
static GArray *find_bursts(const GArray *times, kernel_time_t pause)
{
	GArray *bursts = ARRAY_OF(kernel_time_t);
	ARRAY_FOREACH(kernel_time_t, time, times)
		if (!bursts->len || time[0] - time[-1] > pause)
			g_array_append_val(bursts, *time);
	return bursts;
}

static void start_with_bursts(GArray *list, const GArray *bursts)
{
	const kernel_time_t *starts = (const kernel_time_t *)bursts->data;
	ARRAY_FOREACH(struct poke, poke, list)
		poke->time = starts[ARRAY_PARTITION(i, bursts->len, starts[i] <= poke->time) - 1];
}

GArray *pokes_schedule(struct pokes *pokes)
{
	size_t limit = CLAMP(PAGE_BUDGET / MAX(pokes->times->len, 1), MIN_STAGES, MAX_STAGES);
	GArray *bursts = find_bursts(pokes->times, 0);
	for (kernel_time_t pause = 1; bursts->len > limit; pause = 2 * pause + 1) {
		g_array_unref(bursts);
		bursts = find_bursts(pokes->times, pause);
	}
	GHashTableIter each;
	g_hash_table_iter_init(&each, pokes->by_module);
	for (void *list; g_hash_table_iter_next(&each, NULL, &list);)
		start_with_bursts(list, bursts);
	return bursts;
}

uint32_t pokes_applied(const struct pokes *pokes, const struct module *module, kernel_time_t time)
{
	const GArray *list = g_hash_table_lookup(pokes->by_module, module);
	return list ? ARRAY_PARTITION(i, list->len,
				      g_array_index(list, struct poke, i).time <= time)
		    : 0;
}

GBytes *pokes_new_code(const struct pokes *pokes, const struct module *module)
{
	const GArray *list = g_hash_table_lookup(pokes->by_module, module);
	if (!list)
		return NULL;
	GArray *code = ARRAY_OF(uint8_t);
	ARRAY_FOREACH(struct poke, poke, list) {
		if (poke->old_size || poke->address >= MAX_NEW_CODE)
			continue;
		g_array_set_size(code, MAX(code->len, poke->address + poke->new_size));
		memcpy(code->data + poke->address, poke->bytes, poke->new_size);
	}
	size_t size = code->len;
	return g_bytes_new_take(g_array_free(code, false), size);
}

/* Returns a descriptor, or -1. */
static int original_of(struct pokes *pokes, const struct region *region)
{
	struct memory_files_entry *slot =
		memory_files_find(&pokes->originals, region->bytes, region->readable);
	if (slot)
		return slot->fd;
	int fd = memfd_create("code", MFD_CLOEXEC);
	if (write(fd, region->bytes, region->readable) != (ssize_t)region->readable) {
		close(fd);
		return -1;
	}
	memory_files_add(&pokes->originals, region->bytes, region->readable)->fd = fd;
	return fd;
}

static void overwrite(struct copy copy, uint64_t at, const uint8_t *bytes, size_t size)
{
	if (at < copy.size)
		memcpy((uint8_t *)copy.bytes + at, bytes, MIN(size, copy.size - at));
}

void pokes_patch(struct pokes *pokes, struct region *region)
{
	const GArray *list = g_hash_table_lookup(pokes->by_module, region->module);
	if (!list || !region->readable)
		return;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pokes->lock);
	/* Stages share the pages that no poke touches. */
	struct copy copy = {mmap(NULL, region->readable, PROT_READ | PROT_WRITE, MAP_PRIVATE,
				 original_of(pokes, region), 0),
			    region->readable};
	region->readable = 0;
	if (copy.bytes == MAP_FAILED)
		return;
	g_array_append_val(pokes->copies, copy);

	/* A copy of the kernel's memory may show later pokes, so those are undone. */
	const struct poke *all = (const struct poke *)list->data;
	for (size_t i = list->len; i-- > region->pokes_applied;)
		overwrite(copy, all[i].address - region->offset, all[i].bytes, all[i].old_size);
	for (size_t i = 0; i < region->pokes_applied; i++)
		overwrite(copy, all[i].address - region->offset, all[i].bytes + all[i].old_size,
			  all[i].new_size);
	region->bytes = copy.bytes;
	region->readable = copy.size;
}
