#include "symbolize/binary/binary.h"

#include "core/base/error.h"
#include "core/base/table.h"
#include "symbolize/dwarf/debug_info.h"
#include "symbolize/dwarf/split_files.h"
#include "symbolize/dwarf/unwind.h"
#include "symbolize/elf/eh_frame.h"
#include "symbolize/elf/files.h"
#include "symbolize/elf/symbols.h"
#include "symbolize/locate/debug_files.h"

#include <errno.h>
#include <unistd.h>

enum {
	PAGE_ADDRESSES = 64
};

/* The frames of neighbouring addresses. They are asked for together, so they are kept together. */
struct frame_page {
	uint64_t resolved; /* a bit for each */
	const struct frame *frames[PAGE_ADDRESSES];
};

DEFINE_TABLE(frame_pages, uint64_t, number, struct frame_page *page);

struct binary {
	char *path;
	GBytes *contents;     /* or NULL */
	struct elf_file *elf; /* NULL for a dump or a list of symbols */
	bool is_symbol_list;  /* whose addresses are offsets */
	GArray *lines;	      /* that came with the list, or NULL */

	const struct binary_search *search; /* NULL until it is set, as is the next */
	char *recorded_path;
	gsize has_searched;
	struct elf_file *debug_file;	 /* NULL if `elf` has the DWARF, or nothing was found */
	struct elf_file *supplement;	 /* dwz's shared file, or NULL */
	struct split_files *split_files; /* NULL without -gsplit-dwarf */
	char *debug_problem;

	struct symbols *symbols;   /* read on first use */
	struct unwinder *unwinder; /* likewise, as is the next */
	struct landing_pads *landing_pads;

	struct frames *frames;	       /* NULL until a frame is asked for, as is the next */
	struct debug_info *debug_info; /* stays NULL without DWARF */
	struct frame_pages pages;
	GHashTable *symbols_by_stem; /* made on first use */
};

/* Takes `contents`. */
static struct binary *binary_new(const char *path, GBytes *contents)
{
	struct binary *binary = g_new0(struct binary, 1);
	binary->path = g_strdup(path);
	binary->contents = contents;
	frame_pages_init(&binary->pages);
	return binary;
}

struct binary *binary_of_elf(struct elf_file *elf)
{
	struct binary *binary = binary_new(elf->path, g_bytes_new_static(elf->bytes, elf->size));
	binary->elf = g_rc_box_acquire(elf);
	return binary;
}

struct binary *binary_open_elf(const char *path, GError **error)
{
	g_autoptr(ElfFile) elf = elf_file_open(path, error);
	return elf ? binary_of_elf(elf) : NULL;
}

struct binary *binary_open_dump(const char *path, GError **error)
{
	int fd;
	if (!open_regular_file(path, &fd, error))
		return NULL;
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, false, NULL);
	close(fd);
	if (file)
		return binary_new(path, g_mapped_file_get_bytes(file));
	(void)fail(error, ERROR_INPUT, "%s cannot be mapped into memory", path);
	return NULL;
}

struct binary *binary_of_symbols(const char *path, struct symbols *symbols, const char *problem)
{
	struct binary *binary = binary_new(path, NULL);
	spans_sort(symbols->functions);
	binary->symbols = symbols;
	binary->is_symbol_list = true;
	binary->debug_problem = g_strdup(problem);
	return binary;
}

void binary_set_lines(struct binary *binary, GArray *lines)
{
	binary->lines = lines;
}

void binary_set_bytes(struct binary *binary, GBytes *bytes)
{
	g_bytes_unref(binary->contents);
	binary->contents = bytes ? g_bytes_ref(bytes) : NULL;
}

void binary_free(struct binary *binary)
{
	g_clear_pointer(&binary->symbols_by_stem, g_hash_table_unref);
	frame_pages_clear(&binary->pages);
	g_clear_pointer(&binary->lines, g_array_unref);
	g_clear_pointer(&binary->debug_info, debug_info_free);
	g_clear_pointer(&binary->split_files, split_files_free);
	g_clear_pointer(&binary->frames, frames_free);
	g_clear_pointer(&binary->landing_pads, landing_pads_free);
	g_clear_pointer(&binary->unwinder, unwinder_free);
	g_clear_pointer(&binary->symbols, symbols_free);
	g_clear_pointer(&binary->supplement, elf_file_unref);
	g_clear_pointer(&binary->debug_file, elf_file_unref);
	g_free(binary->debug_problem);
	g_free(binary->recorded_path);
	g_clear_pointer(&binary->elf, elf_file_unref);
	g_bytes_unref(binary->contents);
	g_free(binary->path);
	g_free(binary);
}

