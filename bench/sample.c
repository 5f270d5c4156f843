#include "bench/sample.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <sys/stat.h>

static Status read_file(const char *path, Buffer *text, Message *message) {
  FILE *file = fopen(path, "rb");
  if (!file) return fail_errno(message, path);
  struct stat metadata;
  text->size = 0;
  bool succeeded =
      fstat(fileno(file), &metadata) == 0 && buffer_reserve(text, (size_t)metadata.st_size + 1);
  if (succeeded) text->size = fread(text->bytes, 1, (size_t)metadata.st_size, file);
  succeeded = succeeded && text->size == (size_t)metadata.st_size;
  fclose(file);
  return succeeded ? STATUS_OK : fail(message, STATUS_IO, "%s: cannot be read", path);
}

Status sample_read(BenchmarkSample *sample, FILE *list, Message *message) {
  SCOPED(buffer_free) Buffer text = {};
  SCOPED_FREE char *line = nullptr;
  size_t line_capacity = 0;
  while (getline(&line, &line_capacity, list) > 0) {
    line[strcspn(line, "\n")] = '\0';
    size_t index = sample->files.source_count;
    TRY(read_file(line, &text, message));
    if (!ARRAY_RESERVE(sample->paths, sample->path_capacity, index + 1))
      return fail_no_memory(message);
    TRY(batch_add(&sample->files, text.bytes, text.size, message));
    sample->paths[index] = take_pointer(&line); // getline allocates the next one
  }
  // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the analyzer does not model the cleanup attribute
  if (count_source_bytes(&sample->files)) return STATUS_OK;
  return fail(message, STATUS_USAGE, "the file list contains no source bytes");
}

void sample_free(BenchmarkSample *sample) {
  for (size_t i = 0; i < sample->files.source_count; i++) free(sample->paths[i]);
  free(sample->paths);
  batch_free(&sample->files);
}

Status sample_fill_batch(const BenchmarkSample *sample, size_t *next_file, size_t bytes,
                         Batch *batch, Message *message) {
  const Batch *files = &sample->files;
  batch_clear(batch);
  batch->language = files->language;
  TRY(batch_reserve(batch, bytes, message));
  for (size_t filled = 0; filled < bytes; *next_file = (*next_file + 1) % files->source_count) {
    size_t length = files->sources[*next_file].length;
    TRY(batch_add(batch, batch_get_source(files, *next_file), length, message));
    filled += length;
  }
  return STATUS_OK;
}

size_t count_source_bytes(const Batch *batch) {
  size_t bytes = 0;
  for (size_t i = 0; i < batch->source_count; i++) bytes += batch->sources[i].length;
  return bytes;
}
