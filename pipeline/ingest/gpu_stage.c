#include "pipeline/ingest/gpu_stage.h"

#include "pipeline/ingest/deadline.h"
#include "pipeline/ingest/gpu_batch.h"

#include <stdio.h>

// One slot per language is being filled, and the others are in flight.
enum { MIN_GPU_SLOTS = LANGUAGE_COUNT + 1, GPU_SLOT_COUNT = 6 };
// The GPU spends about 20 ms on a batch of any size, so batches grow with the rate of unpacking.
enum { BATCH_BYTES_PER_WORKER = 6 << 20, MIN_WORKER_COUNT = 10 };
// A slot's device memory: a fixed part, and a part per staged byte of ordinary source. A denser
// batch is split.
enum { DEVICE_BYTES_PER_SLOT = 1 << 30, DEVICE_BYTES_PER_BYTE = 48, MIN_GPU_BATCH_BYTES = 4 << 20 };
// Bounds the delay of a package whose last sources are in a partial batch.
constexpr double MAX_FILL_SECONDS = 0.25;

typedef enum { SLOT_FREE, SLOT_FILLING, SLOT_SUBMITTED } GpuSlotState;

// A staging buffer and the thread that processes it.
typedef struct {
  GpuStage *stage;
  GpuBatch *batch;
  pthread_t thread;
  pthread_cond_t wakeup;
  GpuSlotState state;
  size_t copier_count; // workers that are copying into the batch
  double deadline;     // for SLOT_FILLING
} GpuSlot;

struct GpuStage {
  bool is_required;
  atomic_bool is_active;

  pthread_mutex_t lock;   // guards the fields below, and the slots
  pthread_cond_t changed; // the GPU is initialized, or a slot is free
  bool is_started, is_initialized, is_closing;
  CudaEncoderInfo info; // zero if initialization failed
  size_t batch_limit;   // in bytes
  bool has_gpu_error, is_gpu_error_reported;
  Message gpu_error;
  IngestContext *context;
  Status status; // the run's first failure
  Message message;
  GpuSlot *filling[LANGUAGE_COUNT];
  size_t usable_slot_count; // of those that fit in device memory
  size_t slot_count;        // of those whose thread has started
  GpuSlot slots[GPU_SLOT_COUNT];
};

Status gpu_stage_open(bool is_required, size_t worker_count, GpuStage **result, Message *message) {
  GpuStage *stage = *result = malloc(sizeof *stage);
  if (!stage) return fail_no_memory(message);
  *stage = (GpuStage){
      is_required, is_required, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
      .batch_limit = min_size(max_size(worker_count, MIN_WORKER_COUNT) * BATCH_BYTES_PER_WORKER,
                              GPU_BATCH_CAPACITY)};
  return STATUS_OK;
}

void gpu_stage_stop(GpuStage *stage) {
  SCOPED_LOCK(&stage->lock);
  stage->is_started = stage->is_closing = true;
  for (size_t i = 0; i < stage->slot_count; i++) pthread_cond_signal(&stage->slots[i].wakeup);
}

void gpu_stage_close(GpuStage *stage) {
  if (!stage) return;
  gpu_stage_stop(stage);
  for (size_t i = 0; i < stage->slot_count; i++) pthread_join(stage->slots[i].thread, nullptr);
  free(stage);
}

// Called with `lock` held. Some CUDA errors persist until the process exits, so an optional GPU is
// never retried.
static void record_gpu_error(GpuStage *stage, const Message *cause) {
  if (!stage->has_gpu_error) stage->gpu_error = *cause;
  stage->has_gpu_error = true;
  stage->is_active = stage->is_required;
}

static Status handle_gpu_error(void *context, Message *message) {
  GpuStage *stage = context;
  SCOPED_LOCK(&stage->lock);
  record_gpu_error(stage, message);
  *message = stage->gpu_error;
  return stage->is_required ? STATUS_ENGINE : STATUS_OK;
}

static Status open_encoder(GpuBatch *batch, CudaEncoderInfo *info, Message *message) {
  return cuda_encoder_open((CudaEncoderOptions){}, &batch->encoder, info, message);
}

static void initialize_gpu(GpuStage *stage, GpuBatch *batch) {
  CudaEncoderInfo info;
  Message message;
  Status status = open_encoder(batch, &info, &message);
  SCOPED_LOCK(&stage->lock);
  stage->is_initialized = true;
  pthread_cond_broadcast(&stage->changed);
  if (status != STATUS_OK) {
    record_gpu_error(stage, &message);
    return;
  }
  stage->info = info;
  size_t affordable_slots = max_size(info.free_bytes / DEVICE_BYTES_PER_SLOT / 4, MIN_GPU_SLOTS);
  stage->usable_slot_count = min_size(affordable_slots, stage->slot_count);
  size_t slot_bytes = info.free_bytes / stage->usable_slot_count;
  size_t affordable_bytes =
      (slot_bytes - min_size(slot_bytes, DEVICE_BYTES_PER_SLOT)) / DEVICE_BYTES_PER_BYTE;
  stage->batch_limit =
      min_size(max_size(affordable_bytes, MIN_GPU_BATCH_BYTES), stage->batch_limit);
  stage->is_active = true;
}