void binary_set_search(struct binary *binary, const struct binary_search *search,
		       const struct module *module)
{
	if (binary->search)
		return;
	binary->search = search;
	binary->recorded_path = module_recorded_path(module);
}

const char *binary_path(const struct binary *binary)
{
	return binary->path;
}

const struct build_id *binary_build_id(const struct binary *binary)
{
	static const struct build_id none;
	return binary->elf ? &binary->elf->build_id : &none;
}

const uint8_t *binary_bytes(const struct binary *binary, size_t *size)
{
	*size = 0;
	return binary->contents ? g_bytes_get_data(binary->contents, size) : NULL;
}

struct instruction binary_instruction(const struct binary *binary, enum isa isa, uint64_t offset)
{
	size_t size;
	const uint8_t *bytes = binary_bytes(binary, &size);
	return offset < size ? isa_decode(isa, bytes + offset, size - offset)
			     : (struct instruction){0};
}

static bool address_of(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	*address = offset;
	return binary->elf ? elf_file_address(binary->elf, offset, address)
			   : binary->is_symbol_list;
}

bool binary_is_entry_point(const struct binary *binary, uint64_t offset)
{
	uint64_t address;
	if (!binary->elf || !address_of(binary, offset, &address))
		return false;
	const GElf_Ehdr *header = &binary->elf->header;
	uint64_t thumb_bit = header->e_machine == EM_ARM;
	return header->e_entry && address == (header->e_entry & ~thumb_bit);
}

static const struct binary_search *search_of(const struct binary *binary)
{
	static const struct binary_search defaults;
	return binary->search ?: &defaults;
}

const struct elf_file *binary_debug_elf(struct binary *binary)
{
	if (g_once_init_enter(&binary->has_searched)) {
		if (binary->elf && !elf_file_has_dwarf(binary->elf))
			binary->debug_file =
				debug_file_find(search_of(binary), binary->elf,
						binary->recorded_path, &binary->debug_problem);
		g_once_init_leave(&binary->has_searched, true);
	}
	return binary->debug_file ?: binary->elf;
}

static const struct symbols *symbols_of(struct binary *binary)
{
	if (g_once_init_enter(&binary->symbols))
		g_once_init_leave(&binary->symbols,
				  symbols_read(binary->elf, binary_debug_elf(binary)));
	return binary->symbols;
}

/* Sets `size` so that all those bytes from `offset` on have the same function. */
static bool find_symbol(struct binary *binary, uint64_t offset, struct code_part *function,
			uint64_t *size)
{
	uint64_t address, until = UINT64_MAX;
	if (!address_of(binary, offset, &address))
		return false;
	const struct span *span = spans_find_until(symbols_of(binary)->functions, address, &until);
	if (!span)
		return false;
	function->start = span->start;
	if (binary->elf && !elf_file_offset(binary->elf, span->start, &function->start))
		return false;
	function->end = function->start + (span->end - span->start);
	function->symbol = span->owner;
	*size = until - address;
	return true;
}

bool binary_symbol_at(struct binary *binary, uint64_t offset, struct code_part *function)
{
	return find_symbol(binary, offset, function, &(uint64_t){0});
}

bool binary_function_start(struct binary *binary, uint64_t offset, uint64_t *start, uint64_t *until)
{
	struct code_part function;
	uint64_t size;
	if (!find_symbol(binary, offset, &function, &size))
		return false;
	*start = function.start;
	if (until)
		*until = offset + size;
	return true;
}

bool binary_landing_pad(struct binary *binary, uint64_t offset, uint64_t *pad)
{
	uint64_t address;
	if (!binary->elf || !address_of(binary, offset, &address))
		return false;
	if (!binary->landing_pads)
		binary->landing_pads = landing_pads_read(binary->elf);
	return landing_pads_find(binary->landing_pads, address, &address) &&
	       elf_file_offset(binary->elf, address, pad);
}

