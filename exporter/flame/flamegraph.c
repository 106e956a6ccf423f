/* A flame graph: the page that `bundle` builds, and after it the JSON that page.js reads. */
#include "exporter/common/diagnosis.h"
#include "exporter/common/json.h"
#include "exporter/common/writer.h"
#include "exporter/stacks/notes.h"
#include "exporter/stacks/tree.h"

extern const char flame_page[];

static json_t *binary_name(const struct module *module)
{
	g_autofree char *name = g_path_get_basename(module->path);
	return json_text(name);
}

static const char *kind_of(const struct module *module)
{
	if (!module->index)
		return "none";
	if (module->is_kernel)
		return "kernel";
	return module->is_program ? "program" : "library";
}

static json_t *describe_frame(const struct profile *profile, const struct tree_node *node)
{
	const struct module *module = modules_at(&profile->modules, node->module);
	return json_pack("{ss so ss sb}", "name", node->name, "binary", binary_name(module), "kind",
			 kind_of(module), "inlined", node->is_inlined);
}

DEFINE_TABLE2(frame_numbers, const char *, name, uint32_t, origin, uint32_t number);

/* `nodes` has three numbers for each node but the root: its parent, its frame and its own count. */
static void add_tree(json_t *data, const struct profile *profile, const struct tree *tree)
{
	json_t *frames = json_array(), *nodes = json_array();
	struct frame_numbers indexes; /* of frames, plus 1 */
	frame_numbers_init(&indexes);
	for (uint32_t i = TREE_ROOT + 1; i < tree->nodes->len; i++) {
		const struct tree_node *node = tree_at(tree, i);
		struct frame_numbers_entry *slot = frame_numbers_get(
			&indexes, node->name, node->module << 1 | node->is_inlined);
		if (!slot->number) {
			json_array_append_new(frames, describe_frame(profile, node));
			slot->number = json_array_size(frames);
		}
		json_array_append_new(nodes, json_count(node->parent));
		json_array_append_new(nodes, json_count(slot->number - 1));
		json_array_append_new(nodes, json_count(node->count));
	}
	frame_numbers_clear(&indexes);
	json_object_set_new(data, "frames", frames);
	json_object_set_new(data, "nodes", nodes);
}

static json_t *list_programs(const GPtrArray *modules)
{
	json_t *programs = json_array();
	for (size_t i = 0; i < modules->len; i++) {
		const struct module *module = g_ptr_array_index(modules, i);
		if (module->is_program)
			json_array_append_new(programs, binary_name(module));
	}
	return programs;
}

/* Frees the texts. */
static json_t *list_texts(GStrv texts)
{
	json_t *list = json_array();
	for (char **text = texts; *text; text++)
		json_array_append_new(list, json_text(*text));
	g_strfreev(texts);
	return list;
}

/* Without a `<`, nothing can end the element. One can only be in a string, which can escape it. */
static void append_data(GString *out, const json_t *data)
{
	g_autofree char *text = json_dumps(data, JSON_COMPACT);
	g_auto(GStrv) pieces = g_strsplit(text, "<", 0);
	g_autofree char *safe = g_strjoinv("\\u003c", pieces);
	g_string_append(out, "<script id=\"profile\" type=\"application/json\">");
	g_string_append(g_string_append(out, safe), "</script>\n");
}

bool write_flamegraph(const struct writer_input *input, GString *out, GError **error)
{
	const struct profile *profile = input->profile;
	g_autoptr(Stacks) stacks = stacks_new(
		profile, input->binaries,
		(struct stacks_style){DETAIL_FUNCTIONS, .budget = input->max_stacks}, error);
	if (!stacks)
		return false;
	diagnose_programs(input);
	diagnose_missing_binaries(input);
	g_autoptr(Tree) tree = tree_new(stacks, (struct tree_style){.keeps_origins = true});

	json_auto_t *data =
		json_pack("{ss so so so so}", "unit", stacks->unit, "event",
			  json_text(profile->event), "programs", list_programs(input->modules),
			  "notes", list_texts(stacks_notes(stacks, input)), "omissions",
			  list_texts(stacks_omissions(input)));
	add_tree(data, profile, tree);
	g_string_append(out, flame_page);
	append_data(out, data);
	return true;
}
