/* What the program, the kernel and the driver call of each other. */
#pragma once

typedef long handler_fn(long request);

void _start(void); /* NOLINT(*-reserved-identifier): the linker's entry point */
void main_loop(void);
long kernel_enter(handler_fn *driver, long request);
long kernel_alloc(long size);
long driver_init(void);
long driver_read(long request);
