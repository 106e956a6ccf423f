/*
 * A flame graph: the page that `embed` makes of page/, and after it the JSON that page/data.js
 * describes. That has millions of numbers, so it is written as text and not built with Jansson.
 */
#include "exporter/flame/flamegraph.h"

#include "core/base/error.h"
#include "exporter/common/diagnosis.h"
#include "exporter/common/json.h"
#include "exporter/stacks/notes.h"
#include "exporter/stacks/tree.h"

extern const char flame_page[];

DEFINE_TABLE2(frame_numbers, const char *, name, uint32_t, module, uint32_t number);

struct page {
	GString *out;
	const struct profile *profile;
	const struct stacks *stacks;
	struct tree *tree;
	bool has_symbols;
	enum value weights[VALUE_KINDS]; /* the values that the user can choose from */
	size_t weight_count;
	GPtrArray *binary_names;     /* by module */
	struct frame_numbers frames; /* their indexes plus 1 */
	GHashTable *file_indexes;
	GPtrArray *files;
};

/* Each value is written with a comma after it, and `end` takes back the last. */
static void end(GString *out, const char *bracket)
{
	if (out->str[out->len - 1] == ',')
		g_string_truncate(out, out->len - 1);
	g_string_append(out, bracket);
}

static void put_number(GString *out, uint64_t number)
{
	char digits[20];
	size_t count = 0;
	do
		digits[count++] = (char)('0' + number % 10);
	while (number /= 10);
	while (count--)
		g_string_append_c(out, digits[count]);
	g_string_append_c(out, ',');
}

/* Frees the value. Without a `<`, which only a string can hold, nothing can end the element. */
static void put_json(GString *out, json_t *value)
{
	g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
	for (const char *at = text; *at; at++) {
		if (*at == '<')
			g_string_append(out, "\\u003c");
		else
			g_string_append_c(out, *at);
	}
	g_string_append_c(out, ',');
	json_decref(value);
}

static void put_texts(GString *out, const char *key, char *const *texts, size_t count)
{
	g_string_append_printf(out, "\"%s\":[", key);
	for (size_t i = 0; i < count; i++)
		put_json(out, json_text(texts[i]));
	end(out, "],");
}

/* NULL if the profile has no such value. */
static const char *weight_name(const struct page *page, enum value value)
{
	bool has_samples = page->profile->event;
	switch (value) {
	case VALUE_COUNT:
		return page->stacks->unit;
	case VALUE_CALLS:
		return has_samples ? "samples" : "calls";
	case VALUE_TAKEN:
		return "taken branches";
	case VALUE_EVENTS:
		return has_samples ? "events" : "cycles";
	case VALUE_TIME:
		return "nanoseconds";
	case VALUE_KINDS:
		break;
	}
	return NULL;
}

static void choose_weights(struct page *page)
{
	page->weights[page->weight_count++] = VALUE_COUNT;
	for (enum value value = 0; value < VALUE_KINDS; value++) {
		const char *name = weight_name(page, value);
		bool is_used = false;
		ARRAY_FOREACH(const struct sample, sample, page->stacks->samples)
			is_used |= sample->values[value] != 0;
		if (is_used && name && !g_str_equal(name, page->stacks->unit))
			page->weights[page->weight_count++] = value;
	}
}

/* A binary goes by its file's name, or by its path if another has that name. */
static GPtrArray *name_binaries(const GPtrArray *modules)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (size_t i = 0; i < modules->len; i++) {
		const struct module *module = g_ptr_array_index(modules, i);
		char *name = g_path_get_basename(module->path);
		const char *other = g_hash_table_lookup(paths, name);
		g_hash_table_insert(
			paths, name,
			(char *)(other && !g_str_equal(other, module->path) ? "" : module->path));
	}
	for (size_t i = 0; i < modules->len; i++) {
		const struct module *module = g_ptr_array_index(modules, i);
		g_autofree char *name = g_path_get_basename(module->path);
		bool is_shared = !g_str_equal(g_hash_table_lookup(paths, name), module->path);
		g_ptr_array_add(names, g_strdup(is_shared ? module->path : name));
	}
	return names;
}

static const char *kind_of(const struct module *module)
{
	if (!module->index)
		return "none";
	if (module->is_kernel)
		return "kernel";
	return module->is_program ? "program" : "library";
}

