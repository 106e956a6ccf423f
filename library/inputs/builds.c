#include "library/inputs/builds.h"

#include "core/base/error.h"
#include "core/profile/columns.h"
#include "symbolize/elf/elf_file.h"

static uint64_t digest_code(const struct binary *binary)
{
	return binary_elf(binary) ? elf_file_code_digest(binary_elf(binary)) : 0;
}

static void mark_modules(struct cells places, GArray *is_used)
{
	for (size_t row = 0; row < places.count; row++)
		g_array_index(is_used, bool, location_module(cells_get(&places, row))) = true;
}

static bool lacks_identity(const struct module *module)
{
	return module->index && !module->build_id.size && !module->is_kernel;
}

static bool any_lacks_identity(const struct modules *modules)
{
	for (uint32_t i = 0; i < modules->list->len; i++)
		if (lacks_identity(modules_at(modules, i)))
			return true;
	return false;
}

void builds_identify(struct profile *profile, struct binaries *binaries, bool with_digests)
{
	if (!any_lacks_identity(&profile->modules))
		return;
	g_autoptr(GArray) is_used = g_array_set_size(ARRAY_OF(bool), profile->modules.list->len);
	LISTS_FOREACH(list)
		COLUMNS_FOREACH(column, list)
			if (column->kind == COLUMN_PLACE)
				mark_modules(cells_of(*list_rows(list, profile), column), is_used);
	for (uint32_t i = 1; i < is_used->len; i++) {
		struct module *module = modules_at(&profile->modules, i);
		if (!g_array_index(is_used, bool, i) || !lacks_identity(module))
			continue;
		const struct binary *binary = binaries_find(binaries, module);
		if (binary)
			module->build_id = *binary_build_id(binary);
		if (binary && !module->build_id.size && with_digests)
			module->code_digest = digest_code(binary);
	}
}

bool builds_check(const struct modules *modules, struct binaries *binaries, GError **error)
{
	for (uint32_t i = 1; i < modules->list->len; i++) {
		const struct module *module = modules_at(modules, i);
		const struct binary *binary =
			module->code_digest ? binaries_find(binaries, module) : NULL;
		if (binary && digest_code(binary) != module->code_digest)
			return fail(error, ERROR_INPUT,
				    "the counts of %s are from another build than %s, as its code "
				    "differs; supply the build that ran with --binary or --symfs",
				    module->path, binary_path(binary));
	}
	return true;
}
