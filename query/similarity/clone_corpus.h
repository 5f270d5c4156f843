// The hashed files in which clones are sought. Token offsets here do not count comments.
//
// A window is a sequence of `min_tokens` tokens. Its minimizer is the lowest hash among its n-grams
// of half that length. Equal windows have equal minimizers, and consecutive windows usually share
// one, so runs of windows partition the search at a few percent of the cost of single windows.
#pragma once

#include "base/arena.h"
#include "query/similarity/ngram_scan.h"
#include "query/similarity/spill_store.h"

typedef struct {
  uint64_t minimizer;
  uint32_t first, count; // offset and number of the consecutive windows that have it
} WindowRun;

typedef struct {
  int64_t id;
  const char *package, *path;
  bool is_other; // in the database to compare against
  uint32_t token_count, run_count, line_count, table_count;
  // The records exist only if the file has a window.
  SpillRecord prefixes; // token_count + 1 polynomial hashes
  SpillRecord runs;     // WindowRun
  SpillRecord lines;    // per line, the uint32_t offset of the first token on a later line
  SpillRecord tables;   // IndexRange: maximal runs of literals and punctuators longer than a window
} CloneFile;

// A file index in the high half and a token offset in the low half.
typedef uint64_t TokenAddress;

typedef struct {
  size_t min_tokens; // at least 1
  bool ignore_identifiers;
  Database *other; // if not null, find only the clones that both databases contain
} CloneOptions;

typedef struct {
  CloneOptions options;
  CloneFile *files; // sorted by `is_other`, package and path
  size_t file_count, file_capacity;
  Arena names;
  SpillStore prefix_store, detail_store;
  pthread_mutex_t lock; // guards `files` while they are collected
  bool is_reading_other;
} CloneCorpus;

// Uses 13/16 of job->memory_bytes. The caller frees `corpus`, even after a failure.
Status clone_corpus_collect(CloneCorpus *corpus, Database *database, CloneOptions options,
                            const SimilarityJob *job, Message *message);
void clone_corpus_free(CloneCorpus *corpus);

static inline const CloneFile *clone_corpus_get_file(const CloneCorpus *corpus,
                                                     TokenAddress address) {
  return &corpus->files[address >> 32];
}

// Reads single values of a corpus on one thread. After an error, reads return 0 and `status` keeps
// the error, so that a loop needs only one check.
typedef struct {
  const CloneCorpus *corpus;
  Buffer scratch;
  Status status;
  Message message;
} CorpusReader;

void corpus_reader_free(CorpusReader *reader);
Status corpus_reader_check(const CorpusReader *reader, Message *message);

uint64_t corpus_read_spilled_prefix(CorpusReader *reader, const CloneFile *file, size_t offset);

// The hash of the file's first `offset` tokens.
static inline uint64_t corpus_read_prefix(CorpusReader *reader, const CloneFile *file,
                                          size_t offset) {
  const uint64_t *prefixes = (const uint64_t *)file->prefixes.bytes;
  return prefixes ? prefixes[offset] : corpus_read_spilled_prefix(reader, file, offset);
}

// The line on which the token starts.
uint32_t corpus_find_line(CorpusReader *reader, TokenAddress address);

// The end offset of the table of literals that contains the token, or 0.
uint32_t corpus_find_table_end(CorpusReader *reader, TokenAddress address);
