// Flags and console output shared by the commands that ingest.
//
//   .flags = {INPUT_FLAGS, SOURCE_FLAGS, DATABASE_FLAGS, ENGINE_FLAGS},
//
//   IngestRequest request;
//   TRY(build_ingest_request(operands, &request, message));
//   ... pipeline_run(pipeline, &request, &summary, message) ...
//   print_ingest_summary(&summary);
//   return get_ingest_exit_status(&summary);
#pragma once

#include "cli/command.h"
#include "pipeline/ingest/pipeline.h"

// Input selection: --list, --rev and --shard.
extern const Flag INPUT_FLAGS[], KEEP_FLAGS[];
// Source selection within each input: --exclude, --lang, --encoding and the limits.
extern const Flag SOURCE_FLAGS[];

// Returns the options that the flags specify, with a null `stop`.
IngestOptions get_ingest_options();

// Builds `request` from the flags and `operands`, and installs the signal handlers that cancel it.
// The request reports events through print_ingest_event, and displays progress on a terminal.
Status build_ingest_request(StringList operands, IngestRequest *request, Message *message);
// Fails with a usage message for `command` if `request` has neither operands nor --list.
Status require_inputs(const char *command, const IngestRequest *request, Message *message);

// Prints `event` to stderr, unless it is EVENT_STORED or EVENT_UNCHANGED. `context` is unused.
void print_ingest_event(void *context, const IngestEvent *event);
void print_ingest_summary(const IngestSummary *summary);

// Returns the exit status for a run that returned STATUS_OK. If the run found no source, reports
// what it found instead.
ExitStatus get_ingest_exit_status(const IngestSummary *summary);
