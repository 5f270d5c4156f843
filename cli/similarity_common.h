// The flags and the progress bar of the dedup and clones commands.
#pragma once

#include "cli/command.h"
#include "query/similarity/job.h"

// --memory
extern const Flag MEMORY_BUDGET_FLAGS[];

// The job that --jobs and --memory describe. `stop` may be null.
SimilarityJob make_similarity_job(const char *spill_path, const atomic_bool *stop);
