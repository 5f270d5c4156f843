// The compression functions of sha256_lanes.h, one per instruction set.
#define OPENSSL_SUPPRESS_DEPRECATED // see sha256.c

#include "ingest/sha256_lanes.h"

#include "base/memory.h"
#include "ingest/sha256.h"

#include <pthread.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>

// 16 lanes would need twice the messages to stay busy, and lower the clock rate of Skylake.
typedef uint32_t LaneWords [[gnu::vector_size(MAX_HASH_LANES * sizeof(uint32_t))]];
#define SHA256_WORD LaneWords
#endif
#include "kernels/sha256_block.h"

void sha256_compress_lane(HashLanes *lanes, size_t lane, size_t block_count) {
  Sha256 hash = sha256_begin();
  memcpy(hash.h, lanes->states[lane], sizeof hash.h);
  sha256_add(&hash, lanes->blocks[lane], block_count * SHA256_BLOCK_BYTES);
  memcpy(lanes->states[lane], hash.h, sizeof hash.h);
}

static void compress_first_lane(HashLanes *lanes, size_t block_count) {
  sha256_compress_lane(lanes, 0, block_count);
}

#ifdef __x86_64__
#define BYTE_SWAP_INDICES 3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12

// Transposes a matrix of 8 by 8 words.
[[gnu::target("avx2")]] INLINE void transpose_words(LaneWords rows[MAX_HASH_LANES]) {
  LaneWords pairs[MAX_HASH_LANES], quads[MAX_HASH_LANES];
  UNROLLED for (int i = 0; i < MAX_HASH_LANES; i += 2) {
    pairs[i] = __builtin_shufflevector(rows[i], rows[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
    pairs[i + 1] = __builtin_shufflevector(rows[i], rows[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
  }
  UNROLLED for (int i = 0; i < MAX_HASH_LANES; i += 2) {
    int row = i / 4 * 4 + i % 4 / 2;
    quads[i] = __builtin_shufflevector(pairs[row], pairs[row + 2], 0, 1, 8, 9, 4, 5, 12, 13);
    quads[i + 1] = __builtin_shufflevector(pairs[row], pairs[row + 2], 2, 3, 10, 11, 6, 7, 14, 15);
  }
  UNROLLED for (int i = 0; i < MAX_HASH_LANES / 2; i++) {
    rows[i] = __builtin_shufflevector(quads[i], quads[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
    rows[i + 4] = __builtin_shufflevector(quads[i], quads[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
  }
}

[[gnu::target("avx2")]] INLINE void compress_vectors(HashLanes *lanes, size_t block_count) {
  enum { PREFETCH_BYTES = 4 * SHA256_BLOCK_BYTES };
  const __m256i byte_swap = _mm256_setr_epi8(BYTE_SWAP_INDICES, BYTE_SWAP_INDICES);
  LaneWords state[SHA256_STATE_WORDS], words[SHA256_BLOCK_WORDS];
  memcpy(state, lanes->states, sizeof state);
  transpose_words(state);
  for (size_t offset = 0; offset < block_count * SHA256_BLOCK_BYTES; offset += SHA256_BLOCK_BYTES) {
    UNROLLED for (size_t i = 0; i < SHA256_BLOCK_WORDS; i++) {
      const __m256i *block = (const void *)(lanes->blocks[i % MAX_HASH_LANES] + offset);
      if (i < MAX_HASH_LANES) __builtin_prefetch((const char *)block + PREFETCH_BYTES);
      words[i] =
          (LaneWords)_mm256_shuffle_epi8(_mm256_loadu_si256(block + i / MAX_HASH_LANES), byte_swap);
    }
    transpose_words(words);
    transpose_words(words + MAX_HASH_LANES);
    sha256_compress(state, words);
  }
  transpose_words(state);
  memcpy(lanes->states, state, sizeof state);
}

[[gnu::target("avx2")]] static void compress_avx2(HashLanes *lanes, size_t block_count) {
  compress_vectors(lanes, block_count);
}

// Rotations and ternary logic halve the instruction count.
[[gnu::target("avx512vl")]] static void compress_avx512(HashLanes *lanes, size_t block_count) {
  compress_vectors(lanes, block_count);
}

// The state in the word order of the SHA extensions, and the last 16 words of the schedule.
typedef struct {
  __m128i abef, cdgh, words[4];
} ShaRegisters;

// Runs rounds [4 * group, 4 * group + 4) of `block`.
[[gnu::target("sha,sse4.1")]] INLINE void run_four_rounds(ShaRegisters *registers,
                                                          const uint8_t *block, int group) {
  __m128i *words = registers->words, *current = &words[group % 4];
  if (group < 4) {
    *current = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)block + group),
                                _mm_setr_epi8(BYTE_SWAP_INDICES));
  } else {
    __m128i previous = words[(group + 3) % 4];
    __m128i partial = _mm_add_epi32(_mm_sha256msg1_epu32(*current, words[(group + 1) % 4]),
                                    _mm_alignr_epi8(previous, words[(group + 2) % 4], 4));
    *current = _mm_sha256msg2_epu32(partial, previous);
  }
  __m128i sums =
      _mm_add_epi32(*current, _mm_setr_epi32((int)sha256_get_round_constant(4 * group),
                                             (int)sha256_get_round_constant(4 * group + 1),
                                             (int)sha256_get_round_constant(4 * group + 2),
                                             (int)sha256_get_round_constant(4 * group + 3)));
  // After two rounds, the old A, B, E and F are C, D, G and H.
  registers->cdgh = _mm_sha256rnds2_epu32(registers->cdgh, registers->abef, sums);
  registers->abef =
      _mm_sha256rnds2_epu32(registers->abef, registers->cdgh, _mm_unpackhi_epi64(sums, sums));
}

enum { INTERLEAVED_LANES = 2 }; // the registers of a third lane would spill

// The round instruction's latency is twice its issue interval on Zen, so two messages interleave.
[[gnu::target("sha,sse4.1")]] static void compress_interleaved(HashLanes *lanes,
                                                               size_t block_count) {
  static constexpr int WORD_ORDER[SHA256_STATE_WORDS] = {5, 4, 1, 0, 7, 6, 3, 2};
  union {
    uint32_t words[SHA256_STATE_WORDS];
    __m128i halves[2];
  } states[INTERLEAVED_LANES];
  for (int lane = 0; lane < INTERLEAVED_LANES; lane++)
    for (int i = 0; i < SHA256_STATE_WORDS; i++)
      states[lane].words[i] = lanes->states[lane][WORD_ORDER[i]];
  for (size_t offset = 0; offset < block_count * SHA256_BLOCK_BYTES; offset += SHA256_BLOCK_BYTES) {
    ShaRegisters registers[INTERLEAVED_LANES];
    UNROLLED for (int lane = 0; lane < INTERLEAVED_LANES; lane++) {
      registers[lane] = (ShaRegisters){states[lane].halves[0], states[lane].halves[1], {}};
    }
    UNROLLED for (int group = 0; group < SHA256_ROUND_COUNT / 4; group++) {
      run_four_rounds(&registers[0], lanes->blocks[0] + offset, group);
      run_four_rounds(&registers[1], lanes->blocks[1] + offset, group);
    }
    UNROLLED for (int lane = 0; lane < INTERLEAVED_LANES; lane++) {
      states[lane].halves[0] = _mm_add_epi32(states[lane].halves[0], registers[lane].abef);
      states[lane].halves[1] = _mm_add_epi32(states[lane].halves[1], registers[lane].cdgh);
    }
  }
  for (int lane = 0; lane < INTERLEAVED_LANES; lane++)
    for (int i = 0; i < SHA256_STATE_WORDS; i++)
      lanes->states[lane][WORD_ORDER[i]] = states[lane].words[i];
}

static bool has_sha_extensions() {
  unsigned eax, ebx, ecx, edx;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx & bit_SHA;
}
#endif

static LaneHasher supported_hashers[4];
static size_t supported_count;

static void find_supported_hashers() {
#ifdef __x86_64__
  if (has_sha_extensions())
    supported_hashers[supported_count++] =
        (LaneHasher){"SHA extensions", INTERLEAVED_LANES, 2, compress_interleaved};
  if (__builtin_cpu_supports("avx512vl"))
    supported_hashers[supported_count++] =
        (LaneHasher){"AVX-512", MAX_HASH_LANES, 2, compress_avx512};
  if (__builtin_cpu_supports("avx2"))
    supported_hashers[supported_count++] = (LaneHasher){"AVX2", MAX_HASH_LANES, 3, compress_avx2};
#endif
  supported_hashers[supported_count++] = (LaneHasher){"OpenSSL", 1, 1, compress_first_lane};
}

const LaneHasher *get_lane_hasher(size_t rank) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_supported_hashers);
  return rank < supported_count ? &supported_hashers[rank] : nullptr;
}
