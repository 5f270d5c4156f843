// The SHA-256 compression function of FIPS 180-4, for hashing many messages in parallel.
//
// Define SHA256_WORD before including this file: uint32_t for one message per CUDA thread, or a
// vector of uint32_t for one message per lane.
#pragma once

#include "base/portability.h"

#include <stdint.h>

#ifndef SHA256_WORD
#define SHA256_WORD uint32_t
#endif

enum { SHA256_BLOCK_BYTES = 64, SHA256_BLOCK_WORDS = 16, SHA256_STATE_WORDS = 8 };
enum { SHA256_ROUND_COUNT = 64 };

INLINE uint32_t sha256_get_initial_word(int index) {
  const uint32_t words[SHA256_STATE_WORDS] = {0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A,
                                              0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19};
  return words[index];
}

INLINE uint32_t sha256_get_round_constant(int round) {
  const uint32_t round_constants[SHA256_ROUND_COUNT] = {
      0x428A2F98, 0x71374491, 0xB5C0FBCF, 0xE9B5DBA5, 0x3956C25B, 0x59F111F1, 0x923F82A4,
      0xAB1C5ED5, 0xD807AA98, 0x12835B01, 0x243185BE, 0x550C7DC3, 0x72BE5D74, 0x80DEB1FE,
      0x9BDC06A7, 0xC19BF174, 0xE49B69C1, 0xEFBE4786, 0x0FC19DC6, 0x240CA1CC, 0x2DE92C6F,
      0x4A7484AA, 0x5CB0A9DC, 0x76F988DA, 0x983E5152, 0xA831C66D, 0xB00327C8, 0xBF597FC7,
      0xC6E00BF3, 0xD5A79147, 0x06CA6351, 0x14292967, 0x27B70A85, 0x2E1B2138, 0x4D2C6DFC,
      0x53380D13, 0x650A7354, 0x766A0ABB, 0x81C2C92E, 0x92722C85, 0xA2BFE8A1, 0xA81A664B,
      0xC24B8B70, 0xC76C51A3, 0xD192E819, 0xD6990624, 0xF40E3585, 0x106AA070, 0x19A4C116,
      0x1E376C08, 0x2748774C, 0x34B0BCB5, 0x391C0CB3, 0x4ED8AA4A, 0x5B9CCA4F, 0x682E6FF3,
      0x748F82EE, 0x78A5636F, 0x84C87814, 0x8CC70208, 0x90BEFFFA, 0xA4506CEB, 0xBEF9A3F7,
      0xC67178F2};
  return round_constants[round];
}

#define SHA256_ROTATE(word, count) ((word) >> (count) | (word) << (32 - (count)))

// Adds one block of big-endian `words` to `state`, and overwrites `words`.
INLINE void sha256_compress(SHA256_WORD state[SHA256_STATE_WORDS],
                            SHA256_WORD words[SHA256_BLOCK_WORDS]) {
  SHA256_WORD a = state[0], b = state[1], c = state[2], d = state[3];
  SHA256_WORD e = state[4], f = state[5], g = state[6], h = state[7];
  UNROLLED for (int first = 0; first < SHA256_ROUND_COUNT; first += SHA256_BLOCK_WORDS) {
    UNROLLED for (int i = 0; i < SHA256_BLOCK_WORDS; i++) {
      if (first > 0) {
        SHA256_WORD x = words[(i + 1) % 16], y = words[(i + 14) % 16];
        words[i] += (SHA256_ROTATE(x, 7) ^ SHA256_ROTATE(x, 18) ^ x >> 3) + words[(i + 9) % 16] +
                    (SHA256_ROTATE(y, 17) ^ SHA256_ROTATE(y, 19) ^ y >> 10);
      }
      SHA256_WORD t1 = h + sha256_get_round_constant(first + i) + words[i] + (g ^ (e & (f ^ g))) +
                       (SHA256_ROTATE(e, 6) ^ SHA256_ROTATE(e, 11) ^ SHA256_ROTATE(e, 25));
      SHA256_WORD t2 = ((a & b) | (c & (a | b))) +
                       (SHA256_ROTATE(a, 2) ^ SHA256_ROTATE(a, 13) ^ SHA256_ROTATE(a, 22));
      h = g, g = f, f = e, e = d + t1;
      d = c, c = b, b = a, a = t1 + t2;
    }
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d;
  state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}
