#include "symbolize/dwarf/debug_info.h"

#include "core/base/table.h"
#include "symbolize/dwarf/die.h"
#include "symbolize/dwarf/die_walk.h"
#include "symbolize/dwarf/split_files.h"

#include <dwarf.h>

enum {
	MAX_DEPTH = 1000 /* bounds recursion through damaged DWARF; real nesting stays far below */
};

/* A function's own code, or one inlined copy of a function. */
struct die_scope {
	Dwarf_Die die;
	struct die_scope *outer;	 /* into which it was inlined, or NULL */
	unsigned depth;			 /* of its DIE below the function's */
	bool is_read;			 /* the next two are set */
	const struct function *function; /* NULL if it has no name */
	const struct frame *caller;
};

DEFINE_TABLE(origin_functions, const void *, origin, const struct function *function);

struct subprogram {
	struct die_scope scope;
	const struct compile_unit *unit;
	const char *name;
	struct subprogram *same_name; /* the previous one with this name */
	GArray *inlined; /* of struct span, owned by a struct die_scope; NULL until needed */
};

struct compile_unit {
	Dwarf_Die die;
	GArray *subprograms; /* of struct span, owned by a struct subprogram; NULL until needed */
	struct abbrev_table *abbrevs; /* NULL until then, and if its DIEs are not to be read */
	struct unit_ranges ranges;    /* of its split unit, once that is read */
	bool lacks_dwo;
};

/* A range of addresses that all lie in one scope. */
struct scope_range {
	uint64_t start, end;
	struct compile_unit *unit; /* NULL outside all units */
	struct die_scope *scope;   /* NULL outside all functions */
};

struct debug_info {
	const char *debug_path;
	struct dwarf_file *file, *supplement;
	struct split_files *split_files;
	bool is_split, lines_only;
	bool met_damaged_lines, met_damaged_dies;
	struct compile_unit *without_dwo; /* the first such unit that was asked for an address */
	struct frames *frames;
	struct lines *lines;
	GArray *units;		   /* of struct compile_unit */
	GArray *unit_spans;	   /* of struct span, owned by a struct compile_unit */
	struct scope_range latest; /* the next look-up is likely to lie in it too */
	/* One range for each byte of the files. DIEs that share a long list could claim its square.
	 */
	uint64_t range_budget;
	GPtrArray *inlined; /* owns each subprogram's */
	GHashTable *subprograms_by_name;
	struct origin_functions inlined_functions; /* by the DIE of their abstract origin */
};

static void unit_clear(void *pointer)
{
	struct compile_unit *unit = pointer;
	g_clear_pointer(&unit->subprograms, g_array_unref);
	g_clear_pointer(&unit->abbrevs, abbrev_table_free);
}

static void add_spans(struct debug_info *info, const struct compile_unit *unit, Dwarf_Die *die,
		      GArray *spans, void *owner)
{
	info->met_damaged_dies |=
		!ranges_add(&unit->ranges, die, spans, owner, &info->range_budget);
}

static void list_units(struct debug_info *info)
{
	struct compile_unit unit = {0};
	uint8_t kind;
	int end;
	for (Dwarf_CU *at = NULL;
	     !(end = dwarf_get_units(info->file->dwarf, at, &at, NULL, &kind, &unit.die, NULL));)
		if (unit.die.cu && kind != DW_UT_type)
			g_array_append_val(info->units, unit);
	info->met_damaged_dies |= end < 0 && info->units->len;
	/* Several units can claim one C++ inline function. The linker kept the first one's code. */
	for (size_t i = info->units->len; i--;) {
		struct compile_unit *listed = &g_array_index(info->units, struct compile_unit, i);
		listed->ranges = ranges_of_unit(info->file, &listed->die);
		add_spans(info, listed, &listed->die, info->unit_spans, listed);
		info->is_split |= die_is_skeleton(&listed->die);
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
		.debug_path = sources->debug->path,
		.file = file,
		.supplement = supplement,
		.lines_only = sources->lacks_supplement,
		.range_budget = sources->debug->size + file->unpacked_size,
		.frames = frames,
		.lines = lines_new(frames),
		.units = ARRAY_OF(struct compile_unit),
		.unit_spans = ARRAY_OF(struct span),
		.inlined = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
		.subprograms_by_name = g_hash_table_new(g_str_hash, g_str_equal),
	};
	g_array_set_clear_func(info->units, unit_clear);
	origin_functions_init(&info->inlined_functions);
	list_units(info);
	return info;
}

