// Shuffles and scans over a warp or a thread block, for any small struct.
#pragma once

#include "kernels/cuda/instructions.cuh"
#include "kernels/cuda/lex_job.h"

static const uint32_t ALL_LANES = ~0U;

INLINE uint32_t get_lane() { return threadIdx.x % LANES; }
INLINE uint32_t get_lower_lanes() { return (1U << get_lane()) - 1; }
INLINE uint32_t get_thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
INLINE uint32_t vote_lanes(bool predicate) { return __ballot_sync(ALL_LANES, predicate); }

template <class T, class Shuffle> INLINE T shuffle_words(T value, Shuffle shuffle) {
  uint32_t words[sizeof(T) / 4];
  memcpy(words, &value, sizeof value);
  UNROLLED for (uint32_t &word : words) word = shuffle(word);
  memcpy(&value, words, sizeof value);
  return value;
}

// The generic version would spill a Carry to local memory, because of its padding.
template <class Shuffle> INLINE Carry shuffle_words(Carry carry, Shuffle shuffle) {
  return {(PackedState)shuffle(get_skip_until(carry.state)) << 32 | shuffle((uint32_t)carry.state),
          shuffle(carry.context)};
}

template <class T> INLINE T shuffle_from(T value, uint32_t source_lane) {
  return shuffle_words(value,
                       [=](uint32_t word) { return __shfl_sync(ALL_LANES, word, source_lane); });
}

template <class T> INLINE T shuffle_up(T value, uint32_t distance) {
  return shuffle_words(value,
                       [=](uint32_t word) { return __shfl_up_sync(ALL_LANES, word, distance); });
}

// Returns the previous lane's `value`, or `first` in lane 0.
template <class T> INLINE T shuffle_previous(T value, T first) {
  T previous = shuffle_up(value, 1);
  return get_lane() ? previous : first;
}

// Returns the `value` of the nearest lower lane that `has_value`, or else `fallback`.
INLINE uint32_t shuffle_nearest(uint32_t value, bool has_value, uint32_t fallback) {
  uint32_t earlier = vote_lanes(has_value) & get_lower_lanes();
  uint32_t nearest = shuffle_from(value, find_last_set(earlier));
  return earlier ? nearest : fallback;
}

// Inclusive scan. join(earlier, later) must be associative.
template <class T, class Join> INLINE T warp_scan(T value, Join join) {
  UNROLLED for (uint32_t distance = 1; distance < LANES; distance *= 2) {
    T earlier = shuffle_up(value, distance);
    if (get_lane() >= distance) value = join(earlier, value);
  }
  return value;
}

INLINE uint32_t add(uint32_t a, uint32_t b) { return a + b; }
INLINE uint32_t sum_exclusive(uint32_t value) { return warp_scan(value, add) - value; }

template <class T> struct ScanResult {
  T prefix, total;
};

// Exclusive scan and total over a thread block of SCAN_THREADS threads.
template <class T, class Join> INLINE ScanResult<T> block_scan(T value, T identity, Join join) {
  __shared__ T warp_totals[SCAN_THREADS / LANES];
  T in_warp = warp_scan(value, join);
  if (get_lane() == LANES - 1) warp_totals[threadIdx.x / LANES] = in_warp;
  __syncthreads();
  T warps = warp_scan(warp_totals[get_lane()], join);
  __syncthreads();
  return {join(shuffle_from(shuffle_previous(warps, identity), threadIdx.x / LANES),
               shuffle_previous(in_warp, identity)),
          shuffle_from(warps, LANES - 1)};
}
