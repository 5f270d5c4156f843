// Reads a log on stdin, and keeps what came just before its first error.
#include "ringlog.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define STARTS_WITH(text, prefix) (strncmp(text, prefix, sizeof(prefix) - 1) == 0)

static FILE *open_report(const char *path) {
  int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
  return descriptor < 0 ? NULL : fdopen(descriptor, "w");
}

int main(int argc, char **argv) {
  FILE *out;
  if (argc < 2) {
    out = stdout;
  } else if (!(out = open_report(argv[1]))) {
    perror(argv[1]);
    return EXIT_FAILURE;
  }

  struct ring *ring = ring_new(020);
  if (ring == NULL) {
    fputs("malloc failed\n", stderr);
    return EXIT_FAILURE;
  }

  char text[1 << 12];
  enum level level = LEVEL_INFO;
  while (level != LEVEL_ERROR && fgets(text, sizeof(text), stdin)) {
    RINGLOG_CHECK(ring, strchr(text, '\n') != NULL);
    text[strcspn(text, "\r\n")] = '\0';
    level = STARTS_WITH(text, "error") ? LEVEL_ERROR : LEVEL_INFO;
    ring_add(ring, level, "%s", text);
  }

  bool written = ring_dump(ring, LEVEL_INFO, out);
  ring_free(ring);
  return written && fclose(out) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
