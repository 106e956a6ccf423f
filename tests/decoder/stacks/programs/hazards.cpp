// Each way in which control flow departs from plain calls and returns. The `mark` after it shows
// the stack that is left.
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#define APART extern "C" __attribute__((noipa))
#define NO_TAIL_CALL asm volatile("")

APART void mark()
{
	NO_TAIL_CALL;
}

APART void tail_callee()
{
	mark();
	NO_TAIL_CALL;
}

APART void tail_caller()
{
	tail_callee();
}

APART void tail_calls()
{
	tail_caller();
	mark();
	NO_TAIL_CALL;
}

// The first call goes through the PLT and the lazy resolver.
APART void stubs()
{
	getppid();
	mark();
	NO_TAIL_CALL;
}

APART void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		mark();
	NO_TAIL_CALL;
}

APART void recursion()
{
	descend(50);
	mark();
	NO_TAIL_CALL;
}

struct guard {
	~guard()
	{
		mark();
	}
};

APART void thrower()
{
	throw 1;
}

APART void guarded()
{
	guard cleans_up;
	thrower();
}

APART void exceptions()
{
	try {
		guarded();
	} catch (int) {
	}
	mark();
	NO_TAIL_CALL;
}

// Its landing pad follows a call, and so looks like a return address.
APART void catcher()
{
	try {
		tail_calls();
		guarded();
		abort();
	} catch (int) {
		mark();
	}
}

APART void level(int depth);

APART void via(int depth)
{
	level(depth);
	NO_TAIL_CALL;
}

// Only the outermost of its frames catches.
APART void level(int depth)
{
	if (depth == 3) {
		try {
			via(depth - 1);
		} catch (int) {
			mark();
		}
	} else if (depth) {
		via(depth - 1);
	} else {
		thrower();
	}
	NO_TAIL_CALL;
}

static ucontext_t contexts[3];

APART void yield(int from, int to)
{
	swapcontext(&contexts[from], &contexts[to]);
	NO_TAIL_CALL;
}

// The switch between these two goes from one call of swapcontext to the same.
APART void ping()
{
	for (;;) {
		mark();
		yield(1, 2);
	}
}

APART void pong()
{
	for (;;) {
		yield(2, 0);
		mark();
	}
}

APART void fibers()
{
	static char stacks[3][1 << 16];
	for (int i = 1; i < 3; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack = {stacks[i], 0, sizeof(stacks[i])};
		makecontext(&contexts[i], i == 1 ? ping : pong, 0);
	}
	for (int round = 0; round < 3; round++) {
		yield(0, 1);
		mark();
	}
	NO_TAIL_CALL;
}

APART void *in_thread(void *)
{
	mark();
	return nullptr;
}

APART void threads()
{
	pthread_t thread;
	pthread_create(&thread, nullptr, in_thread, nullptr);
	pthread_join(thread, nullptr);
}

static sigjmp_buf landing;

APART void jumper(int)
{
	siglongjmp(landing, 1);
}

APART void long_jumps()
{
	if (!sigsetjmp(landing, 0))
		jumper(0);
	mark();
	NO_TAIL_CALL;
}

APART void handler(int)
{
	mark();
	NO_TAIL_CALL;
}

APART void signals()
{
	signal(SIGUSR1, handler);
	kill(getpid(), SIGUSR1);
	mark();
	NO_TAIL_CALL;
}

APART void leaves_handler()
{
	signal(SIGUSR2, jumper);
	if (!sigsetjmp(landing, 1))
		kill(getpid(), SIGUSR2);
	mark();
	NO_TAIL_CALL;
}

APART void system_calls()
{
	usleep(1);
	mark();
	NO_TAIL_CALL;
}

int main(int argc, char **argv)
{
	for (int rounds = argc > 1 ? atoi(argv[1]) : 0; rounds--;) {
		tail_calls();
		recursion();
		exceptions();
		catcher();
		long_jumps();
	}
	if (argc > 1)
		return 0;
	tail_calls();
	stubs();
	recursion();
	exceptions();
	long_jumps();
	signals();
	leaves_handler();
	system_calls();
	level(3);
	fibers();
	threads();
	mark();
	return 0;
}
