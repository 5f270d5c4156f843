// Fills a lane program's inputs from stored tokens.
//
//   TRY(codebook_open(&codebook, &metrics, database, message));        // once
//   TRY(gatherer_load_segment(&gatherer, &codebook, view, message));   // per segment, any thread
//   TRY(source_open(&source, view, file->source, codebook.decode_flags, message));
//   gather_vector(&gatherer, &source, file, first, count, inputs);     // per vector of each file
//
// Each dictionary entry is mapped to a text code once, and a token takes the code of its entry.
// Both structures must be zero-initialized, and freed even after a failure.
#pragma once

#include "query/expression/metrics.h"
#include "query/scan/segment_cache.h"

typedef struct {
  int64_t id;
  uint32_t package, path;
} FileCodes;

// The text codes, shared by all threads.
typedef struct {
  const Metrics *metrics;
  unsigned decode_flags; // for the scan
  TextSet texts;         // the metrics' string literals, then any package names and paths
  FileCodes *files;      // sorted by id; null unless the program reads package or path
  size_t file_count, file_capacity;
} Codebook;

Status codebook_open(Codebook *codebook, const Metrics *metrics, Database *database,
                     Message *message);
void codebook_free(Codebook *codebook);

typedef struct {
  const Codebook *codebook;
  uint32_t *codes; // indexed by the segment's dictionary entry
  size_t code_capacity;
} FieldGatherer;

Status gatherer_load_segment(FieldGatherer *gatherer, const Codebook *codebook,
                             SegmentColumns *view, Message *message);
void gatherer_free(FieldGatherer *gatherer);

// Loads the columns of `count` tokens, starting at token index `first`, into `inputs`.
void gather_vector(const FieldGatherer *gatherer, const SourceView *source, const LiveFile *file,
                   uint32_t first, uint32_t count, LaneColumn inputs[]);
