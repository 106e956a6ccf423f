/* Decides by digests, inodes, times and host names whether a file is the one that ran. */
#include "core/host/host.h"
#include "symbolize/elf/files.h"
#include "symbolize/locate/local_files.h"
#include "symbolize/locate/locator.h"

#include <sys/utsname.h>

/* How long before its first record perf may have listed the processes that it found running. */
#define LONGEST_START (INT64_C(60) * G_USEC_PER_SEC)

static int64_t microseconds(struct timespec time)
{
	return CLAMP(time.tv_sec, 0, UINT32_MAX) * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

static bool was_here(const struct perf_env *env)
{
	return g_str_equal(env->host, g_get_host_name());
}

/* An upgrade can keep the release's name, so the recording must also be from this boot. */
static bool was_under_this_kernel(const struct perf_env *env)
{
	struct build_id running = env->kernel.size ? running_kernel_id() : env->kernel;
	if (running.size)
		return build_id_equal(&running, &env->kernel);
	struct utsname names;
	struct timespec uptime;
	return was_here(env) && !uname(&names) && g_str_equal(env->release, names.release) &&
	       !clock_gettime(CLOCK_BOOTTIME, &uptime) &&
	       env->ended_by >= g_get_real_time() - microseconds(uptime);
}

static bool are_on_one_device(const struct inode *a, const struct inode *b)
{
	return a->major == b->major && a->minor == b->minor;
}

/*
 * On btrfs and overlayfs, stat shows another device than the kernel records, and overlayfs may set
 * the number's high bits. ext4 hands a freed number straight to the next file, with a new
 * generation.
 */
static bool is_other_inode(const struct inode *recorded, const struct inode *found)
{
	return recorded->number && ((uint32_t)recorded->number != (uint32_t)found->number ||
				    (recorded->generation && found->generation &&
				     recorded->generation != found->generation));
}

/* A program can set mtime, even into the future, but it cannot set ctime. */
static int64_t written_at(const struct stat *status)
{
	return MIN(microseconds(status->st_mtim), microseconds(status->st_ctim));
}

/* `cp -p` changes only ctime. So does a hard link from perf's cache, which must not count. */
static bool is_what_ran(const struct local_file *file, const struct mapped_file *mapped)
{
	bool change_counts = mapped->inode.number && file->status.st_nlink == 1;
	return !is_other_inode(&mapped->inode, &file->inode) &&
	       (change_counts ? microseconds(file->status.st_ctim) : written_at(&file->status)) <=
		       mapped->mapped_by;
}

/* perf lists the build id of whichever file has the path when it ends. */
static bool was_replaced_while_recorded(struct locator *locator, const struct mapped_file *mapped)
{
	const struct perf_env *env = mapped->env;
	if (!mapped->inode.number || !was_here(env))
		return false;
	const struct local_file *file = local_file_at(locator->local_files, mapped->path);
	if (!file->exists || !are_on_one_device(&mapped->inode, &file->inode))
		return false;
	bool is_other = is_other_inode(&mapped->inode, &file->inode);
	int64_t when = is_other ? microseconds(file->status.st_ctim) : written_at(&file->status);
	return when > (is_other ? env->began_by - LONGEST_START : mapped->mapped_by) &&
	       when <= env->ended_by;
}

/* The file that ran may have been moved aside, and given under its new name. */
static struct build_id id_of_moved(struct locator *locator, const struct mapped_file *mapped)
{
	for (size_t i = 0; mapped->inode.number && i < locator->given->len; i++) {
		const char *path = locator_given(locator, i)->path;
		const struct local_file *file = local_file_at(locator->local_files, path);
		if (are_on_one_device(&mapped->inode, &file->inode) &&
		    !is_other_inode(&mapped->inode, &file->inode) &&
		    written_at(&file->status) <= mapped->mapped_by)
			return file->id;
	}
	return (struct build_id){0};
}

/* Where the recording came from elsewhere, even the file at the recorded path is only a copy. */
static bool may_be_copy(const struct local_file *file, const struct mapped_file *mapped)
{
	if (*mapped->env->host && !was_here(mapped->env))
		return true;
	return !are_on_one_device(&mapped->inode, &file->inode) &&
	       written_at(&file->status) <= mapped->mapped_by;
}

/* Returns a new path: that of the first file that the search will try, given no build id. */
static char *first_candidate(const struct locator *locator, const char *recorded, bool *is_named)
{
	const struct module module = {.path = (char *)recorded};
	*is_named = true;
	for (size_t i = 0; i < locator->given->len; i++) {
		const struct elf_file *given = locator_given(locator, i);
		if (locator_given_is_named_as(locator, i, &module) && !given->defect)
			return g_strdup(given->path);
	}
	*is_named = locator->search.symfs;
	return g_build_filename(locator->search.symfs ?: "", recorded, NULL);
}

/* Whether the user supplied a copy of what ran. Naming the file that replaced it does not count. */
static bool is_trusted(struct locator *locator, const struct local_file *replacement,
		       const struct mapped_file *mapped)
{
	bool is_named;
	g_autofree char *path = first_candidate(locator, mapped->path, &is_named);
	return is_named && (!is_same_file(&local_file_at(locator->local_files, path)->status,
					  &replacement->status) ||
			    may_be_copy(replacement, mapped));
}

static struct file_identity judge_by_digest(struct locator *locator, const char *recorded,
					    uint64_t digest)
{
	g_autofree char *path = first_candidate(locator, recorded, &(bool){0});
	uint64_t found = local_file_code_digest(locator->local_files, path);
	return (struct file_identity){.code_digest = digest,
				      .is_replaced = found && found != digest};
}

struct file_identity locator_identify(struct locator *locator, const struct mapped_file *mapped)
{
	uint64_t digest = inode_code_digest(&mapped->inode);
	if (digest)
		return judge_by_digest(locator, mapped->path, digest);
	struct file_identity identity = {.id = mapped->listed};
	if (g_str_equal(mapped->path, "[vdso]") && !identity.id.size &&
	    was_under_this_kernel(mapped->env))
		identity.id = running_vdso_id();
	if (*mapped->path != '/' ||
	    (mapped->listed.size && !was_replaced_while_recorded(locator, mapped)))
		return identity;

	const struct local_file *file = local_file_at(locator->local_files, mapped->path);
	if (file->exists && !mapped->listed.size && is_what_ran(file, mapped))
		return mapped->inode.number ? (struct file_identity){.id = file->id} : identity;
	identity.id = id_of_moved(locator, mapped);
	identity.is_replaced =
		file->exists && !identity.id.size && !is_trusted(locator, file, mapped);
	return identity;
}