// The functions from here to run_slot are called, and return, with `lock` held.

static void submit_batch(GpuStage *stage, Language language) {
  GpuSlot *slot = take_pointer(&stage->filling[language]);
  if (!slot) return;
  slot->state = SLOT_SUBMITTED;
  pthread_cond_signal(&slot->wakeup);
}

// Returns false if the stage is closing.
static bool wait_for_batch(GpuStage *stage, GpuSlot *slot) {
  while (slot->state != SLOT_SUBMITTED || slot->copier_count) {
    if (stage->is_closing) return false;
    if (slot->state != SLOT_FILLING)
      pthread_cond_wait(&slot->wakeup, &stage->lock);
    else if (!timed_condition_wait_until(&slot->wakeup, &stage->lock, slot->deadline) &&
             slot->state == SLOT_FILLING && get_monotonic_seconds() >= slot->deadline)
      submit_batch(stage, slot->batch->layout.language);
  }
  while (!stage->is_initialized) pthread_cond_wait(&stage->changed, &stage->lock);
  return true;
}

static void process_batch(GpuStage *stage, GpuSlot *slot) {
  GpuBatch *batch = slot->batch;
  bool should_open = !batch->encoder && !stage->has_gpu_error;
  batch->worker.context = stage->context;
  pthread_mutex_unlock(&stage->lock);
  Message message = {};
  // If this fails, gpu_batch_process passes `message` to handle_gpu_error.
  if (should_open) (void)open_encoder(batch, &(CudaEncoderInfo){}, &message);
  Status status = gpu_batch_process(batch, handle_gpu_error, stage, &message);
  pthread_mutex_lock(&stage->lock);
  if (status != STATUS_OK && stage->status == STATUS_OK) {
    stage->status = status;
    stage->message = message;
  }
  slot->state = SLOT_FREE;
  pthread_cond_broadcast(&stage->changed);
}

static void *run_slot(void *argument) {
  GpuSlot *slot = argument;
  GpuStage *stage = slot->stage;
  if (slot == stage->slots) initialize_gpu(stage, slot->batch);
  pthread_mutex_lock(&stage->lock);
  while (wait_for_batch(stage, slot)) process_batch(stage, slot);
  pthread_mutex_unlock(&stage->lock);
  gpu_batch_free(slot->batch);
  return nullptr;
}

void gpu_stage_start(GpuStage *stage) {
  SCOPED_LOCK(&stage->lock);
  if (stage->is_started) return;
  stage->is_started = true;
  for (GpuSlot *slot = stage->slots; slot < stage->slots + GPU_SLOT_COUNT; slot++) {
    *slot = (GpuSlot){.stage = stage, .batch = gpu_batch_create()};
    timed_condition_init(&slot->wakeup);
    if (!slot->batch || pthread_create(&slot->thread, nullptr, run_slot, slot) != 0) {
      gpu_batch_free(slot->batch);
      break;
    }
    stage->slot_count++;
  }
  stage->usable_slot_count = min_size(MIN_GPU_SLOTS, stage->slot_count);
  if (stage->slot_count) return;
  stage->is_initialized = true;
  record_gpu_error(stage, &(Message){"out of memory for the GPU's staging buffers"});
}

Status gpu_stage_await(GpuStage *stage, Message *message) {
  SCOPED_LOCK(&stage->lock);
  while (!stage->is_initialized) pthread_cond_wait(&stage->changed, &stage->lock);
  if (stage->info.description || !stage->is_required) return STATUS_OK;
  *message = stage->gpu_error;
  return STATUS_ENGINE;
}

void gpu_stage_set_context(GpuStage *stage, IngestContext *context) {
  SCOPED_LOCK(&stage->lock);
  stage->context = context;
  stage->status = STATUS_OK;
}

bool gpu_stage_is_active(const GpuStage *stage) { return stage->is_active && stage->slot_count; }

static Status get_run_status(const GpuStage *stage, Message *message) {
  if (stage->status != STATUS_OK) *message = stage->message;
  return stage->status;
}

