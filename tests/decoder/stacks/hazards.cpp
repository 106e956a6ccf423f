// Each way in which control flow departs from plain calls and returns. The `mark` after it shows
// the stack that is left.
#include <csetjmp>
#include <csignal>
#include <cstdlib>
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
	mark();
	return 0;
}
