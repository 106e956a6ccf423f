/* All that the decoder asks of binaries. Any thread may call these. Offsets are file offsets. */
#pragma once

#include "core/isa/registers.h"
#include "core/profile/jit_code.h"
#include "core/profile/kinds.h"
#include "core/profile/mapped_file.h"

/* What a function does with stacks that its code does not show. */
enum function_role {
	ROLE_PLAIN,
	ROLE_LEAVES_STACK,	   /* it never returns, and runs on a stack of the runtime's own */
	ROLE_REPLACES_CALLER,	   /* it may return into a newly compiled form of its caller */
	ROLE_REPLACES_INTERPRETER, /* likewise, of the function whose bytecode handler called it */
	ROLE_INJECTED,		   /* a signal handler makes its victim call it */
};

struct code_function {
	const void *identity; /* the same for its cold part and its clones; NULL if it has none */
	enum function_role role;
};

/* A part of a file that is loaded as one. */
struct load_segment {
	uint64_t address, offset, size; /* the address is that of the link */
	bool is_code;
};

struct code_provider {
	void *self;

	/* The module's whole file, which must outlive decoding, or NULL. */
	const uint8_t *(*bytes)(void *self, const struct module *module, size_t *size);

	/* Whether its branches were patched in memory, so that those bytes mislead. May be NULL. */
	bool (*lacks_patches)(void *self, const struct module *module);

	/* Names the library at `offset` in an APK, and makes `offset` its own. Free the result. */
	char *(*library_in_apk)(void *self, const char *apk, uint64_t *offset);

	bool (*is_entry_point)(void *self, const struct module *module, uint64_t offset);

	/* Finds the start of the function that holds `offset`, and all up to `until` or NULL. */
	bool (*function_start)(void *self, const struct module *module, uint64_t offset,
			       uint64_t *start, uint64_t *until);

	/* These two are for one thread at a time. */
	struct code_function (*describe_function)(void *self, const struct module *module,
						  uint64_t start);
	bool (*landing_pad)(void *self, const struct module *module, uint64_t call, uint64_t *pad);

	/* For inputs that do not say. False if the file does not either. */
	bool (*instruction_set)(void *self, const struct module *module, enum isa *isa);

	/* Steps out of the function that holds `offset`. For one thread at a time. */
	enum unwound (*unwind)(void *self, const struct module *module, uint64_t offset,
			       const struct stack_copy *stack, struct registers *registers);

	/* For a mapping with no build id, before its module is asked about. May be NULL. */
	struct file_identity (*identify)(void *self, const struct mapped_file *mapped);

	/* Else NULL, with a message that gives the remedy. Both outlive decoding. May be NULL. */
	const struct jit_code *(*read_jitdump)(void *self, const char *path, const char **problem);

	/*
	 * These two are asked only while mappings are added, and may be NULL. The first fills in at
	 * most `room` and returns how many. The second returns the name by which others need this
	 * library, or NULL, and adds the names that it needs to `needed` unless that is NULL.
	 */
	size_t (*segments)(void *self, const struct module *module, struct load_segment *segments,
			   size_t room);
	const char *(*list_needed)(void *self, const struct module *module, GPtrArray *needed);

	/* These two come before all other calls about a recording's kernel, in this order. */
	void (*list_unrecorded)(void *self, const struct boot *so_far, kernel_part_fn *add,
				void *add_self);
	void (*set_boot)(void *self, const struct boot *boot);
};
