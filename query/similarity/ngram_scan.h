// Hashes the token n-grams of every distinct content, on the scan engine. Comments are left out.
//
// An n-gram's hash depends on the language and on the text of its tokens, and is the same in every
// database. It is never 0. It has 61 bits of entropy, spread over all 64.
#pragma once

#include "query/scan/scan.h"
#include "query/similarity/job.h"

typedef struct {
  const LiveFile *files; // the files that have this content
  size_t file_count;
  SourceView source;
  const uint64_t *prefixes; // prefixes[i] is the polynomial hash of the first i tokens
  size_t token_count;
  uint64_t *ngrams; // ngrams[i] starts at token i; a source of fewer than n tokens has one
  size_t ngram_count;
  Buffer *scratch; // for the visitor; reused between sources
} HashedSource;

typedef struct {
  size_t ngram_length;
  bool ignore_identifiers; // give all identifiers the same hash
  unsigned decode_flags;   // those that `visit` needs in addition
  // Runs concurrently on any thread, and may overwrite source->ngrams.
  Status (*visit)(void *context, HashedSource *source, Message *message);
  void *context;
} NgramScan;

// `connection` must be in a transaction.
Status scan_ngrams(sqlite3 *connection, const NgramScan *scan, const SimilarityJob *job,
                   Message *message);
