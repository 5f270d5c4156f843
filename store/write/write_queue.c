#include "store/write/write_queue.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/uio.h>

// A buffer of placeholder pages stands for 2 MB, and all of them for a whole batch of segments.
enum { BUFFER_COUNT = 32, BUFFER_BYTES = 256 << 10, MAX_EXTENTS = 256 };

typedef struct {
  struct iovec extents[MAX_EXTENTS]; // in `bytes`, or borrowed
  int64_t offsets[MAX_EXTENTS];      // in the file
  size_t extent_count, size;
  alignas(max_align_t) uint8_t bytes[BUFFER_BYTES];
} WriteBuffer;

// Buffer number n is buffers[n % BUFFER_COUNT]. Those from `written_count` up to `filled_count`
// belong to the background thread, and number `filled_count` is being filled.
struct WriteQueue {
  int descriptor;
  atomic_int error;
  pthread_t thread;
  bool has_thread;
  pthread_mutex_t lock;
  pthread_cond_t changed;
  bool is_closing;
  size_t filled_count;
  atomic_size_t written_count;
  WriteBuffer *buffers;
};

static WriteBuffer *get_buffer(const WriteQueue *queue, size_t number) {
  return &queue->buffers[number % BUFFER_COUNT];
}

static bool is_adjacent(const WriteBuffer *buffer, size_t index, int64_t offset) {
  return buffer->offsets[index] + (int64_t)buffer->extents[index].iov_len == offset;
}

// Writes each run of adjacent extents with one call, or more after a partial write.
static void write_buffer(WriteQueue *queue, const WriteBuffer *buffer) {
  struct iovec run[MAX_EXTENTS];
  size_t done_bytes = 0; // from the start of extent `first`
  for (size_t first = 0; first < buffer->extent_count && !queue->error;) {
    size_t end = first + 1;
    while (end < buffer->extent_count && is_adjacent(buffer, end - 1, buffer->offsets[end])) end++;
    memcpy(run, buffer->extents + first, (end - first) * sizeof *run);
    run[0] = (struct iovec){(uint8_t *)run->iov_base + done_bytes, run->iov_len - done_bytes};
    ssize_t written_bytes = pwritev(queue->descriptor, run, (int)(end - first),
                                    buffer->offsets[first] + (int64_t)done_bytes);
    if (written_bytes > 0)
      done_bytes += (size_t)written_bytes;
    else if (written_bytes == 0 || errno != EINTR)
      queue->error = written_bytes ? errno : ENOSPC;
    while (first < end && done_bytes >= buffer->extents[first].iov_len)
      done_bytes -= buffer->extents[first++].iov_len;
  }
}

static void *write_filled_buffers(void *context) {
  WriteQueue *queue = context;
  SCOPED_LOCK(&queue->lock);
  while (!queue->is_closing) {
    if (queue->written_count == queue->filled_count) {
      pthread_cond_wait(&queue->changed, &queue->lock);
      continue;
    }
    pthread_mutex_unlock(&queue->lock);
    write_buffer(queue, get_buffer(queue, queue->written_count));
    // Starts writeback, which shortens the final sync. That sync also reports any error.
    (void)sync_file_range(queue->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    pthread_mutex_lock(&queue->lock);
    queue->written_count++;
    pthread_cond_signal(&queue->changed);
  }
  return nullptr;
}

static void wait_for_buffers(WriteQueue *queue, size_t max_pending_count) {
  SCOPED_LOCK(&queue->lock);
  while (queue->filled_count - queue->written_count > max_pending_count)
    pthread_cond_wait(&queue->changed, &queue->lock);
}

static void clear_buffer(WriteBuffer *buffer) { buffer->extent_count = buffer->size = 0; }

// If no thread can be created, the caller writes the buffer.
static void submit_buffer(WriteQueue *queue) {
  if (!queue->has_thread)
    queue->has_thread = pthread_create(&queue->thread, nullptr, write_filled_buffers, queue) == 0;
  if (!queue->has_thread) {
    (void)write_queue_drain(queue);
    return;
  }
  pthread_mutex_lock(&queue->lock);
  queue->filled_count++;
  pthread_mutex_unlock(&queue->lock);
  pthread_cond_signal(&queue->changed);
  wait_for_buffers(queue, BUFFER_COUNT - 1);
  clear_buffer(get_buffer(queue, queue->filled_count));
}

WriteQueue *write_queue_create(int descriptor) {
  SCOPED_FREE WriteBuffer *buffers = malloc(BUFFER_COUNT * sizeof *buffers);
  WriteQueue *queue = buffers ? malloc(sizeof *queue) : nullptr;
  if (!queue) return nullptr;
  clear_buffer(buffers);
  *queue = (WriteQueue){.descriptor = descriptor,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER,
                        .buffers = take_pointer(&buffers)};
  return queue;
}

void write_queue_free(WriteQueue *queue) {
  if (!queue) return;
  write_queue_reset(queue);
  pthread_mutex_lock(&queue->lock);
  queue->is_closing = true;
  pthread_mutex_unlock(&queue->lock);
  pthread_cond_signal(&queue->changed);
  if (queue->has_thread) pthread_join(queue->thread, nullptr);
  pthread_cond_destroy(&queue->changed);
  pthread_mutex_destroy(&queue->lock);
  free(queue->buffers);
  free(queue);
}

int write_queue_submit_borrowed(WriteQueue *queue, const void *bytes, size_t size, int64_t offset) {
  WriteBuffer *buffer = get_buffer(queue, queue->filled_count);
  buffer->extents[buffer->extent_count] = (struct iovec){(void *)bytes, size};
  buffer->offsets[buffer->extent_count++] = offset;
  if (buffer->extent_count == MAX_EXTENTS) submit_buffer(queue);
  return queue->error;
}

int write_queue_submit(WriteQueue *queue, const void *bytes, size_t size, int64_t offset) {
  if (get_buffer(queue, queue->filled_count)->size + size > BUFFER_BYTES) submit_buffer(queue);
  WriteBuffer *buffer = get_buffer(queue, queue->filled_count);
  const void *copy = memcpy(buffer->bytes + buffer->size, bytes, size);
  buffer->size += size;
  return write_queue_submit_borrowed(queue, copy, size, offset);
}

int write_queue_drain(WriteQueue *queue) {
  wait_for_buffers(queue, 0);
  WriteBuffer *buffer = get_buffer(queue, queue->filled_count);
  write_buffer(queue, buffer);
  clear_buffer(buffer);
  return queue->error;
}

bool write_queue_read(WriteQueue *queue, void *bytes, size_t size, int64_t offset) {
  size_t first_number = queue->written_count;
  for (size_t number = queue->filled_count + 1; number-- > first_number;) {
    const WriteBuffer *buffer = get_buffer(queue, number);
    for (size_t i = buffer->extent_count; i-- > 0;) {
      struct iovec extent = buffer->extents[i];
      int64_t start = offset - buffer->offsets[i], end = start + (int64_t)size;
      if (end <= 0 || start >= (int64_t)extent.iov_len) continue;
      bool is_contained = start >= 0 && end <= (int64_t)extent.iov_len;
      if (is_contained)
        memcpy(bytes, (const uint8_t *)extent.iov_base + start, size);
      else
        (void)write_queue_drain(queue);
      return is_contained;
    }
  }
  return false;
}

int write_queue_get_error(const WriteQueue *queue) { return queue->error; }

void write_queue_reset(WriteQueue *queue) {
  (void)write_queue_drain(queue);
  queue->error = 0;
}
