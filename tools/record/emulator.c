#include "tools/record/emulator.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/error.h"

static const int relayed_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

static volatile sig_atomic_t running_pid;

static void relay_signal(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
	/* The terminal has sent its signals to the program too. */
	if (running_pid && info->si_code != SI_KERNEL)
		kill(running_pid, number);
}

static void relay_signals(GPid pid)
{
	running_pid = pid;
	struct sigaction relay = {.sa_sigaction = relay_signal,
				  .sa_flags = SA_SIGINFO | SA_RESTART};
	for (size_t i = 0; i < G_N_ELEMENTS(relayed_signals); i++)
		sigaction(relayed_signals[i], &relay, NULL);
}

/* The plugin is beside us in the build tree, and in the library folder once installed. */
static char *find_plugin(GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", error);
	if (!self)
		return NULL;
	g_autofree char *folder = g_path_get_dirname(self);
	const char *places[] = {"record/" PLUGIN_NAME, PLUGIN_DIR_FROM_BINDIR "/" PLUGIN_NAME};
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path = g_build_filename(folder, places[i], NULL);
		if (g_file_test(path, G_FILE_TEST_EXISTS))
			return g_steal_pointer(&path);
	}
	g_set_error(error, ERROR_DOMAIN, ERROR_UNSUPPORTED,
		    "the QEMU plugin %s/%s is missing. Install trace2prof with `meson install`.",
		    folder, places[1]);
	return NULL;
}

static bool share_ring(struct emulator *emulator, int fd, GError **error)
{
	void *ring = MAP_FAILED;
	if (fd >= 0 && !ftruncate(fd, sizeof(struct ring)))
		ring = mmap(NULL, sizeof(struct ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return fail(error, ERROR_OUTPUT,
			    "cannot share memory with QEMU: %s. Check the limits in `ulimit -a`.",
			    g_strerror(errno));
	emulator->ring = ring;
	return true;
}

static void prepare_child(void *inherited_actions)
{
	/* GLib has reset these, which would undo nohup. */
	const struct sigaction *actions = inherited_actions;
	for (size_t i = 0; i < G_N_ELEMENTS(relayed_signals); i++)
		sigaction(relayed_signals[i], &actions[i], NULL);
	/* Without a reader, the plugin would wait for ever. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static char *plugin_option(const char *plugin, int ring_fd)
{
	GString *option = g_string_new(plugin);
	g_string_replace(option, ",", ",,", 0);
	g_string_prepend(option, "file=");
	g_string_append_printf(option, ",ring=%d", ring_fd);
	return g_string_free(option, false);
}

static bool spawn(struct emulator *emulator, char **command, GError **error)
{
	struct sigaction actions[G_N_ELEMENTS(relayed_signals)];
	for (size_t i = 0; i < G_N_ELEMENTS(relayed_signals); i++)
		sigaction(relayed_signals[i], NULL, &actions[i]);

	g_autoptr(GError) cause = NULL;
	if (!g_spawn_async(NULL, command, NULL,
			   G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
				   G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
			   prepare_child, actions, &emulator->pid, &cause))
		return fail(error, ERROR_UNSUPPORTED,
			    "cannot run %s: %s. Install the package qemu-user.", command[0],
			    cause->message);
	relay_signals(emulator->pid);
	return true;
}

bool emulator_start(struct emulator *emulator, const struct program *program, char **argv,
		    GError **error)
{
	g_autofree char *plugin = find_plugin(error);
	if (!plugin)
		return false;
	int ring_fd = memfd_create("trace2prof", 0);
	g_autofree char *option = plugin_option(plugin, ring_fd);

	g_autofree char *qemu = g_strconcat("qemu-", program->architecture->name, NULL);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, qemu, "-L", program->sysroot, "-plugin", option, "-0",
				argv[0], "--", program->path, NULL);
	g_strv_builder_addv(builder, (const char **)argv + 1);
	g_auto(GStrv) command = g_strv_builder_end(builder);

	/* If our parent ignored SIGCHLD, the kernel would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	bool started = share_ring(emulator, ring_fd, error) && spawn(emulator, command, error);
	if (ring_fd >= 0)
		close(ring_fd);
	return started;
}

void emulator_clear(struct emulator *emulator)
{
	if (emulator->ring)
		munmap(emulator->ring, sizeof(*emulator->ring));
}

static void poll_emulator(struct emulator *emulator)
{
	if (waitpid(emulator->pid, &emulator->wait_status, WNOHANG)) {
		emulator->has_ended = true;
		running_pid = 0;
	}
	uint64_t written = emulator->ring->events_written;
	emulator->available = emulator->has_ended || !written ? written : written - 1;
}

const struct event *emulator_peek(struct emulator *emulator, uint64_t distance)
{
	uint64_t wanted = emulator->position + distance;
	while (G_UNLIKELY(wanted >= emulator->available)) {
		if (emulator->has_ended)
			return NULL;
		/* Sleeping first lets events gather, and keeps us off the plugin's cache lines. */
		g_usleep(POLL_MICROSECONDS);
		poll_emulator(emulator);
	}
	return &emulator->ring->events[wanted % RING_EVENTS];
}

void emulator_consume(struct emulator *emulator)
{
	atomic_store_explicit(&emulator->ring->events_read, ++emulator->position,
			      memory_order_release);
}

void emulator_take_mapping(struct emulator *emulator, struct ring_mapping *mapping)
{
	*mapping = emulator->ring->mappings[emulator->ring->mappings_read % RING_MAPPINGS];
	emulator->ring->mappings_read++;
}

bool emulator_is_signal_handler(const struct emulator *emulator, uint64_t address)
{
	for (size_t i = 0; i < MAX_SIGNAL_HANDLERS && emulator->ring->signal_handlers[i]; i++)
		if (emulator->ring->signal_handlers[i] == address)
			return true;
	return false;
}
