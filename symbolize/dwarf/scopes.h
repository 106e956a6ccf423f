/* The calls that were inlined into a function. Each is read when an address first lies in it. */
#pragma once

#include "core/base/table.h"
#include "symbolize/dwarf/die_walk.h"
#include "symbolize/dwarf/lines.h"

/* A function's own code, or one inlined copy of a function. */
struct scope {
	Dwarf_Die die;
	struct scope *outer;		 /* into which it was inlined, or NULL */
	unsigned depth;			 /* of its entry below the function's */
	bool is_read;			 /* the next two are set */
	const struct function *function; /* NULL if it has no name */
	const struct frame *caller;
};

DEFINE_TABLE(origin_functions, const void *, origin, const struct function *function);

/* What the scopes of one file share. */
struct scopes {
	struct frames *frames;
	struct lines *lines;
	struct origin_functions
		functions; /* of inlined copies, by the entry that they are a copy of */
	bool met_damage;   /* so some inlined calls are left out */
};

void scopes_init(struct scopes *scopes, struct frames *frames, struct lines *lines);
void scopes_clear(struct scopes *scopes);

/* Returns a new sorted array of struct span, each owned by a scope within `function`. */
GArray *scopes_within(struct scopes *scopes, struct die_shapes *unit, struct scope *function);

/* Sets the scope's function and caller, unless they are set. */
void scopes_read(struct scopes *scopes, struct scope *scope);
