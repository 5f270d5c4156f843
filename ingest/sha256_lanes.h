// SHA-256 of many messages, several at a time. One message's rounds depend on each other, so only
// independent messages can fill vector lanes, or the pipeline of the SHA extensions.
//
//   HashJob jobs[] = {{first, first_size, &digests[0]}, {second, second_size, &digests[1]}};
//   sha256_hash_jobs(get_lane_hasher(0), jobs, COUNT_OF(jobs));
//
// All functions are thread-safe.
#pragma once

#include "base/digest.h"

#include <stddef.h>

typedef struct {
  const uint8_t *bytes;
  size_t size;
  Digest *digest; // the output
} HashJob;

enum { MAX_HASH_LANES = 8 };

// The arguments of a compression function.
typedef struct {
  uint32_t states[MAX_HASH_LANES][DIGEST_BYTES / sizeof(uint32_t)];
  const uint8_t *blocks[MAX_HASH_LANES];
} HashLanes;

typedef struct {
  const char *name;
  size_t lane_count;
  size_t min_busy_lanes; // with fewer messages, hashing them in sequence is faster
  // Adds `block_count` consecutive blocks to the state of each of the first `lane_count` lanes.
  void (*compress)(HashLanes *lanes, size_t block_count);
} LaneHasher;

// Returns the hasher at `rank` among those that this CPU supports, fastest first, or null if `rank`
// is out of range. The last one has one lane, and runs on any CPU.
const LaneHasher *get_lane_hasher(size_t rank);

// True if the fastest hasher has vector lanes, so that collecting messages for it pays.
static inline bool has_vector_hash_lanes() {
  return get_lane_hasher(0)->lane_count == MAX_HASH_LANES;
}

// Sets the digest of every job, and reorders `jobs`. The lanes are busy if the total size is at
// least `lane_count` times the largest.
void sha256_hash_jobs(const LaneHasher *hasher, HashJob *jobs, size_t count);

// Adds `block_count` blocks to one lane's state, with the fastest code for a single message.
void sha256_compress_lane(HashLanes *lanes, size_t lane, size_t block_count);
