/*
 * An image is one program as an exec loaded it into QEMU, with the processes that it forks. Each
 * has its own shared memory, so that addresses and signal handlers of different programs never
 * meet.
 */
#pragma once

#include "recorder/emulator/threads.h"
#include "recorder/exec/executable.h"

struct image {
	struct executable executable;
	pid_t pid; /* of the process that makes the exec */
	struct reports reports;
	struct threads *threads;
	struct unfollowed *unfollowed;
	bool is_admitted; /* the process's last image has been followed to its end */
};

/* The images that may still run, oldest first. */
GPtrArray *images_new(void);

/* Takes the executable over, and sets `following` to the image's own reports and name. */
struct image *images_add(GPtrArray *images, struct executable *executable,
			 struct following following, GError **error);

/* Returns NULL if there is none. */
const struct image *images_find(const GPtrArray *images, int board_id);

/* The process is about to exec. Whatever it tried before has failed, and any file may change. */
void images_prepare_for_exec(GPtrArray *images, pid_t pid);

/* Returns whether the next turn should come at once. */
bool images_take_turn(GPtrArray *images);

/* As with perf, the recording ends with the command, whatever its children still do. */
void images_finish(GPtrArray *images);
