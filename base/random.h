// A seeded pseudorandom generator (SplitMix64), for reproducible samples and generated tests.
#pragma once

#include <stdint.h>

typedef struct {
  uint64_t state; // any seed
} Random;

static inline uint64_t random_next(Random *random) {
  uint64_t bits = random->state += 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31);
}

// Returns a value in [0, bound).
static inline uint64_t random_below(Random *random, uint64_t bound) {
  return random_next(random) % bound;
}
