/*
 * pprof's gzipped protocol buffer. Messages that follow each other read as one with their lists
 * joined, so each entry is written when it is first needed and none is kept.
 */
#include "exporter/common/diagnosis.h"
#include "exporter/common/writer.h"
#include "exporter/pprof/wire.h"
#include "exporter/stacks/naming.h"
#include "exporter/stacks/notes.h"

#include <pprof.pb-c.h>

enum {
	MAX_LABELS = 3,
	MAX_COLUMNS = VALUE_KINDS + 1,
	ROOM_PER_SAMPLE = 80, /* in bytes; usually enough */
};

DEFINE_TABLE2(function_ids, const struct function *, function, const char *, file, uint64_t id);

struct pprof_writer {
	ProtobufCBuffer buffer; /* first, as protobuf-c hands it back to `append` */
	GString *plain;		/* the file before compression */
	const struct profile *profile;
	const struct stacks *stacks;
	const struct naming *naming;
	GHashTable *strings; /* their indexes */
	struct function_ids functions;
	uint32_t *mapping_ids;	/* by module */
	uint32_t *location_ids; /* by place; 0 until it is written */
	uint32_t mappings, locations;
	GString *lines;			 /* of the location being written */
	enum value columns[MAX_COLUMNS]; /* the values that samples carry */
	size_t column_count;
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	g_string_append_len(((struct pprof_writer *)buffer)->plain, (const char *)bytes, size);
}

/* Writes a profile of these fields. */
#define EMIT(writer, ...)                                                               \
	pprof__profile__pack_to_buffer(                                                 \
		&(Pprof__Profile){PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor), \
				  __VA_ARGS__},                                         \
		&(writer)->buffer)

static int64_t string_index(struct pprof_writer *writer, const char *text)
{
	void *index;
	if (!g_hash_table_lookup_extended(writer->strings, text, NULL, &index)) {
		g_autofree char *valid = g_utf8_make_valid(text, -1);
		index = GUINT_TO_POINTER(g_hash_table_size(writer->strings));
		wire_append_string(writer->plain, valid);
		g_hash_table_insert(writer->strings, g_strdup(text), index);
	}
	return GPOINTER_TO_UINT(index);
}

static Pprof__ValueType add_column(struct pprof_writer *writer, enum value value, const char *name,
				   const char *unit)
{
	writer->columns[writer->column_count++] = value;
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT, *entry = &type;
	type.type = string_index(writer, name);
	type.unit = string_index(writer, unit);
	EMIT(writer, .n_sample_type = 1, .sample_type = &entry);
	return type;
}

/* As Go's own CPU profiles have them, so that the two can be merged. Returns the default. */
static int64_t add_sampled_columns(struct pprof_writer *writer, uint64_t samples, uint64_t events)
{
	int64_t number = add_column(writer, VALUE_SAMPLES, "samples", "count").type;
	if (!samples || !events)
		return number;
	const char *event = writer->profile->event;
	bool is_time = g_regex_match_simple("^(cpu|task)-clock($|[:/])", event, 0, 0);
	Pprof__ValueType type = add_column(writer, VALUE_EVENTS, is_time ? "cpu" : event,
					   is_time ? "nanoseconds" : "count");
	EMIT(writer, .period_type = &type, .period = MIN(events / samples, INT64_MAX));
	return type.type;
}

static int64_t add_traced_columns(struct pprof_writer *writer, bool has_cycles, bool has_time)
{
	int64_t instructions = add_column(writer, VALUE_COUNT, "instructions", "count").type;
	add_column(writer, VALUE_CALLS, "calls", "count");
	add_column(writer, VALUE_TAKEN, "taken_branches", "count");
	if (has_cycles)
		add_column(writer, VALUE_EVENTS, "cycles", "count");
	if (has_time)
		add_column(writer, VALUE_TIME, "time", "nanoseconds");
	/* Go's compiler reads only this column or CPU time. A trace samples every instruction. */
	add_column(writer, VALUE_COUNT, "samples", "count");
	return instructions;
}

static void write_sample_types(struct pprof_writer *writer)
{
	uint64_t samples = 0, events = 0, time = 0;
	ARRAY_FOREACH(const struct sample, sample, writer->stacks->samples) {
		samples += sample->values[VALUE_SAMPLES];
		events += sample->values[VALUE_EVENTS];
		time |= sample->values[VALUE_TIME];
	}
	int64_t shown = writer->profile->event ? add_sampled_columns(writer, samples, events)
					       : add_traced_columns(writer, events, time);
	EMIT(writer, .default_sample_type = shown);
}

