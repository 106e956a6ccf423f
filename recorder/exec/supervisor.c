#include "recorder/exec/supervisor.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/error.h"
#include "recorder/exec/tracee.h"

#ifdef __aarch64__
#define HOST_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define HOST_ARCHITECTURE AUDIT_ARCH_X86_64
#endif

enum {
	/* Since Linux 5.19. Without it, a signal handler can make a held exec fail with EINTR. */
	FILTER_WAITS_KILLABLY = 1 << 5,
	/* The kernel's ERESTARTNOINTR, by which a thread that is about to stop repeats its call. */
	ERROR_RESTART = 513,
};

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP(value, if_equal, otherwise) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, otherwise)

static int add_filter(unsigned flags)
{
	struct sock_filter code[] = {
		LOAD(arch),
		SKIP(HOST_ARCHITECTURE, 0, 6),
		LOAD(nr),
		SKIP(SYS_execve, 1, 0),
		SKIP(SYS_execveat, 0, 3),
		LOAD(args[5]),
		SKIP(EXEC_IS_SETTLED, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = {G_N_ELEMENTS(code), code};
	/* Older kernels would otherwise slow the program down, as they do a sandbox. */
	flags |= SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
	int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
	/* Without privileges, a process may have a filter only if it can gain none. */
	if (listener < 0 && errno == EACCES && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
	return listener;
}

/* What the child sends: its listener, or why it has none. */
struct handover {
	int cause;
	struct iovec data;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message;
};

static struct cmsghdr *handover_init(struct handover *handover)
{
	*handover = (struct handover){
		.cause = ECHILD,
		.data = {&handover->cause, sizeof(handover->cause)},
		.message = {.msg_iov = &handover->data,
			    .msg_iovlen = 1,
			    .msg_control = handover->control,
			    .msg_controllen = sizeof(handover->control)},
	};
	return (struct cmsghdr *)handover->control;
}

struct supervised_start {
	const struct exec_call *call;
	int socket;
};

/* In the child. It makes the exec itself, as we could not answer before it has. */
static void exec_with_filter(void *data)
{
	const struct supervised_start *start = data;
	int listener = add_filter(FILTER_WAITS_KILLABLY);
	if (listener < 0 && errno == EINVAL)
		listener = add_filter(0);
	struct handover handover;
	struct cmsghdr *rights = handover_init(&handover);
	*rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(listener)),
				   .cmsg_level = SOL_SOCKET,
				   .cmsg_type = SCM_RIGHTS};
	memcpy(CMSG_DATA(rights), &listener, sizeof(listener));
	handover.cause = listener < 0 ? errno : 0;
	if (listener < 0)
		handover.message.msg_controllen = 0;
	if (sendmsg(start->socket, &handover.message, 0) > 0 && listener >= 0)
		exec_call_make(start->call);
	_exit(EXIT_NOT_RUN);
}

/* Sets errno on failure. */
static int receive_listener(int socket)
{
	struct handover handover;
	const struct cmsghdr *rights = handover_init(&handover);
	int listener = -1;
	if (recvmsg(socket, &handover.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) > 0 &&
	    handover.message.msg_controllen)
		memcpy(&listener, CMSG_DATA(rights), sizeof(listener));
	errno = handover.cause;
	return listener;
}

struct supervisor *supervisor_start(struct child *child, const struct exec_call *call,
				    GError **error)
{
	int sockets[2] = {-1, -1};
	socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, sockets);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	struct supervised_start start = {call, sockets[1]};
	bool has_started = child_start_by(child, exec_with_filter, &start, error);
	const struct supervisor supervisor = {.listener = receive_listener(sockets[0])};
	if (has_started && supervisor.listener < 0)
		g_set_error(error, ERROR_DOMAIN, ERROR_UNSUPPORTED,
			    "cannot watch the command's execs with seccomp: %s; leave out --only, "
			    "which needs Linux 5.8, and no other such watcher",
			    g_strerror(errno));
	close(sockets[0]);
	close(sockets[1]);
	return supervisor.listener < 0 ? NULL : g_memdup2(&supervisor, sizeof(supervisor));
}

/* Returns the events of poll. */
static int wait_for_call(const struct supervisor *supervisor, const struct timespec *timeout)
{
	struct pollfd listener = {.fd = supervisor->listener, .events = POLLIN};
	ppoll(&listener, 1, timeout, NULL);
	return listener.revents;
}

static bool hold_call(struct supervisor *supervisor, struct seccomp_notif *notice)
{
	*notice = (struct seccomp_notif){0};
	if (ioctl(supervisor->listener, SECCOMP_IOCTL_NOTIF_RECV, notice))
		return false;
	supervisor->id = notice->id;
	supervisor->tid = notice->pid;
	return true;
}

bool supervisor_receive(struct supervisor *supervisor, unsigned microseconds,
			struct exec_caller *caller, struct exec_call *call)
{
	const struct timespec timeout = {.tv_nsec = microseconds * 1000L};
	struct seccomp_notif notice;
	if (!(wait_for_call(supervisor, &timeout) & POLLIN) || !hold_call(supervisor, &notice))
		return false;
	g_autofree char *folder = g_strdup_printf("/proc/%d", supervisor->tid);
	*caller = (struct exec_caller){supervisor->tid, process_context(folder), -1};
	uint64_t registers[G_N_ELEMENTS(notice.data.args)];
	memcpy(registers, notice.data.args, sizeof(registers));
	exec_call_read(call, supervisor->tid, 0, notice.data.nr == SYS_execveat, registers);
	return true;
}

void supervisor_allow(const struct supervisor *supervisor)
{
	struct seccomp_notif_resp answer = {.id = supervisor->id,
					    .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
	ioctl(supervisor->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

bool supervisor_replace(const struct supervisor *supervisor, const struct exec_call *call)
{
	if (!tracee_seize(supervisor->tid)) {
		int cause = errno;
		supervisor_allow(supervisor);
		errno = cause;
		return false;
	}
	struct seccomp_notif_resp answer = {.id = supervisor->id, .error = -ERROR_RESTART};
	ioctl(supervisor->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	return tracee_replace_exec(supervisor->tid, call);
}

/* It holds on to nothing, so that no pipe, terminal or mount waits for it. */
static G_NORETURN void allow_all_calls(struct supervisor supervisor)
{
	setsid();
	supervisor.listener = dup2(supervisor.listener, 0);
	closefrom(1);
	G_GNUC_UNUSED int outcome = chdir("/");
	struct seccomp_notif notice;
	for (int events; !((events = wait_for_call(&supervisor, NULL)) & ~POLLIN);)
		if (events && hold_call(&supervisor, &notice))
			supervisor_allow(&supervisor);
	_exit(0);
}

void supervisor_free(struct supervisor *supervisor)
{
	if (!(wait_for_call(supervisor, &(struct timespec){0}) & POLLHUP) && !fork())
		allow_all_calls(*supervisor);
	close(supervisor->listener);
	g_free(supervisor);
}
