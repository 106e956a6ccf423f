/*
 * Every exec of the command is put to us before it happens, and we answer with QEMU's in its place.
 * Under QEMU the plugin asks, which takes no privilege and leaves set-uid programs their own. With
 * --only, programs also run natively, and the supervisor asks for those.
 */
#include "recorder/emulator/emulator.h"

#include <unistd.h>

#include "core/base/error.h"
#include "recorder/command/program.h"
#include "recorder/emulator/images.h"
#include "recorder/emulator/launch.h"
#include "recorder/exec/selection.h"
#include "recorder/exec/supervisor.h"
#include "recorder/plugin/mailbox.h"

enum {
	/* How soon the command's end is seen while nothing runs under QEMU. */
	IDLE_MICROSECONDS = 10000,
};

/* A recording holds one architecture, so each has its own until we know which to keep. */
struct target {
	struct qemu qemu;
	struct trace_file *file;
	uint64_t threads_started;
	char *first_program;
};

typedef struct session {
	const struct request *request;
	struct selection selection;
	uint64_t context;
	struct mailbox *mailbox;
	int mailbox_id;
	struct supervisor *supervisor; /* with --only */
	struct child child;

	struct target targets[ARCHITECTURE_COUNT];
	struct target *chosen; /* once a part of it has been given away */
	GError *part_error;
	GPtrArray *images;
	struct unfollowed unfollowed;
} Session;

static bool session_open(struct session *session, const struct request *request, GError **error)
{
	*session = (struct session){.request = request,
				    .context = process_context("/proc/self"),
				    .images = images_new()};
	selection_init(&session->selection, request->only);
	unfollowed_init(&session->unfollowed);
	session->mailbox = new_segment(sizeof(struct mailbox), &session->mailbox_id);
	if (!session->mailbox)
		return fail_to_share_memory(error);
	session->mailbox->schedule.strobing = request->strobing;
	lifeline_init(&session->mailbox->asker);
	lifeline_init(&session->mailbox->recorder);
	lifeline_hold(&session->mailbox->recorder);
	return true;
}

static void session_clear(struct session *session)
{
	if (session->mailbox)
		lifeline_release(&session->mailbox->recorder);
	g_clear_pointer(&session->mailbox, shmdt);
	g_ptr_array_unref(session->images);
	for (size_t i = 0; i < ARCHITECTURE_COUNT; i++) {
		qemu_clear(&session->targets[i].qemu);
		g_clear_pointer(&session->targets[i].file, trace_file_free);
		g_free(session->targets[i].first_program);
	}
	g_clear_error(&session->part_error);
	unfollowed_clear(&session->unfollowed);
	selection_clear(&session->selection);
	g_clear_pointer(&session->supervisor, supervisor_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

static bool open_file(struct session *session, const struct architecture *architecture,
		      GError **error)
{
	const struct request *request = session->request;
	struct target *target = &session->targets[architecture - architectures];
	if (!target->file)
		target->file = trace_file_new(request->output, architecture,
					      request->strobing.period, error);
	return target->file;
}

/* Sets `launch` to the exec that will run the image. */
static struct image *start_image(struct session *session, struct executable *executable,
				 char **environment, struct exec_call *launch, GError **error)
{
	if (!executable_check(executable, session->request->sysroot, error))
		return NULL;
	const struct architecture *architecture = executable->architecture;
	struct target *target = &session->targets[architecture - architectures];
	if (!target->qemu.api) {
		qemu_clear(&target->qemu);
		if (!qemu_find(&target->qemu, architecture, error))
			return NULL;
	}
	if (!open_file(session, architecture, error))
		return NULL;
	target->first_program = target->first_program ?: g_strdup(executable->path);
	const struct following following = {
		.file = target->file,
		.architecture = architecture,
		.strobing = session->request->strobing,
		.threads_started = &target->threads_started,
		.unfollowed = &session->unfollowed,
	};
	struct image *image = images_add(session->images, executable, following, error);
	if (!image)
		return NULL;
	const struct segments segments = {image->reports.board_id, session->mailbox_id};
	if (launch_prepare(launch, &target->qemu, &image->executable, environment, &segments,
			   error))
		return image;
	g_ptr_array_remove(session->images, image);
	return NULL;
}

/* A number from the thread's status in /proc, or 0. */
static int status_of(pid_t tid, const char *label)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", tid), *status = NULL;
	const char *field =
		g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, label) : NULL;
	return field ? g_ascii_strtoll(field + strlen(label), NULL, 10) : 0;
}