static uint32_t file_index(struct page *page, const char *file)
{
	void *index;
	if (!g_hash_table_lookup_extended(page->file_indexes, file, NULL, &index)) {
		index = GUINT_TO_POINTER(page->files->len);
		g_hash_table_insert(page->file_indexes, (char *)file, index);
		g_ptr_array_add(page->files, (char *)file);
	}
	return GPOINTER_TO_UINT(index);
}

static json_t *describe_frame(struct page *page, const struct tree_node *node)
{
	const struct function *function = node->function;
	json_t *frame =
		json_pack("{ss so ss}", "name", node->name, "binary",
			  json_text(g_ptr_array_index(page->binary_names, node->module)), "kind",
			  kind_of(modules_at(&page->profile->modules, node->module)));
	if (page->has_symbols)
		json_object_set_new(frame, "symbol", json_text(function->name));
	if (*function->file)
		json_object_set_new(frame, "file", json_count(file_index(page, function->file)));
	if (function->line)
		json_object_set_new(frame, "line", json_count(function->line));
	return frame;
}

/* Writes the frames and the threads, and returns the number that stands for each node. */
static uint32_t *put_frames_and_threads(struct page *page)
{
	const struct tree *tree = page->tree;
	uint32_t *numbers = g_new(uint32_t, tree->nodes->len), frames = 0;
	json_t *threads = json_array();
	g_string_append(page->out, "\"frames\":[");
	for (uint32_t i = TREE_ROOT + 1; i < tree->nodes->len; i++) {
		const struct tree_node *node = tree_at(tree, i);
		if (node->parent == TREE_ROOT) {
			const struct thread *thread =
				&g_array_index(page->profile->threads, struct thread, node->thread);
			numbers[i] = json_array_size(threads);
			json_array_append_new(threads,
					      json_pack("{so so so}", "pid", json_id(thread->pid),
							"tid", json_id(thread->tid), "name",
							json_text(thread->name)));
			continue;
		}
		struct frame_numbers_entry *slot =
			frame_numbers_get(&page->frames, node->name, node->module);
		if (!slot->number) {
			slot->number = ++frames;
			put_json(page->out, describe_frame(page, node));
		}
		numbers[i] = (slot->number - 1) << 1 | node->is_inlined;
	}
	end(page->out, "],\"threads\":");
	put_json(page->out, threads);
	return numbers;
}

static void put_tree(struct page *page)
{
	const struct tree *tree = page->tree;
	GString *out = page->out;
	uint32_t *numbers = put_frames_and_threads(page);
	g_string_append(out, "\"nodes\":[");
	for (uint32_t i = TREE_ROOT + 1; i < tree->nodes->len; i++)
		put_number(out, numbers[i]);
	g_free(numbers);
	end(out, "],\"parents\":[");
	for (uint32_t i = TREE_ROOT + 1; i < tree->nodes->len; i++) {
		uint32_t parent = tree_at(tree, i)->parent;
		put_number(out, parent == TREE_ROOT ? 0 : i - parent);
	}
	end(out, "],\"weights\":[");
	for (size_t weight = 0; weight < page->weight_count; weight++) {
		enum value value = page->weights[weight];
		g_string_append_printf(out, "{\"name\":\"%s\",\"own\":[", weight_name(page, value));
		for (uint32_t i = TREE_ROOT + 1; i < tree->nodes->len; i++)
			put_number(out, tree_at(tree, i)->values[value]);
		end(out, "]},");
	}
	end(out, "],");
}

/* One place's part of a source line. */
struct line {
	uint32_t frame, file, number;
	const uint64_t *values;
};

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;
	return COMPARE(a->frame, b->frame) ?: COMPARE(a->file, b->file) ?: COMPARE(a->number, b->number);
}

static GArray *sorted_lines(struct page *page)
{
	GArray *lines = ARRAY_OF(struct line);
	const GArray *totals = page->stacks->line_totals;
	for (uint32_t i = 0; i < totals->len; i++) {
		const uint64_t *values = g_array_index(totals, struct line_total, i).values;
		if (!memcmp(values, &(struct line_total){0}, sizeof(struct line_total)))
			continue;
		const struct place *place = places_at(&page->stacks->places, i);
		const struct frame *frame = place->frame;
		const struct frame_numbers_entry *known =
			frame_numbers_find(&page->frames, tree_name(page->tree, frame->function),
					   location_module(place->location));
		if (known && *frame->file) {
			struct line line = {known->number - 1, file_index(page, frame->file),
					    frame->line, values};
			g_array_append_val(lines, line);
		}
	}
	g_array_sort(lines, compare_lines);
	return lines;
}

