#include "decoder/machine/moved_text.h"

enum {
	SMALL_PAGE = 4 << 10,
	LARGEST_BASE_PAGE = 64 << 10,
	HUGE_PAGE = 2 << 20,
	MAX_SEGMENTS = 16,   /* of one file */
	MAX_MAPPINGS = 4096, /* of one process, among which its libraries are looked for */
};

static uint64_t end_of(struct extent extent)
{
	return extent.start + extent.size;
}

static uint64_t round_down(uint64_t address, uint64_t page)
{
	return address - address % page;
}

static uint64_t round_up(uint64_t address, uint64_t page)
{
	return round_down(address + page - 1, page);
}

static bool overlap(struct extent a, struct extent b)
{
	return a.start < end_of(b) && b.start < end_of(a);
}

/* Whether `memory` is whole pages, of the largest size that fits it, which all hold some `text`. */
static bool is_pages_of(struct extent memory, struct extent text)
{
	uint64_t page = HUGE_PAGE;
	while (page > SMALL_PAGE && (memory.start | memory.size) % page)
		page = MIN(page / 2, LARGEST_BASE_PAGE);
	return overlap(memory, text) && memory.start >= round_down(text.start, page) &&
	       end_of(memory) <= round_up(end_of(text), page);
}

/* Whether it is all the huge pages that `text` fills, or all that it touches. */
static bool is_all_huge_pages_of(struct extent memory, struct extent text)
{
	uint64_t start = round_down(text.start, SMALL_PAGE);
	uint64_t end = round_up(end_of(text), SMALL_PAGE);
	return (memory.start == round_up(start, HUGE_PAGE) &&
		end_of(memory) == round_down(end, HUGE_PAGE)) ||
	       (memory.start == round_down(start, HUGE_PAGE) &&
		end_of(memory) == round_up(end, HUGE_PAGE));
}

static size_t list_segments(const struct code_provider *code, const struct module *module,
			    struct load_segment segments[MAX_SEGMENTS])
{
	return code && code->segments ? code->segments(code->self, module, segments, MAX_SEGMENTS)
				      : 0;
}

static bool maps_part_of(struct extent known, const struct load_segment *segment)
{
	return known.offset >= round_down(segment->offset, LARGEST_BASE_PAGE) &&
	       known.offset < segment->offset + segment->size;
}

/*
 * Which segment `known` maps, or NULL. Segments can share a page of the file, so a mapping of data
 * is told by its place: just before the code, or just after code that begins the file.
 */
static const struct load_segment *segment_of(const struct load_segment *segments, size_t count,
					     const struct neighbour *known, struct extent memory)
{
	for (size_t i = 0; i < count; i++) {
		bool is_in_place = known->extent.start < memory.start
					   ? i + 1 < count && segments[i + 1].is_code
					   : i == 1 && segments[0].is_code;
		if (segments[i].is_code == known->is_code && (known->is_code || is_in_place) &&
		    maps_part_of(known->extent, &segments[i]))
			return &segments[i];
	}
	return NULL;
}

/* Finds the code segment of which `memory` is a part, if the file is loaded as `known` shows. */
static bool find_text(const struct load_segment *segments, size_t count,
		      const struct neighbour *known, struct extent memory, struct extent *text)
{
	const struct load_segment *mapped = segment_of(segments, count, known, memory);
	if (!mapped)
		return false;
	uint64_t bias =
		known->extent.start - known->extent.offset + mapped->offset - mapped->address;
	for (size_t i = 0; i < count; i++) {
		*text = (struct extent){bias + segments[i].address, segments[i].size,
					segments[i].offset};
		if (segments[i].is_code && is_pages_of(memory, *text))
			return true;
	}
	return false;
}

/* Returns a new table of the space's files by the name that others need them by. */
static GHashTable *libraries_by_name(const struct code_provider *code, const struct space *space,
				     GPtrArray *programs)
{
	GHashTable *libraries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	size_t count = 0;
	SPACE_FOREACH(mapping, space) {
		void *module = (void *)mapping->module, *namesake;
		if (++count > MAX_MAPPINGS)
			break;
		if (!module_is_file(module))
			continue;
		if (mapping->module->is_program && !programs->len)
			g_ptr_array_add(programs, module);
		char *name = g_path_get_basename(code->list_needed(code->self, module, NULL)
							 ?: mapping->module->path);
		/* Of two with one name, either may have come from dlopen. */
		bool is_taken = g_hash_table_lookup_extended(libraries, name, NULL, &namesake);
		g_hash_table_insert(libraries, name,
				    is_taken && namesake != module ? NULL : module);
	}
	return libraries;
}

/* A program, and the libraries that it was linked with, can never be unloaded. */
static bool stays_loaded(const struct code_provider *code, const struct space *space,
			 const struct module *module)
{
	if (module->is_program || !code->list_needed)
		return module->is_program;
	g_autoptr(GPtrArray) linked = g_ptr_array_new();
	g_autoptr(GHashTable) others = libraries_by_name(code, space, linked);
	for (size_t i = 0; i < linked->len; i++) {
		g_autoptr(GPtrArray) needed = g_ptr_array_new();
		code->list_needed(code->self, g_ptr_array_index(linked, i), needed);
		for (size_t j = 0; j < needed->len; j++) {
			g_autofree char *name = g_path_get_basename(g_ptr_array_index(needed, j));
			void *library = g_hash_table_lookup(others, name);
			if (library && g_hash_table_remove(others, name))
				g_ptr_array_add(linked, library);
		}
	}
	return g_ptr_array_find(linked, module, NULL);
}

bool moved_text_replaces(const struct code_provider *code, const struct space *space,
			 struct extent memory)
{
	const struct mapping *old = space_next(space, memory.start);
	if (!old || !overlap(old->extent, memory) || !module_is_file(old->module))
		return false;
	struct load_segment segments[MAX_SEGMENTS];
	size_t count = list_segments(code, old->module, segments);
	if (!count)
		return old->module->is_program && is_pages_of(memory, old->extent);
	/* A file's first mapping can span its data too, where a JIT compiler may have a buffer. */
	struct extent text;
	return find_text(segments, count, &(struct neighbour){old->module, old->extent, true},
			 memory, &text) &&
	       (is_all_huge_pages_of(memory, text) || stays_loaded(code, space, old->module));
}

bool moved_text_is_beside(const struct code_provider *code, const struct neighbour *neighbour,
			  struct extent *memory)
{
	struct load_segment segments[MAX_SEGMENTS];
	size_t count = list_segments(code, neighbour->module, segments);
	struct extent text;
	if (!find_text(segments, count, neighbour, *memory, &text))
		return false;
	uint64_t start = MAX(memory->start, round_down(text.start, SMALL_PAGE));
	uint64_t end = MIN(end_of(*memory), round_up(end_of(text), SMALL_PAGE));
	*memory = (struct extent){start, end - start, text.offset + start - text.start};
	return true;
}
