#include "symbolize/dwarf/debug_info.h"

#include "symbolize/dwarf/die.h"
#include "symbolize/dwarf/dwarf_file.h"
#include "symbolize/dwarf/scopes.h"
#include "symbolize/dwarf/split_unit.h"

#include <dwarf.h>

struct subprogram {
	struct scope scope;
	const char *name;
	struct subprogram *namesake; /* the previous one with this name */
	GArray *inlined; /* of struct span, owned by a struct scope; NULL until needed */
};

struct unit {
	Dwarf_Die die;
	GArray *subprograms; /* of struct span, owned by a struct subprogram; NULL until needed */
	struct die_shapes *shapes; /* NULL until then, and if its entries are not to be read */
	bool lacks_dwo;
};

/* Code that lies in one scope. */
struct stretch {
	uint64_t start, end;
	struct unit *unit;   /* NULL outside all units */
	struct scope *scope; /* NULL outside all functions */
};

struct debug_info {
	const char *code_path, *debug_path;
	struct dwarf_file *file, *supplement;
	bool lines_only;
	bool met_damaged_lines, met_damaged_entries;
	struct unit *without_dwo; /* the first such unit that was asked for an address */
	struct frames *frames;
	struct lines *lines;
	GArray *units;	       /* of struct unit */
	GArray *unit_spans;    /* of struct span, owned by a struct unit */
	struct stretch latest; /* the next look-up is likely to lie in it too */
	GPtrArray *subprograms;
	GHashTable *subprograms_by_name;
	struct scopes scopes;
};

static void unit_clear(void *pointer)
{
	struct unit *unit = pointer;
	g_clear_pointer(&unit->subprograms, g_array_unref);
	g_clear_pointer(&unit->shapes, die_shapes_free);
}

static void subprogram_free(void *pointer)
{
	struct subprogram *subprogram = pointer;
	g_clear_pointer(&subprogram->inlined, g_array_unref);
	g_free(subprogram);
}

static void list_units(struct debug_info *info)
{
	struct unit unit = {0};
	uint8_t kind;
	int end;
	for (Dwarf_CU *at = NULL;
	     !(end = dwarf_get_units(info->file->dwarf, at, &at, NULL, &kind, &unit.die, NULL));)
		if (unit.die.cu && kind != DW_UT_type)
			g_array_append_val(info->units, unit);
	info->met_damaged_entries |= end < 0 && info->units->len;
	/* Several units can claim one C++ inline function. The linker kept the first one's code. */
	for (size_t i = info->units->len; i--;) {
		struct unit *listed = &g_array_index(info->units, struct unit, i);
		info->met_damaged_entries |= !die_add_spans(&listed->die, info->unit_spans, listed);
	}
	spans_sort(info->unit_spans);
}

struct debug_info *debug_info_open(const struct debug_sources *sources, struct frames *frames)
{
	struct dwarf_file *file = dwarf_file_open(sources->debug);
	if (!file)
		return NULL;
	struct dwarf_file *supplement =
		sources->supplement ? dwarf_file_open(sources->supplement) : NULL;
	if (supplement) {
		dwarf_setalt(file->dwarf, supplement->dwarf);
	} else if (sources->supplement) {
		dwarf_file_free(file);
		return NULL;
	}

	struct debug_info *info = g_new(struct debug_info, 1);
	*info = (struct debug_info){
		.code_path = sources->code_path,
		.debug_path = sources->debug->path,
		.file = file,
		.supplement = supplement,
		.lines_only = sources->lacks_supplement,
		.frames = frames,
		.lines = lines_new(frames),
		.units = ARRAY_OF(struct unit),
		.unit_spans = ARRAY_OF(struct span),
		.subprograms = g_ptr_array_new_with_free_func(subprogram_free),
		.subprograms_by_name = g_hash_table_new(g_str_hash, g_str_equal),
	};
	g_array_set_clear_func(info->units, unit_clear);
	scopes_init(&info->scopes, frames, info->lines);
	list_units(info);
	return info;
}

void debug_info_free(struct debug_info *info)
{
	scopes_clear(&info->scopes);
	g_hash_table_unref(info->subprograms_by_name);
	g_ptr_array_unref(info->subprograms);
	g_array_unref(info->unit_spans);
	g_array_unref(info->units);
	lines_free(info->lines);
	dwarf_file_free(info->file);
	g_clear_pointer(&info->supplement, dwarf_file_free);
	g_free(info);
}

static void add_subprogram(struct debug_info *info, struct unit *unit, Dwarf_Die *die)
{
	const char *name = die_name(die);
	if (!name)
		return;
	struct subprogram *subprogram = g_new(struct subprogram, 1);
	*subprogram = (struct subprogram){
		.scope.die = *die,
		.name = name,
		.namesake = g_hash_table_lookup(info->subprograms_by_name, name)};
	g_ptr_array_add(info->subprograms, subprogram);
	g_hash_table_insert(info->subprograms_by_name, (void *)name, subprogram);
	info->met_damaged_entries |= !die_add_spans(die, unit->subprograms, subprogram);
}

