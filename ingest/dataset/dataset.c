#include "ingest/dataset/dataset.h"

#include "base/cleanup.h"
#include "ingest/dataset/row_parser.h"
#include "ingest/dataset/row_splitter.h"
#include "ingest/paths.h"

#include <inttypes.h>

enum {
  // Each row counts as this many more bytes, so that short rows also fill a buffer.
  ROW_FILL_BYTES = 256,
  // An input with this many bad rows, and BAD_ROW_RATIO of them per valid row, is not a data set.
  MAX_BAD_ROWS = 10000,
  BAD_ROW_RATIO = 10,
};

typedef struct {
  uint64_t number;
  const char *package; // null if it is unknown, or without a package column
  size_t next_entry;   // of the same package, or 0
  bool is_cargo_manifest;
  CargoManifest cargo_manifest;
} RowRecord;

typedef struct {
  size_t first_entry, last_entry, entry_count;
} RowGroup;

struct Dataset {
  RowSplitter splitter;
  const IngestOptions *options;
  Manifest *manifest; // its lock guards the fields below, until dataset_finish
  RowRecord *rows;    // parallel to the manifest's entries
  size_t row_capacity;
  uint64_t valid_row_count, bad_row_count, first_bad_row;
  Message first_error;
  RowGroup *groups; // by package
  size_t group_count, group_capacity;
};

Status dataset_open(ByteStream *stream, UnpackQuota *quota, Manifest *manifest, Dataset **dataset,
                    Message *message) {
  Dataset *self = *dataset = malloc(sizeof *self);
  if (!self) return fail_no_memory(message);
  *self = (Dataset){.options = quota->options, .manifest = manifest};
  return row_splitter_open(&self->splitter, stream, quota, message);
}

void dataset_close(Dataset *dataset) {
  if (!dataset) return;
  free(dataset->rows);
  free(dataset->groups);
  free(dataset);
}

static Status add_row(Dataset *self, size_t *entry, Message *message) {
  *entry = self->manifest->count;
  TRY(manifest_add(self->manifest, "", message));
  SCOPED_LOCK(&self->manifest->lock);
  if (!ARRAY_RESERVE(self->rows, self->row_capacity, *entry + 1)) return fail_no_memory(message);
  self->rows[*entry] = (RowRecord){.number = self->splitter.row_number};
  return STATUS_OK;
}

// Counts a bad row, and names its entry "row N". `reason` gets the same prefix.
static Status count_bad_row(Dataset *self, size_t entry, Message *reason, Message *message) {
  SCOPED_LOCK(&self->manifest->lock);
  uint64_t number = self->rows[entry].number;
  const char *path = arena_printf(&self->manifest->strings, "row %" PRIu64, number);
  if (!path) return fail_no_memory(message);
  self->manifest->files[entry].path = path;
  Message cause = *reason;
  message_set(reason, "%s %s", path, cause.text);
  if (self->bad_row_count++ == 0 || number < self->first_bad_row) {
    self->first_bad_row = number;
    self->first_error = *reason;
  }
  if (self->bad_row_count < MAX_BAD_ROWS + BAD_ROW_RATIO * self->valid_row_count) return STATUS_OK;
  return fail(message, STATUS_CORRUPT, "nearly every row is bad: %s", self->first_error.text);
}

static Status reject_row(Dataset *self, size_t entry, Status cause, Message reason,
                         Message *message) {
  TRY(count_bad_row(self, entry, &reason, message));
  return manifest_set_problem(self->manifest, entry, get_problem_code(cause), true, message, "%s",
                              reason.text);
}

static Message describe_size_limit(const IngestOptions *options) {
  Message reason;
  message_set(&reason, "is larger than %" PRIu64 " bytes; --max-file-size raises the limit",
              options->max_file_size);
  return reason;
}

Status dataset_fill(Dataset *dataset, ReadBuffer *buffer, bool *has_more, Message *message) {
  *has_more = true;
  for (size_t overhead = 0; buffer->bytes.size + overhead < READ_BUFFER_BYTES;
       overhead += ROW_FILL_BYTES) {
    PendingSource row = {.offset = buffer->bytes.size};
    SplitResult result;
    TRY(row_splitter_next(&dataset->splitter, &buffer->bytes, &result, message));
    *has_more = result != SPLIT_END;
    if (!*has_more) break;
    row.size = buffer->bytes.size - row.offset;
    TRY(add_row(dataset, &row.entry, message));
    TRY(result == SPLIT_ROW ? read_buffer_add(buffer, row, message)
                            : reject_row(dataset, row.entry, STATUS_LIMIT,
                                         describe_size_limit(dataset->options), message));
  }
  return STATUS_OK;
}

