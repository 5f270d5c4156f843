// Interns the token strings and whitespace of a batch: see intern_job.h. Entries are numbered by
// first occurrence, so the result does not depend on thread scheduling.
#pragma once

#include "base/columns.h"
#include "kernels/cuda/intern_job.h"
#include "kernels/cuda/warp.cuh"
#include "kernels/dfa/portability.h"

static const unsigned long long EMPTY_SLOT = ~0ULL;

// Returns the last i < `count` with get(i) <= `value`, given get(0) <= `value` and sorted values.
template <class Get> INLINE uint32_t search_floor(uint32_t value, uint32_t count, Get get) {
  uint32_t found = 0;
  for (uint32_t half; (half = count / 2); count -= half)
    if (get(found + half) <= value) found += half;
  return found;
}

INLINE uint32_t find_column(const InternJob &job, uint32_t item) {
  return search_floor(item, 2 * job.segment_count,
                      [&](uint32_t i) { return job.columns[i].first_item; });
}

// Stores the item for the whitespace before `token`, which may be one past the last of `source`.
INLINE void store_whitespace(const InternJob &job, uint32_t source, uint32_t token, uint32_t end,
                             uint8_t tag) {
  uint32_t start =
      token > job.token_offsets[source] ? job.starts[token - 1] + job.lengths[token - 1] : 0;
  uint32_t item = job.token_count + token + source;
  job.spans[item] = {job.sources[source].offset + start, end - start};
  job.tags[item] = tag;
}

INLINE void run_gather(const InternJob &job) {
  uint32_t i = get_thread_index();
  if (i < job.token_count) {
    uint32_t source =
        search_floor(i, job.source_count, [&](uint32_t s) { return job.token_offsets[s]; });
    job.spans[i] = {job.sources[source].offset + job.starts[i], job.lengths[i]};
    job.tags[i] = job.kinds[i];
    store_whitespace(job, source, i, job.starts[i], job.directives[i]);
  }
  if (i < job.source_count)
    store_whitespace(job, i, job.token_offsets[i + 1], job.sources[i].length, DIRECTIVE_NONE);
  if (i < job.segment_count) {
    uint32_t source = i ? job.segment_ends[i - 1] : 0;
    job.columns[i].first_item = job.token_offsets[source];
    job.columns[job.segment_count + i].first_item =
        job.token_count + job.token_offsets[source] + source;
  }
  if (i == 0) job.columns[2 * job.segment_count].first_item = job.item_count;
}

// Loads up to 8 bytes of `span` from offset `pos`, zero-padded.
INLINE uint64_t load_span_word(const InternJob &job, Span span, uint32_t pos) {
  uint64_t word = load_eight(job.haystack, span.offset + pos);
  return span.length - pos < 8 ? word & ~(~0ULL << (span.length - pos) * 8) : word;
}

INLINE uint64_t mix_hash(uint64_t bits) {
  bits *= 0x9E3779B97F4A7C15U;
  return bits ^ bits >> 29;
}

// Most items are at most this long. Their key contains all their bytes, so equal keys suffice.
enum { INLINE_KEY_BYTES = 3 };

INLINE uint32_t compute_key(const InternJob &job, Span span, uint32_t tag) {
  if (span.length <= INLINE_KEY_BYTES)
    return span.length << 29 | tag << 24 | (uint32_t)load_span_word(job, span, 0);
  uint64_t hash = mix_hash(job.seed + span.length * 32ULL + tag);
  for (uint32_t pos = 0; pos < span.length; pos += 8)
    hash = mix_hash(hash ^ load_span_word(job, span, pos));
  return mix_hash(hash) >> 32 | 1U << 31;
}

INLINE bool is_equal(const InternJob &job, Span span, uint32_t tag, uint32_t other_item) {
  Span other = job.spans[other_item];
  if (other.length != span.length || job.tags[other_item] != tag) return false;
  uint64_t difference = 0;
  for (uint32_t pos = 0; pos < span.length; pos += 8)
    difference |= load_span_word(job, span, pos) ^ load_span_word(job, other, pos);
  return !difference;
}

