#include "recorder/command/build_id_cache.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/host/host.h"
#include "core/output/draft.h"
#include "recorder/command/program.h"

static bool is_wanted(const struct build_id *id)
{
	return id->size && g_file_test(g_getenv("HOME") ?: "", G_FILE_TEST_IS_DIR) &&
	       g_strcmp0(g_getenv("TRACE2PROF_KEEP_BINARIES"), "0");
}

/*
 * A binary's folder is ~/.debug/PATH/ID, and ~/.debug/.build-id/ID is a link to that. Makes both,
 * unless the link leads somewhere already. `file` is the path of a file by way of the link.
 */
static bool make_entry(const char *file, const char *path, const struct build_id *id)
{
	g_autofree char *link = g_path_get_dirname(file), *links = g_path_get_dirname(link);
	if (g_file_test(link, G_FILE_TEST_IS_DIR))
		return true;
	g_autofree char *hex = build_id_text(id);
	g_autofree char *target = g_build_filename("../..", path, hex, NULL);
	g_autofree char *folder = g_build_filename(links, target, NULL);
	unlink(link);
	return !g_mkdir_with_parents(links, 0755) && !g_mkdir_with_parents(folder, 0755) &&
	       !symlink(target, link);
}

static bool has_id(const char *path, const struct build_id *id)
{
	struct build_id found = file_build_id(path);
	found = perf_cache_key(&found, found.size ? 0 : file_code_digest(path));
	return build_id_equal(&found, id);
}

static bool is_current(const char *file, const struct stat *ran, const struct build_id *id)
{
	struct stat kept;
	/* A smaller file with the same id has been stripped. */
	if (stat(file, &kept) || kept.st_size < ran->st_size || kept.st_nlink != 1)
		return false;
	/* A later build can have the same code, and so the same digest, on other lines. */
	return (kept.st_mtime > ran->st_mtime || file_build_id(file).size) && has_id(file, id);
}

static bool copy(int from, int to, off_t size)
{
	for (off_t done = 0; done < size;)
		if (sendfile(to, from, &done, size - done) <= 0)
			return false;
	return true;
}

/* A hard link, which perf prefers, would be spoiled by a write in place. */
static void keep_copy(int source, const char *path, const struct build_id *id)
{
	g_autofree char *file = perf_cache_path(id, "elf");
	struct stat ran;
	if (fstat(source, &ran) || is_current(file, &ran, id) || !make_entry(file, path, id))
		return;
	struct draft draft;
	if (draft_open(&draft, file) && copy(source, fileno(draft.file), ran.st_size)) {
		int fd = fileno(draft.file);
		g_autofree char *unnamed = g_strdup_printf("/proc/self/fd/%d", fd);
		/* The folders around the original may be what kept others from reading it. */
		if (has_id(unnamed, id) && !fchmod(fd, S_IRWXU))
			draft_publish(&draft);
	}
	draft_clear(&draft);
}

void build_id_cache_add(const char *source, const char *path, const struct build_id *id)
{
	int fd = is_wanted(id) ? open(source, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return;
	keep_copy(fd, path, id);
	close(fd);
}

void build_id_cache_add_image(const struct build_id *id, const void *image, size_t size)
{
	g_autofree char *file = perf_cache_path(id, "vdso");
	if (!g_file_test(file, G_FILE_TEST_EXISTS) && make_entry(file, "[vdso]", id))
		draft_write_whole(file, image, size);
}

void build_id_cache_add_vdso(void)
{
	const struct build_id id = running_vdso_id();
	if (!is_wanted(&id))
		return;
	g_autoptr(GBytes) image = running_vdso();
	build_id_cache_add_image(&id, g_bytes_get_data(image, NULL), g_bytes_get_size(image));
}
