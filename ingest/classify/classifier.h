// Classifies the files of one package. It never reads more than a bounded prefix of a source.
//
// The classes of a content are known when it is loaded. Those of a path depend on the package's top
// directory and Cargo manifests, so they are added after the last member.
#pragma once

#include "ingest/classify/editions.h"
#include "ingest/read_result.h"

#include <pthread.h>

// Increment it when a rule changes, so that stored packages are read again.
enum { CLASSIFIER_VERSION = 4 };

typedef struct {
  EditionIndex editions; // the caller adds the manifests

  pthread_mutex_t lock; // guards the licenses
  TextSet license_texts;
  const char **licenses; // set by classifier_finish
  Arena strings;

  Buffer top_directory; // with its slash; the one that holds every member so far
  bool has_members;
} Classifier;

#define CLASSIFIER_EMPTY ((Classifier){.lock = PTHREAD_MUTEX_INITIALIZER})
void classifier_free(Classifier *classifier);

// Call it for each member of an archive, source or not, from one thread at a time.
void classifier_add_archive_member(Classifier *classifier, const char *path);

// Discards the members and manifests added so far.
void classifier_forget_members(Classifier *classifier);

// Sets `source->classes`. Thread-safe.
Status classifier_classify_source(Classifier *classifier, Source *source, Message *message);

// Converts `classes` that `origin` assigned, after its last source, to those of `classifier`.
Status classifier_import_classes(Classifier *classifier, const Classifier *origin,
                                 FileClasses *classes, Message *message);

// Completes the classes of `result->files`, and sets the result's `path_prefix` and `licenses`.
Status classifier_finish(Classifier *classifier, ReadResult *result, Message *message);
