#include "tools/cli/mapped_files.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "symbolize/binaries.h"
#include "tools/cli/messages.h"

/* Returns a new path, or NULL. A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static char *file_mapped_at(uintptr_t address)
{
	g_autofree char *maps = NULL;
	g_file_get_contents("/proc/self/maps", &maps, NULL, NULL);
	for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;) {
		uint64_t start = g_ascii_strtoull(line, &line, 16);
		if (start <= address && address < g_ascii_strtoull(line + 1, NULL, 16))
			return g_strdup(strchr(line, '/'));
	}
	return NULL;
}

/* Only a read of a mapped file comes here, so the thread is not inside the allocator. */
static void end_with_message(int number, siginfo_t *fault, G_GNUC_UNUSED void *context)
{
	if (fault->si_code != BUS_ADRERR) {
		signal(number, SIG_DFL);
		raise(number);
		return;
	}
	static GMutex first;
	g_mutex_lock(&first);
	g_autofree char *path = file_mapped_at((uintptr_t)fault->si_addr);
	g_autofree char *message = g_strconcat(path ?: "a binary", " " CHANGED_WHILE_READ, NULL);
	_exit(print_failure(message, false));
}

void mapped_files_prepare(void)
{
	struct rlimit files;
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	struct sigaction action = {.sa_sigaction = end_with_message, .sa_flags = SA_SIGINFO};
	sigaction(SIGBUS, &action, NULL);
}
