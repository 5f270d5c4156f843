#include "bench/bench.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <archive.h>
#include <archive_entry.h>
#include <limits.h>

typedef struct {
  const BenchmarkSample *sample;
  const GeneratorOptions *options;
  size_t *slice_starts; // slice i is the file range [slice_starts[i], slice_starts[i + 1])
} CorpusGenerator;

static bool write_copy(struct archive *archive, const BenchmarkSample *sample, size_t file,
                       size_t copy) {
  char comment[64];
  size_t comment_size =
      (size_t)snprintf(comment, sizeof comment, "\n/* copy %zu of file %zu */\n", copy, file);
  size_t size = sample->files.sources[file].length;
  const char *path = sample->paths[file];
  struct archive_entry *entry = archive_entry_new();
  if (!entry) return false;
  archive_entry_set_pathname(entry, path + strspn(path, "/"));
  archive_entry_set_mode(entry, AE_IFREG | 0644);
  archive_entry_set_size(entry, (la_int64_t)(size + comment_size));
  bool written = archive_write_header(archive, entry) >= ARCHIVE_WARN &&
                 archive_write_data(archive, batch_get_source(&sample->files, file), size) >= 0 &&
                 archive_write_data(archive, comment, comment_size) >= 0;
  archive_entry_free(entry);
  return written;
}

static Status write_archive(void *context, size_t archive_index, size_t, Message *message) {
  const CorpusGenerator *generator = context;
  const GeneratorOptions *options = generator->options;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%06zu.%s", options->output_directory, archive_index,
           options->suffix);
  struct archive *archive = archive_write_new();
  if (!archive) return fail_no_memory(message);
  int filter = strcmp(options->suffix, "crate") == 0 ? ARCHIVE_FILTER_GZIP : ARCHIVE_FILTER_ZSTD;
  bool written = archive_write_set_format_gnutar(archive) == ARCHIVE_OK &&
                 archive_write_add_filter(archive, filter) == ARCHIVE_OK &&
                 archive_write_open_filename(archive, path) == ARCHIVE_OK;
  const size_t *range = &generator->slice_starts[archive_index % options->slice_count];
  for (size_t file = range[0]; written && file < range[1]; file++)
    written = write_copy(archive, generator->sample, file, archive_index / options->slice_count);
  written = written && archive_write_close(archive) == ARCHIVE_OK;
  if (!written) message_set(message, "%s: %s", path, strerror(archive_errno(archive)));
  archive_write_free(archive);
  return written ? STATUS_OK : STATUS_IO;
}

// Balances the slices by bytes, subject to each having at least one file.
static void partition_files(const Batch *files, size_t slices, size_t slice_starts[]) {
  size_t file = 0;
  for (size_t slice = 0; slice < slices; slice++) {
    slice_starts[slice] = file;
    size_t end = files->size * (slice + 1) / slices, later_slices = slices - slice - 1;
    file = min_size(file + 1, files->source_count);
    while (file + later_slices < files->source_count && files->sources[file].offset < end) file++;
  }
  slice_starts[slices] = file;
}

Status generate_archives(const BenchmarkSample *sample, const GeneratorOptions *options,
                         Message *message) {
  SCOPED_FREE size_t *slice_starts = calloc(options->slice_count + 1, sizeof *slice_starts);
  if (!slice_starts) return fail_no_memory(message);
  partition_files(&sample->files, options->slice_count, slice_starts);
  CorpusGenerator generator = {.sample = sample, .options = options, .slice_starts = slice_starts};
  return parallel_for(options->slice_count * options->copy_count, get_core_count(), write_archive,
                      &generator, message);
}