static void put_lines(struct page *page)
{
	GString *out = page->out;
	g_autoptr(GArray) sorted = sorted_lines(page);
	const struct line *lines = (const struct line *)sorted->data;
	g_string_append(out, "\"lines\":[");
	for (size_t first = 0, next = 0; first < sorted->len; first = next) {
		const struct line *line = &lines[first];
		if (!first || line[-1].frame != line->frame || line[-1].file != line->file) {
			g_string_append_c(out, '[');
			put_number(out, line->frame);
			put_number(out, line->file);
		}
		while (next < sorted->len && !compare_lines(line, &lines[next]))
			next++;
		put_number(out, line->number);
		for (size_t weight = 0; weight < page->weight_count; weight++) {
			uint64_t sum = 0;
			for (size_t i = first; i < next; i++)
				sum += lines[i].values[page->weights[weight]];
			put_number(out, sum);
		}
		if (next == sorted->len || lines[next].frame != line->frame ||
		    lines[next].file != line->file)
			end(out, "],");
	}
	end(out, "],");
}

static void put_heading(const struct page *page, const struct writer_input *input)
{
	GString *out = page->out;
	g_string_append(out, "\"event\":");
	put_json(out, json_text(page->profile->event));
	g_string_append(out, "\"programs\":[");
	for (size_t i = 0; i < input->modules->len; i++) {
		const struct module *module = g_ptr_array_index(input->modules, i);
		if (module->is_program)
			put_json(out,
				 json_text(g_ptr_array_index(page->binary_names, module->index)));
	}
	end(out, "],");
	g_auto(GStrv) notes = stacks_notes(page->stacks, input);
	g_auto(GStrv) omissions = stacks_omissions(input);
	g_string_append_printf(out, "\"sampled\":%s,", page->stacks->is_sampled ? "true" : "false");
	put_texts(out, "notes", notes, g_strv_length(notes));
	put_texts(out, "omissions", omissions, g_strv_length(omissions));
}

/* Writes the members of a profile's object. */
static bool put_profile(const struct writer_input *input, bool has_symbols, GString *out,
			GError **error)
{
	struct stacks_style style = {DETAIL_FUNCTIONS, .by_thread = true, .has_line_totals = true,
				     .budget = input->max_stacks};
	g_autoptr(Stacks) stacks = stacks_new(input->profile, input->binaries, style, error);
	if (!stacks)
		return false;
	diagnose_programs(input);
	diagnose_missing_binaries(input);
	g_autoptr(Tree) tree = tree_new(stacks, (struct tree_style){.keeps_origins = true});
	g_autoptr(GPtrArray) binary_names = name_binaries(input->profile->modules.list);
	g_autoptr(GHashTable) file_indexes = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) files = g_ptr_array_new();
	struct page page = {out,
			    input->profile,
			    stacks,
			    tree,
			    has_symbols,
			    .binary_names = binary_names,
			    .file_indexes = file_indexes,
			    .files = files};
	frame_numbers_init(&page.frames);
	choose_weights(&page);
	put_heading(&page, input);
	put_tree(&page);
	put_lines(&page);
	put_texts(out, "files", (char *const *)files->pdata, files->len);
	frame_numbers_clear(&page.frames);
	return true;
}

/* `old` is NULL for a page of one profile. */
static bool write_page(const struct writer_input *input, const struct writer_input *old,
		       GString *out, GError **error)
{
	g_string_append(out, flame_page);
	g_string_append(out, "<script id=\"profile\" type=\"application/json\">{");
	if (old) {
		g_string_append(out, "\"old\":{");
		if (!put_profile(old, true, out, error))
			return false;
		end(out, "},");
	}
	if (!put_profile(input, old != NULL, out, error))
		return false;
	end(out, "}</script>\n");
	return true;
}

bool write_flamegraph(const struct writer_input *input, GString *out, GError **error)
{
	return write_page(input, NULL, out, error);
}

bool write_flamegraph_diff(const struct writer_input *old, const struct writer_input *new,
			   GString *out, GError **error)
{
	const char *old_event = old->profile->event, *new_event = new->profile->event;
	if (g_strcmp0(old_event, new_event))
		return fail(
			error, ERROR_UNSUPPORTED,
			"the old profile counts %s and the new one %s; record both in the same way",
			old_event ?: "traced instructions", new_event ?: "traced instructions");
	return write_page(new, old, out, error);
}
