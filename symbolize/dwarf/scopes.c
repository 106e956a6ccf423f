#include "symbolize/dwarf/scopes.h"

#include "core/base/spans.h"
#include "symbolize/dwarf/die.h"

#include <dwarf.h>

enum {
	MAX_DEPTH = 1000 /* bounds recursion through damaged DWARF; real nesting stays far below */
};

void scopes_init(struct scopes *scopes, struct frames *frames, struct lines *lines)
{
	*scopes = (struct scopes){.frames = frames, .lines = lines};
	origin_functions_init(&scopes->functions);
}

void scopes_clear(struct scopes *scopes)
{
	origin_functions_clear(&scopes->functions);
}

GArray *scopes_within(struct scopes *scopes, struct die_shapes *unit, struct scope *function)
{
	GArray *spans = ARRAY_OF(struct span);
	struct scope *outer = function;
	struct die_walk walk = die_walk_below(unit, &function->die);
	while (die_walk_to_code(&walk, DW_TAG_inlined_subroutine) && walk.depth < MAX_DEPTH) {
		while (outer->depth >= walk.shallowest)
			outer = outer->outer;
		struct scope scope = {.die = walk.die, .outer = outer, .depth = walk.depth};
		outer = frames_keep(scopes->frames, &scope, sizeof(scope));
		scopes->met_damage |= !die_add_spans(&outer->die, spans, outer);
	}
	scopes->met_damage |= walk.bytes.overrun;
	spans_sort(spans);
	return spans;
}

/* A small function is inlined thousands of times. */
static const struct function *inlined_function(struct scopes *scopes, Dwarf_Die *die)
{
	Dwarf_Die origin = die_origin(die);
	struct origin_functions_entry *slot = origin_functions_get(&scopes->functions, origin.addr);
	if (!slot->function)
		slot->function = die_function(&origin, scopes->frames, scopes->lines);
	return slot->function;
}

/* A nameless callee, with all that was inlined into it, counts toward the line of its call. */
void scopes_read(struct scopes *scopes, struct scope *scope)
{
	if (scope->is_read)
		return;
	scope->is_read = true;
	if (!scope->outer) {
		scope->function = die_function(&scope->die, scopes->frames, scopes->lines);
		return;
	}
	struct scope *outer = scope->outer;
	scopes_read(scopes, outer);
	scope->caller = outer->caller;
	if (outer->function) {
		struct frame site = {.function = outer->function, .caller = outer->caller};
		die_call_site(&scope->die, scopes->lines, &site);
		scope->caller = frames_frame(scopes->frames, &site);
		scope->function = inlined_function(scopes, &scope->die);
	}
}
