// Clocks, for durations.
#pragma once

#include <time.h>

static inline double get_clock_seconds(clockid_t clock_id) {
  struct timespec now;
  clock_gettime(clock_id, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline double get_monotonic_seconds() { return get_clock_seconds(CLOCK_MONOTONIC); }
