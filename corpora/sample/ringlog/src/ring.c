#include "ringlog.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct line {
  enum level level;
  char text[RINGLOG_LINE_MAX];
};

struct ring {
  struct line *lines;
  size_t capacity;
  size_t added; // ever, so the next slot is added % capacity
};

static const char LEVEL_LETTERS[] = {'D', 'I', 'E'};

struct ring *ring_new(size_t capacity) {
  struct ring *ring = malloc(sizeof(*ring));
  if (ring == NULL) return NULL;
  ring->added = 0;
  ring->capacity = capacity ? capacity : RINGLOG_DEFAULT_LINES;
  // calloc checks the product for overflow, which malloc cannot.
  ring->lines = calloc(ring->capacity, sizeof(*ring->lines));
  if (ring->lines == NULL) goto failed;
  return ring;

failed:
  free(ring);
  return NULL;
}

void ring_free(struct ring *ring) {
  if (ring) free(ring->lines);
  free(ring);
}

void ring_add(struct ring *ring, enum level level, const char *format, ...) {
  static const char CUT[] = "...";
  struct line *line = &ring->lines[ring->added++ % ring->capacity];
  line->level = level;

  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(line->text, sizeof(line->text), format, arguments);
  va_end(arguments);
  if (length >= RINGLOG_LINE_MAX)
    memcpy(line->text + sizeof(line->text) - sizeof(CUT), CUT, sizeof(CUT));
}

bool ring_dump(const struct ring *ring, enum level least, FILE *out) {
  size_t first = ring->added > ring->capacity ? ring->added - ring->capacity : 0;
  for (size_t i = first; i < ring->added; i++) {
    const struct line *line = &ring->lines[i % ring->capacity];
    if (line->level < least) continue;
#if 0 /* TODO: put the time in front, once a line records it */
    fprintf(out, "%8.3f ", line->seconds);
#endif
    if (fprintf(out, "%c %s\n", LEVEL_LETTERS[line->level], line->text) < 0) return false;
  }
  return true;
}