INLINE void run_insert(const InternJob &job) {
  uint32_t item = get_thread_index();
  if (item >= job.item_count) return;
  const ColumnOffsets *column = &job.columns[find_column(job, item)];
  uint32_t first = column[0].first_item * SLOTS_PER_ITEM,
           end = column[1].first_item * SLOTS_PER_ITEM;
  Span span = job.spans[item];
  uint32_t tag = job.tags[item], key = compute_key(job, span, tag);
  unsigned long long desired = (unsigned long long)key << 32 | item;
  uint32_t slot = first + __umulhi(mix_hash(mix_hash(key + job.seed)), end - first);
  for (;; slot = slot + 1 < end ? slot + 1 : first) {
    // Atomics on a frequent token's slot would serialize, so a plain load comes first.
    unsigned long long current = __ldcg(&job.slots[slot]);
    if (current == EMPTY_SLOT) current = atomicCAS(&job.slots[slot], EMPTY_SLOT, desired);
    if (current == EMPTY_SLOT) break;
    if (current >> 32 != key ||
        (span.length > INLINE_KEY_BYTES && !is_equal(job, span, tag, current)))
      continue;
    if (desired < current) atomicMin(&job.slots[slot], desired);
    break;
  }
  job.first_equal[item] = slot;
}

// Launched over item_count + 1 threads, so that the end of the last column also has a rank.
INLINE void run_mark(const InternJob &job) {
  uint32_t item = get_thread_index(), first_item = UINT32_MAX;
  if (item < job.item_count) first_item = job.first_equal[item] = job.slots[job.first_equal[item]];
  uint32_t bits = vote_lanes(first_item == item);
  ScanResult<uint32_t> entries = block_scan<uint32_t>(first_item == item, 0, add);
  if (get_lane() != 0) return;
  job.entry_bits[item / LANES] = bits;
  job.word_ranks[item / LANES] = entries.prefix;
  if (threadIdx.x == 0) job.block_entries[blockIdx.x] = entries.total;
}

INLINE uint32_t get_entry_rank(const InternJob &job, uint32_t item) {
  return job.block_entries[item / MARK_THREADS] + job.word_ranks[item / LANES] +
         __popc(job.entry_bits[item / LANES] & ((1U << item % LANES) - 1));
}

INLINE uint32_t get_id_width(const ColumnOffsets *column) {
  return get_id_width(column[1].first_entry - column[0].first_entry);
}

// Calls put(i, the sum of get(j) for j < i) for each i < `count`.
template <class Get, class Put> INLINE void scan_exclusive(uint32_t count, Get get, Put put) {
  for (uint32_t first = 0, carry = 0; first < count; first += SCAN_THREADS) {
    uint32_t i = first + threadIdx.x;
    ScanResult<uint32_t> sums = block_scan(i < count ? get(i) : 0, 0U, add);
    if (i < count) put(i, carry + sums.prefix);
    carry += sums.total;
  }
  __syncthreads();
}

INLINE void run_number(const InternJob &job) {
  scan_exclusive(
      job.item_count / MARK_THREADS + 1, [&](uint32_t i) { return job.block_entries[i]; },
      [&](uint32_t i, uint32_t prefix) { job.block_entries[i] = prefix; });
  uint32_t column_count = 2 * job.segment_count;
  for (uint32_t i = threadIdx.x; i <= column_count; i += SCAN_THREADS)
    job.columns[i].first_entry = get_entry_rank(job, job.columns[i].first_item);
  __syncthreads();
  auto aligned_units = [&](uint32_t i) -> uint32_t {
    if (i == column_count) return 0;
    uint64_t items = job.columns[i + 1].first_item - job.columns[i].first_item;
    return (items * get_id_width(&job.columns[i]) + IDS_ALIGNMENT - 1) / IDS_ALIGNMENT;
  };
  scan_exclusive(column_count + 1, aligned_units, [&](uint32_t i, uint64_t prefix) {
    job.columns[i].ids_offset = prefix * IDS_ALIGNMENT;
  });
}

INLINE void run_encode(const InternJob &job) {
  uint32_t item = get_thread_index();
  if (item >= job.item_count) return;
  const ColumnOffsets *column = &job.columns[find_column(job, item)];
  uint32_t first_item = job.first_equal[item], entry = get_entry_rank(job, first_item);
  uint32_t id = entry - column->first_entry, index = item - column->first_item;
  void *ids = job.ids + column->ids_offset;
  switch (get_id_width(column)) {
  case 1: ((uint8_t *)ids)[index] = id; break;
  case 2: ((uint16_t *)ids)[index] = id; break;
  default: ((uint32_t *)ids)[index] = id;
  }
  if (first_item != item) return;
  job.entry_spans[entry] = job.spans[item];
  job.entry_tags[entry] = job.tags[item];
}