typedef struct {
  Buffer unescaped, package, path;
} RowNames;

static void free_row_names(RowNames *names) {
  buffer_free(&names->unescaped);
  buffer_free(&names->package);
  buffer_free(&names->path);
}

// Returns `field` as a string of valid UTF-8 in `escaped`, or null when out of memory.
static const char *escape_field(RowField field, Buffer *scratch, Buffer *escaped) {
  scratch->size = escaped->size = 0;
  if (field.size) buffer_append(scratch, field.bytes, field.size);
  buffer_append(scratch, "", 1);
  if (scratch->failed) return nullptr;
  path_escape(escaped, (const char *)scratch->bytes);
  return escaped->failed ? nullptr : (const char *)escaped->bytes;
}

// Names the entry of a valid row. Sets `source->path` unless the file is ignored.
static Status classify_row(Dataset *self, const RowField *fields, RowNames *names,
                           PendingSource *source, Message *message) {
  const char *package = escape_field(fields[ROW_PACKAGE], &names->unescaped, &names->package);
  const char *path = escape_field(fields[ROW_PATH], &names->unescaped, &names->path);
  if (!package || !path) return fail_no_memory(message);
  while (path[0] == '.' && path[1] == '/') path += 1 + strspn(path + 1, "/");
  bool is_cache = path_is_excluded_by_default(path, self->options);
  bool is_source = path_classify(path, self->options, &source->language) == PATH_SOURCE &&
                   !is_cache && !path_is_excluded(path, self->options);
  bool is_cargo = !is_source && is_cargo_manifest(path);
  Text content = {fields[ROW_CONTENT].bytes, fields[ROW_CONTENT].size};
  CargoManifest cargo_manifest = is_cargo && content.size <= MAX_CARGO_MANIFEST_BYTES
                                     ? cargo_manifest_parse(content)
                                     : (CargoManifest){};

  Manifest *manifest = self->manifest;
  SCOPED_LOCK(&manifest->lock);
  Text *workspace = &cargo_manifest.workspace_path; // it points into the read buffer
  if (workspace->bytes) {
    workspace->bytes = (uint8_t *)arena_copy(&manifest->strings, workspace->bytes, workspace->size);
    if (!workspace->bytes) return fail_no_memory(message);
  }
  self->rows[source->entry].is_cargo_manifest = is_cargo;
  self->rows[source->entry].cargo_manifest = cargo_manifest;
  self->valid_row_count++;
  if (*package) {
    package = arena_copy(&manifest->strings, package, names->package.size);
    if (!package) return fail_no_memory(message);
    self->rows[source->entry].package = package;
  }
  if (is_source || is_cargo) {
    path = arena_copy(&manifest->strings, path, strlen(path));
    if (!path) return fail_no_memory(message);
    manifest->files[source->entry].path = path;
  }
  if (!is_source) {
    manifest->ignored_kinds
        .counts[is_cache ? IGNORED_CACHE : path_get_ignored_kind(path, self->options)]++;
    return STATUS_OK;
  }
  source->path = path;
  manifest->entries[source->entry].state = MEMBER_STATE_SOURCE;
  manifest->files[source->entry].language = source->language;
  return STATUS_OK;
}

Status dataset_parse_rows(Dataset *dataset, ReadBuffer *buffer, Message *message) {
  SCOPED(row_parser_close) RowParser parser = {};
  SCOPED(free_row_names) RowNames names = {};
  TRY(row_parser_open(&parser, dataset->splitter.is_binary, dataset->options, message));
  size_t row_count = buffer->pending_count;
  buffer->pending_count = 0;
  for (size_t i = 0; i < row_count; i++) {
    PendingSource source = buffer->pending[i];
    RowField fields[ROW_FIELD_COUNT];
    Status status = row_parser_parse(&parser, buffer->bytes.bytes + source.offset, source.size,
                                     fields, message);
    if (status == STATUS_NO_MEMORY || status == STATUS_ENGINE) return status;
    if (status != STATUS_OK) {
      TRY(reject_row(dataset, source.entry, status, *message, message));
      continue;
    }
    TRY(classify_row(dataset, fields, &names, &source, message));
    if (!source.path) continue;
    source.offset = (size_t)(fields[ROW_CONTENT].bytes - buffer->bytes.bytes);
    source.size = fields[ROW_CONTENT].size;
    if (source.size <= dataset->options->max_file_size)
      buffer->pending[buffer->pending_count++] = source;
    else
      TRY(manifest_set_problem(dataset->manifest, source.entry, "limit", true, message, "it %s",
                               describe_size_limit(dataset->options).text));
  }
  return STATUS_OK;
}

