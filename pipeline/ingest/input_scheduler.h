// Distributes the sources of a plan's inputs to the workers, one read buffer at a time.
//
//   WorkItem item = {.buffer = &buffer};
//   while (input_scheduler_get_work(scheduler, &item)) ... item.buffer->sources ...
//
// There are no dedicated unpacking threads. While unstarted inputs remain, each worker unpacks its
// own. After that, workers share inputs: the unpacking worker transfers each full buffer to an idle
// worker if there is one, and otherwise keeps the buffer and releases the input. This balances the
// cores between unpacking and lexing, with one buffer per worker.
#pragma once

#include "ingest/plan.h"
#include "ingest/reader.h"

// The result of reading one input.
typedef struct {
  const Input *input;
  Status status;
  const Message *message;        // on failure
  const ReadResult *read_result; // on success; null if the input was skipped as unchanged
  uint64_t files_lexed;
} InputResult;

typedef struct {
  const IngestPlan *plan;
  const IngestOptions *options; // once `stop` is set, no more work is scheduled
  size_t worker_count;
  bool force; // do not skip unchanged inputs

  // Called on any thread, after all of the input's buffers have been processed and released.
  void (*on_input_done)(void *context, const InputResult *result);
  void *context;
} InputSchedulerOptions;

typedef struct InputScheduler InputScheduler;
typedef struct InputJob InputJob;

typedef struct {
  ReadBuffer *buffer;
  uint64_t files_lexed; // the worker adds the number of new sources in `buffer`
  bool aborted;         // set by the worker if it skipped a source; interrupts the input
  InputJob *job;        // the input that `buffer` belongs to
} WorkItem;

Status input_scheduler_open(const InputSchedulerOptions *settings, InputScheduler **result,
                            Message *message);
void input_scheduler_close(InputScheduler *scheduler);

// Completes the worker's previous `item` and refills its buffer, or returns false when no work
// remains. The buffer is empty after a timeout. A worker must keep calling until it returns false.
bool input_scheduler_get_work(InputScheduler *scheduler, WorkItem *item);

InputReader *input_job_get_reader(const InputJob *job);

// Keeps the reader of a current item's `job` open, for sources that are hashed later. Any thread
// may then release it, with the values that WorkItem describes.
void input_scheduler_retain(InputScheduler *scheduler, InputJob *job);
void input_scheduler_release(InputScheduler *scheduler, InputJob *job, uint64_t files_lexed,
                             bool aborted);

typedef struct {
  size_t inputs_done;
  uint64_t file_count, bytes;            // of the sources distributed so far
  uint64_t unpacked_bytes, unread_bytes; // in units of Input.size; both exclude skipped inputs
  bool is_size_unknown;                  // a pipe is being read, so `unread_bytes` is a lower bound
} InputProgress;

// Thread-safe.
InputProgress input_scheduler_get_progress(InputScheduler *scheduler);
