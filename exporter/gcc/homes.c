#include "exporter/gcc/homes.h"

#include <string.h>

static const char *name_up_to(struct gcc_builder *builder, const char *name, const char *suffix)
{
	const char *end = *name ? strstr(name + 1, suffix) : NULL;
	g_autofree char *start = end ? g_strndup(name, end - name) : NULL;
	return sample_profile_name(builder->samples, start ?: name);
}

const char *homes_stem(struct gcc_builder *builder, const char *name)
{
	return name_up_to(builder, name, ".");
}

struct sample_function *homes_top_level(struct gcc_builder *builder,
					const struct position *position)
{
	return sample_profile_function(builder->samples, NULL, TOP_LEVEL,
				       homes_stem(builder, position_linkage_name(position)));
}

static const char *body_name(struct gcc_builder *builder, const struct position *position)
{
	return name_up_to(builder, position->symbol.symbol ?: position_function(position)->name,
			  ".cold");
}

void homes_note_name(struct gcc_builder *builder, const struct function *function)
{
	const struct function *owner = g_hash_table_lookup(builder->owners, function->name);
	if (!owner)
		g_hash_table_insert(builder->owners, (void *)function->name, (void *)function);
	else if (owner->line != function->line || owner->implied_line != function->implied_line)
		g_hash_table_add(builder->shared, (void *)homes_stem(builder, function->name));
}

struct sample_function *homes_instance(struct gcc_builder *builder, const struct frame *frame,
				       struct sample_function *home)
{
	if (!frame->caller)
		return home;
	struct instance_table_entry *slot = instance_table_find(&builder->instances, frame, home);
	if (slot)
		return slot->instance;
	struct sample_function *instance = homes_instance(builder, frame->caller, home);
	g_autofree char *name = source_inlined_name(builder->versions, frame->function);
	if (!source_is_rejoined_part(frame))
		instance = sample_profile_function(
			builder->samples, instance,
			source_site(builder->versions, builder->starts, frame->caller),
			homes_stem(builder, name));
	homes_note_name(builder, frame->function);
	instance_table_add(&builder->instances, frame, home)->instance = instance;
	return instance;
}

struct sample_line *homes_line(struct gcc_builder *builder, const struct frame *frame,
			       const struct home *home)
{
	return sample_profile_line(builder->samples, homes_instance(builder, frame, home->function),
				   source_site(builder->versions, builder->starts, frame));
}

static void body_free(void *pointer)
{
	struct body *body = pointer;
	g_array_unref(body->homes);
	g_free(body);
}

static struct body *add_home(struct gcc_builder *builder, const struct position *position,
			     struct home added)
{
	const char *name = body_name(builder, position);
	struct body *body = g_hash_table_lookup(builder->bodies, name);
	if (!body) {
		body = g_new(struct body, 1);
		*body = (struct body){ARRAY_OF(struct home), 0};
		g_hash_table_insert(builder->bodies, (void *)name, body);
	}
	body->calls += added.calls;
	ARRAY_FOREACH(struct home, home, body->homes) {
		if (home->function == added.function) {
			home->calls += added.calls;
			return body;
		}
	}
	g_array_append_val(body->homes, added);
	return body;
}

const struct body *homes_body(struct gcc_builder *builder, const struct position *position)
{
	return g_hash_table_lookup(builder->bodies, body_name(builder, position))
		       ?: add_home(builder, position,
				   (struct home){homes_top_level(builder, position), 1});
}

uint64_t homes_share(uint64_t count, const struct body *body, const struct home *home)
{
	return ((unsigned __int128)count * home->calls + body->calls - 1) / body->calls;
}

void homes_find_parts(struct gcc_builder *builder)
{
	const struct executed *code = builder->code;
	for (const struct branch_count *branch = code->branches; branch < code->branches_end;
	     branch++) {
		struct position part, caller;
		if (!position_of_callee(code, branch, &part) || !position_is_split_part(&part) ||
		    position_is_loop_head(code, branch, &part))
			continue;
		struct home home = {.calls = branch->count};
		if (position_at(builder->code, location_offset(branch->from), &caller) &&
		    !position_is_split_part(&caller) &&
		    g_str_equal(caller.frame->function->name, position_function(&part)->name)) {
			home.function = homes_instance(builder, caller.frame,
						       homes_top_level(builder, &caller));
		} else {
			home.function = homes_top_level(builder, &part);
			home.function->head += branch->count;
		}
		add_home(builder, &part, home);
	}
}

void homes_init(struct gcc_builder *builder, const struct executed *code,
		struct gcc_versions versions, const GArray *blocks)
{
	*builder = (struct gcc_builder){
		.code = code,
		.versions = versions,
		.samples = sample_profile_new(),
		.starts = source_starts(code, blocks),
		.bodies = g_hash_table_new_full(NULL, NULL, NULL, body_free),
		.owners = g_hash_table_new(g_str_hash, g_str_equal),
		.shared = g_hash_table_new(NULL, NULL),
	};
	instance_table_init(&builder->instances);
}

void homes_clear(struct gcc_builder *builder)
{
	instance_table_clear(&builder->instances);
	g_hash_table_unref(builder->starts);
	g_hash_table_unref(builder->bodies);
	g_hash_table_unref(builder->owners);
	g_hash_table_unref(builder->shared);
}
