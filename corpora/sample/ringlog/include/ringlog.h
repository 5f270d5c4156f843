/* ringlog: keeps the last few log lines in memory, to be printed after a failure. */
#ifndef RINGLOG_H
#define RINGLOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define RINGLOG_LINE_MAX 0x100
#define RINGLOG_DEFAULT_LINES 16

#if defined(__GNUC__)
#define RINGLOG_PRINTF(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#else
#define RINGLOG_PRINTF(format_index)
#endif

/* Logs the condition's own text when it does not hold. */
#define RINGLOG_CHECK(ring, condition)                                                             \
  do {                                                                                             \
    if (!(condition)) ring_add(ring, LEVEL_ERROR, "%s:%d: %s", __FILE__, __LINE__, #condition);    \
  } while (0)

enum level { LEVEL_DEBUG, LEVEL_INFO, LEVEL_ERROR };

struct ring;

struct ring *ring_new(size_t capacity);
void ring_free(struct ring *ring);

RINGLOG_PRINTF(3) void ring_add(struct ring *ring, enum level level, const char *format, ...);

/* Writes the lines of at least this level, oldest first. */
bool ring_dump(const struct ring *ring, enum level least, FILE *out);

#endif /* RINGLOG_H */
