/*
 * Snapshot folders. After the options, the input is files that each start with a line "==> NAME".
 * It also serves as every memory dump.
 */
#include <glib/gstdio.h>

#include "decoder/coresight/coresight.h"
#include "tests/fuzz/decoding.h"

#define MARK "\n==> "

/* Takes the bytes up to `mark` or the end, and then the mark. */
static struct cursor take_until(struct cursor *input, const char *mark)
{
	const uint8_t *found =
		input->at ? memmem(input->at, input->left, mark, strlen(mark)) : NULL;
	struct cursor part = cursor_part(input, found ? (size_t)(found - input->at) : input->left);
	cursor_take(input, strlen(mark));
	return part;
}

static void write_files(struct cursor input, const char *folder, GPtrArray *paths)
{
	for (take_until(&input, MARK); input.left;) {
		struct cursor file = take_until(&input, MARK), line = take_until(&file, "\n");
		g_autofree char *name = g_strndup((const char *)line.at, line.left);
		char *path = g_build_filename(folder, g_strdelimit(name, "/", '_'), NULL);
		g_ptr_array_add(paths, path);
		g_file_set_contents_full(path, (const char *)file.at, file.left,
					 G_FILE_SET_CONTENTS_NONE, 0600, NULL);
	}
}

static void decode_folder(const char *folder, const struct decode_options *options)
{
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(Machine) machine = machine_new(&profile->modules, options->code);
	g_autoptr(GError) error = NULL;
	g_autoptr(Source) source = coresight_from_snapshot(folder, machine, options, &error);
	if (source)
		decode_source(source, machine, options, profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	const struct code_provider code = code_from(&input);
	const struct decode_options options = options_from(cursor_u8(&input), &code);
	g_autofree char *folder = g_dir_make_tmp("snapshot-XXXXXX", NULL);
	g_assert(folder);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	write_files(input, folder, paths);
	decode_folder(folder, &options);
	for (size_t i = 0; i < paths->len; i++)
		g_unlink(g_ptr_array_index(paths, i));
	g_rmdir(folder);
	return 0;
}
