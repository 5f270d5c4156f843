#include "base/parallel.h"

#include "base/memory.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
  ParallelTask *task;
  void *context;
  size_t task_count;
  atomic_size_t next_task, next_thread;
  atomic_bool has_failed;
  Status status; // written, like `message`, only by the thread that sets `has_failed`
  Message *message;
} ParallelLoop;

static void run_tasks(ParallelLoop *loop, size_t thread_index) {
  for (size_t index; !loop->has_failed && (index = loop->next_task++) < loop->task_count;) {
    Message message;
    Status status = loop->task(loop->context, index, thread_index, &message);
    if (status == STATUS_OK || atomic_exchange(&loop->has_failed, true)) continue;
    loop->status = status;
    *loop->message = message;
  }
}

static void *run_thread(void *argument) {
  ParallelLoop *loop = argument;
  run_tasks(loop, ++loop->next_thread);
  return nullptr;
}

Status parallel_for(size_t task_count, size_t thread_count, ParallelTask *task, void *context,
                    Message *message) {
  ParallelLoop loop = {task, context, task_count, .message = message};
  thread_count = max_size(min_size(thread_count, task_count), 1);
  pthread_t *threads = calloc(thread_count, sizeof *threads);
  size_t started_count = 0;
  while (threads && started_count + 1 < thread_count &&
         pthread_create(&threads[started_count], nullptr, run_thread, &loop) == 0)
    started_count++;
  run_tasks(&loop, 0);
  while (started_count > 0) pthread_join(threads[--started_count], nullptr);
  free(threads);
  return loop.status;
}

bool start_worker_thread(pthread_t *thread, void *(*run)(void *), void *context) {
  sigset_t all_signals, saved_mask;
  sigfillset(&all_signals);
  pthread_sigmask(SIG_SETMASK, &all_signals, &saved_mask);
  bool is_started = pthread_create(thread, nullptr, run, context) == 0;
  pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
  return is_started;
}

size_t get_core_count() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return (size_t)CPU_COUNT(&allowed);
  return (size_t)sysconf(_SC_NPROCESSORS_ONLN);
}
