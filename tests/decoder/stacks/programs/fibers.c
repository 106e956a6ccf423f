/*
 * Two fibers that run the same loop, and whose switches all return to the same address. It is built
 * without optimization, so that nothing lives in a register that `swap` would have to save.
 */
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

enum {
	MAIN,
	RED,
	BLUE,
	FIBERS,
	STACK_SIZE = 1 << 16
};

/* Leaves the stack in `from`, and on the stack `to` either calls `entry` or returns. */
void swap(void **from, void *to, void (*entry)(void));
#ifdef __x86_64__
__asm__(".text; .type swap, @function; swap: push %rbp; mov %rsp, (%rdi); mov %rsi, %rsp;"
	"test %rdx, %rdx; jz 1f; call *%rdx; ud2; 1: pop %rbp; ret; .size swap, . - swap");
#else
__asm__(".text; .type swap, @function; swap: stp x29, x30, [sp, -16]!; mov x9, sp; str x9, [x0];"
	"mov sp, x1; cbz x2, 1f; blr x2; brk 0; 1: ldp x29, x30, [sp], 16; ret;"
	".size swap, . - swap");
#endif

static _Alignas(16) char stacks[FIBERS][STACK_SIZE];
static void *tops[FIBERS];
static void (*entries[FIBERS])(void);
static ucontext_t contexts[FIBERS];
static volatile int current, turns, by_signal;

static int next_fiber(void)
{
	return ++turns > 20 ? MAIN : current == RED ? BLUE : RED;
}

static void on_signal(int number)
{
	(void)number;
	int self = current;
	current = next_fiber();
	swapcontext(&contexts[self], &contexts[current]);
}

static void yield(void)
{
	int self = current;
	current = next_fiber();
	void (*entry)(void) = entries[current];
	entries[current] = NULL;
	swap(&tops[self], tops[current], entry);
}

static void loop(void (*work)(void))
{
	for (;;) {
		if (!by_signal)
			yield();
		work();
	}
}

static void red_work(void)
{
	if (by_signal)
		kill(getpid(), SIGUSR1);
}

static void blue_work(void)
{
	if (by_signal)
		kill(getpid(), SIGUSR1);
}

static void red(void)
{
	loop(red_work);
}

static void blue(void)
{
	loop(blue_work);
}

int main(int argc, char **argv)
{
	by_signal = argc > 1 && !strcmp(argv[1], "signal");
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
	for (int i = RED; i < FIBERS; i++) {
		entries[i] = i == RED ? red : blue;
		tops[i] = stacks[i] + STACK_SIZE;
		getcontext(&contexts[i]);
		contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK_SIZE};
		makecontext(&contexts[i], entries[i], 0);
	}
	if (by_signal)
		kill(getpid(), SIGUSR1);
	else
		yield();
	_exit(0);
}
