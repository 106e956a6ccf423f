#include "library/inputs/generated.h"

#include "core/base/table.h"
#include "core/profile/columns.h"
#include "core/profile/kinds.h"
#include "core/profile/names.h"

struct namer {
	struct profile *profile;
	struct binaries *binaries;
	struct table found; /* by module: its binary, if it is one to name */
	struct table named; /* the functions, by module and start */
};

static struct binary *binary_to_name(struct namer *namer, const struct module *module)
{
	struct slot *slot = table_get(&namer->found, module->index, true);
	if (!slot->extra++ && module_kind(module) != MODULE_FILE)
		slot->pointer = binaries_find(namer->binaries, module);
	return (struct binary *)slot->pointer;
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
		    !table_get(&namer->named, module->index, function.start)->count++)
			names_add(module, function.start, function.end - function.start,
				  function.symbol);
	}
}

void generated_code_name(struct profile *profile, struct binaries *binaries)
{
	struct namer namer = {.profile = profile, .binaries = binaries};
	table_init(&namer.found);
	table_init(&namer.named);
	LISTS_FOREACH(list)
		COLUMNS_FOREACH(column, list)
			if (column->kind == COLUMN_PLACE)
				name_places(&namer, cells_of(*list_rows(list, profile), column));
	table_clear(&namer.found);
	table_clear(&namer.named);
}
