#include "exporter/stacks/places.h"

#include "core/base/array.h"
#include "exporter/stacks/demangle.h"

#include <inttypes.h>

void places_init(struct places *places, const struct modules *modules, struct binaries *binaries,
		 enum detail detail)
{
	*places = (struct places){
		.list = ARRAY_OF(struct place),
		.detail = detail,
		.modules = modules,
		.binaries = binaries,
		.names = g_string_chunk_new(4096),
	};
	module_binaries_init(&places->found);
	frame_places_init(&places->by_frame);
	location_places_init(&places->by_call_site);
	location_places_init(&places->by_entry);
	location_places_init(&places->by_instruction);
	location_set_init(&places->hot);
	interned_init(&places->bare_frames);
	interned_init(&places->functions);
	nameless_frames_init(&places->nameless);
	instance_copies_init(&places->instances);
	interned_init(&places->moved_frames);
}

void places_clear(struct places *places)
{
	g_array_unref(places->list);
	g_string_chunk_free(places->names);
	arena_clear(&places->arena);
	module_binaries_clear(&places->found);
	frame_places_clear(&places->by_frame);
	location_places_clear(&places->by_call_site);
	location_places_clear(&places->by_entry);
	location_places_clear(&places->by_instruction);
	location_set_clear(&places->hot);
	interned_clear(&places->bare_frames);
	interned_clear(&places->functions);
	nameless_frames_clear(&places->nameless);
	instance_copies_clear(&places->instances);
	interned_clear(&places->moved_frames);
}

struct binary *places_binary(struct places *places, uint32_t module)
{
	struct module_binaries_entry *slot = module_binaries_find(&places->found, module);
	if (!slot) {
		slot = module_binaries_add(&places->found, module);
		slot->binary = binaries_find(places->binaries, modules_at(places->modules, module));
	}
	return slot->binary;
}

/* Returns the copy of `value` that `table` holds under this key, and makes it if there is none. */
static const void *intern(struct places *places, struct interned *table, const void *a,
			  const void *b, const void *value, size_t size)
{
	struct interned_entry *slot = interned_get(table, a, b);
	if (!slot->copy)
		slot->copy = arena_keep(&places->arena, value, size);
	return slot->copy;
}

static const struct frame *bare_frame(struct places *places, const struct function *function,
				      const struct frame *caller)
{
	struct frame frame = {.function = function, .caller = caller, .file = function->file};
	return intern(places, &places->bare_frames, function, caller, &frame, sizeof(frame));
}

static const struct frame *without_lines(struct places *places, const struct frame *frame)
{
	return bare_frame(places, frame->function,
			  frame->caller ? without_lines(places, frame->caller) : NULL);
}

static const struct frame *named_frame(struct places *places, const char *name,
				       const struct module *module)
{
	struct function wanted = {.name = g_string_chunk_insert_const(places->names, name),
				  .file = ""};
	const struct function *function =
		intern(places, &places->functions, wanted.name, module, &wanted, sizeof(wanted));
	return bare_frame(places, function, NULL);
}

static const struct frame *nameless_frame(struct places *places, const struct module *module,
					  uint64_t offset)
{
	struct nameless_frames_entry *slot =
		nameless_frames_get(&places->nameless, module->index, offset);
	if (!slot->frame) {
		g_autofree char *file = g_path_get_basename(module->path);
		g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, file, offset);
		slot->frame = named_frame(places, name, module);
	}
	return slot->frame;
}

bool places_symbol(struct places *places, location_t location, struct code_part *code)
{
	uint32_t module = location_module(location);
	if (!module || module_kind(modules_at(places->modules, module)) == MODULE_JIT)
		return false;
	struct binary *binary = places_binary(places, module);
	return binary && binary_symbol_at(binary, location_offset(location), code) &&
	       code->symbol && !g_str_has_suffix(code->symbol, "@plt");
}

static const struct function *copy_for(struct places *places, const struct function *shared,
				       uint64_t symbol, const char *name)
{
	struct instance_copies_entry *slot =
		instance_copies_get(&places->instances, shared, symbol);
	if (!slot->copy) {
		struct function own = *shared;
		own.name = name;
		slot->copy = arena_keep(&places->arena, &own, sizeof(own));
	}
	return slot->copy;
}