// The lowest free slot is taken, so that a slow input touches and pins few buffers.
static GpuSlot *wait_for_filling_slot(GpuStage *stage, Language language) {
  while (!stage->filling[language]) {
    GpuSlot *slot = stage->slots, *end = slot + stage->usable_slot_count;
    while (slot < end && slot->state != SLOT_FREE) slot++;
    if (slot == end) {
      pthread_cond_wait(&stage->changed, &stage->lock);
      continue;
    }
    stage->filling[language] = slot;
    slot->batch->layout.language = language;
    slot->batch->size_limit = stage->batch_limit;
    slot->state = SLOT_FILLING;
    slot->deadline = get_monotonic_seconds() + MAX_FILL_SECONDS;
    pthread_cond_signal(&slot->wakeup);
  }
  return stage->filling[language];
}

typedef struct {
  GpuSlot *slot;
  StagedInput *input;
  size_t offset;
} Reservation;

// Reserves space in one batch for at least the first of `count` sources, and retains `job`.
static Status reserve_sources(GpuStage *stage, InputJob *job, const Source *sources, size_t count,
                              Reservation *reservation, Message *message) {
  SCOPED_LOCK(&stage->lock);
  Language language = sources->language;
  for (;; submit_batch(stage, language)) {
    TRY(get_run_status(stage, message));
    GpuSlot *slot = wait_for_filling_slot(stage, language);
    GpuBatch *batch = slot->batch;
    StagedInput input = {job, .first_source = (uint32_t)batch->source_count};
    *reservation = (Reservation){slot, batch->inputs + batch->input_count, batch->size};
    while (input.source_count < count && batch->source_count < GPU_BATCH_MAX_SOURCES &&
           sources[input.source_count].language == language) {
      size_t size = gpu_batch_get_staged_size(&sources[input.source_count]);
      if (batch->size && batch->size + size > batch->size_limit) break;
      batch->size += size;
      batch->source_count++;
      input.source_count++;
    }
    if (input.source_count == 0) continue;
    batch->inputs[batch->input_count++] = input;
    slot->copier_count++;
    input_scheduler_retain(stage->context->scheduler, job);
    return STATUS_OK;
  }
}

static Status finish_copy(GpuStage *stage, GpuSlot *slot, Message *message) {
  SCOPED_LOCK(&stage->lock);
  if (--slot->copier_count == 0 && slot->state == SLOT_SUBMITTED)
    pthread_cond_signal(&slot->wakeup);
  return get_run_status(stage, message);
}

// Hashing a crate on the host would take an eighth as long as unpacking it.
static Status stage_input_file(GpuStage *stage, InputJob *job, Language language,
                               Message *message) {
  Source file = {.language = language,
                 .text_size = reader_get_deferrable_size(input_job_get_reader(job))};
  if (file.text_size == 0 || file.text_size > MAX_GPU_HASHED_BYTES) return STATUS_OK;
  Reservation reservation;
  TRY(reserve_sources(stage, job, &file, 1, &reservation, message));
  gpu_batch_set_input_file(reservation.slot->batch, reservation.input, reservation.offset,
                           file.text_size);
  return finish_copy(stage, reservation.slot, message);
}

Status gpu_stage_add(GpuStage *stage, WorkItem *item, Message *message) {
  const Source *source = item->buffer->sources, *end = source + item->buffer->source_count;
  if (source < end) TRY(stage_input_file(stage, item->job, source->language, message));
  while (source < end) {
    Reservation reservation;
    TRY(reserve_sources(stage, item->job, source, (size_t)(end - source), &reservation, message));
    for (size_t i = 0, offset = reservation.offset; i < reservation.input->source_count; i++) {
      gpu_batch_set_source(reservation.slot->batch, reservation.input->first_source + i, offset,
                           source);
      offset += gpu_batch_get_staged_size(source++);
    }
    TRY(finish_copy(stage, reservation.slot, message));
  }
  return STATUS_OK;
}

Status gpu_stage_flush(GpuStage *stage, Message *message) {
  SCOPED_LOCK(&stage->lock);
  for (Language language = 0; language < LANGUAGE_COUNT; language++) submit_batch(stage, language);
  for (size_t i = 0; i < stage->slot_count; i++)
    while (stage->slots[i].state != SLOT_FREE) pthread_cond_wait(&stage->changed, &stage->lock);
  return get_run_status(stage, message);
}

void gpu_stage_take_report(GpuStage *stage, EngineReport *report) {
  SCOPED_LOCK(&stage->lock);
  if (report->kind == ENGINE_CUDA && stage->info.description) {
    snprintf(report->description, sizeof report->description, "%s", stage->info.description);
    report->lacks_gpu_compressor = !stage->info.has_compressor;
  }
  if (!stage->has_gpu_error || stage->is_gpu_error_reported || stage->is_required) return;
  stage->is_gpu_error_reported = true;
  report->gpu_error = stage->gpu_error;
  report->gpu_failed = stage->info.description;
}
