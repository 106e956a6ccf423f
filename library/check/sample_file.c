#include "library/check/sample_file.h"

#include "core/base/error.h"

struct sample_file *sample_file_new(void)
{
	struct sample_file *file = g_new(struct sample_file, 1);
	*file = (struct sample_file){
		.copies = ARRAY_OF(struct function_copy),
		.counts = ARRAY_OF(struct copy_count),
		.calls = ARRAY_OF(struct copy_call),
		.checksums = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.names = g_string_chunk_new(4096),
	};
	return file;
}

void sample_file_free(struct sample_file *file)
{
	g_array_unref(file->copies);
	g_array_unref(file->counts);
	g_array_unref(file->calls);
	g_hash_table_unref(file->checksums);
	g_string_chunk_free(file->names);
	g_free(file);
}

const char *sample_file_name(struct sample_file *file, const char *text, size_t size)
{
	g_autofree char *name = g_strndup(text, size);
	return g_string_chunk_insert_const(file->names, name);
}

uint32_t sample_file_add_copy(struct sample_file *file, const char *name, uint32_t caller,
			      uint32_t line)
{
	g_array_append_vals(file->copies, &(struct function_copy){name, caller, line}, 1);
	return file->copies->len - 1;
}

void sample_file_add_count(struct sample_file *file, struct copy_count count)
{
	g_array_append_val(file->counts, count);
}

void sample_file_add_call(struct sample_file *file, struct copy_call call)
{
	g_array_append_val(file->calls, call);
}

/* A copy that only DWARF showed has the checksum 0, which says nothing. */
void sample_file_set_checksum(struct sample_file *file, const char *name, uint64_t checksum)
{
	if (checksum)
		g_hash_table_insert(file->checksums, (void *)name,
				    g_memdup2(&checksum, sizeof(checksum)));
}

bool fail_as_damaged(const char *part, GError **error)
{
	return fail(error, ERROR_INPUT,
		    "the profile is cut short or damaged in its %s; restore it, or export it again",
		    part);
}