/* Without DWARF, static functions of one name differ only in their addresses. */
static const struct function *instance_at(struct places *places, const struct function *shared,
					  uint64_t start)
{
	struct instance_copies_entry *first =
		instance_copies_get(&places->instances, shared, UINT64_MAX);
	first->first_start = first->first_start ?: start + 1;
	return first->first_start == start + 1 ? shared
					       : copy_for(places, shared, start, shared->name);
}

/*
 * GCC's DWARF has no linkage names for what is local to a unit, so lambdas, or the instances of a
 * template for them, can differ only in their symbols. A lambda has no line, and no useful name.
 */
static const struct function *instance_named(struct places *places, const struct function *shared,
					     const char *symbol)
{
	if (!is_mangled(symbol))
		return shared;
	g_autofree char *stem = g_strndup(symbol, strcspn(symbol, "."));
	symbol = g_string_chunk_insert_const(places->names, stem);
	return copy_for(places, shared, (uintptr_t)symbol, shared->line ? shared->name : symbol);
}

static struct instance find_instance(struct places *places, const struct function *shared,
				     location_t location)
{
	if (shared->in_dwarf && (is_mangled(shared->name) || g_str_has_suffix(shared->file, ".c")))
		return (struct instance){shared, shared, 0, UINT64_MAX};
	struct code_part code;
	if (!places_symbol(places, location, &code))
		return (struct instance){shared, shared, location, location + 1};
	location_t start = location_at(location_module(location), code.start);
	return (struct instance){shared,
				 shared->in_dwarf ? instance_named(places, shared, code.symbol)
						  : instance_at(places, shared, code.start),
				 start, start + (code.end - code.start)};
}

static const struct frame *move_frame(struct places *places, const struct frame *frame,
				      const struct function *outermost)
{
	const struct interned_entry *known = interned_find(&places->moved_frames, frame, outermost);
	if (known)
		return known->copy;
	struct frame moved = *frame;
	if (frame->caller)
		moved.caller = move_frame(places, frame->caller, outermost);
	else
		moved.function = outermost;
	return intern(places, &places->moved_frames, frame, outermost, &moved, sizeof(moved));
}

static const struct frame *in_own_function(struct places *places, const struct frame *frame,
					   location_t location)
{
	const struct function *shared = frame_outermost(frame)->function;
	struct instance *latest = &places->latest;
	if (shared != latest->shared || location < latest->start || location >= latest->end)
		*latest = find_instance(places, shared, location);
	return latest->own == shared ? frame : move_frame(places, frame, latest->own);
}

static const struct frame *frame_at(struct places *places, location_t location)
{
	const struct module *module = modules_at(places->modules, location_module(location));
	if (!module->index)
		return named_frame(places, module->path, module);

	uint64_t offset = location_offset(location), start;
	struct binary *binary = places_binary(places, module->index);
	const struct frame *frame = binary ? binary_frame_at(binary, offset) : NULL;
	if (frame)
		return in_own_function(places, frame, location);
	const char *recorded = names_find(module, offset);
	if (recorded)
		return named_frame(places, recorded, module);
	bool has_start = binary && binary_function_start(binary, offset, &start, NULL);
	return nameless_frame(places, module, has_start ? start : offset);
}

const struct frame *places_outermost(struct places *places, location_t location)
{
	return frame_outermost(frame_at(places, location));
}

static uint32_t add_place(struct places *places, struct place place)
{
	g_array_append_val(places->list, place);
	return places->list->len - 1;
}

/* `bare` is the frame's place without lines, or NULL if that is the one wanted. */
static uint32_t place_of_frame(struct places *places, const struct frame *frame,
			       location_t location, const uint32_t *bare)
{
	struct frame_places_entry *slot =
		frame_places_get(&places->by_frame, frame, location_module(location));
	if (!slot->number) {
		struct place place = {location, frame,
				      .without_lines = bare ? *bare : places->list->len};
		slot->number = add_place(places, place) + 1;
	}
	struct place *place = &g_array_index(places->list, struct place, slot->number - 1);
	place->location = MIN(place->location, location);
	return slot->number - 1;
}

static uint32_t place_with_lines(struct places *places, const struct frame *frame,
				 location_t location)
{
	const struct frame_places_entry *known =
		frame_places_find(&places->by_frame, frame, location_module(location));
	if (known && places_at(places, known->number - 1)->location <= location)
		return known->number - 1;
	uint32_t bare = place_of_frame(places, without_lines(places, frame), location, NULL);
	return place_of_frame(places, frame, location, &bare);
}

