// A blocked Bloom filter (all bits of a key are in one 64-bit word), and its use for token texts.
//
// Each segment has a filter over the texts of its names and literals. It is split into
// FILTER_SHARDS rows of `filters`, ordered by shard and then by segment, so that a lookup in every
// segment reads a contiguous eighth of the table. A row is the 64-bit words followed by a checksum.
#pragma once

#include "kernels/encode/frames.h"

enum { FILTER_SHARDS = 8, FILTER_BITS_PER_KEY = 10 };

HOST_DEVICE size_t filter_count_words(size_t key_count) {
  return key_count * FILTER_BITS_PER_KEY / 64 + 1;
}

// The number of words in each shard of a segment's filter.
HOST_DEVICE size_t filter_get_word_count(const SegmentHeader *header) {
  const uint32_t *entries = header->group_entries;
  return filter_count_words((entries[GROUP_NAMES] + entries[GROUP_LITERALS]) / FILTER_SHARDS);
}

// The bytes of all shards, without their checksums.
HOST_DEVICE size_t filter_get_size(const SegmentHeader *header) {
  return FILTER_SHARDS * filter_get_word_count(header) * sizeof(uint64_t);
}

// The top 3 bits of `hash` select the shard, the next 31 the word, and the low 30 five bits in it.
HOST_DEVICE size_t filter_get_shard(uint64_t hash) { return hash >> 61; }

HOST_DEVICE size_t filter_get_word_offset(uint64_t hash, size_t word_count) {
  return ((hash >> 30 & INT32_MAX) * word_count >> 31) * sizeof(uint64_t);
}

// The byte offset of the word for `hash` among consecutive shards of `word_count` words.
HOST_DEVICE size_t filter_get_sharded_offset(uint64_t hash, size_t word_count) {
  return filter_get_shard(hash) * word_count * sizeof(uint64_t) +
         filter_get_word_offset(hash, word_count);
}

HOST_DEVICE uint64_t filter_get_mask(uint64_t hash) {
  const uint64_t one = 1;
  return one << (hash & 63) | one << (hash >> 6 & 63) | one << (hash >> 12 & 63) |
         one << (hash >> 18 & 63) | one << (hash >> 24 & 63);
}

HOST_DEVICE void filter_add(uint8_t *words, size_t word_count, uint64_t hash) {
  uint8_t *word = words + filter_get_word_offset(hash, word_count);
  store_u64(word, load_u64(word) | filter_get_mask(hash));
}

HOST_DEVICE bool filter_may_contain(const uint8_t *words, size_t word_count, uint64_t hash) {
  return !(filter_get_mask(hash) & ~load_u64(words + filter_get_word_offset(hash, word_count)));
}

HOST_DEVICE int64_t filter_get_row_id(size_t shard, int64_t segment) {
  return (int64_t)shard << 48 | segment;
}

HOST_DEVICE uint64_t filter_get_seed(uint64_t header_checksum, size_t shard) {
  return header_checksum + shard;
}

// Ignores ASCII case, so that one filter also supports NOCASE and LIKE. Reads up to SEGMENT_PADDING
// bytes past the end of `text`.
HOST_DEVICE uint64_t filter_hash_text(const uint8_t *text, size_t size) {
  const uint64_t SALT[STRING_CHUNK_WORDS] = {0x9E3779B97F4A7C15U, 0xBF58476D1CE4E5B9U,
                                             0x94D049BB133111EBU, 0xD6E8FEB86659FD93U};
  return multiply_and_fold(hash_in_chunks(size, text, size, SALT, 0x2020202020202020U), SALT[0]);
}
