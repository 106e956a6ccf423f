/*
 * Stands for a JIT compiler: it copies functions of its own to one address in turn, and logs each
 * in a jitdump. With "plain" it calls them where they are. The second argument is their number of
 * rounds.
 */
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __aarch64__
#define MACHINE EM_AARCH64
#else
#define MACHINE EM_X86_64
#endif

enum {
	ROOM = 256, /* no function is larger */
	PAGE = 4096,
};

typedef unsigned function_t(unsigned rounds);

__attribute__((noinline)) static unsigned summing(unsigned rounds)
{
	volatile unsigned sum = 0;
	for (unsigned i = 0; i < rounds; i++)
		sum += i;
	return sum;
}

__attribute__((noinline)) static unsigned halving(unsigned rounds)
{
	volatile unsigned value = 27;
	while (rounds--)
		if (value & 1)
			value = 3 * value + 1;
		else
			value /= 2;
	return value;
}

static FILE *dump;

static void put(uint64_t value, size_t size)
{
	fwrite(&value, size, 1, dump);
}

static void put_time(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	put(now.tv_sec * UINT64_C(1000000000) + now.tv_nsec, 8);
}

static void open_dump(void)
{
	char path[64];
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	if (!dump ||
	    mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(1);
	const uint32_t header[] = {0x4a695444, 1, 40, MACHINE, 0, getpid()};
	fwrite(header, sizeof(header), 1, dump);
	put_time();
	put(0, 8);
}

static function_t *compile(char *place, function_t *function, const char *name)
{
	static uint64_t index;
	/* This makes the kernel report the memory anew. */
	mprotect(place, PAGE, PROT_READ | PROT_WRITE);
	memcpy(place, (const void *)function, ROOM);
	__builtin___clear_cache(place, place + ROOM);
	put(0, 4);
	put(56 + strlen(name) + 1 + ROOM, 4);
	put_time();
	put(getpid(), 4);
	put(getpid(), 4);
	const uint64_t fields[] = {(uintptr_t)place, (uintptr_t)place, ROOM, index++};
	fwrite(fields, sizeof(fields), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(place, ROOM, 1, dump);
	mprotect(place, PAGE, PROT_READ | PROT_EXEC);
	return (function_t *)place;
}

int main(int count, char **arguments)
{
	if (count != 3)
		return 2;
	int is_plain = !strcmp(arguments[1], "plain");
	unsigned rounds = strtoul(arguments[2], NULL, 10);
	char *place = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!is_plain)
		open_dump();
	for (unsigned turn = 1; turn <= 4; turn++) {
		function_t *volatile function = turn % 2 ? summing : halving;
		if (!is_plain)
			function =
				compile(place, function, turn % 2 ? "jit_summing" : "jit_halving");
		function(turn * rounds);
	}
	return !is_plain && fclose(dump);
}
