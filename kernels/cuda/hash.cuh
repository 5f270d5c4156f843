// Computes the SHA-256 of each source, with one thread per source.
#pragma once

#include "kernels/cuda/encode_job.h"
#include "kernels/cuda/warp.cuh"
#include "kernels/sha256_block.h"

struct MessageBlock {
  uint4 quarters[4];
};

INLINE uint32_t swap_bytes(uint32_t word) { return __byte_perm(word, 0, 0x0123); }

INLINE void run_hash(const HashSourcesJob &job) {
  if (get_thread_index() >= job.task_count) return;
  HashTask task = job.tasks[get_thread_index()];
  static_assert(BATCH_ALIGNMENT == sizeof(MessageBlock) && BATCH_SLACK >= 2 * sizeof(MessageBlock),
                "the loads for the padding and the prefetch stay inside the haystack");
  const MessageBlock *blocks = (const MessageBlock *)(job.haystack + task.span.offset);
  uint32_t length = task.span.length, last_block = (length + 8) / SHA256_BLOCK_BYTES;
  uint32_t state[SHA256_STATE_WORDS], words[SHA256_BLOCK_WORDS];
  UNROLLED for (int i = 0; i < SHA256_STATE_WORDS; i++) state[i] = sha256_get_initial_word(i);

  MessageBlock next = blocks[0];
  for (uint32_t block = 0; block <= last_block; block++) {
    memcpy(words, &next, sizeof words);
    next = blocks[block + 1]; // the compression hides this load's latency
    UNROLLED for (uint32_t &word : words) word = swap_bytes(word);
    if (block >= length / SHA256_BLOCK_BYTES) {
      UNROLLED for (int i = 0; i < SHA256_BLOCK_WORDS; i++) {
        int remaining = (int)(length - block * SHA256_BLOCK_BYTES) - 4 * i;
        if (remaining < 0) words[i] = 0;
        if (remaining >= 0 && remaining < 4)
          words[i] = (words[i] & ~(~0U >> 8 * remaining)) | 1U << (31 - 8 * remaining);
      }
      if (block == last_block) words[14] = length >> 29, words[15] = length << 3;
    }
    sha256_compress(state, words);
  }
  uint32_t *digest = (uint32_t *)&job.digests[task.digest_index];
  UNROLLED for (int i = 0; i < SHA256_STATE_WORDS; i++) digest[i] = swap_bytes(state[i]);
}
