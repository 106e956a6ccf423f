#include "core/output/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/output/destination.h"

#define DESCRIPTORS "/proc/self/fd"

/* Returns those that were blocked before. */
static sigset_t block_signals(void)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	return before;
}

/* A file system that has no modes refuses, which does no harm. */
static void keep_mode(int fd, const char *path)
{
	struct stat old;
	if (!stat(path, &old))
		fchmod(fd, old.st_mode & ACCESSPERMS);
}

bool draft_open(struct draft *draft, const char *path)
{
	*draft = (struct draft){.path = destination_of(path)};
	g_autofree char *folder = g_path_get_dirname(draft->path);
	draft->hidden_path = g_strdup_printf("%s/.trace2prof-%08x", folder, g_random_int());
	int fd = access(DESCRIPTORS, X_OK) ? -1
					   : open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
	if (fd < 0) {
		fd = open(draft->hidden_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
		draft->is_hidden = fd >= 0;
	}
	if (fd < 0)
		return false;
	keep_mode(fd, draft->path);
	draft->file = fdopen(fd, "w");
	return draft->file;
}

static bool link_as(const struct draft *draft, const char *path)
{
	g_autofree char *descriptor = g_strdup_printf(DESCRIPTORS "/%d", fileno(draft->file));
	return !linkat(AT_FDCWD, descriptor, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

static void unlink_hidden(struct draft *draft)
{
	int cause = errno;
	if (draft->is_hidden)
		unlink(draft->hidden_path);
	draft->is_hidden = false;
	errno = cause;
}

/* Only a file with a name can replace another. NFS reports a full disk as late as the close. */
static bool replace(struct draft *draft)
{
	draft->is_hidden = draft->is_hidden || link_as(draft, draft->hidden_path);
	if (draft->is_hidden && !fclose(g_steal_pointer(&draft->file)) &&
	    !rename(draft->hidden_path, draft->path)) {
		draft->is_hidden = false;
		return true;
	}
	unlink_hidden(draft);
	return false;
}

/* Some file systems cannot sync. */
bool reach_disk(FILE *file)
{
	return !fflush(file) && (!fsync(fileno(file)) || errno == EINVAL);
}

bool draft_publish(struct draft *draft)
{
	if (!reach_disk(draft->file))
		return false;
	if (!draft->is_hidden && link_as(draft, draft->path))
		return true;
	sigset_t blocked = block_signals();
	bool replaced = replace(draft);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	return replaced;
}

void draft_clear(struct draft *draft)
{
	if (draft->file)
		fclose(draft->file);
	unlink_hidden(draft);
	g_free(draft->path);
	g_free(draft->hidden_path);
}

/* Opens a draft, and publishes it if there are `bytes`. No signal can leave its hidden name behind.
 */
static bool use_draft(const char *path, const void *bytes, size_t size)
{
	sigset_t blocked = block_signals();
	struct draft draft;
	bool done =
		draft_open(&draft, path) &&
		(!bytes || (fwrite(bytes, 1, size, draft.file) == size && draft_publish(&draft)));
	int cause = errno;
	draft_clear(&draft);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	errno = cause;
	return done;
}

bool draft_is_possible(const char *path)
{
	/* The name may be too long, or empty. */
	return (!access(path, F_OK) || (errno == ENOENT && *path)) && use_draft(path, NULL, 0);
}

bool draft_write_whole(const char *path, const void *bytes, size_t size)
{
	return use_draft(path, bytes ?: "", size);
}
