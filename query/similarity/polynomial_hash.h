// Polynomial hashes of token sequences, modulo a Mersenne prime. Modulo 2^64, Thue-Morse sequences
// would collide for every base.
//
// The hash of any range follows in constant time from the hashes of the prefixes at its two ends.
#pragma once

#include <stddef.h>
#include <stdint.h>

constexpr int POLYNOMIAL_BITS = 61;
constexpr uint64_t POLYNOMIAL_MODULUS = (UINT64_C(1) << POLYNOMIAL_BITS) - 1;
constexpr uint64_t POLYNOMIAL_BASE = 0x0B7E151628AED2A7;

// Returns a * b + addend, reduced. Each operand is at most POLYNOMIAL_MODULUS.
static inline uint64_t polynomial_multiply_add(uint64_t a, uint64_t b, uint64_t addend) {
  __uint128_t value = (__uint128_t)a * b + addend;
  uint64_t sum = ((uint64_t)value & POLYNOMIAL_MODULUS) + (uint64_t)(value >> POLYNOMIAL_BITS);
  return sum >= POLYNOMIAL_MODULUS ? sum - POLYNOMIAL_MODULUS : sum;
}

// Returns POLYNOMIAL_BASE to the power of `length`.
static inline uint64_t polynomial_compute_power(size_t length) {
  uint64_t power = 1;
  for (uint64_t square = POLYNOMIAL_BASE; length; length /= 2) {
    if (length % 2) power = polynomial_multiply_add(power, square, 0);
    square = polynomial_multiply_add(square, square, 0);
  }
  return power;
}

// `power` is that of the range's length.
static inline uint64_t polynomial_hash_range(uint64_t begin_prefix, uint64_t end_prefix,
                                             uint64_t power) {
  return polynomial_multiply_add(begin_prefix, POLYNOMIAL_MODULUS - power, end_prefix);
}