static void check_privileges(struct session *session, const struct executable *executable,
			     pid_t tid)
{
	if (!session->request->only || !executable_gains_privileges(executable) ||
	    !status_of(tid, "\nNoNewPrivs:"))
		return;
	g_autofree char *message = g_strdup_printf(
		"%s ran without its privileges, which --only withholds from all but root; if it "
		"needs them, leave out --only",
		executable->path);
	unfollowed_add_message(&session->unfollowed, message);
}

/* Returns NULL if the call is to go ahead as it is. */
static struct image *follow_exec(struct session *session, const struct exec_caller *caller,
				 const struct exec_call *call, struct exec_call *launch)
{
	if (caller->context != session->context) {
		g_autofree char *name = g_path_get_basename(call->path);
		g_autofree char *reason = g_strdup_printf(
			"%s ran as another user, or under another root or namespace; "
			"start trace2prof record in there",
			name);
		if (selection_takes(&session->selection, call->path))
			unfollowed_add_program(&session->unfollowed, caller->tid, reason);
		return NULL;
	}
	pid_t pid = status_of(caller->tid, "\nTgid:");
	if (!pid) /* It was killed. */
		return NULL;
	images_prepare_for_exec(session->images, pid);
	const struct image *old = images_find(session->images, caller->board_id);
	g_auto(Executable) executable = {0};
	if (!executable_find(&executable, call, caller->tid, old ? old->executable.path : NULL,
			     NULL))
		return NULL;
	check_privileges(session, &executable, caller->tid);
	if (!selection_takes(&session->selection, executable.path))
		return NULL;
	g_autoptr(GError) error = NULL;
	struct image *image = start_image(session, &executable, call->environment, launch, &error);
	if (image)
		image->pid = pid;
	else
		unfollowed_add_program(&session->unfollowed, pid, error->message);
	return image;
}

static void answer_plugin(struct session *session)
{
	g_auto(ExecCall) call = {0};
	g_auto(ExecCall) launch = {0};
	mailbox_get(session->mailbox, &call);
	follow_exec(session, &session->mailbox->caller, &call, &launch);
	mailbox_put(session->mailbox, &launch);
	session->mailbox->is_waiting = false;
}

static void note_no_access(struct session *session, pid_t tid)
{
	unfollowed_add_program(
		&session->unfollowed, tid,
		"--only could not trace a process as it called exec; it cannot beside "
		"a debugger, or with kernel.yama.ptrace_scope above 1");
}

static void answer_supervisor(struct session *session, unsigned microseconds)
{
	struct exec_caller caller;
	g_auto(ExecCall) call = {0};
	g_auto(ExecCall) launch = {0};
	if (!supervisor_receive(session->supervisor, microseconds, &caller, &call))
		return;
	if (!call.environment && errno == EPERM)
		note_no_access(session, caller.tid);
	struct image *image =
		call.environment ? follow_exec(session, &caller, &call, &launch) : NULL;
	if (!image) {
		supervisor_allow(session->supervisor);
	} else if (!supervisor_replace(session->supervisor, &launch)) {
		if (errno != ESRCH)
			note_no_access(session, caller.tid);
		g_ptr_array_remove(session->images, image);
	}
}

/* Foreign programs are what the user is after, and native ones only start or help them. */
static struct target *choose_target(struct session *session)
{
	if (session->chosen)
		return session->chosen;
	struct target *chosen = NULL;
	for (size_t i = 0; i < ARCHITECTURE_COUNT; i++)
		if (session->targets[i].threads_started &&
		    (!chosen || architecture_is_foreign(&architectures[i])))
			chosen = &session->targets[i];
	return chosen;
}

/* After a failure the command runs on, and its trace is dropped. */
static void pass_on_part(struct session *session, struct target *target)
{
	tracers_flush_siblings(target->file);
	int part = trace_file_take_part(target->file,
					session->part_error ? NULL : &session->part_error);
	if (part >= 0 && target == choose_target(session) && !session->part_error) {
		session->chosen = target;
		session->request->take_part(session->request->part_data, part);
	} else if (part >= 0) {
		close(part);
	}
}

static void pass_on_full_parts(struct session *session)
{
	for (size_t i = 0; i < ARCHITECTURE_COUNT; i++)
		if (session->targets[i].file && trace_file_has_full_part(session->targets[i].file))
			pass_on_part(session, &session->targets[i]);
}

static void follow_command(struct session *session)
{
	while (!child_has_ended(&session->child)) {
		bool is_busy = images_take_turn(session->images);
		pass_on_full_parts(session);
		if (session->mailbox->is_waiting)
			answer_plugin(session);
		unsigned pause = session->images->len ? POLL_MICROSECONDS : IDLE_MICROSECONDS;
		if (session->supervisor)
			answer_supervisor(session, is_busy ? 0 : pause);
		else if (!is_busy)
			g_usleep(pause);
	}
	images_finish(session->images);
}

