// Converts command-line arguments to inputs, each with its final package name.
//
//   IngestPlanRequest request = {.arguments = argv, .argument_count = argc, .stored = ...};
//   IngestPlan plan;
//   TRY(ingest_plan_create(&request, &options, &plan, message));
//   for (size_t i = 0; i < plan.input_count; i++) ... plan.inputs[i] ...
//   ingest_plan_free(&plan);
//
// Planning walks directories, and opens an archive only if another has the same name and size. It
// fails only on usage errors: a missing input is planned normally and fails when it is read. Names
// are resolved over all inputs before the shard is selected, so all shards agree on them.
#pragma once

#include "ingest/ignored.h"
#include "ingest/input.h"

typedef struct {
  const char *const *arguments; // PATH, NAME=PATH or NAME=-
  size_t argument_count;
  const char *const *lists; // --list: files of paths or sha256sum lines; "-" is stdin
  size_t list_count;
  size_t shard, shard_count;   // --shard; a count of 0 means all inputs
  const StoredPackage *stored; // must outlive the plan
  size_t stored_count;
  // If not null, it provides `stored` and `stored_count` once the inputs have their default names.
  Status (*load_stored)(void *context, const Input *inputs, size_t input_count,
                        const StoredPackage **stored, size_t *stored_count, Message *message);
  void *context;
} IngestPlanRequest;

typedef struct {
  Input *inputs; // in argument order, with unique names
  size_t input_count;
  Input *duplicates; // omitted as copies of another input; the summary reports them
  size_t duplicate_count;
  uint64_t ignored_count;     // files that belong to no input
  IgnoredKinds ignored_kinds; // of those, and of the files in every directory
} IngestPlan;

Status ingest_plan_create(const IngestPlanRequest *request, const IngestOptions *options,
                          IngestPlan *plan, Message *message);
void ingest_plan_free(IngestPlan *plan);