void debug_info_free(struct debug_info *info)
{
	origin_functions_clear(&info->inlined_functions);
	g_hash_table_unref(info->subprograms_by_name);
	g_ptr_array_unref(info->inlined);
	g_array_unref(info->unit_spans);
	g_array_unref(info->units);
	lines_free(info->lines);
	dwarf_file_free(info->file);
	g_clear_pointer(&info->supplement, dwarf_file_free);
	g_free(info);
}

bool debug_info_is_split(const struct debug_info *info)
{
	return info->is_split;
}

void debug_info_set_split_files(struct debug_info *info, struct split_files *files)
{
	info->split_files = files;
}

static void add_subprogram(struct debug_info *info, struct compile_unit *unit, Dwarf_Die *die)
{
	const char *name = die_name(die);
	if (!name)
		return;
	struct subprogram found = {.scope.die = *die,
				   .unit = unit,
				   .name = name,
				   .same_name =
					   g_hash_table_lookup(info->subprograms_by_name, name)};
	struct subprogram *subprogram = frames_keep(info->frames, &found, sizeof(found));
	g_hash_table_insert(info->subprograms_by_name, (void *)name, subprogram);
	add_spans(info, unit, die, unit->subprograms, subprogram);
}

/* Functions also lie within namespaces, classes and, as lambdas do, other functions. */
static void add_subprograms(struct debug_info *info, struct compile_unit *unit, Dwarf_Die *root)
{
	unit->abbrevs = abbrev_table_new(root);
	struct die_walk walk = die_walk_below(unit->abbrevs, root);
	while (die_walk_to_code(&walk, DW_TAG_subprogram))
		add_subprogram(info, unit, &walk.die);
	info->met_damaged_dies |= walk.bytes.overrun;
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

/* The DIE above the unit's functions. After -gsplit-dwarf, that lies in another file. */
static Dwarf_Die root_of(struct debug_info *info, struct compile_unit *unit)
{
	if (!die_is_skeleton(&unit->die))
		return unit->die;
	const struct split_unit *split =
		split_files_find(info->split_files, info->file, &unit->die);
	unit->lacks_dwo = !split;
	if (!split)
		return unit->die;
	unit->ranges = split->ranges;
	info->range_budget += split->size;
	lines_join_split(info->lines, split->root.cu, unit->die.cu);
	return split->root;
}

static const GArray *subprograms_of(struct debug_info *info, struct compile_unit *unit)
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

/* Returns a sorted array of struct span, each owned by a call inlined into `function`. */
static GArray *read_inlined_calls(struct debug_info *info, const struct compile_unit *unit,
				  struct die_scope *function)
{
	GArray *spans = ARRAY_OF(struct span);
	g_ptr_array_add(info->inlined, spans);
	struct die_scope *outer = function;
	struct die_walk walk = die_walk_below(unit->abbrevs, &function->die);
	while (die_walk_to_code(&walk, DW_TAG_inlined_subroutine) && walk.depth < MAX_DEPTH) {
		while (outer->depth >= walk.shallowest)
			outer = outer->outer;
		struct die_scope scope = {.die = walk.die, .outer = outer, .depth = walk.depth};
		outer = frames_keep(info->frames, &scope, sizeof(scope));
		add_spans(info, unit, &outer->die, spans, outer);
	}
	info->met_damaged_dies |= walk.bytes.overrun;
	spans_sort(spans);
	return spans;
}

/* A small function is inlined thousands of times. */
static const struct function *inlined_function(struct debug_info *info, Dwarf_Die *die)
{
	Dwarf_Die origin = die_origin(die);
	struct origin_functions_entry *slot =
		origin_functions_get(&info->inlined_functions, origin.addr);
	if (!slot->function)
		slot->function = die_function(&origin, info->frames, info->lines);
	return slot->function;
}

/* A nameless callee, with all that was inlined into it, counts toward the line of its call. */
static void read_scope(struct debug_info *info, struct die_scope *scope)
{
	if (scope->is_read)
		return;
	scope->is_read = true;
	if (!scope->outer) {
		scope->function = die_function(&scope->die, info->frames, info->lines);
		return;
	}
	struct die_scope *outer = scope->outer;
	read_scope(info, outer);
	scope->caller = outer->caller;
	if (outer->function) {
		struct frame site = {.function = outer->function, .caller = outer->caller};
		die_call_site(&scope->die, info->lines, &site);
		scope->caller = frames_frame(info->frames, &site);
		scope->function = inlined_function(info, &scope->die);
	}
}

static struct scope_range range_from(struct debug_info *info, uint64_t address)
{
	struct scope_range range = {.start = address, .end = UINT64_MAX};
	struct compile_unit *unit = range.unit = owner_until(info->unit_spans, address, &range.end);
	if (!unit)
		return range;
	struct subprogram *subprogram =
		owner_until(subprograms_of(info, unit), address, &range.end);
	if (unit->lacks_dwo && !info->without_dwo)
		info->without_dwo = unit;
	if (!subprogram)
		return range;
	if (!subprogram->inlined)
		subprogram->inlined = read_inlined_calls(info, unit, &subprogram->scope);
	range.scope = owner_until(subprogram->inlined, address, &range.end) ?: &subprogram->scope;
	read_scope(info, range.scope);
	return range;
}

void debug_info_locate(struct debug_info *info, uint64_t address, struct frame *frame,
		       uint64_t *until)
{
	if (address < info->latest.start || address >= info->latest.end)
		info->latest = range_from(info, address);
	*until = MIN(*until, info->latest.end);
	if (!info->latest.unit)
		return;
	/* With its functions and no lines, a unit would give a profile that is all on line 0. */
	if (!lines_locate(info->lines, info->latest.unit->die.cu, address, frame, until)) {
		info->met_damaged_lines = true;
		return;
	}
	const struct die_scope *scope = info->latest.scope;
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
		return split_files_problem(info->split_files, &info->without_dwo->die);
	if (info->met_damaged_lines || info->met_damaged_dies)
		return g_strdup_printf("%s has %s; copy it again, or rebuild it", info->debug_path,
				       info->met_damaged_lines ? "a damaged line table"
							       : "damaged debug information");
	return NULL;
}

void debug_info_add_statements(struct debug_info *info, uint64_t address, GArray *statements)
{
	struct compile_unit *unit = owner_at(info->unit_spans, address);
	if (unit)
		lines_add_statements(info->lines, unit->die.cu, address, statements);
}

const void *debug_info_unit(struct debug_info *info, uint64_t address)
{
	return owner_at(info->unit_spans, address);
}

const char *debug_info_producer(struct debug_info *info, uint64_t address)
{
	struct compile_unit *unit = owner_at(info->unit_spans, address);
	struct subprogram *subprogram = unit ? owner_at(subprograms_of(info, unit), address) : NULL;
	Dwarf_Die root;
	return subprogram && dwarf_diecu(&subprogram->scope.die, &root, NULL, NULL)
		       ? die_string(&root, DW_AT_producer)
		       : NULL;
}

void debug_info_read_unit(struct debug_info *info, uint64_t address)
{
	struct compile_unit *unit = owner_at(info->unit_spans, address);
	if (unit)
		subprograms_of(info, unit);
}

void debug_info_add_code(struct debug_info *info, const char *name, GArray *spans)
{
	struct subprogram *subprogram = g_hash_table_lookup(info->subprograms_by_name, name);
	uint64_t budget = info->range_budget;
	for (; subprogram; subprogram = subprogram->same_name)
		ranges_add(&subprogram->unit->ranges, &subprogram->scope.die, spans, NULL, &budget);
}

void debug_info_add_names(struct debug_info *info, GPtrArray *names)
{
	ARRAY_FOREACH(struct compile_unit, unit, info->units) {
		const GArray *spans = subprograms_of(info, unit);
		ARRAY_FOREACH(struct span, span, spans) {
			struct subprogram *subprogram = span->owner;
			g_ptr_array_add(names, (void *)subprogram->name);
		}
	}
}
