// Manifest of an input: one entry per member, in archive order, with its MemberState.
//
// One thread at a time adds and classifies entries. Concurrently, any thread may call
// manifest_set_content and manifest_set_problem for the sources that it loads.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "ingest/classify/classifier.h"

#include <pthread.h>

typedef enum {
  MEMBER_STATE_IGNORED, // neither a source nor an archive
  MEMBER_STATE_SPECIAL, // also ignored, and has no content that a hard link could share
  MEMBER_STATE_SOURCE,
  MEMBER_STATE_LINK,    // a source with the content of entry `link_target`
  MEMBER_STATE_ARCHIVE, // its members follow it
  MEMBER_STATE_PROBLEM,
} MemberState;

typedef struct {
  MemberState state;
  uint32_t member_count; // of an archive, valid or corrupt
  uint32_t link_target;
  uint32_t problem; // an index into Manifest.problem_log
  // For each language, the index of the hard link that requires reading this member, or 0.
  uint32_t required_by[LANGUAGE_COUNT];
} ManifestEntry;

typedef struct {
  pthread_mutex_t lock;
  ManifestEntry *entries;
  PackageFile *files; // parallel to `entries`, until manifest_close compacts it
  size_t count, entry_capacity, file_capacity;
  InputProblem *problem_log, *problems;
  size_t log_count, log_capacity, problem_capacity;
  size_t revisit_count, retracted_count;
  Map by_path; // of the first `indexed_count` entries; most archives never need it
  size_t indexed_count;
  Map excluded_directories; // each with its final slash
  IgnoredKinds ignored_kinds;
  Arena strings;
  Classifier classifier;
} Manifest;

#define MANIFEST_EMPTY                                                                             \
  ((Manifest){.lock = PTHREAD_MUTEX_INITIALIZER, .classifier = CLASSIFIER_EMPTY})
void manifest_free(Manifest *manifest);

// Appends an entry for `path` in state MEMBER_STATE_IGNORED.
Status manifest_add(Manifest *manifest, const char *path, Message *message);

// Makes the last entry, which has a source's name, a hard link to the latest member at `target`.
Status manifest_set_link(Manifest *manifest, const char *target, Language language,
                         Message *message);

void manifest_set_content(Manifest *manifest, const Source *source);

[[gnu::format(printf, 6, 7)]] Status manifest_set_problem(Manifest *manifest, size_t entry,
                                                          const char *code, bool partial,
                                                          Message *message, const char *format,
                                                          ...);

// Makes manifest_close ignore every member whose path starts with `length` bytes of `path`.
Status manifest_exclude_directory(Manifest *manifest, const char *path, size_t length,
                                  Message *message);

// Makes manifest_close drop every entry that has been added so far.
void manifest_retract_entries(Manifest *manifest);

// Resolves links and duplicate paths, drops the members of corrupt archives, and adds the files,
// problems and ignored count to `result`. Only manifest_free may be called afterwards.
Status manifest_close(Manifest *manifest, ReadResult *result, Message *message);
