#include "recorder/emulator/images.h"

#include <signal.h>

static struct image *image_at(const GPtrArray *images, size_t index)
{
	return g_ptr_array_index(images, index);
}

static void image_free(void *pointer)
{
	struct image *image = pointer;
	g_clear_pointer(&image->threads, threads_close);
	reports_clear(&image->reports);
	executable_clear(&image->executable);
	g_free(image);
}

GPtrArray *images_new(void)
{
	return g_ptr_array_new_with_free_func(image_free);
}

struct image *images_add(GPtrArray *images, struct executable *executable,
			 struct following following, GError **error)
{
	struct image *image = g_new0(struct image, 1);
	image->executable = *executable;
	*executable = (struct executable){0};
	if (!reports_open(&image->reports, error) ||
	    !reports_find_vdso(&image->reports, following.architecture, error)) {
		image_free(image);
		return NULL;
	}
	if (image->executable.unlinked)
		image->reports.unlinked_program = image->executable.path;
	following.reports = &image->reports;
	following.program_name = image->executable.name;
	image->threads = threads_open(&following);
	image->unfollowed = following.unfollowed;
	g_ptr_array_add(images, image);
	return image;
}

const struct image *images_find(const GPtrArray *images, int board_id)
{
	for (size_t i = 0; i < images->len; i++)
		if (image_at(images, i)->reports.board_id == board_id)
			return image_at(images, i);
	return NULL;
}

void images_prepare_for_exec(GPtrArray *images, pid_t pid)
{
	for (size_t i = images->len; i--;) {
		struct image *image = image_at(images, i);
		reports_take_regions(&image->reports);
		if (image->pid == pid && !threads_have_begun(image->threads))
			g_ptr_array_remove_index(images, i);
	}
}

/* A process's records have to keep their order across an exec. */
static bool admit(const GPtrArray *images, size_t index)
{
	struct image *image = image_at(images, index);
	if (image->is_admitted || !threads_have_begun(image->threads))
		return image->is_admitted;
	for (size_t i = 0; i < index; i++) {
		const struct image *older = image_at(images, i);
		if (older->is_admitted ? !threads_end_process(older->threads, image->pid)
				       : threads_have_begun(older->threads))
			return false;
	}
	image->is_admitted = true;
	return true;
}

static bool is_alive(pid_t pid)
{
	return !kill(pid, 0) || errno == EPERM;
}

/* Besides us, each process of the image has its board attached, until it ends or execs. */
static bool has_processes(const struct image *image)
{
	struct shmid_ds status;
	return !shmctl(image->reports.board_id, IPC_STAT, &status) && status.shm_nattch > 1;
}

static void note_no_start(const struct image *image)
{
	g_autofree char *reason =
		g_strdup_printf("QEMU ended before it recorded any of %s; unless it was killed, "
				"see its message above, and note that the "
				"plugin knows QEMU 7.2 to 11.1",
				image->executable.path);
	unfollowed_add_program(image->unfollowed, image->pid, reason);
}

/* An image waits for older ones, which hold the forks that made its processes. */
static bool is_over(struct image *image)
{
	if (image->is_admitted)
		return !has_processes(image);
	if (is_alive(image->pid) || threads_have_begun(image->threads))
		return false;
	note_no_start(image);
	return true;
}

bool images_take_turn(GPtrArray *images)
{
	bool is_busy = false;
	for (size_t i = 0; i < images->len;) {
		struct image *image = image_at(images, i);
		reports_take_regions(&image->reports);
		bool has_more = admit(images, i) && threads_take_turn(image->threads);
		is_busy |= has_more;
		if (!has_more && is_over(image))
			g_ptr_array_remove_index(images, i);
		else
			i++;
	}
	return is_busy;
}

void images_finish(GPtrArray *images)
{
	while (images->len) {
		struct image *image = image_at(images, 0);
		if (threads_have_begun(image->threads))
			image->unfollowed->outlived |= has_processes(image);
		else if (is_alive(image->pid))
			image->unfollowed->outlived = true;
		else
			note_no_start(image);
		g_ptr_array_remove_index(images, 0);
	}
}
