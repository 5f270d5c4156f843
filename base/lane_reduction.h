// Reduces the lanes of an output to one value. Compiled as C and as CUDA.
//
// Lanes are grouped in vectors, and each file starts a new vector. The lanes of a vector and the
// vectors of a file are summed in a fixed order, so a float sum is bit-identical on every engine.
#pragma once

#include "base/lane_node.h"

enum { LANES_PER_VECTOR = 256 };

// One input or output of a vector.
typedef struct {
  LaneValue lanes[LANES_PER_VECTOR];
} LaneColumn;

typedef enum { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX, REDUCTION_COUNT } Reduction;

typedef struct {
  uint8_t reduction, type;
} LaneOutput;

// A double represents every value of every type exactly. The min or max of no values is NaN.
typedef union {
  int64_t integer; // a sum of integers or bools
  double real;     // any other reduction
} ReducedValue;

INLINE bool has_integer_total(LaneOutput output) {
  return output.reduction == REDUCE_SUM && output.type != TYPE_F32;
}

// Maps the bits of a number to an unsigned key of the same order, in which -0 is below +0.
INLINE uint32_t make_order_key(uint32_t type, uint32_t bits) {
  if (type == TYPE_F32) return bits >> 31 ? ~bits : bits | 1U << 31;
  return type == TYPE_I32 ? bits ^ 1U << 31 : bits;
}

// Returns the value with the largest key XOR `flip`, which is ~0 for a minimum. Skips NaNs.
INLINE double find_lane_extremum(uint32_t type, uint32_t flip, const LaneValue *lanes,
                                 uint32_t count) {
  uint32_t max_key = 0;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t key = make_order_key(type, lanes[i].u) ^ flip;
    if (type == TYPE_F32 && lanes[i].u << 1 > 0xFF000000U)
      key = 0; // no other value has a lower key
    max_key = key > max_key ? key : max_key;
  }
  LaneValue value = {max_key ^ flip};
  if (type == TYPE_I32) value.u ^= 1U << 31;
  if (type == TYPE_F32) value.u = value.u >> 31 ? value.u ^ 1U << 31 : ~value.u;
  return type == TYPE_F32 ? (double)value.f : type == TYPE_I32 ? (double)value.i : (double)value.u;
}

// Sums the high halves separately, so that 32-bit accumulators suffice and the loop vectorizes
// well.
INLINE int64_t sum_integer_lanes(uint32_t type, const LaneValue *lanes, uint32_t count) {
  uint32_t wrapped_sum = 0, high_sum = 0, bias = type == TYPE_I32 ? 1U << 31 : 0;
  for (uint32_t i = 0; i < count; i++) {
    wrapped_sum += lanes[i].u ^ bias;
    high_sum += (lanes[i].u ^ bias) >> 16;
  }
  return ((int64_t)high_sum << 16) + (wrapped_sum - (high_sum << 16)) - (int64_t)bias * count;
}

INLINE double sum_float_lanes(const LaneValue *lanes, uint32_t count) {
  double sums[4] = {};
  uint32_t i = 0;
  for (; i + 4 <= count; i += 4)
    for (uint32_t j = 0; j < 4; j++) sums[j] += lanes[i + j].f;
  for (; i < count; i++) sums[0] += lanes[i].f;
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// Reduces the first `count` lanes of `column`. `count` must be at least 1.
INLINE ReducedValue reduce_vector(LaneOutput output, const LaneColumn *column, uint32_t count) {
  ReducedValue total;
  uint32_t flip = output.reduction == REDUCE_MIN ? ~0U : 0;
  if (has_integer_total(output))
    total.integer = sum_integer_lanes(output.type, column->lanes, count);
  else if (output.reduction == REDUCE_SUM)
    total.real = sum_float_lanes(column->lanes, count);
  else
    total.real = find_lane_extremum(output.type, flip, column->lanes, count);
  return total;
}
