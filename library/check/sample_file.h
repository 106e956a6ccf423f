/* A compiler's profile as it was read back from a file: LLVM's, in binary or text, or GCC's. */
#pragma once

#include "core/base/array.h"
#include "core/base/cursor.h"

#define NO_CALLER UINT32_MAX

enum {
	MAX_COPY_DEPTH = 2000 /* of inlined calls */
};

/* A top-level function, a calling context's innermost function, or an inlined copy of one. */
struct function_copy {
	const char *name;
	uint32_t caller; /* the index of the earlier copy in which it is inlined, or NO_CALLER */
	uint32_t line;	 /* of that call */
};

/* Each `line` is an offset from the function's declaration, or a probe's index. */
struct copy_count {
	uint32_t copy, line, discriminator;
	uint64_t count;
};

struct copy_call {
	uint32_t copy, line;
	const char *callee;
};

struct sample_file {
	bool is_gcc, has_contexts;
	GArray *copies;	       /* of struct function_copy */
	GArray *counts;	       /* of struct copy_count */
	GArray *calls;	       /* of struct copy_call; those that were not inlined */
	GHashTable *checksums; /* from a name to a uint64_t; empty unless lines are probes */
	GStringChunk *names;   /* equal names are one pointer */
};

struct sample_file *sample_file_new(void);
void sample_file_free(struct sample_file *file);

typedef struct sample_file SampleFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleFile, sample_file_free)

/* Returns the file's one copy of a name, which ends after `size` bytes or at a NUL. */
const char *sample_file_name(struct sample_file *file, const char *text, size_t size);

/* Returns its index. */
uint32_t sample_file_add_copy(struct sample_file *file, const char *name, uint32_t caller,
			      uint32_t line);
void sample_file_add_count(struct sample_file *file, struct copy_count count);
void sample_file_add_call(struct sample_file *file, struct copy_call call);
void sample_file_set_checksum(struct sample_file *file, const char *name, uint64_t checksum);

/* For a reader's message. `part` is where it stopped making sense, such as "names". */
bool fail_as_damaged(const char *part, GError **error);