enum unwound binary_unwind(struct binary *binary, uint64_t offset, const struct stack_copy *stack,
			   struct registers *registers)
{
	uint64_t address;
	if (!binary->elf || !address_of(binary, offset, &address))
		return UNWOUND_NO_RULES;
	if (!binary->unwinder)
		binary->unwinder = unwinder_new(binary->elf, binary_debug_elf(binary));
	return unwinder_step(binary->unwinder, address, stack, registers);
}

static struct split_files *open_split_files(struct binary *binary, const struct elf_file *debug)
{
	const struct binary_search *search = search_of(binary);
	return split_files_new((struct split_search){
		binary->path, symbols_of(binary)->functions, search->symfs,
		debug_file_package_paths(search, binary->elf, debug, binary->recorded_path),
		debug_file_dwo_folders(search, binary->elf, debug)});
}

static struct debug_info *open_debug_info(struct binary *binary)
{
	const struct elf_file *file = binary_debug_elf(binary);
	if (!file || binary->debug_problem)
		return NULL;
	binary->supplement =
		debug_file_find_supplement(search_of(binary), file, &binary->debug_problem);
	struct debug_sources sources = {file, binary->supplement,
					.lacks_supplement = binary->debug_problem != NULL};
	errno = 0;
	struct debug_info *info = debug_info_open(&sources, binary->frames);
	if (!info && !binary->debug_problem)
		binary->debug_problem = g_strdup_printf(
			"%s has debug information that %s", file->path,
			errno == ENOMEM ? TOO_LARGE_FOR_MEMORY
				"; raise `ulimit -v`, or use a larger machine"
					: "cannot be read; copy it again, or rebuild it");
	if (info && debug_info_is_split(info)) {
		binary->split_files = open_split_files(binary, file);
		debug_info_set_split_files(info, binary->split_files);
	}
	return info;
}

/* NULL without DWARF. Also prepares `frames`. */
static struct debug_info *debug_info_of(struct binary *binary)
{
	if (!binary->frames) {
		binary->frames = frames_new();
		binary->debug_info = open_debug_info(binary);
	}
	return binary->debug_info;
}

static struct statement listed_line_at(struct binary *binary, uint64_t address, uint64_t *until)
{
	const struct listed_line *all = (const struct listed_line *)binary->lines->data;
	size_t next = ARRAY_PARTITION(i, binary->lines->len, all[i].start <= address);
	if (next < binary->lines->len)
		*until = MIN(*until, all[next].start);
	if (!next || !*all[next - 1].file)
		return (struct statement){.file = unknown_file};
	return (struct statement){frames_file(binary->frames, NULL, NULL, all[next - 1].file),
				  all[next - 1].line, 0};
}

static bool resolve(struct binary *binary, uint64_t address, struct frame *frame, uint64_t *until)
{
	*frame = (struct frame){.file = unknown_file};
	if (debug_info_of(binary))
		debug_info_locate(binary->debug_info, address, frame, until);
	if (frame->function)
		return true;
	const struct span *symbol = spans_find_until(symbols_of(binary)->functions, address, until);
	if (!symbol || !symbol->owner)
		return false;
	struct function function = {.name = symbol->owner, .file = unknown_file};
	if (binary->lines) {
		struct statement line = listed_line_at(binary, address, until);
		*frame = (struct frame){.file = line.file, .line = line.line};
		function.file = listed_line_at(binary, symbol->start, &(uint64_t){0}).file;
	}
	frame->function = frames_function(binary->frames, &function);
	return true;
}

static struct frame_page *page_of(struct binary *binary, uint64_t offset)
{
	struct frame_pages_entry *slot = frame_pages_get(&binary->pages, offset / PAGE_ADDRESSES);
	if (!slot->page)
		slot->page = frames_keep(binary->frames, &(struct frame_page){0},
					 sizeof(struct frame_page));
	return slot->page;
}

bool binary_frame_over(struct binary *binary, uint64_t offset, uint64_t *size, struct frame *frame)
{
	uint64_t address;
	if (!address_of(binary, offset, &address))
		return false;
	uint64_t until = address + MIN(*size, UINT64_MAX - address);
	bool is_known = resolve(binary, address, frame, &until);
	*size = MAX(until - address, 1);
	/* Sections of a kernel module that are neighbours by offset are not so by address. */
	uint64_t last;
	if (!address_of(binary, offset + *size - 1, &last) || last != address + *size - 1)
		*size = 1;
	return is_known;
}