static uint32_t in_detail(const struct places *places, uint32_t place)
{
	return places->detail == DETAIL_LINES ? place : places_at(places, place)->without_lines;
}

location_t places_function_start(struct places *places, location_t location)
{
	if (location >= places->function_from && location < places->function_until)
		return places->function_start;
	uint32_t module = location_module(location);
	struct binary *binary = module ? places_binary(places, module) : NULL;
	uint64_t start, until;
	if (!binary || !binary_function_start(binary, location_offset(location), &start, &until))
		return location_at(module, 0);
	places->function_from = location;
	places->function_until = location_at(module, MIN(until, MAX_FILE_OFFSET));
	return places->function_start = location_at(module, start);
}

void places_tell_instructions_apart(struct places *places, location_t start)
{
	location_set_get(&places->hot, start);
}

uint32_t places_of_instruction(struct places *places, location_t location)
{
	const struct frame *frame = frame_at(places, location);
	uint32_t line = in_detail(places, place_with_lines(places, frame, location));
	if (!places->hot.used ||
	    !location_set_find(&places->hot, places_function_start(places, location)))
		return line;
	struct location_places_entry *slot = location_places_get(&places->by_instruction, location);
	if (!slot->number)
		slot->number =
			add_place(places, (struct place){location, frame,
							 places_at(places, line)->without_lines,
							 line + 1}) +
			1;
	return slot->number - 1;
}

uint32_t places_of_callee(struct places *places, location_t location)
{
	struct location_places_entry *slot = location_places_get(&places->by_entry, location);
	if (!slot->number) {
		const struct frame *frame = places_outermost(places, location);
		slot->number = 1 + (frame == frame_at(places, location)
					    ? places_of_instruction(places, location)
					    : in_detail(places,
							place_with_lines(places, frame, location)));
	}
	return slot->number - 1;
}

uint32_t places_of_call(struct places *places, location_t site)
{
	struct location_places_entry *slot = location_places_get(&places->by_call_site, site);
	if (!slot->number) {
		const struct frame *frame = frame_at(places, site);
		uint32_t bare = place_of_frame(places, without_lines(places, frame), site, NULL);
		slot->number = in_detail(places,
					 add_place(places, (struct place){site, frame,
									  .without_lines = bare})) +
			       1;
	}
	return slot->number - 1;
}

uint32_t places_named(struct places *places, const char *name)
{
	return place_of_frame(places, named_frame(places, name, NULL), NOWHERE, NULL);
}

static void add_shares(GArray *shares, struct places *places, const struct range_count *range)
{
	const struct binary *binary = places_binary(places, location_module(range->first));
	size_t size = 0;
	const uint8_t *bytes = binary ? binary_bytes(binary, &size) : NULL;

	struct share share = {0};
	for (location_t at = range->first; at <= range->last;) {
		uint32_t place = places_of_instruction(places, at);
		if (share.instructions && share.place != place) {
			g_array_append_val(shares, share);
			share.instructions = 0;
		}
		share.place = place;
		share.instructions++;

		/* Code that is not at hand is taken for A64 or A32, whose length is fixed. */
		uint64_t offset = location_offset(at);
		if (offset >= size)
			share.instructions += (range->last - at) / 4;
		if (offset >= size || at == range->last)
			break;
		at += isa_decode(range->isa, bytes + offset, size - offset).length ?: 4;
	}
	share.is_last = true;
	g_array_append_val(shares, share);
}

const struct share *split_range(struct split *split, const struct range_count *range)
{
	uint64_t extent = (range->last - range->first) << 8 | (range->isa + 1);
	struct range_shares_entry *slot = range_shares_get(&split->known, range->first, extent);
	if (!slot->number) {
		slot->number = split->shares->len + 1;
		add_shares(split->shares, split->places, range);
	}
	return &g_array_index(split->shares, struct share, slot->number - 1);
}

void split_init(struct split *split, struct places *places)
{
	*split = (struct split){ARRAY_OF(struct share), .places = places};
	range_shares_init(&split->known);
}

void split_clear(struct split *split)
{
	g_array_unref(split->shares);
	range_shares_clear(&split->known);
}
