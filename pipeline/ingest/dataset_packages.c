#include "pipeline/ingest/dataset_packages.h"

#include "ingest/dataset/dataset.h"
#include "ingest/dataset/row.h"

// Values of DatasetNames.by_name other than indices into IngestRecorder.stored.
constexpr size_t NAME_CLAIMED = MAP_ABSENT - 1;
constexpr size_t NAME_OF_INPUT = MAP_ABSENT - 2;

static Status index_names(IngestRecorder *recorder, Message *message) {
  DatasetNames *names = &recorder->dataset_names;
  if (names->by_name.keys.count) return STATUS_OK;
  bool is_allocated = true;
  for (size_t i = 0; i < recorder->stored.count && is_allocated; i++)
    is_allocated = map_put(&names->by_name, recorder->stored.packages[i].name, i) &&
                   map_put(&names->by_origin, recorder->stored.packages[i].origin, i);
  for (size_t i = 0; i < recorder->plan.input_count && is_allocated; i++) {
    const Input *input = &recorder->plan.inputs[i];
    is_allocated =
        map_put(&names->by_name, input->name, input->replaces ? NAME_CLAIMED : NAME_OF_INPUT);
  }
  return is_allocated ? STATUS_OK : fail_no_memory(message);
}

// Returns the unclaimed stored package called `name`, or null.
static const StoredPackage *find_stored_package(const IngestRecorder *recorder, const char *name) {
  size_t index = map_get(&recorder->dataset_names.by_name, name);
  return index < recorder->stored.count ? &recorder->stored.packages[index] : nullptr;
}

static bool has_same_input(const StoredPackage *stored, const Fingerprint *fingerprint) {
  return stored && digest_equal(&stored->fingerprint.content, &fingerprint->content);
}

static bool is_name_available(const IngestRecorder *recorder, const InputResult *result,
                              const char *name) {
  size_t index = map_get(&recorder->dataset_names.by_name, name);
  return index == MAP_ABSENT ||
         (index == NAME_OF_INPUT && strcmp(name, result->input->name) == 0) ||
         has_same_input(find_stored_package(recorder, name), &result->read_result->fingerprint);
}

// Returns the stored package with `origin`, or null. An unnamed pipe has no identity.
static const StoredPackage *find_previous_version(const IngestRecorder *recorder,
                                                  const Input *input, const char *origin) {
  size_t index = map_get(&recorder->dataset_names.by_origin, origin);
  bool is_named = input->named && strcmp(input->name, UNNAMED_STREAM) != 0;
  if (index == MAP_ABSENT || (input->kind == INPUT_PIPE && !is_named)) return nullptr;
  return find_stored_package(recorder, recorder->stored.packages[index].name);
}

// Sets the name, origin and predecessor of `package`. Leaves its name null if it `is_empty` and
// there is no package to replace.
static Status claim_name(IngestRecorder *recorder, const InputResult *result, const char *value,
                         bool is_empty, Arena *strings, Input *package, Message *message) {
  const Input *input = result->input;
  SCOPED_LOCK(&recorder->lock);
  TRY(index_names(recorder, message));
  package->origin = input->kind == INPUT_PIPE
                        ? arena_printf(strings, "%s=-!/%s", input->named ? input->name : "", value)
                        : arena_printf(strings, "%s!/%s", input->origin, value);
  if (!package->origin) return fail_no_memory(message);
  const StoredPackage *previous = find_previous_version(recorder, input, package->origin);
  if (is_empty && !previous) return STATUS_OK;
  const char *preferred = previous ? previous->name : *value ? value : input->name;
  char *name = arena_copy(strings, preferred, strlen(preferred));
  for (size_t number = 2; name && !previous && !is_name_available(recorder, result, name); number++)
    name = arena_printf(strings, "%s~%zu", preferred, number);
  if (!name) return fail_no_memory(message);
  package->name = name;
  package->replaces = find_stored_package(recorder, name);
  package->renamed = !package->replaces && strcmp(name, preferred) != 0;
  return map_put(&recorder->dataset_names.by_name, name, NAME_CLAIMED) ? STATUS_OK
                                                                       : fail_no_memory(message);
}

// Deducts the package's files from `files_lexed`, which is known only for the entire input.
static Status record_package(IngestRecorder *recorder, const InputResult *result, size_t index,
                             uint64_t *files_lexed, Message *message) {
  SCOPED(manifest_free) Manifest manifest = MANIFEST_EMPTY;
  SCOPED(arena_free) Arena strings = {};
  ReadResult rows;
  const char *value;
  TRY(dataset_get_package(result->read_result->dataset, index, &value, &manifest, &rows, message));
  // Without a size and a stat hash, no input is skipped because of this package: an interrupted
  // run may have stored only some of the input's packages.
  const Fingerprint *fingerprint = &result->read_result->fingerprint;
  rows.fingerprint = (Fingerprint){fingerprint->options, .content = fingerprint->content};

  Input package = {.kind = result->input->kind, .path = result->input->path};
  bool is_empty = rows.file_count == 0 && rows.problem_count == 0;
  TRY(claim_name(recorder, result, value, is_empty, &strings, &package, message));
  if (!package.name) {
    SCOPED_LOCK(&recorder->lock);
    recorder->summary->files_ignored += rows.ignored_count;
    return STATUS_OK;
  }
  bool is_unchanged = !recorder->request->force && rows.problem_count == 0 &&
                      has_same_input(package.replaces, fingerprint) &&
                      digest_equal(&package.replaces->fingerprint.options, &fingerprint->options);
  InputResult package_result = {&package, STATUS_OK, .read_result = is_unchanged ? nullptr : &rows};
  if (!is_unchanged) package_result.files_lexed = min_size(*files_lexed, rows.file_count);
  *files_lexed -= package_result.files_lexed;
  return recorder_add_result(recorder, &package_result, message);
}

Status record_dataset_packages(IngestRecorder *recorder, const InputResult *result,
                               Message *message) {
  const Input *input = result->input;
  const ReadResult *read_result = result->read_result;
  pthread_mutex_lock(&recorder->lock);
  ignored_kinds_add(&recorder->summary->ignored_kinds, &read_result->ignored_kinds);
  pthread_mutex_unlock(&recorder->lock);
  // Clears an earlier failure of the input. No package has the name that is passed.
  PackageRecord failure = {.name = input->replaces ? "" : input->name,
                           .origin = input->origin,
                           .fingerprint = &read_result->fingerprint,
                           .fingerprint_size = sizeof read_result->fingerprint};
  TRY(writer_refresh_package(recorder->writer, &failure, message));
  uint64_t files_lexed = result->files_lexed;
  // Package 0 is last, so that a value takes precedence over the input's name.
  size_t count = dataset_get_package_count(read_result->dataset);
  for (size_t i = 1; i <= count; i++)
    TRY(record_package(recorder, result, i % count, &files_lexed, message));
  return STATUS_OK;
}
