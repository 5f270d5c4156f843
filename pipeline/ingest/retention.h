// Implements --keep latest: of each project among the inputs, only the highest version remains.
//
// Inputs are read in rounds. A round takes each project's highest unread version, unless a higher
// one is stored. So older versions are read only if every higher one has failed. Equal versions,
// and packages without a version, are all kept.
//
//   TRY(retention_open(&retention, &plan, &options, message));
//   while (... retention_plan_round(&retention, writer, &round, message) ..., round.input_count)
//     ... read and publish round.inputs ...
//   TRY(retention_finish(&retention, writer, on_superseded, context, message));
#pragma once

#include "base/arena.h"
#include "base/text_set.h"
#include "ingest/plan.h"
#include "store/write/writer.h"

typedef struct RetainedInput RetainedInput;

typedef struct {
  RetainedInput *inputs; // by project, then by descending version
  size_t count;
  Input *round_inputs;
  bool has_planned;
  Arena strings;
} Retention;

// `plan` must outlive `retention`, which must be freed even after a failure.
Status retention_open(Retention *retention, const IngestPlan *plan, const IngestOptions *options,
                      Message *message);
void retention_free(Retention *retention);

// Commits the previous round, and sets the inputs of `round`, which `retention` owns. There are
// none after the last.
Status retention_plan_round(Retention *retention, Writer *writer, IngestPlan *round,
                            Message *message);

// `input` is the one that was not read, or null for a stored package that is being removed.
typedef void SupersededCallback(void *context, const Input *input, const char *name,
                                const char *latest_name);

// Reports the unread inputs, and removes the stored packages that a higher version supersedes.
Status retention_finish(Retention *retention, Writer *writer, SupersededCallback *on_superseded,
                        void *context, Message *message);
