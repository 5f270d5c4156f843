#include "cli/similarity_common.h"

#include "cli/flags.h"
#include "cli/terminal.h"

static uint64_t memory_budget = UINT64_C(2) << 30;

const Flag MEMORY_BUDGET_FLAGS[] = {
    {"memory", "SIZE", "Memory for hashes; the rest goes to a temporary file",
     .bytes = &memory_budget, .minimum = 1 << 20},
    {0},
};

static void draw_stage(const char *stage, double fraction) { progress_draw(fraction, "%s", stage); }

SimilarityJob make_similarity_job(const char *spill_path, const atomic_bool *stop) {
  return (SimilarityJob){get_job_count(), memory_budget, spill_path, stop, draw_stage};
}
