#include "ingest/manifest.h"

#include "base/cleanup.h"

#include <stdarg.h>
#include <stdio.h>

void manifest_free(Manifest *manifest) {
  free(manifest->entries);
  free(manifest->files);
  free(manifest->problem_log);
  free(manifest->problems);
  map_free(&manifest->by_path);
  map_free(&manifest->excluded_directories);
  arena_free(&manifest->strings);
  classifier_free(&manifest->classifier);
  pthread_mutex_destroy(&manifest->lock);
}

Status manifest_add(Manifest *manifest, const char *path, Message *message) {
  SCOPED_LOCK(&manifest->lock);
  size_t index = manifest->count;
  const char *copy = arena_copy(&manifest->strings, path, strlen(path));
  if (!copy || index >= UINT32_MAX ||
      !ARRAY_RESERVE(manifest->entries, manifest->entry_capacity, index + 1) ||
      !ARRAY_RESERVE(manifest->files, manifest->file_capacity, index + 1))
    return fail_no_memory(message);
  manifest->entries[index] = (ManifestEntry){.state = MEMBER_STATE_IGNORED};
  manifest->files[manifest->count++] = (PackageFile){.path = copy};
  return STATUS_OK;
}

void manifest_set_content(Manifest *manifest, const Source *source) {
  SCOPED_LOCK(&manifest->lock);
  PackageFile *file = &manifest->files[source->manifest_entry];
  file->size = source->original_size;
  file->sha256 = source->sha256;
  file->key = source->key;
  file->classes = source->classes;
}

Status manifest_set_problem(Manifest *manifest, size_t entry, const char *code, bool partial,
                            Message *message, const char *format, ...) {
  Message cause;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause.text, sizeof cause.text, format, arguments);
  va_end(arguments);

  SCOPED_LOCK(&manifest->lock);
  const char *text = arena_copy(&manifest->strings, cause.text, strlen(cause.text));
  size_t index = manifest->log_count;
  if (!text || !ARRAY_RESERVE(manifest->problem_log, manifest->log_capacity, index + 1))
    return fail_no_memory(message);
  manifest->entries[entry].state = MEMBER_STATE_PROBLEM;
  manifest->entries[entry].problem = (uint32_t)manifest->log_count++;
  manifest->problem_log[index] = (InputProblem){manifest->files[entry].path, code, text, partial,
                                                manifest->files[entry].sha256};
  return STATUS_OK;
}

static void set_link_target(Manifest *manifest, uint32_t link, uint32_t target, Language language) {
  ManifestEntry *entry = &manifest->entries[link];
  // A link to a link resolves to the member that has the data.
  if (manifest->entries[target].state == MEMBER_STATE_LINK)
    target = manifest->entries[target].link_target;
  ManifestEntry *data = &manifest->entries[target];
  if (data->state == MEMBER_STATE_SPECIAL) return;
  manifest->files[link].language = language;
  *entry = (ManifestEntry){.state = MEMBER_STATE_LINK, .link_target = target};
  if (data->state == MEMBER_STATE_PROBLEM || data->state == MEMBER_STATE_ARCHIVE) return;
  if (data->state == MEMBER_STATE_SOURCE && manifest->files[target].language == language) return;
  if (data->required_by[language] == 0) {
    data->required_by[language] = link;
    manifest->revisit_count++;
  }
}

Status manifest_set_link(Manifest *manifest, const char *target, Language language,
                         Message *message) {
  size_t link = manifest->count - 1;
  for (; manifest->indexed_count < link; manifest->indexed_count++)
    if (!map_put(&manifest->by_path, manifest->files[manifest->indexed_count].path,
                 manifest->indexed_count))
      return fail_no_memory(message);
  size_t target_index = map_get(&manifest->by_path, target);
  if (target_index == MAP_ABSENT)
    return manifest_set_problem(manifest, link, "unreadable", true, message,
                                "it is a hard link to %s, which is not in the archive", target);
  SCOPED_LOCK(&manifest->lock);
  set_link_target(manifest, (uint32_t)link, (uint32_t)target_index, language);
  return STATUS_OK;
}

