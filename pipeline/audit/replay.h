// Audits one stored source: rebuilds it, hashes it, lexes it again and compares the tokens.
#pragma once

#include "base/digest.h"
#include "pipeline/audit/audit.h"
#include "store/format/segment.h"

// The database's metadata for a source, stored outside its segment.
typedef struct {
  uint32_t source_index; // index in the segment
  uint64_t size, token_count;
  Digest sha256;
  bool transcoded;
  Digest original_sha256; // of the stored original bytes of a transcoded source
  uint64_t original_size;
} ExpectedSource;

// One thread's engines and buffers. Zero it before replayer_open, and close it even if that fails.
typedef struct {
  Engine *second_engine; // may be null
  EngineKind second_kind;
  Tokens reference_block;
  Buffer text;
  Batch batch;
} Replayer;

// `second_engine` is null, or an engine to run in addition to the reference lexer.
Status replayer_open(Replayer *replay, const EngineKind *second_engine, Message *message);
void replayer_close(Replayer *replay);

// `segment` must be fully decoded. On a mismatch, fills `finding` except for package, path and
// file_count; otherwise leaves its message null. It points into `replay` until the next call.
Status replay_source(Replayer *replay, Segment *segment, const ExpectedSource *expected,
                     AuditFinding *finding, Message *message);
