#include "core/profile/module.h"

#include "core/base/array.h"
#include "core/base/cursor.h"

#include <string.h>

struct build_id build_id_from(const uint8_t *bytes, size_t size)
{
	struct build_id id = {.size = MIN(size, MAX_BUILD_ID_SIZE)};
	memcpy(id.bytes, bytes, id.size);
	return id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return !memcmp(a->bytes, b->bytes, MAX_BUILD_ID_SIZE);
}

struct build_id build_id_unpadded(const struct build_id *id)
{
	for (size_t size = 8; size < id->size; size += 8) {
		struct build_id shorter = build_id_from(id->bytes, size);
		if (build_id_equal(&shorter, id))
			return shorter;
	}
	return *id;
}

char *build_id_text(const struct build_id *id)
{
	/* Each look-up of a binary comes here, and printf would take ten times as long. */
	char *text = g_malloc0(2 * (size_t)id->size + 1);
	for (size_t i = 0; i < 2 * (size_t)id->size; i++)
		text[i] = "0123456789abcdef"[id->bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
	return text;
}

static void module_free(void *pointer)
{
	struct module *module = pointer;
	g_clear_pointer(&module->names, g_array_unref);
	g_free(module->path);
	g_free(module);
}

static unsigned identity_hash(const void *pointer)
{
	const struct module *module = pointer;
	unsigned hash;
	memcpy(&hash, module->build_id.bytes, sizeof(hash));
	return module->build_id.size ? hash : g_str_hash(module->path);
}

static int identity_equal(const void *left, const void *right)
{
	const struct module *a = left, *b = right;
	if (a->build_id.size && b->build_id.size)
		return build_id_equal(&a->build_id, &b->build_id);
	return a->build_id.size == b->build_id.size && g_str_equal(a->path, b->path);
}

void modules_init(struct modules *modules)
{
	modules->list = g_ptr_array_new_with_free_func(module_free);
	modules->by_identity = g_hash_table_new(identity_hash, identity_equal);
	modules_intern(modules, "[unknown]", &(struct build_id){0});
}

void modules_clear(struct modules *modules)
{
	g_hash_table_unref(modules->by_identity);
	g_ptr_array_unref(modules->list);
}

struct module *modules_intern(struct modules *modules, const char *path, const struct build_id *id)
{
	struct module wanted = {.index = modules->list->len, .path = (char *)path, .build_id = *id};
	struct module *module = g_hash_table_lookup(modules->by_identity, &wanted);
	if (module)
		return module;
	if (wanted.index == MAX_MODULES)
		return modules_at(modules, 0);
	module = g_memdup2(&wanted, sizeof(wanted));
	module->path = g_strdup(path);
	g_ptr_array_add(modules->list, module);
	g_hash_table_add(modules->by_identity, module);
	return module;
}

/* The headers are left out because stripping changes them. */
uint64_t digest_of_code(const uint8_t *bytes, size_t size, const Elf64_Ehdr *header,
			const GArray *code_segments)
{
	uint64_t headers_end = header->e_phoff + header->e_phnum * header->e_phentsize;
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	ARRAY_FOREACH(const Elf64_Phdr, segment, code_segments) {
		uint64_t start = MAX(segment->p_offset, headers_end);
		uint64_t end = MIN(segment->p_offset + segment->p_filesz, size);
		if (start < end)
			g_checksum_update(checksum, bytes + start, end - start);
	}
	uint8_t digest[32];
	g_checksum_get_digest(checksum, digest, &(size_t){sizeof(digest)});
	return load_u64(digest);
}

static void name_clear(void *name)
{
	g_free(((struct name *)name)->text);
}

void names_add(struct module *module, uint64_t offset, uint64_t size, const char *text)
{
	if (!module->names) {
		module->names = ARRAY_OF(struct name);
		g_array_set_clear_func(module->names, name_clear);
	}
	g_array_append_vals(module->names, &(struct name){offset, size, g_strdup(text)}, 1);
}

/* A total order, so that the choice among aliases does not depend on the order of inputs. */
static int compare_names(const void *left, const void *right)
{
	const struct name *a = left, *b = right;
	return COMPARE(a->offset, b->offset) ?: COMPARE(a->size, b->size) ?: g_strcmp0(a->text, b->text);
}

void names_sort(struct module *module)
{
	if (module->names)
		g_array_sort(module->names, compare_names);
}

const char *names_find(const struct module *module, uint64_t offset)
{
	if (!module->names)
		return NULL;
	const struct name *all = (const struct name *)module->names->data;
	size_t next = ARRAY_PARTITION(i, module->names->len, all[i].offset <= offset);
	return next && offset - all[next - 1].offset < all[next - 1].size ? all[next - 1].text
									  : NULL;
}
