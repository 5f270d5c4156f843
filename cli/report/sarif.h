// Writes a log in SARIF 2.1.0, with one run.
//
//   SarifLog log = {&text};
//   sarif_add_rule(&log, "unchecked-malloc", "warning", "A description"); // before any result
//   sarif_add_result(&log, &result);
//   sarif_finish(&log, true);
//
// It only appends to `text`, so the caller may write out and clear that between calls.
#pragma once

#include "base/memory.h"

typedef struct {
  Buffer *text;
  size_t rule_count, result_count;
} SarifLog;

// Any string after `message` may be null, and an unknown number is 0.
typedef struct {
  const char *rule_id, *level, *message;
  const char *package, *path, *function;
  uint32_t line, character_col, end_line;
  uint64_t fingerprint;
  bool is_new; // it is known to be absent from a baseline
} SarifResult;

void sarif_add_rule(SarifLog *log, const char *id, const char *level, const char *description);
void sarif_add_result(SarifLog *log, const SarifResult *result);
// `is_complete` is false if some input or rule was not evaluated.
void sarif_finish(SarifLog *log, bool is_complete);