static Status resolve_link(Manifest *manifest, size_t link, Message *message) {
  PackageFile *file = &manifest->files[link];
  size_t target = manifest->entries[link].link_target;
  size_t reading_link = manifest->entries[target].required_by[file->language];
  const PackageFile *data = &manifest->files[reading_link ? reading_link : target];
  if (!digest_is_set(&data->key))
    return manifest_set_problem(manifest, link, "unreadable", true, message,
                                "it is a hard link to %s, which could not be read%s",
                                manifest->files[target].path,
                                manifest->revisit_count ? " a second time from a pipe" : "");
  *file =
      (PackageFile){file->path, file->language, data->size, data->sha256, data->key, data->classes};
  return STATUS_OK;
}

// Returns the index of the entry after `index`, skipping the members of a corrupt archive.
static size_t get_next_index(const Manifest *manifest, size_t index) {
  const ManifestEntry *entry = &manifest->entries[index];
  return index + 1 + (entry->state == MEMBER_STATE_PROBLEM ? entry->member_count : 0);
}

static bool is_file(const ManifestEntry *entry) {
  return entry->state == MEMBER_STATE_SOURCE || entry->state == MEMBER_STATE_LINK;
}

// As in archive extraction, the last member with a given path replaces the earlier ones.
static Status resolve_paths(Manifest *manifest, Message *message) {
  SCOPED(map_free) Map by_path = {};
  for (size_t index = 0; index < manifest->count; index = get_next_index(manifest, index)) {
    if (manifest->entries[index].state == MEMBER_STATE_LINK)
      TRY(resolve_link(manifest, index, message));
    if (!is_file(&manifest->entries[index])) continue;
    size_t earlier = map_get(&by_path, manifest->files[index].path);
    if (earlier != MAP_ABSENT)
      TRY(manifest_set_problem(manifest, earlier, "duplicate", false, message,
                               "a later member has the same path, and is the one stored"));
    if (!map_put(&by_path, manifest->files[index].path, index)) return fail_no_memory(message);
  }
  return STATUS_OK;
}

Status manifest_exclude_directory(Manifest *manifest, const char *path, size_t length,
                                  Message *message) {
  SCOPED_FREE char *copy = strndup(path, length);
  return copy && map_put(&manifest->excluded_directories, copy, 0) ? STATUS_OK
                                                                   : fail_no_memory(message);
}

static Status ignore_excluded_directories(Manifest *manifest, Message *message) {
  for (size_t index = 0; index < manifest->count; index++) {
    ManifestEntry *entry = &manifest->entries[index];
    if (!is_file(entry) && entry->state != MEMBER_STATE_PROBLEM) continue;
    SCOPED_FREE char *path = strdup(manifest->files[index].path);
    if (!path) return fail_no_memory(message);
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
      slash[1] = '\0';
      if (map_get(&manifest->excluded_directories, path) == MAP_ABSENT) continue;
      entry->state = MEMBER_STATE_IGNORED;
      manifest->ignored_kinds.counts[IGNORED_CACHE]++;
      break;
    }
  }
  return STATUS_OK;
}

void manifest_retract_entries(Manifest *manifest) {
  classifier_forget_members(&manifest->classifier);
  manifest->retracted_count = manifest->count;
  manifest->ignored_kinds = (IgnoredKinds){};
  map_free(&manifest->excluded_directories);
  manifest->excluded_directories = (Map){};
}

Status manifest_close(Manifest *manifest, ReadResult *result, Message *message) {
  // An archive's own entry is neither a file, a problem nor an ignored member.
  for (size_t index = 0; index < manifest->retracted_count; index++)
    manifest->entries[index].state = MEMBER_STATE_ARCHIVE;
  if (manifest->excluded_directories.keys.count)
    TRY(ignore_excluded_directories(manifest, message));
  result->ignored_kinds = manifest->ignored_kinds;
  TRY(resolve_paths(manifest, message));
  if (!ARRAY_RESERVE(manifest->problems, manifest->problem_capacity, manifest->log_count))
    return fail_no_memory(message);
  result->files = manifest->files;
  result->problems = manifest->problems;
  for (size_t index = 0; index < manifest->count; index = get_next_index(manifest, index)) {
    const ManifestEntry *entry = &manifest->entries[index];
    if (is_file(entry))
      result->files[result->file_count++] = manifest->files[index];
    else if (entry->state == MEMBER_STATE_PROBLEM)
      result->problems[result->problem_count++] = manifest->problem_log[entry->problem];
    else if (entry->state != MEMBER_STATE_ARCHIVE)
      result->ignored_count++;
  }
  return classifier_finish(&manifest->classifier, result, message);
}
