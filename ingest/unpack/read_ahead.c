#include "ingest/unpack/read_ahead.h"

#include "base/cleanup.h"

enum { RING_BLOCKS = 16 };

struct ReadAhead {
  BlockProducer *produce;
  void *context;
  pthread_t thread;
  pthread_mutex_t lock;
  pthread_cond_t changed;    // the ring is never both full and empty, so at most one side waits
  size_t produced, consumed; // block counts; the last block consumed is still in use
  bool ended, stopping;
  Status status;
  Message message;
  size_t sizes[RING_BLOCKS];
  uint8_t blocks[][STREAM_BLOCK_BYTES];
};

static void *run_producer(void *argument) {
  ReadAhead *self = argument;
  for (bool running = true; running;) {
    size_t slot = self->produced % RING_BLOCKS;
    self->status =
        self->produce(self->context, self->blocks[slot], &self->sizes[slot], &self->message);
    SCOPED_LOCK(&self->lock);
    self->ended = self->status != STATUS_OK || self->sizes[slot] == 0;
    self->produced += !self->ended;
    pthread_cond_signal(&self->changed);
    while (self->produced - self->consumed == RING_BLOCKS - 1 && !self->stopping)
      pthread_cond_wait(&self->changed, &self->lock);
    running = !self->ended && !self->stopping;
  }
  return nullptr;
}

ReadAhead *read_ahead_start(BlockProducer *produce, void *context) {
  ReadAhead *self = malloc(sizeof *self + RING_BLOCKS * sizeof *self->blocks);
  if (!self) return nullptr;
  *self = (ReadAhead){.produce = produce,
                      .context = context,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER};
  if (pthread_create(&self->thread, nullptr, run_producer, self) == 0) return self;
  free(self);
  return nullptr;
}

Status read_ahead_next(ReadAhead *self, StreamBlock *block, Message *message) {
  pthread_mutex_lock(&self->lock);
  while (self->consumed == self->produced && !self->ended)
    pthread_cond_wait(&self->changed, &self->lock);
  bool ready = self->consumed < self->produced;
  size_t slot = self->consumed % RING_BLOCKS;
  self->consumed += ready;
  // Waking the producer after every block would cost one system call per block.
  if (self->produced - self->consumed <= RING_BLOCKS / 2) pthread_cond_signal(&self->changed);
  pthread_mutex_unlock(&self->lock);
  *block = (StreamBlock){self->blocks[slot], ready ? self->sizes[slot] : 0};
  if (ready || self->status == STATUS_OK) return STATUS_OK;
  *message = self->message;
  return self->status;
}

void read_ahead_stop(ReadAhead *self) {
  if (!self) return;
  pthread_mutex_lock(&self->lock);
  self->stopping = true;
  pthread_cond_signal(&self->changed);
  pthread_mutex_unlock(&self->lock);
  pthread_join(self->thread, nullptr);
  free(self);
}
