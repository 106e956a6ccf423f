/*
 * GLib builds its locks on futexes, which ThreadSanitizer cannot see. In a build with it, the
 * linker sends our calls here (--wrap), where each lock is declared to order what it guards.
 */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

/* The linker also wraps a shared library's calls, and refuses to bind those to a hidden name. */
#pragma GCC visibility push(default)

#define WRAP(type, name, parameters)                          \
	type real_##name parameters __asm__("__real_" #name); \
	type wrap_##name parameters __asm__("__wrap_" #name); \
	type wrap_##name parameters

WRAP(void, g_mutex_lock, (GMutex * mutex))
{
	real_g_mutex_lock(mutex);
	__tsan_acquire(mutex);
}

WRAP(void, g_mutex_unlock, (GMutex * mutex))
{
	__tsan_release(mutex);
	real_g_mutex_unlock(mutex);
}

WRAP(void, g_cond_wait, (GCond * condition, GMutex *mutex))
{
	__tsan_release(mutex);
	real_g_cond_wait(condition, mutex);
	__tsan_acquire(mutex);
}

WRAP(gboolean, g_once_init_enter, (void *location))
{
	gboolean is_first = real_g_once_init_enter(location);
	__tsan_acquire(location);
	return is_first;
}

WRAP(void, g_once_init_leave, (void *location, gsize result))
{
	__tsan_release(location);
	real_g_once_init_leave(location, result);
}
