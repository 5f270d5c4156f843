// Timed waits on a condition variable.
#pragma once

#include "base/clock.h"

#include <pthread.h>

// `deadline` is a value of get_monotonic_seconds(). Returns false on timeout.
static inline bool timed_condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock,
                                              double deadline) {
  struct timespec end = {.tv_sec = (time_t)deadline};
  end.tv_nsec = (long)((deadline - (double)end.tv_sec) * 1e9);
  return pthread_cond_timedwait(condition, lock, &end) == 0;
}

// Initializes `condition` with the monotonic clock, as timed_condition_wait_until requires.
static inline void timed_condition_init(pthread_cond_t *condition) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(condition, &attributes);
  pthread_condattr_destroy(&attributes);
}
