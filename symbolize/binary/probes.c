#include "symbolize/binary/probes.h"

#include "core/base/cursor.h"
#include "core/base/error.h"
#include "core/base/table.h"
#include "symbolize/elf/symbols.h"

#define PROBE_SECTION ".pseudo_probe"
#define DESCRIPTOR_SECTION ".pseudo_probe_desc"
#define CLANG_VERSION "clang version "

/* The byte that follows a probe's index. */
enum {
	KIND_MASK = 0x0f, /* 0 for a block, else a call */
	IS_SENTINEL = 0x20,
	HAS_DISCRIMINATOR = 0x40,
	IS_RELATIVE = 0x80,
};

enum {
	MAX_INLINE_DEPTH = 1000,
	CLANG_MEASURING_FROM_SYMBOLS = 16,
};

DEFINE_TABLE(descriptor_table, uint64_t, guid, const struct probe_body *body);
DEFINE_TABLE(symbol_starts, uint64_t, guid, GArray *addresses);
DEFINE_TABLE2(record_counts, uint64_t, symbol, uint64_t, function, uint64_t count);

struct probe_decoder {
	struct binary *binary;
	struct cursor cursor;
	struct probes *probes;
	GHashTable *wanted;
	struct descriptor_table descriptors; /* their bodies have no caller */
	struct symbol_starts starts;
	struct record_counts records; /* how many were read, by symbol and function */

	uint64_t function; /* the GUID of the record's outermost body */
	uint64_t symbol;   /* and that of the symbol from which its probes are measured */
	bool has_address;
	uint64_t address; /* of the previous probe */
	bool is_chained;  /* some probe has had an absolute address */
};

static bool has_probes(const struct elf_file *file)
{
	return file && elf_file_section(file, PROBE_SECTION).left &&
	       elf_file_section(file, DESCRIPTOR_SECTION).left;
}

/* Some strippers leave the probes in the binary, and others move them to the debug file. */
static struct cursor open_section(struct binary *binary, const char *name)
{
	const struct elf_file *file = binary_elf(binary);
	return elf_file_section(has_probes(file) ? file : binary_debug_elf(binary), name);
}

bool probes_exist(struct binary *binary)
{
	return has_probes(binary_elf(binary)) || has_probes(binary_debug_elf(binary));
}

static void *own(struct probes *probes, void *memory)
{
	g_ptr_array_add(probes->owned, memory);
	return memory;
}

static bool read_descriptors(struct probe_decoder *decoder)
{
	struct cursor cursor = open_section(decoder->binary, DESCRIPTOR_SECTION);
	while (cursor.left) {
		uint64_t guid = cursor_u64(&cursor), checksum = cursor_u64(&cursor);
		uint64_t length = cursor_uleb128(&cursor);
		const char *name = (const char *)cursor_take(&cursor, length);
		struct descriptor_table_entry *slot =
			descriptor_table_get(&decoder->descriptors, guid);
		if (!name || slot->body)
			continue;
		struct probe_body body = {.name = own(decoder->probes, g_strndup(name, length)),
					  .checksum = checksum};
		slot->body = own(decoder->probes, g_memdup2(&body, sizeof(body)));
		g_ptr_array_add(decoder->probes->functions, (void *)slot->body);
	}
	return !cursor.overrun;
}

/* LLVM identifies a name by the first half of its MD5 digest. */
static uint64_t guid_of(const char *name)
{
	g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
	g_checksum_update(md5, (const uint8_t *)name, -1);
	uint8_t digest[16];
	g_checksum_get_digest(md5, digest, &(gsize){sizeof(digest)});
	return load_u64(digest);
}

static void index_symbols(struct probe_decoder *decoder, const struct symbols *symbols)
{
	ARRAY_FOREACH(struct symbol, symbol, symbols->all) {
		struct symbol_starts_entry *slot =
			symbol_starts_get(&decoder->starts, guid_of(symbol->name));
		if (!slot->addresses)
			slot->addresses = ARRAY_OF(uint64_t);
		GArray *starts = slot->addresses;
		if (!starts->len ||
		    g_array_index(starts, uint64_t, starts->len - 1) != symbol->address)
			g_array_append_val(starts, symbol->address);
	}
}

/*
 * Static functions can share a name, and the linker keeps their records in the order of their code.
 * One symbol also has a record for each inlined body whose call lost its probe.
 */
static void start_at_symbol(struct probe_decoder *decoder)
{
	const struct symbol_starts_entry *slot =
		symbol_starts_find(&decoder->starts, decoder->symbol);
	if (!slot)
		return;
	const GArray *starts = slot->addresses;
	uint64_t earlier =
		record_counts_get(&decoder->records, decoder->symbol, decoder->function)->count++;
	decoder->has_address = earlier < starts->len;
	if (decoder->has_address)
		decoder->address = g_array_index(starts, uint64_t, earlier);
}

static void read_probe(struct probe_decoder *decoder, const struct probe_body *body)
{
	struct cursor *cursor = &decoder->cursor;
	struct probe probe = {.body = body, .index = cursor_uleb128(cursor)};
	uint8_t flags = cursor_u8(cursor);
	probe.is_call = flags & KIND_MASK;
	if (flags & IS_RELATIVE) {
		if (!decoder->has_address)
			start_at_symbol(decoder);
		decoder->address += cursor_sleb128(cursor);
	} else if (flags & IS_SENTINEL) {
		/* A split or renamed function names its symbol here. */
		decoder->symbol = cursor_u64(cursor);
		decoder->has_address = false;
	} else {
		decoder->address = cursor_u64(cursor);
		decoder->has_address = decoder->is_chained = true;
	}
	if (flags & HAS_DISCRIMINATOR)
		probe.discriminator = cursor_uleb128(cursor);
	if (body && decoder->has_address &&
	    elf_file_offset(binary_elf(decoder->binary), decoder->address, &probe.offset))
		g_array_append_val(decoder->probes->all, probe);
}