// Links the entries of each package into a list.
static Status group_rows(Dataset *self, Message *message) {
  SCOPED(map_free) Map indices = {};
  if (!ARRAY_RESERVE(self->groups, self->group_capacity, 1)) return fail_no_memory(message);
  self->groups[self->group_count++] = (RowGroup){};
  for (size_t entry = 0; entry < self->manifest->count; entry++) {
    const char *package = self->rows[entry].package;
    size_t index = package ? map_get(&indices, package) : 0;
    if (index == MAP_ABSENT) {
      index = self->group_count;
      if (!ARRAY_RESERVE(self->groups, self->group_capacity, index + 1) ||
          !map_put(&indices, package, index))
        return fail_no_memory(message);
      self->groups[self->group_count++] = (RowGroup){};
    }
    RowGroup *group = &self->groups[index];
    *(group->entry_count++ ? &self->rows[group->last_entry].next_entry : &group->first_entry) =
        entry;
    group->last_entry = entry;
  }
  return STATUS_OK;
}

// Rows with equal paths are distinct files, so each after the first is stored as "row-N/PATH".
static Status rename_duplicate_paths(Dataset *self, const RowGroup *group, Message *message) {
  SCOPED(map_free) Map paths = {};
  Manifest *manifest = self->manifest;
  for (size_t i = 0, entry = group->first_entry; i < group->entry_count;
       i++, entry = self->rows[entry].next_entry) {
    if (manifest->entries[entry].state != MEMBER_STATE_SOURCE) continue;
    const char *path = manifest->files[entry].path;
    while (path && map_get(&paths, path) != MAP_ABSENT)
      path = arena_printf(&manifest->strings, "row-%" PRIu64 "/%s", self->rows[entry].number, path);
    if (!path || !map_put(&paths, path, 0)) return fail_no_memory(message);
    manifest->files[entry].path = path;
  }
  return STATUS_OK;
}

// Closes `manifest`, which has the entries of `group`.
static Status close_group(const Dataset *self, const RowGroup *group, Manifest *manifest,
                          ReadResult *result, Message *message) {
  for (size_t i = 0, entry = group->first_entry; i < group->entry_count;
       i++, entry = self->rows[entry].next_entry) {
    if (!self->rows[entry].is_cargo_manifest) continue;
    const char *path = self->manifest->files[entry].path;
    Text directory = {(const uint8_t *)path, (size_t)(path_get_basename(path) - path)};
    if (!edition_index_add(&manifest->classifier.editions, directory,
                           self->rows[entry].cargo_manifest))
      return fail_no_memory(message);
  }
  return manifest_close(manifest, result, message);
}

Status dataset_finish(Dataset *dataset, ReadResult *result, Message *message) {
  if (dataset->bad_row_count > 0 && dataset->valid_row_count == 0)
    return fail(message, STATUS_CORRUPT, "no row is valid: %s", dataset->first_error.text);
  TRY(group_rows(dataset, message));
  for (size_t i = 0; i < dataset->group_count; i++)
    TRY(rename_duplicate_paths(dataset, &dataset->groups[i], message));
  result->bad_row_count = dataset->bad_row_count;
  if (dataset->group_count == 1)
    return close_group(dataset, dataset->groups, dataset->manifest, result, message);
  result->ignored_kinds = dataset->manifest->ignored_kinds;
  result->dataset = dataset;
  return STATUS_OK;
}

size_t dataset_get_package_count(const Dataset *dataset) { return dataset->group_count; }

Status dataset_get_package(const Dataset *dataset, size_t index, const char **name,
                           Manifest *manifest, ReadResult *result, Message *message) {
  const RowGroup *group = &dataset->groups[index];
  const Manifest *all_rows = dataset->manifest;
  *name = index ? dataset->rows[group->first_entry].package : "";
  for (size_t i = 0, entry = group->first_entry; i < group->entry_count;
       i++, entry = dataset->rows[entry].next_entry) {
    TRY(manifest_add(manifest, "", message));
    manifest->files[i] = all_rows->files[entry];
    TRY(classifier_import_classes(&manifest->classifier, &all_rows->classifier,
                                  &manifest->files[i].classes, message));
    manifest->entries[i] = all_rows->entries[entry];
    if (manifest->entries[i].state != MEMBER_STATE_PROBLEM) continue;
    const InputProblem *problem = &all_rows->problem_log[manifest->entries[i].problem];
    TRY(manifest_set_problem(manifest, i, problem->code, problem->partial, message, "%s",
                             problem->message));
  }
  *result = (ReadResult){.bad_row_count = dataset->bad_row_count};
  return close_group(dataset, group, manifest, result, message);
}
