#include "library/inputs/modules.h"

#include "core/base/error.h"
#include "core/base/table.h"
#include "core/profile/columns.h"
#include "core/profile/kinds.h"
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
			if (column->kind == COLUMN_LOCATION)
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

int modules_compare_paths(const void *left, const void *right)
{
	const struct module *a = *(struct module *const *)left, *b = *(struct module *const *)right;
	return strcmp(a->path, b->path);
}

GPtrArray *modules_that_ran(const struct profile *profile)
{
	g_autoptr(GArray) flags = g_array_set_size(ARRAY_OF(bool), profile->modules.list->len);
	bool *ran = (bool *)flags->data;
	ARRAY_FOREACH(struct range_count, range, profile->ranges)
		ran[location_module(range->first)] = true;
	ARRAY_FOREACH(struct range_count, range, profile->context_ranges)
		ran[location_module(range->first)] = true;
	ARRAY_FOREACH(struct sample_count, sample, profile->samples)
		ran[location_module(sample->at)] = true;
	ARRAY_FOREACH(struct sample_count, sample, profile->context_samples)
		ran[location_module(sample->at)] = true;
	GPtrArray *modules = g_ptr_array_new();
	for (size_t i = 1; i < profile->modules.list->len; i++)
		if (ran[i])
			g_ptr_array_add(modules, modules_at(&profile->modules, i));
	g_ptr_array_sort(modules, modules_compare_paths);
	return modules;
}

void correct_instruction_sets(GArray *ranges, const struct modules *modules,
			      const struct code_provider *code)
{
	g_autofree bool *is_asked = g_new0(bool, modules->list->len);
	g_autofree enum isa *sets = g_new0(enum isa, modules->list->len);
	ARRAY_FOREACH(struct range_count, range, ranges) {
		uint32_t module = location_module(range->first);
		if (range->isa != ISA_A64)
			continue;
		if (!is_asked[module] &&
		    !code->instruction_set(code->self, modules_at(modules, module), &sets[module]))
			sets[module] = ISA_A64;
		is_asked[module] = true;
		range->isa = sets[module];
	}
}

DEFINE_TABLE(binaries_to_name, uint32_t, module, struct binary *binary; bool is_known);
DEFINE_TABLE2(named_functions, uint32_t, module, uint64_t, start, uint64_t count);

struct namer {
	struct profile *profile;
	struct binaries *binaries;
	struct binaries_to_name found; /* by module: its binary, if it is one to name */
	struct named_functions named;  /* the functions, by module and start */
};

static struct binary *binary_to_name(struct namer *namer, const struct module *module)
{
	struct binaries_to_name_entry *slot = binaries_to_name_get(&namer->found, module->index);
	if (!slot->is_known && module_kind(module) != MODULE_FILE)
		slot->binary = binaries_find(namer->binaries, module);
	slot->is_known = true;
	return slot->binary;
}

static void name_places(struct namer *namer, struct cells places)
{
	for (size_t row = 0; row < places.count; row++) {
		location_t place = cells_get(&places, row);
		struct module *module =
			modules_at(&namer->profile->modules, location_module(place));
		struct binary *binary = binary_to_name(namer, module);
		struct code_part function;
		if (binary && binary_symbol_at(binary, location_offset(place), &function) &&
		    function.symbol &&
		    !named_functions_get(&namer->named, module->index, function.start)->count++)
			names_add(module, function.start, function.end - function.start,
				  function.symbol);
	}
}

void generated_code_name(struct profile *profile, struct binaries *binaries)
{
	struct namer namer = {.profile = profile, .binaries = binaries};
	binaries_to_name_init(&namer.found);
	named_functions_init(&namer.named);
	LISTS_FOREACH(list)
		COLUMNS_FOREACH(column, list)
			if (column->kind == COLUMN_LOCATION)
				name_places(&namer, cells_of(*list_rows(list, profile), column));
	binaries_to_name_clear(&namer.found);
	named_functions_clear(&namer.named);
}
