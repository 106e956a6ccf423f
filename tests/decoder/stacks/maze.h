/*
 * What the random programs of property_test.c are made of. They use no library, make no tail call,
 * and log where each longjmp and switch leads, so a list of executed addresses gives their stacks.
 */
#pragma once

#define APART __attribute__((noipa, used))

enum {
	FIBERS = 4, /* with the thread's own stack, which is 0 */
	MAX_DEPTH = 14,
	STACK_WORDS = 8192,
};

/* The stack pointer, the frame pointer and the address at which to go on. */
typedef void *place_t[3];

/* As setjmp and longjmp. `swap` saves one place and goes to another, as swapcontext does. */
int save(place_t place) __attribute__((returns_twice));
void jump(place_t place) __attribute__((noreturn));
void swap(place_t from, place_t to);
void quit(const void *log, unsigned long size) __attribute__((noreturn));

#define ROUTINE(name, code) \
	".type " #name ", %function\n" #name ": " code "\n.size " #name ", .-" #name "\n"

#ifdef __x86_64__
#define SAVE                                                                                    \
	"mov (%rsp), %rax; mov %rax, 16(%rdi); lea 8(%rsp), %rax; mov %rax, (%rdi); mov %rbp, " \
	"8(%rdi);"
asm(".text\n" ROUTINE(save, SAVE "xor %eax, %eax; ret") ROUTINE(
	jump, "mov (%rdi), %rsp; mov 8(%rdi), %rbp; mov $1, %eax; jumps: jmp *16(%rdi)")
	    ROUTINE(swap, SAVE "mov (%rsi), %rsp; mov 8(%rsi), %rbp; push 16(%rsi); swaps: ret")
		    ROUTINE(quit, "mov %rsi, %rdx; mov %rdi, %rsi; mov $1, %edi; mov $1, %eax;"
				  "syscall; xor %edi, %edi; mov $60, %eax; syscall"));
#else
#define SAVE "mov x2, sp; stp x2, x29, [x0]; str x30, [x0, 16];"
#define LOAD(from) "ldp x2, x29, [" from "]; mov sp, x2; ldr x30, [" from ", 16];"
asm(".text\n" ROUTINE(save, SAVE "mov x0, 0; ret")
	    ROUTINE(jump, LOAD("x0") "mov x0, 1; jumps: br x30")
		    ROUTINE(swap, SAVE LOAD("x1") "swaps: br x30")
			    ROUTINE(quit, "mov x2, x1; mov x1, x0; mov x0, 1; mov x8, 64; svc 0;"
					  "mov x0, 0; mov x8, 93; svc 0"));
#endif

struct guard {
	place_t place;
	int depth;
	struct guard *outer;
};

static struct fiber {
	place_t place;
	struct guard *guards;
	int depth; /* of its random functions */
	void *stack[STACK_WORDS] __attribute__((aligned(16)));
} fibers[FIBERS], *fiber = fibers;

static unsigned char steps[1 << 16]; /* the depth after each longjmp, the fiber after each switch */
static unsigned long step_count;
static unsigned state = 1;
static volatile int sink;

#define RANDOM(bound) ((state = state * 1664525 + 1013904223) / 65536 % (bound))

#define WORK(rounds)                       \
	for (int i = 0; i < (rounds); i++) \
	sink = i

#define CALL(callee)                                      \
	if (fiber->depth < MAX_DEPTH && RANDOM(16) < 9) { \
		fiber->depth++;                           \
		callee();                                 \
		fiber->depth--;                           \
	}

#define GUARD(callee)                                                                 \
	{                                                                             \
		struct guard guard = {.depth = fiber->depth, .outer = fiber->guards}; \
		fiber->guards = &guard;                                               \
		if (!save(guard.place))                                               \
			CALL(callee);                                                 \
		fiber->guards = guard.outer;                                          \
		fiber->depth = guard.depth;                                           \
	}

#define THROW()                                       \
	if (fiber->guards && !RANDOM(12)) {           \
		struct guard *target = fiber->guards; \
		while (target->outer && !RANDOM(3))   \
			target = target->outer;       \
		steps[step_count++] = target->depth;  \
		jump(target->place);                  \
	}

#define SWAP_FROM(number)                        \
	if (from == &fibers[number]) {           \
		swap(from->place, fiber->place); \
		sink = (number);                 \
	}

/* If fibers have sites of their own, the place at which one resumes tells which it is. */
#define YIELD(has_own_sites)                                                \
	if (!RANDOM(6)) {                                                   \
		struct fiber *from = fiber;                                 \
		fiber = &fibers[steps[step_count++] = RANDOM(FIBERS)];      \
		if (has_own_sites) {                                        \
			SWAP_FROM(0) SWAP_FROM(1) SWAP_FROM(2) SWAP_FROM(3) \
		} else {                                                    \
			swap(from->place, fiber->place);                    \
		}                                                           \
	}

#define START_FIBER(number, function)                                     \
	fibers[number].place[0] = &fibers[number].stack[STACK_WORDS - 2]; \
	fibers[number].place[2] = (void *)(function)
