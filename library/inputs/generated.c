#include "library/inputs/generated.h"

#include "core/base/table.h"
#include "core/profile/columns.h"
#include "core/profile/kinds.h"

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
