// Calls whose numbers and costs are known. The first argument chooses the scenario.
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT extern "C" __attribute__((noipa))

static volatile int sink;

// Each round has the same number of instructions.
KEPT void spin(int rounds)
{
#pragma GCC unroll 1
	for (int i = 0; i < rounds; i++)
		sink = i;
}

static inline __attribute__((always_inline)) void only_inlined(int value)
{
	sink = sink * value + 3;
}

KEPT void never_run()
{
	sink = 2;
}

KEPT void parse()
{
	spin(3);
	only_inlined(7);
}

KEPT void handle(int size)
{
	parse();
	spin(size); // a tail call
}

KEPT void serve()
{
	for (int request = 1; request <= 199; request++)
		handle(request == 137 ? 50000 : 100 + request % 3);
	sink = 0;
}

KEPT void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	spin(10);
	sink = depth;
}

KEPT void pong(int turns);

KEPT void ping(int turns)
{
	sink = turns;
	if (turns)
		pong(turns - 1);
}

KEPT void pong(int turns)
{
	sink = turns;
	ping(turns);
}

static jmp_buf escape;

KEPT void leave(int how)
{
	spin(100);
	if (how == 1)
		throw 1;
	if (how == 2)
		longjmp(escape, 1);
	sink = 0;
}

KEPT void leave_in_three_ways()
{
	leave(0);
	spin(1000000);
	try {
		leave(1);
	} catch (int) {
		spin(1000000);
	}
	if (!setjmp(escape))
		leave(2);
	spin(1000000);
	sink = 0;
}

namespace shop {
__attribute__((noipa)) void put(int count)
{
	spin(count);
}

__attribute__((noipa)) void put(const char *)
{
	spin(500);
}

template <typename T> __attribute__((noipa)) void take(T)
{
	spin(5);
}
} // namespace shop

KEPT __attribute__((cold)) void complain()
{
	spin(1000);
}

// The compiler gives it a clone and a cold part.
static __attribute__((noinline)) void check(int value, int limit)
{
	if (value > limit) {
		complain();
		sink = value;
	}
	sink = sink + 1;
}

static ucontext_t scheduler, fibers[2];

KEPT void red_request()
{
	spin(1000);
	swapcontext(&fibers[0], &scheduler);
	spin(1000);
	sink = 0;
}

KEPT void shared_request(int fiber)
{
	swapcontext(&fibers[fiber], &scheduler);
	spin(1000 * (1 + fiber));
	sink = 0;
}

KEPT void run_fiber(int fiber, int is_shared)
{
	is_shared ? shared_request(fiber) : red_request();
	sink = 0;
}

KEPT void run_fibers(int count)
{
	static char stacks[2][1 << 16];
	for (int i = 0; i < count; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = {stacks[i], 0, sizeof(stacks[i])};
		fibers[i].uc_link = &scheduler;
		makecontext(&fibers[i], reinterpret_cast<void (*)()>(run_fiber), 2, i, count > 1);
	}
	for (int turn = 0; turn < 2 * count; turn++) {
		swapcontext(&scheduler, &fibers[turn % count]);
		spin(100000);
	}
}

KEPT void *in_thread(void *)
{
	handle(2000);
	return nullptr;
}

KEPT void on_signal(int)
{
	spin(10);
	sink = 0;
}

// Each waits for the one before, so the order of entry is certain.
KEPT void take_turns()
{
	handle(1000);
	pthread_t thread;
	pthread_create(&thread, nullptr, in_thread, nullptr);
	pthread_join(thread, nullptr);
	if (!fork()) {
		handle(3000);
		_exit(0);
	}
	wait(nullptr);
	handle(4000);
	sink = 0;
}

KEPT void quit()
{
	spin(10);
	_exit(0);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "turns")) {
		take_turns();
	} else if (argc > 1) {
		run_fibers(atoi(argv[1]));
	} else {
		serve();
		descend(4);
		ping(200);
		leave_in_three_ways();
		shop::put(1);
		shop::put("text");
		shop::take(1);
		shop::take(1.0);
		for (int value = 0; value < 5; value++)
			check(value + sink * 0, 3);
		signal(SIGUSR1, on_signal);
		raise(SIGUSR1);
	}
	quit();
}
