/*
 * Shows across processes whether a thread is still there. It is a robust mutex that the thread
 * holds, so the kernel lets go of it however the thread ends, by an exec too.
 */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>

struct lifeline {
	pthread_mutex_t mutex;
};

/* It lies in shared memory. */
static inline void lifeline_init(struct lifeline *line)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&line->mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

/* Waits for any other holder to let go or to end. */
static inline void lifeline_hold(struct lifeline *line)
{
	if (pthread_mutex_lock(&line->mutex) == EOWNERDEAD)
		pthread_mutex_consistent(&line->mutex);
}

static inline void lifeline_release(struct lifeline *line)
{
	pthread_mutex_unlock(&line->mutex);
}

static inline bool lifeline_is_held(struct lifeline *line)
{
	int outcome = pthread_mutex_trylock(&line->mutex);
	if (outcome == EBUSY)
		return true;
	if (outcome == EOWNERDEAD)
		pthread_mutex_consistent(&line->mutex);
	lifeline_release(line);
	return false;
}
