#include "decoder/branches/addresses.h"

void addresses_init(struct addresses *addresses)
{
	*addresses = (struct addresses){0};
	module_mappings_init(&addresses->by_module);
}

void addresses_clear(struct addresses *addresses)
{
	module_mappings_clear(&addresses->by_module);
}

static location_t start_of(const struct mapping *mapping)
{
	return location_at(mapping->module->index, mapping->extent.offset);
}

static bool holds(const struct mapping *mapping, location_t location)
{
	return location - start_of(mapping) < mapping->extent.size;
}

static const struct mapping *search(const struct space *space, location_t location)
{
	SPACE_FOREACH(mapping, space)
		if (holds(mapping, location))
			return mapping;
	return NULL;
}

static struct module_mappings_entry *slot_of(struct addresses *addresses, uint32_t module)
{
	return module_mappings_get(&addresses->by_module, addresses->space, module);
}

void addresses_enter(struct addresses *addresses, const struct segment *segment)
{
	if (segment->kernel != addresses->kernel)
		module_mappings_empty(&addresses->by_module);
	addresses->space = segment->space;
	addresses->kernel = segment->kernel;
	addresses->size = 0;
	const struct mapping *first = space_find(segment->space, segment->start_address);
	if (first)
		slot_of(addresses, first->module->index)->mapping = first;
}

void addresses_find(struct addresses *addresses, location_t location)
{
	struct module_mappings_entry *slot = slot_of(addresses, location_module(location));
	if (!slot->mapping || !holds(slot->mapping, location))
		slot->mapping =
			search(addresses->space, location) ?: search(addresses->kernel, location);
	const struct mapping *mapping = addresses->mapping = slot->mapping;
	addresses->start = mapping ? start_of(mapping) : location;
	addresses->size = mapping ? mapping->extent.size : 0;
	addresses->bias = (mapping ? mapping->extent.start : 0) - addresses->start;
}