static uint64_t address_of(const struct module *module, uint64_t offset)
{
	return module->map_start - module->map_offset + offset;
}

/* The file offsets that a mapping must cover; `end` is 0 if none. */
struct mapping_span {
	uint64_t start, end;
};

static void write_mapping(struct pprof_writer *writer, const struct module *module,
			  struct mapping_span extent)
{
	/* A module can have code outside the first of its segments to be mapped. */
	uint64_t start = MIN(extent.start, module->map_offset);
	uint64_t end = MAX(extent.end, module->map_offset + module->map_size);
	/* A recording can lack the build id, or pad it. */
	const struct binary *binary = binaries_find(writer->stacks->places.binaries, module);
	const struct build_id *id = binary ? binary_build_id(binary) : NULL;
	g_autofree char *build_id = build_id_text(id && id->size ? id : &module->build_id);

	Pprof__Mapping mapping = PPROF__MAPPING__INIT, *entry = &mapping;
	mapping.id = writer->mapping_ids[module->index] = ++writer->mappings;
	mapping.memory_start = address_of(module, start);
	mapping.memory_limit = address_of(module, end);
	mapping.file_offset = start;
	mapping.filename = string_index(writer, module->path);
	mapping.build_id = string_index(writer, build_id);
	mapping.has_functions = mapping.has_filenames = true;
	mapping.has_line_numbers = mapping.has_inline_frames = true;
	EMIT(writer, .n_mapping = 1, .mapping = &entry);
}

static void write_mappings(struct pprof_writer *writer, const GPtrArray *selected)
{
	const struct modules *modules = &writer->profile->modules;
	g_autofree struct mapping_span *extents = g_new0(struct mapping_span, modules->list->len);
	ARRAY_FOREACH(const struct place, place, writer->stacks->places.list) {
		struct mapping_span *extent = &extents[location_module(place->location)];
		uint64_t offset = location_offset(place->location);
		extent->start = extent->end ? MIN(extent->start, offset) : offset;
		extent->end = MAX(extent->end, offset + 1);
	}
	for (size_t i = 0; i < selected->len && !writer->mappings; i++) {
		const struct module *module = g_ptr_array_index(selected, i);
		if (module->is_program && extents[module->index].end)
			write_mapping(writer, module, extents[module->index]);
	}
	for (uint32_t i = 1; i < modules->list->len; i++)
		if (extents[i].end && !writer->mapping_ids[i])
			write_mapping(writer, modules_at(modules, i), extents[i]);
}

/* A line's file is that of its function, so a function has an entry for each of its files. */
static uint64_t function_id(struct pprof_writer *writer, const struct frame *frame)
{
	struct function_ids_entry *slot =
		function_ids_get(&writer->functions, frame->function, frame->file);
	if (!slot->id) {
		const char *name = naming_get(writer->naming, frame->function);
		/* pprof would strip the template arguments from a name that equals its symbol. */
		const char *symbol = frame->function->name;
		if (strchr(name, '<') && g_str_equal(name, symbol))
			symbol = "";
		Pprof__Function function = PPROF__FUNCTION__INIT, *entry = &function;
		function.id = slot->id = writer->functions.used;
		function.name = string_index(writer, name);
		function.system_name = string_index(writer, symbol);
		function.filename = string_index(writer, frame->file);
		function.start_line = frame->function->line;
		EMIT(writer, .n_function = 1, .function = &entry);
	}
	return slot->id;
}

static void write_location(struct pprof_writer *writer, const struct place *place, uint64_t id)
{
	g_string_truncate(writer->lines, 0);
	for (const struct frame *frame = place->frame; frame; frame = frame->caller)
		wire_append_line(writer->lines, function_id(writer, frame), frame->line);
	const struct module *module =
		modules_at(&writer->profile->modules, location_module(place->location));
	struct wire_location location = {id, writer->mapping_ids[module->index],
					 address_of(module, location_offset(place->location)),
					 writer->lines};
	wire_append_location(writer->plain, &location);
}

static uint64_t location_id(struct pprof_writer *writer, uint32_t place)
{
	uint32_t *id = &writer->location_ids[place];
	if (!*id) {
		*id = ++writer->locations;
		write_location(writer, places_at(&writer->stacks->places, place), *id);
	}
	return *id;
}

struct labels {
	size_t count;
	Pprof__Label storage[MAX_LABELS], *entries[MAX_LABELS];
};

