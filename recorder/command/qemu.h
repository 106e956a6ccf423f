/* Finds a qemu-user that can load the plugin. */
#pragma once

#include "recorder/command/architecture.h"

struct qemu {
	char *path;
	int api; /* the plugin's first option must be "api=" and this */
	bool reverses_environment;
};

/*
 * Takes the first on the PATH, or else beside the tool, that will do. The error says how to get
 * one. After a failure the path is a bare name, and still needs qemu_clear.
 */
bool qemu_find(struct qemu *qemu, const struct architecture *architecture, GError **error);

static inline void qemu_clear(struct qemu *qemu)
{
	g_free(qemu->path);
}

typedef struct qemu Qemu;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Qemu, qemu_clear)
