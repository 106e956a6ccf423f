#include "symbolize/dwarf/frames.h"

#include "core/base/memory.h"

enum {
	MAX_PATH_SIZE = 1 << 14
};

struct frames {
	GStringChunk *files;
	GHashTable *functions, *frames;
	const struct frame *latest; /* neighbouring instructions mostly share it */
	struct arena kept;
};

static unsigned function_hash(const void *pointer)
{
	const struct function *function = pointer;
	return g_str_hash(function->name) + function->line + function->implied_line;
}

static int function_equal(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	return a->file == b->file && a->line == b->line && a->implied_line == b->implied_line &&
	       a->is_artificial == b->is_artificial && a->in_dwarf == b->in_dwarf &&
	       g_str_equal(a->name, b->name);
}

static unsigned frame_hash(const void *pointer)
{
	const struct frame *frame = pointer;
	uintptr_t hash = (uintptr_t)frame->function * 31 + (uintptr_t)frame->caller;
	return (hash * 31 + frame->discriminator) * 8191 + frame->line;
}

static int frame_equal(const void *left, const void *right)
{
	const struct frame *a = left, *b = right;
	return a->function == b->function && a->caller == b->caller && a->file == b->file &&
	       a->line == b->line && a->discriminator == b->discriminator;
}

struct frames *frames_new(void)
{
	struct frames *frames = g_new0(struct frames, 1);
	frames->files = g_string_chunk_new(4096);
	frames->functions = g_hash_table_new(function_hash, function_equal);
	frames->frames = g_hash_table_new(frame_hash, frame_equal);
	return frames;
}

void frames_free(struct frames *frames)
{
	arena_clear(&frames->kept);
	g_hash_table_unref(frames->frames);
	g_hash_table_unref(frames->functions);
	g_string_chunk_free(frames->files);
	g_free(frames);
}

const char unknown_file[] = "";

const char *frames_file(struct frames *frames, const char *root, const char *directory,
			const char *name)
{
	/* Many files can share one long directory, and each gets a copy. */
	if (!name || strlen(root ?: "") + strlen(directory ?: "") + strlen(name) > MAX_PATH_SIZE)
		return unknown_file;
	if (!directory || *name == '/')
		directory = "";
	if (!root || *root != '/' || *directory == '/' || *name == '/')
		root = "";
	g_autofree char *path = g_build_filename(root, directory, name, NULL);
	return g_string_chunk_insert_const(frames->files, path);
}

void *frames_keep(struct frames *frames, const void *value, size_t size)
{
	return arena_keep(&frames->kept, value, size);
}

static const void *intern(struct frames *frames, GHashTable *set, const void *value, size_t size)
{
	void *kept = g_hash_table_lookup(set, value);
	if (!kept) {
		kept = frames_keep(frames, value, size);
		g_hash_table_add(set, kept);
	}
	return kept;
}

const struct function *frames_function(struct frames *frames, const struct function *function)
{
	return intern(frames, frames->functions, function, sizeof(*function));
}

const struct frame *frames_frame(struct frames *frames, const struct frame *frame)
{
	if (!frames->latest || !frame_equal(frames->latest, frame))
		frames->latest = intern(frames, frames->frames, frame, sizeof(*frame));
	return frames->latest;
}