/* Functions also lie within namespaces, classes and, as lambdas do, other functions. */
static void add_subprograms(struct debug_info *info, struct unit *unit, Dwarf_Die *root)
{
	unit->shapes = die_shapes_new(root);
	struct die_walk walk = die_walk_below(unit->shapes, root);
	while (die_walk_to_code(&walk, DW_TAG_subprogram))
		add_subprogram(info, unit, &walk.die);
	info->met_damaged_entries |= walk.bytes.overrun;
}

static void *owner_until(const GArray *spans, uint64_t address, uint64_t *until)
{
	const struct span *span = spans_find_until(spans, address, until);
	return span ? span->owner : NULL;
}

static void *owner_at(const GArray *spans, uint64_t address)
{
	return owner_until(spans, address, &(uint64_t){0});
}

/* The entry below which the unit's functions are. */
static Dwarf_Die root_of(struct debug_info *info, struct unit *unit)
{
	if (!unit_is_skeleton(&unit->die))
		return unit->die;
	Dwarf_Die split;
	unit->lacks_dwo = !split_unit_open(&unit->die, &split);
	if (unit->lacks_dwo)
		return unit->die;
	lines_join_split(info->lines, split.cu, unit->die.cu);
	return split;
}

static const GArray *subprograms_of(struct debug_info *info, struct unit *unit)
{
	if (!unit->subprograms) {
		unit->subprograms = ARRAY_OF(struct span);
		Dwarf_Die root = root_of(info, unit);
		if (!info->lines_only)
			add_subprograms(info, unit, &root);
		spans_sort(unit->subprograms);
	}
	return unit->subprograms;
}

static struct stretch stretch_from(struct debug_info *info, uint64_t address)
{
	struct stretch stretch = {.start = address, .end = UINT64_MAX};
	struct unit *unit = stretch.unit = owner_until(info->unit_spans, address, &stretch.end);
	if (!unit)
		return stretch;
	struct subprogram *subprogram =
		owner_until(subprograms_of(info, unit), address, &stretch.end);
	if (unit->lacks_dwo && !info->without_dwo)
		info->without_dwo = unit;
	if (!subprogram)
		return stretch;
	if (!subprogram->inlined)
		subprogram->inlined =
			scopes_within(&info->scopes, unit->shapes, &subprogram->scope);
	stretch.scope =
		owner_until(subprogram->inlined, address, &stretch.end) ?: &subprogram->scope;
	scopes_read(&info->scopes, stretch.scope);
	return stretch;
}

void debug_info_locate(struct debug_info *info, uint64_t address, struct frame *frame,
		       uint64_t *until)
{
	if (address < info->latest.start || address >= info->latest.end)
		info->latest = stretch_from(info, address);
	*until = MIN(*until, info->latest.end);
	if (!info->latest.unit)
		return;
	/* With its functions and no lines, a unit would give a profile that is all on line 0. */
	if (!lines_locate(info->lines, info->latest.unit->die.cu, address, frame, until)) {
		info->met_damaged_lines = true;
		return;
	}
	const struct scope *scope = info->latest.scope;
	if (!scope)
		return;
	if (scope->function) {
		frame->function = scope->function;
		frame->caller = scope->caller;
	} else {
		*frame = *scope->caller;
	}
}

char *debug_info_problem(const struct debug_info *info)
{
	if (info->without_dwo)
		return split_unit_problem(&info->without_dwo->die, info->debug_path,
					  info->code_path);
	if (info->met_damaged_lines || info->met_damaged_entries || info->scopes.met_damage)
		return g_strdup_printf("%s has %s; copy it again, or rebuild it", info->debug_path,
				       info->met_damaged_lines ? "a damaged line table"
							       : "damaged debug information");
	return NULL;
}

void debug_info_add_statements(struct debug_info *info, uint64_t address, GArray *statements)
{
	struct unit *unit = owner_at(info->unit_spans, address);
	if (unit)
		lines_add_statements(info->lines, unit->die.cu, address, statements);
}

const char *debug_info_producer(struct debug_info *info, uint64_t address)
{
	struct unit *unit = owner_at(info->unit_spans, address);
	struct subprogram *subprogram = unit ? owner_at(subprograms_of(info, unit), address) : NULL;
	return subprogram ? die_producer(&subprogram->scope.die) : NULL;
}

void debug_info_read_unit(struct debug_info *info, uint64_t address)
{
	struct unit *unit = owner_at(info->unit_spans, address);
	if (unit)
		subprograms_of(info, unit);
}

void debug_info_add_code(struct debug_info *info, const char *name, GArray *spans)
{
	struct subprogram *subprogram = g_hash_table_lookup(info->subprograms_by_name, name);
	for (; subprogram; subprogram = subprogram->namesake)
		die_add_spans(&subprogram->scope.die, spans, NULL);
}

void debug_info_add_names(struct debug_info *info, GPtrArray *names)
{
	ARRAY_FOREACH(struct unit, unit, info->units) {
		const GArray *spans = subprograms_of(info, unit);
		ARRAY_FOREACH(struct span, span, spans) {
			struct subprogram *subprogram = span->owner;
			g_ptr_array_add(names, (void *)subprogram->name);
		}
	}
}