const struct frame *binary_frame_at(struct binary *binary, uint64_t offset)
{
	if (!address_of(binary, offset, &(uint64_t){0}))
		return NULL;
	debug_info_of(binary);
	struct frame_page *page = page_of(binary, offset);
	unsigned index = offset % PAGE_ADDRESSES;
	if (!(page->resolved >> index & 1)) {
		struct frame frame;
		uint64_t size = PAGE_ADDRESSES - index;
		const struct frame *kept = binary_frame_over(binary, offset, &size, &frame)
						   ? frames_frame(binary->frames, &frame)
						   : NULL;
		for (unsigned i = index; i < index + size; i++)
			page->frames[i] = kept;
		page->resolved |= UINT64_MAX >> (PAGE_ADDRESSES - size) << index;
	}
	return page->frames[index];
}

char *binary_debug_problem(struct binary *binary)
{
	if (!debug_info_of(binary) || binary->debug_problem)
		return g_strdup(binary->debug_problem);
	return debug_info_problem(binary->debug_info);
}

static const char *symbol_at(const GPtrArray *variants, uint64_t address)
{
	for (size_t i = 0; variants && i < variants->len; i++) {
		const struct symbol *symbol = g_ptr_array_index(variants, i);
		if (symbol->address == address)
			return symbol->name;
	}
	return NULL;
}

static const GPtrArray *variants_of(struct binary *binary, const char *name)
{
	if (!binary->symbols_by_stem)
		binary->symbols_by_stem = symbols_by_stem(symbols_of(binary));
	return g_hash_table_lookup(binary->symbols_by_stem, name);
}

const struct function *binary_function_of_part(struct binary *binary, const struct code_part *part)
{
	const GPtrArray *variants = part->symbol ? variants_of(binary, part->symbol) : NULL;
	const struct frame *frame =
		variants && variants->len > 1 ? binary_frame_at(binary, part->start) : NULL;
	return frame ? frame_outermost(frame)->function : NULL;
}

GArray *binary_parts_named(struct binary *binary, const char *name)
{
	GArray *parts = ARRAY_OF(struct code_part);
	if (!debug_info_of(binary))
		return parts;
	const GPtrArray *variants = variants_of(binary, name);
	for (size_t i = 0; variants && i < variants->len; i++) {
		const struct symbol *symbol = g_ptr_array_index(variants, i);
		debug_info_read_unit(binary->debug_info, symbol->address);
	}
	g_autoptr(GArray) spans = ARRAY_OF(struct span);
	debug_info_add_code(binary->debug_info, name, spans);
	ARRAY_FOREACH(struct span, span, spans) {
		struct code_part part = {.symbol = symbol_at(variants, span->start)};
		uint64_t last;
		if (!elf_file_offset(binary->elf, span->start, &part.start) ||
		    !elf_file_offset(binary->elf, span->end - 1, &last))
			continue;
		part.end = last + 1;
		g_array_append_val(parts, part);
	}
	return parts;
}

GPtrArray *binary_function_names(struct binary *binary)
{
	GPtrArray *names = g_ptr_array_new();
	if (debug_info_of(binary))
		debug_info_add_names(binary->debug_info, names);
	return names;
}

struct elf_file *binary_elf(const struct binary *binary)
{
	return binary->elf;
}

const char *binary_overwritten_path(const struct binary *binary)
{
	const struct elf_file *files[] = {binary->elf, binary->debug_file, binary->supplement};
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		if (files[i] && elf_file_was_overwritten(files[i]))
			return files[i]->path;
	return binary->split_files ? split_files_overwritten_path(binary->split_files) : NULL;
}

const struct symbols *binary_symbols(struct binary *binary)
{
	return binary->elf ? symbols_of(binary) : NULL;
}

const void *binary_unit_at(struct binary *binary, uint64_t offset)
{
	uint64_t address;
	return address_of(binary, offset, &address) && debug_info_of(binary)
		       ? debug_info_unit(binary->debug_info, address)
		       : NULL;
}

const char *binary_producer_at(struct binary *binary, uint64_t offset)
{
	uint64_t address;
	return address_of(binary, offset, &address) && debug_info_of(binary)
		       ? debug_info_producer(binary->debug_info, address)
		       : NULL;
}

void binary_add_statements(struct binary *binary, uint64_t offset, GArray *statements)
{
	uint64_t address;
	if (address_of(binary, offset, &address) && debug_info_of(binary))
		debug_info_add_statements(binary->debug_info, address, statements);
}