static Pprof__Label *add_label(struct pprof_writer *writer, struct labels *labels, const char *key)
{
	Pprof__Label *label = &labels->storage[labels->count];
	labels->entries[labels->count++] = label;
	pprof__label__init(label);
	label->key = string_index(writer, key);
	return label;
}

static void add_id_label(struct pprof_writer *writer, struct labels *labels, const char *key,
			 int32_t id)
{
	if (id < 0)
		return;
	Pprof__Label *label = add_label(writer, labels, key);
	label->num = id;
	/* pprof drops a 0 that has no unit. The unit that it assumes for the others is the key. */
	label->num_unit = id ? 0 : label->key;
}

static void pack_labels(struct pprof_writer *writer, uint32_t index, GString *packed)
{
	const struct thread *thread =
		&g_array_index(writer->profile->threads, struct thread, index);
	struct labels labels = {0};
	add_id_label(writer, &labels, "pid", thread->pid);
	add_id_label(writer, &labels, "tid", thread->tid);
	if (*thread->name) {
		Pprof__Label *label = add_label(writer, &labels, "comm");
		label->str = string_index(writer, thread->name);
	}
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	sample.n_label = labels.count;
	sample.label = labels.entries;
	g_string_set_size(packed, pprof__sample__get_packed_size(&sample));
	pprof__sample__pack(&sample, (uint8_t *)packed->str);
}

static void pack_callers(struct pprof_writer *writer, uint32_t caller, GString *packed)
{
	const struct stacks *stacks = writer->stacks;
	g_string_truncate(packed, 0);
	for (; !stacks_is_root(stacks, caller); caller = stacks_caller(stacks, caller)->parent)
		wire_append_number(packed,
				   location_id(writer, stacks_caller(stacks, caller)->place));
}

static void write_samples(struct pprof_writer *writer)
{
	g_autoptr(GString) callers = g_string_new("");
	g_autoptr(GString) labels = g_string_new("");
	uint64_t values[MAX_COLUMNS];
	struct wire_sample wire = {0, callers, values, writer->column_count, labels};
	const struct caller *previous = NULL;
	ARRAY_FOREACH(struct sample, sample, writer->stacks->samples) {
		const struct caller *caller = stacks_caller(writer->stacks, sample->caller);
		if (!previous || caller->thread != previous->thread)
			pack_labels(writer, caller->thread, labels);
		if (caller != previous)
			pack_callers(writer, sample->caller, callers);
		previous = caller;
		wire.leaf = location_id(writer, sample->place);
		for (size_t i = 0; i < writer->column_count; i++)
			values[i] = MIN(sample->values[writer->columns[i]], INT64_MAX);
		wire_append_sample(writer->plain, &wire);
	}
}

/* Frees the notes. */
static void write_comments(struct pprof_writer *writer, GStrv notes)
{
	for (char **note = notes; *note; note++) {
		int64_t index = string_index(writer, *note);
		EMIT(writer, .n_comment = 1, .comment = &index);
	}
	g_strfreev(notes);
}

bool write_pprof(const struct writer_input *input, GString *out, GError **error)
{
	g_autoptr(Stacks) stacks = stacks_new(input->profile, input->binaries,
					      (struct stacks_style){DETAIL_LINES, .by_thread = true,
								    .has_addresses = true,
								    .budget = input->max_stacks},
					      error);
	if (!stacks)
		return false;
	diagnose_programs(input);
	diagnose_missing_binaries(input);

	g_autoptr(Naming) naming = naming_new(&stacks->places, false);
	struct pprof_writer writer = {
		.buffer = {append},
		/* Room costs nothing until it is written, and growing would copy. */
		.plain = g_string_sized_new((size_t)stacks->samples->len * ROOM_PER_SAMPLE),
		.lines = g_string_new(""),
		.profile = input->profile,
		.stacks = stacks,
		.naming = naming,
		.strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.mapping_ids = g_new0(uint32_t, input->profile->modules.list->len),
		.location_ids = g_new0(uint32_t, stacks->places.list->len),
	};
	function_ids_init(&writer.functions);
	string_index(&writer, "");
	write_sample_types(&writer);
	write_comments(&writer, stacks_omissions(input));
	write_comments(&writer, stacks_notes(stacks, input));
	write_mappings(&writer, input->modules);
	write_samples(&writer);

	wire_append_gzip(out, writer.plain);
	g_string_free(writer.plain, true);
	g_string_free(writer.lines, true);
	g_hash_table_unref(writer.strings);
	function_ids_clear(&writer.functions);
	g_free(writer.mapping_ids);
	g_free(writer.location_ids);
	return true;
}
