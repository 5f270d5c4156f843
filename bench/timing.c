#include "bench/bench.h"

#include "base/clock.h"

#include <stdlib.h>

enum { REPETITIONS = 5 };

static int compare_times(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

void report_rate(const char *label, size_t bytes, double seconds) {
  printf("%s\t%.0f\n", label, (double)bytes / seconds);
  fflush(stdout);
}

Status time_tasks(const char *label, size_t bytes, ParallelTask *task, void *context,
                  size_t task_count, Message *message) {
  double times[REPETITIONS];
  for (size_t repetition = 0; repetition < REPETITIONS; repetition++) {
    double start = get_monotonic_seconds();
    TRY(parallel_for(task_count, task_count, task, context, message));
    times[repetition] = get_monotonic_seconds() - start;
  }
  qsort(times, REPETITIONS, sizeof *times, compare_times);
  report_rate(label, bytes, times[REPETITIONS / 2]);
  return STATUS_OK;
}