static const struct probe_body *descriptor_of(const struct probe_decoder *decoder, uint64_t guid)
{
	const struct descriptor_table_entry *slot =
		descriptor_table_find(&decoder->descriptors, guid);
	return slot ? slot->body : NULL;
}

static const struct probe_body *read_inlined_call(struct probe_decoder *decoder,
						  const struct probe_body *caller)
{
	uint32_t site = cursor_uleb128(&decoder->cursor);
	const struct probe_body *callee = descriptor_of(decoder, cursor_u64(&decoder->cursor));
	if (!caller || !callee)
		return NULL;
	/* A call that lost its probe, as merged calls do, leaves its callee standing alone. */
	if (!site)
		return callee;
	struct probe_body body = {callee->name, callee->checksum, caller, site};
	return own(decoder->probes, g_memdup2(&body, sizeof(body)));
}

/* With no `body`, this only steps over one. */
static bool read_body(struct probe_decoder *decoder, const struct probe_body *body, unsigned depth)
{
	struct cursor *cursor = &decoder->cursor;
	uint64_t probes = cursor_uleb128(cursor), inlinees = cursor_uleb128(cursor);
	for (; probes && !cursor->overrun; probes--)
		read_probe(decoder, body);
	for (; inlinees; inlinees--)
		if (depth == MAX_INLINE_DEPTH ||
		    !read_body(decoder, read_inlined_call(decoder, body), depth + 1))
			return false;
	return !cursor->overrun;
}

/* Objects of several releases may be linked together. */
static bool is_from_newer_clang(const struct probe_decoder *decoder)
{
	const struct symbol_starts_entry *slot =
		symbol_starts_find(&decoder->starts, decoder->function);
	uint64_t offset;
	if (!slot || !elf_file_offset(binary_elf(decoder->binary),
				      g_array_index(slot->addresses, uint64_t, 0), &offset))
		return false;
	const char *version =
		strstr(binary_producer_at(decoder->binary, offset) ?: "", CLANG_VERSION);
	return version && g_ascii_strtoull(version + strlen(CLANG_VERSION), NULL, 10) >=
				  CLANG_MEASURING_FROM_SYMBOLS;
}

/*
 * Up to clang 15, the first probe of a section has an absolute address, and all others are measured
 * from the one before, even across functions. Later releases measure from each function's symbol.
 */
static bool read_functions(struct probe_decoder *decoder)
{
	decoder->cursor = open_section(decoder->binary, PROBE_SECTION);
	while (decoder->cursor.left) {
		decoder->function = decoder->symbol = cursor_u64(&decoder->cursor);
		const struct probe_body *body = descriptor_of(decoder, decoder->function);
		bool is_wanted = body && g_hash_table_contains(decoder->wanted, body->name);
		decoder->has_address =
			decoder->is_chained && !(is_wanted && is_from_newer_clang(decoder));
		if (!read_body(decoder, is_wanted ? body : NULL, 0))
			return false;
	}
	return true;
}

static int by_offset(const void *left, const void *right)
{
	const struct probe *a = left, *b = right;
	return COMPARE(a->offset, b->offset);
}

struct probes *probes_read(struct binary *binary, GHashTable *wanted, GError **error)
{
	struct probes *probes = g_new(struct probes, 1);
	*probes = (struct probes){ARRAY_OF(struct probe), g_ptr_array_new(),
				  g_ptr_array_new_with_free_func(g_free)};
	struct probe_decoder decoder = {.binary = binary, .probes = probes, .wanted = wanted};
	descriptor_table_init(&decoder.descriptors);
	symbol_starts_init(&decoder.starts);
	record_counts_init(&decoder.records);
	index_symbols(&decoder, binary_symbols(binary));
	bool is_whole = read_descriptors(&decoder) && read_functions(&decoder);
	TABLE_FOREACH(slot, &decoder.starts)
		g_array_unref(slot->addresses);
	record_counts_clear(&decoder.records);
	symbol_starts_clear(&decoder.starts);
	descriptor_table_clear(&decoder.descriptors);

	if (is_whole) {
		g_array_sort(probes->all, by_offset); /* stable */
		return probes;
	}
	probes_free(probes);
	g_set_error(error, ERROR_DOMAIN, ERROR_INPUT,
		    "%s has damaged pseudo-probes; name a sound copy with --binary",
		    binary_path(binary));
	return NULL;
}

void probes_free(struct probes *probes)
{
	g_array_unref(probes->all);
	g_ptr_array_unref(probes->functions);
	g_ptr_array_unref(probes->owned);
	g_free(probes);
}

const struct probe *probes_within(const struct probes *probes, uint64_t start, uint64_t end,
				  size_t *count)
{
	const struct probe *all = (const struct probe *)probes->all->data;
	size_t first = ARRAY_PARTITION(i, probes->all->len, all[i].offset < start);
	*count = ARRAY_PARTITION(i, probes->all->len, all[i].offset < end) - first;
	return *count ? all + first : NULL;
}
