/* Stands for a program. */
#include "parts.h"

static volatile long sum;

__attribute__((noinline)) void main_loop(void)
{
	for (long request = 1; request <= 100; request++)
		sum += kernel_enter(driver_read, request);
}

void _start(void)
{
	main_loop();
#ifdef __aarch64__
	__asm__("mov x0, 0; mov x8, 93; svc 0");
#else
	__asm__("xor %edi, %edi; mov $60, %eax; syscall");
#endif
}