static void make_call(void *call)
{
	exec_call_make(call);
	_exit(EXIT_NOT_RUN);
}

static bool start_command(struct session *session, struct executable *executable,
			  const struct exec_call *call, GError **error)
{
	g_auto(ExecCall) launch = {0};
	struct image *image = NULL;
	if (selection_takes(&session->selection, executable->path)) {
		image = start_image(session, executable, call->environment, &launch, error);
		if (!image)
			return false;
	} else if (!open_file(session, architectures, error)) { /* to refuse the output at once */
		return false;
	}
	if (session->request->only) {
		session->supervisor =
			supervisor_start(&session->child, image ? &launch : call, error);
		if (!session->supervisor)
			return false;
	} else if (!child_start_by(&session->child, make_call, &launch, error)) {
		return false;
	}
	if (image)
		image->pid = session->child.pid;
	return true;
}

static bool fail_for_nothing(const struct session *session, GError **error)
{
	if (session->unfollowed.messages->len)
		return fail(error, ERROR_EMPTY, "%s",
			    (char *)g_ptr_array_index(session->unfollowed.messages, 0));
	if (session->unfollowed.outlived)
		return fail(error, ERROR_EMPTY,
			    "the command ended before any program was recorded; have it wait for "
			    "its children");
	g_autofree char *others = selection_list_others(&session->selection);
	return fail(error, ERROR_EMPTY,
		    "--only matched no program, so nothing was recorded; choose from those that "
		    "ran: %s",
		    others);
}

static bool finish(struct session *session, GPtrArray *warnings, GError **error)
{
	struct target *chosen = choose_target(session);
	if (!chosen)
		return fail_for_nothing(session, error);
	unsigned lost = unfollowed_count(&session->unfollowed);
	for (size_t i = 0; i < ARCHITECTURE_COUNT; i++) {
		const struct target *other = &session->targets[i];
		if (other == chosen || !other->threads_started)
			continue;
		lost += other->threads_started;
		warn(warnings,
		     "a recording holds one architecture, so programs for %s, such as %s, are left "
		     "out; name the ones to record with --only",
		     architectures[i].name, other->first_program);
	}
	trace_file_note_unrecorded(chosen->file, session->child.pid, lost);
	unfollowed_warn(&session->unfollowed, warnings);
	if (!session->request->take_part)
		return trace_file_finish(chosen->file, error);
	pass_on_part(session, chosen);
	if (!session->part_error)
		return true;
	g_propagate_error(error, g_steal_pointer(&session->part_error));
	return false;
}

static bool run(const struct request *request, struct executable *executable,
		const struct exec_call *call, int *status, GPtrArray *warnings, GError **error)
{
	g_auto(Session) session;
	if (!session_open(&session, request, error) ||
	    !start_command(&session, executable, call, error))
		return false;
	follow_command(&session);
	*status = session.child.status;
	return finish(&session, warnings, error);
}

static bool show(const struct request *request, struct executable *executable,
		 const struct exec_call *call, GError **error)
{
	struct selection selection;
	selection_init(&selection, request->only);
	bool is_taken = selection_takes(&selection, executable->path);
	selection_clear(&selection);
	if (!is_taken)
		return print_command(request->command, error);
	if (!executable_check(executable, request->sysroot, error))
		return false;
	g_auto(Qemu) qemu = {0};
	g_auto(ExecCall) launch = {0};
	qemu_find(&qemu, executable->architecture, NULL);
	return launch_prepare(&launch, &qemu, executable, call->environment, NULL, error) &&
	       print_command(launch.arguments, error);
}

bool record_emulated(const struct request *request, int *status, GPtrArray *warnings,
		     GError **error)
{
	const char *name = request->command[0];
	g_autofree char *found = program_path(name, error);
	if (!found)
		return false;
	g_auto(ExecCall) call = {g_strdup(strchr(name, '/') ? name : found),
				 g_strdupv(request->command), g_get_environ()};
	g_auto(Executable) executable = {0};
	if (!executable_find(&executable, &call, getpid(), NULL, error))
		return false;
	const struct architecture *architecture = program_architecture(executable.path);
	if (!request->emulate && architecture) {
		g_autofree char *note =
			g_strdup_printf("recording under QEMU, as %s is a program for %s", name,
					architecture->name);
		request->tell(note);
	}
	return request->dry_run ? show(request, &executable, &call, error)
				: run(request, &executable, &call, status, warnings, error);
}
