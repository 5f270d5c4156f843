#include "pipeline/ingest/segment_queue.h"

#include "base/memory.h"
#include "pipeline/ingest/deadline.h"

#include <stdlib.h>

// About 0.1 s of one worker's output, so that workers keep running during a commit.
enum { QUEUE_BYTES_PER_PRODUCER = 12 << 20 };
// More than one batch for the writer only costs page faults and cache misses.
enum { MAX_QUEUE_BYTES = 96 << 20 };
// Waking the writer thread for each segment would cost 10% of its time.
enum { WAKEUP_THRESHOLD_BYTES = 1 << 20 };

typedef struct QueueNode {
  EncodedSegment *segment;
  size_t bytes;
  struct QueueNode *next;
} QueueNode;

struct SegmentQueue {
  pthread_mutex_t lock;
  pthread_cond_t not_full, not_empty;
  QueueNode *head, **tail;
  QueueNode *borrowed; // by the consumer, until its next pop
  QueueNode *consumed; // freed by the producers, since the consumer is the bottleneck
  size_t bytes, max_bytes, producer_count;
};

Status segment_queue_open(size_t producer_count, SegmentQueue **result, Message *message) {
  SegmentQueue *queue = *result = calloc(1, sizeof *queue);
  if (!queue) return fail_no_memory(message);
  pthread_mutex_init(&queue->lock, nullptr);
  pthread_cond_init(&queue->not_full, nullptr);
  timed_condition_init(&queue->not_empty);
  queue->tail = &queue->head;
  queue->max_bytes = min_size(producer_count * QUEUE_BYTES_PER_PRODUCER, MAX_QUEUE_BYTES);
  queue->producer_count = producer_count;
  return STATUS_OK;
}

static void free_nodes(QueueNode *node) {
  for (QueueNode *next; node; node = next) {
    next = node->next;
    encoded_segment_free(node->segment);
    free(node);
  }
}

void segment_queue_close(SegmentQueue *queue) {
  if (!queue) return;
  free_nodes(queue->consumed);
  pthread_cond_destroy(&queue->not_empty);
  pthread_cond_destroy(&queue->not_full);
  pthread_mutex_destroy(&queue->lock);
  free(queue);
}

Status segment_queue_push(SegmentQueue *queue, EncodedSegment *segment, Message *message) {
  QueueNode *node = malloc(sizeof *node);
  if (!node) {
    encoded_segment_free(segment);
    return fail_no_memory(message);
  }
  *node = (QueueNode){.segment = segment, .bytes = encoded_segment_get_size(segment)};
  pthread_mutex_lock(&queue->lock);
  while (queue->bytes >= queue->max_bytes) pthread_cond_wait(&queue->not_full, &queue->lock);
  queue->bytes += node->bytes;
  *queue->tail = node;
  queue->tail = &node->next;
  if (queue->bytes >= WAKEUP_THRESHOLD_BYTES) pthread_cond_signal(&queue->not_empty);
  QueueNode *consumed = queue->consumed;
  queue->consumed = nullptr;
  pthread_mutex_unlock(&queue->lock);
  free_nodes(consumed);
  return STATUS_OK;
}

void segment_queue_finish_producer(SegmentQueue *queue) {
  pthread_mutex_lock(&queue->lock);
  queue->producer_count--;
  pthread_cond_signal(&queue->not_empty);
  pthread_mutex_unlock(&queue->lock);
}

static void move_node(QueueNode **source_list, QueueNode **target_list) {
  QueueNode *node = *source_list;
  *source_list = node->next;
  node->next = *target_list;
  *target_list = node;
}

bool segment_queue_pop(SegmentQueue *queue, double deadline, EncodedSegment **segments,
                       size_t capacity, size_t *count) {
  pthread_mutex_lock(&queue->lock);
  while (queue->borrowed) move_node(&queue->borrowed, &queue->consumed);
  while (!queue->head && queue->producer_count &&
         timed_condition_wait_until(&queue->not_empty, &queue->lock, deadline)) {
  }
  for (*count = 0; queue->head && *count < capacity; move_node(&queue->head, &queue->borrowed)) {
    segments[(*count)++] = queue->head->segment;
    queue->bytes -= queue->head->bytes;
  }
  if (!queue->head) queue->tail = &queue->head;
  if (queue->bytes <= queue->max_bytes / 2) pthread_cond_broadcast(&queue->not_full);
  bool is_open = *count || queue->producer_count;
  pthread_mutex_unlock(&queue->lock);
  return is_open;
}
