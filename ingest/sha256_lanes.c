// Assigns messages to lanes, longest first, so that the lanes finish at about the same time.
#include "ingest/sha256_lanes.h"

#include "base/memory.h"
#include "kernels/sha256_block.h"

#include <endian.h>
#include <stdlib.h>

// A message is two runs of blocks: its whole blocks in place, then a padded copy of the remainder.
typedef struct {
  Digest *digest;     // null if the lane is idle
  size_t block_count; // remaining in the current run
  size_t tail_block_count;
  uint8_t tail[2 * SHA256_BLOCK_BYTES];
} LaneProgress;

typedef struct {
  HashLanes lanes;
  LaneProgress progress[MAX_HASH_LANES];
} LaneScheduler;

static void start_job(LaneScheduler *scheduler, size_t lane, const HashJob *job) {
  LaneProgress *progress = &scheduler->progress[lane];
  size_t remainder = job->size % SHA256_BLOCK_BYTES;
  uint64_t bit_count = htobe64((uint64_t)job->size * 8);
  *progress = (LaneProgress){.digest = job->digest,
                             .block_count = job->size / SHA256_BLOCK_BYTES,
                             .tail_block_count =
                                 divide_up(remainder + 1 + sizeof bit_count, SHA256_BLOCK_BYTES)};
  if (remainder) memcpy(progress->tail, job->bytes + job->size - remainder, remainder);
  progress->tail[remainder] = 0x80;
  memcpy(progress->tail + progress->tail_block_count * SHA256_BLOCK_BYTES - sizeof bit_count,
         &bit_count, sizeof bit_count);
  scheduler->lanes.blocks[lane] = job->size ? job->bytes : progress->tail;
  for (int i = 0; i < SHA256_STATE_WORDS; i++)
    scheduler->lanes.states[lane][i] = sha256_get_initial_word(i);
}

// Records that `block_count` blocks of a busy lane have been compressed.
static void advance_lane(LaneScheduler *scheduler, size_t lane, size_t block_count) {
  LaneProgress *progress = &scheduler->progress[lane];
  scheduler->lanes.blocks[lane] += block_count * SHA256_BLOCK_BYTES;
  progress->block_count -= block_count;
  if (progress->block_count > 0) return;
  scheduler->lanes.blocks[lane] = progress->tail;
  progress->block_count = progress->tail_block_count;
  progress->tail_block_count = 0;
  if (progress->block_count > 0) return;
  for (size_t i = 0; i < SHA256_STATE_WORDS; i++) {
    uint32_t word = htobe32(scheduler->lanes.states[lane][i]);
    memcpy(progress->digest->bytes + i * sizeof word, &word, sizeof word);
  }
  progress->digest = nullptr;
}

// Compresses the blocks of all busy lanes, up to the end of the shortest run.
static void run_lanes(LaneScheduler *scheduler, const LaneHasher *hasher) {
  size_t block_count = SIZE_MAX;
  const uint8_t *readable_blocks = nullptr; // idle lanes need some input
  for (size_t lane = 0; lane < hasher->lane_count; lane++) {
    if (!scheduler->progress[lane].digest) continue;
    block_count = min_size(block_count, scheduler->progress[lane].block_count);
    readable_blocks = scheduler->lanes.blocks[lane];
  }
  for (size_t lane = 0; lane < hasher->lane_count; lane++)
    if (!scheduler->progress[lane].digest) scheduler->lanes.blocks[lane] = readable_blocks;
  hasher->compress(&scheduler->lanes, block_count);
  for (size_t lane = 0; lane < hasher->lane_count; lane++)
    if (scheduler->progress[lane].digest) advance_lane(scheduler, lane, block_count);
}

static int compare_sizes_descending(const void *left, const void *right) {
  size_t left_size = ((const HashJob *)left)->size, right_size = ((const HashJob *)right)->size;
  return (left_size < right_size) - (left_size > right_size);
}

void sha256_hash_jobs(const LaneHasher *hasher, HashJob *jobs, size_t count) {
  if (count == 0) return;
  qsort(jobs, count, sizeof *jobs, compare_sizes_descending);
  LaneScheduler scheduler = {};
  for (size_t started_count = 0;; run_lanes(&scheduler, hasher)) {
    size_t busy_count = 0;
    for (size_t lane = 0; lane < hasher->lane_count; lane++) {
      if (!scheduler.progress[lane].digest && started_count < count)
        start_job(&scheduler, lane, &jobs[started_count++]);
      busy_count += scheduler.progress[lane].digest != nullptr;
    }
    if (busy_count < hasher->min_busy_lanes) break;
  }
  for (size_t lane = 0; lane < hasher->lane_count; lane++)
    while (scheduler.progress[lane].digest) {
      sha256_compress_lane(&scheduler.lanes, lane, scheduler.progress[lane].block_count);
      advance_lane(&scheduler, lane, scheduler.progress[lane].block_count);
    }
}
