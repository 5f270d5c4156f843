// Verifies a database against the reference lexer.
//
//   AuditRequest request = {.database = "tokens.db", .jobs = 2, .on_finding = print_finding};
//   TRY(audit_run(&request, &summary, message));
//   if (summary.finding_count) ...
//
// Each stored file is rebuilt, checked against its SHA-256 and lexed again, and every token's kind,
// start, length, directive, line and column is compared. A full audit also checks the database's
// structure and totals. It runs in one read transaction, which blocks a writer's commit.
#pragma once

#include "kernels/engine.h"

#include "base/memory.h"

#include <stdatomic.h>

typedef struct {
  bool present; // false past the file's last token
  TokenKind kind;
  Directive directive;
  uint32_t start, length, line, col;
  const uint8_t *bytes; // the token's text, `length` bytes
} AuditToken;

typedef enum {
  FINDING_CORRUPTION, // stored data is unreadable or inconsistent
  FINDING_BYTES,      // the rebuilt file does not match its SHA-256
  FINDING_TOKEN,      // the lexer produces a different token
} AuditFindingKind;

// Valid until the callback returns.
typedef struct {
  AuditFindingKind kind;
  const char *package, *path; // of the first affected file; either may be null for corruption
  uint64_t file_count;        // affected files: the copies of that file, or those in its segment
  const char *message;

  // For FINDING_TOKEN, the first token that differs.
  EngineKind engine;
  uint32_t seq;
  AuditToken stored, replayed;
} AuditFinding;

typedef struct {
  uint64_t file_count, bytes,
      token_count; // audited; each copy of a file counts, but is lexed only once
  uint64_t selected_file_count, stored_file_count;
  uint64_t finding_count;
  double seconds;
} AuditSummary;

typedef struct {
  const char *database;
  const char *package, *path; // if set, restricts the audit to that package, or that file in it
  double sample_fraction;     // if not 0, the fraction of the files to select at random by `seed`
  uint64_t seed;
  const EngineKind *second_engine; // if set, a second engine to replay the files through
  size_t jobs;
  const atomic_bool *stop; // may be null

  // Either may be null. They are called from any thread, but never concurrently.
  void (*on_finding)(void *context, const AuditFinding *finding);
  void (*on_progress)(void *context, const AuditSummary *summary);
  void *context;
} AuditRequest;

// Findings do not make the call fail.
Status audit_run(const AuditRequest *request, AuditSummary *summary, Message *message);

// Appends one line, such as: keyword `int` at 3:1, bytes 20+3. Source bytes are not escaped.
void audit_describe_token(const AuditToken *token, Buffer *text);
// Appends a command line that reproduces `finding`.
void audit_describe_command(const char *database, const AuditFinding *finding, Buffer *text);
