// Encodes interned segments into the uncompressed frames and the Bloom filter that the CPU encoder
// builds, byte for byte.
//
// One thread block encodes a segment. Each thread takes a contiguous range of the sources, entries
// or tokens and visits it twice: first to count its output, and after a prefix sum to write it.
#pragma once

#include "base/utf8.h"
#include "kernels/cuda/encode_job.h"
#include "kernels/cuda/intern.cuh"
#include "kernels/encode/bloom_filter.h"

struct IndexRange {
  uint32_t begin, end;
};

INLINE IndexRange get_thread_range(uint32_t count) {
  uint32_t per_thread = divide_up(count, SCAN_THREADS);
  return {min(threadIdx.x * per_thread, count), min((threadIdx.x + 1) * per_thread, count)};
}

// Returns the maximum of `value` over the lower threads of the block, or 0.
INLINE uint32_t scan_maximum(uint32_t value) {
  return block_scan(value, 0U, [](uint32_t a, uint32_t b) { return max(a, b); }).prefix;
}

// Appends to a frame, or only counts if `bytes` is null.
struct FrameWriter {
  uint8_t *bytes;
  uint32_t size;

  __device__ void append_bytes(const uint8_t *source, uint32_t count) {
    if (bytes)
      for (uint32_t i = 0; i < count; i++) bytes[size + i] = __ldg(source + i);
    size += count;
  }
  __device__ void append_id(uint32_t id, uint32_t width) {
    if (bytes)
      for (uint32_t i = 0; i < width; i++) bytes[size + i] = id >> 8 * i;
    size += width;
  }
  __device__ void append_varint(uint32_t value) {
    if (bytes) store_varint(bytes + size, value);
    size += (31 - __clz(value | 1)) / 7 + 1;
  }
};

struct DeviceColumn {
  const void *ids;
  uint32_t id_count, id_width, entry_count;
  const Span *spans;
  const uint8_t *tags;
  EntrySummary *summaries;

  __device__ uint32_t get_id(uint32_t index) const { return read_id(ids, index, id_width); }
};

INLINE DeviceColumn get_column(const EncodeJob &job, uint32_t index) {
  ColumnOffsets start = job.interned.columns[index], next = job.interned.columns[index + 1];
  uint32_t entry_count = next.first_entry - start.first_entry;
  return {job.interned.ids + start.ids_offset,
          next.first_item - start.first_item,
          (uint32_t)get_id_width(entry_count),
          entry_count,
          job.interned.entry_spans + start.first_entry,
          job.interned.entry_tags + start.first_entry,
          job.entries + start.first_entry};
}

// One per thread block, in shared memory.
struct SegmentContext {
  Language language;
  const uint8_t *haystack;
  const Span *sources;
  const uint32_t *token_offsets; // in the batch
  DeviceColumn strings, whitespace;
  SourceStatistics *statistics;
  uint8_t *classes;
  CodeTable *code_table;
  FrameBuffers buffers;
  SegmentHeader header;

  // Returns the index in the segment of the first token of `source`.
  __device__ uint32_t get_first_token(uint32_t source) const {
    return token_offsets[source] - token_offsets[0];
  }
  __device__ uint32_t find_source(uint32_t token) const {
    return search_floor(token, header.source_count, [&](uint32_t i) { return get_first_token(i); });
  }
};

// Runs `write(writers)` on every thread, to count and then to write, and appends the threads'
// output to `frames` in thread order.
template <size_t COUNT, class Write>
INLINE void append_in_order(SegmentContext &segment, const SegmentFrame (&frames)[COUNT],
                            Write write) {
  FrameWriter writers[COUNT] = {};
  write(writers);
  for (size_t i = 0; i < COUNT; i++) {
    uint32_t start = segment.header.frame_sizes[frames[i]];
    ScanResult<uint32_t> sizes = block_scan(writers[i].size, 0U, add);
    writers[i] = {segment.buffers.frames[frames[i]] + start + sizes.prefix, 0};
    if (threadIdx.x == 0) segment.header.frame_sizes[frames[i]] = start + sizes.total;
  }
  write(writers);
  __syncthreads();
}

INLINE EntrySummary summarize_entry(const SegmentContext &segment, Span span, uint32_t tag) {
  const uint8_t *bytes = segment.haystack + span.offset;
  LanguageDescriptor language = describe_language(segment.language);
  bool is_name = tag < KIND_COUNT && get_kind_group((TokenKind)tag) == GROUP_NAMES;
  bool needs_inspection = tag == KIND_UNKNOWN;
  uint32_t line_breaks = 0, line_start = 0;
  for (uint32_t i = 0; i < span.length;) {
    uint32_t character = __ldg(bytes + i), length = 1;
    if (character >= 0x80) length = utf8_decode(bytes + i, span.length - i, &character);
    needs_inspection |= length == 0 || (character == '\\' && is_name && language.has_line_splices);
    i += max(length, 1U);
    if (character == '\n' ||
        (character == '\r' && language.cr_ends_lines && (i == span.length || bytes[i] != '\n')))
      line_breaks++, line_start = i;
  }
  return {get_entry_weight(tag, span.length, line_breaks), span.length - line_start,
          needs_inspection};
}

INLINE void encode_layout(SegmentContext &segment) {
  const DeviceColumn &whitespace = segment.whitespace;
  IndexRange sources = get_thread_range(segment.header.source_count);
  append_in_order(segment, {FRAME_LAYOUT}, [&](FrameWriter *layout) {
    for (uint32_t i = sources.begin; i < sources.end; i++) {
      layout->append_varint(segment.token_offsets[i + 1] - segment.token_offsets[i]);
      layout->append_varint(segment.sources[i].length);
      layout->append_varint(whitespace.get_id(segment.get_first_token(i + 1) + i));
    }
  });
  IndexRange entries = get_thread_range(whitespace.entry_count);
  for (uint32_t i = entries.begin; i < entries.end; i++)
    whitespace.summaries[i] =
        summarize_entry(segment, whitespace.spans[i], WHITESPACE_TAG | whitespace.tags[i]);
  append_in_order(segment, {FRAME_LAYOUT}, [&](FrameWriter *layout) {
    for (uint32_t i = entries.begin; i < entries.end; i++) {
      layout->append_varint(whitespace.tags[i]);
      layout->append_varint(whitespace.spans[i].length);
      layout->append_bytes(segment.haystack + whitespace.spans[i].offset,
                           whitespace.spans[i].length);
    }
  });
}

// The state that crosses into a thread's range of token strings. Each value is one more than the
// index of the last such entry, or 0.
struct DictionaryCarry {
  uint32_t last_of_kind[KIND_COUNT], last_with_line_break;
};

// Computes the summaries and the header's group sizes.
INLINE DictionaryCarry summarize_strings(SegmentContext &segment, IndexRange range) {
  const DeviceColumn &strings = segment.strings;
  DictionaryCarry carry = {};
  uint32_t group_entries[GROUP_COUNT] = {}, group_bytes[GROUP_COUNT] = {};
  for (uint32_t i = range.begin; i < range.end; i++) {
    TokenKind kind = (TokenKind)strings.tags[i];
    EntrySummary summary = strings.summaries[i] = summarize_entry(segment, strings.spans[i], kind);
    carry.last_of_kind[kind] = i + 1;
    if ((uint32_t)summary.weight) carry.last_with_line_break = i + 1;
    group_entries[get_kind_group(kind)]++;
    group_bytes[get_kind_group(kind)] += strings.spans[i].length;
  }
  for (int group = 0; group < GROUP_COUNT; group++) {
    atomicAdd(&segment.header.group_entries[group], group_entries[group]);
    atomicAdd(&segment.header.group_bytes[group], group_bytes[group]);
  }
  for (uint32_t &last : carry.last_of_kind) last = scan_maximum(last);
  carry.last_with_line_break = scan_maximum(carry.last_with_line_break);
  return carry;
}

INLINE void fill_filter(const SegmentContext &segment) {
  size_t word_count = filter_get_word_count(&segment.header);
  auto *words = (unsigned long long *)segment.buffers.filter;
  for (size_t i = threadIdx.x; i < word_count * FILTER_SHARDS; i += SCAN_THREADS) words[i] = 0;
  __syncthreads();
  for (uint32_t i = threadIdx.x; i < segment.strings.entry_count; i += SCAN_THREADS) {
    if (get_kind_group((TokenKind)segment.strings.tags[i]) == GROUP_COMMENTS) continue;
    Span span = segment.strings.spans[i];
    uint64_t hash = filter_hash_text(segment.haystack + span.offset, span.length);
    atomicOr(words + filter_get_sharded_offset(hash, word_count) / 8, filter_get_mask(hash));
  }
}

INLINE void encode_strings(SegmentContext &segment) {
  const DeviceColumn &strings = segment.strings;
  IndexRange range = get_thread_range(strings.entry_count);
  DictionaryCarry carry = summarize_strings(segment, range);
  uint8_t *prefix_lengths = segment.buffers.frames[FRAME_PREFIXES];
  for (uint32_t i = range.begin; i < range.end; i++) {
    uint32_t &last = carry.last_of_kind[strings.tags[i]];
    prefix_lengths[i] =
        last ? get_prefix_length(segment.haystack, strings.spans[i], strings.spans[last - 1]) : 0;
    last = i + 1;
    segment.buffers.frames[FRAME_KINDS][i] = strings.tags[i];
    segment.classes[i] = CLASS_BACK_REF;
  }
  append_in_order(
      segment, {FRAME_NAMES, FRAME_LITERALS, FRAME_COMMENTS, FRAME_LENGTHS, FRAME_LINE_BREAKS},
      [&](FrameWriter *writers) {
        FrameWriter &lengths = writers[GROUP_COUNT], &line_breaks = writers[GROUP_COUNT + 1];
        for (uint32_t i = range.begin, next = carry.last_with_line_break; i < range.end; i++) {
          Span span = strings.spans[i];
          writers[get_kind_group((TokenKind)strings.tags[i])].append_bytes(
              segment.haystack + span.offset + prefix_lengths[i], span.length - prefix_lengths[i]);
          lengths.append_varint(span.length);
          EntrySummary summary = strings.summaries[i];
          if ((uint32_t)summary.weight == 0) continue;
          line_breaks.append_varint(i - next);
          line_breaks.append_varint((uint32_t)summary.weight);
          line_breaks.append_varint(summary.tail_length);
          next = i + 1;
        }
      });
}

INLINE void build_code_table(SegmentContext &segment) {
  CodeTable *table = segment.code_table;
  uint32_t stride = get_sample_stride(segment.header.token_count);
  for (uint32_t i = threadIdx.x; i * stride < segment.header.token_count; i += SCAN_THREADS)
    code_table_set_sample(table, i, segment.strings.get_id(i * stride),
                          segment.whitespace.get_id(i * stride + segment.find_source(i * stride)));
  for (uint32_t i = threadIdx.x; i < PAIR_INDEX_COUNT; i += SCAN_THREADS) table->pair_counts[i] = 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    uint8_t *layout = segment.buffers.frames[FRAME_LAYOUT];
    uint32_t &size = segment.header.frame_sizes[FRAME_LAYOUT];
    size = code_table_build(table, &segment.header, segment.classes, layout + size) - layout;
  }
  __syncthreads();
}

// Calls `visit(source, tokens)` for the part of each source that lies in `range`.
template <class Visit>
INLINE void split_by_source(const SegmentContext &segment, IndexRange range, Visit visit) {
  for (uint32_t token = range.begin; token < range.end;) {
    uint32_t source = segment.find_source(token);
    uint32_t end = min(segment.get_first_token(source + 1), range.end);
    visit(source, IndexRange{token, end});
    token = end;
  }
}

INLINE void encode_tokens(SegmentContext &segment) {
  const DeviceColumn strings = segment.strings, whitespace = segment.whitespace;
  IndexRange range = get_thread_range(strings.id_count);
  uint32_t seen_count = 0; // entries are numbered in order of first occurrence
  for (uint32_t i = range.begin; i < range.end; i++)
    seen_count = max(seen_count, strings.get_id(i) + 1);
  seen_count = scan_maximum(seen_count);

  uint32_t table_whitespace_count = segment.code_table->whitespace_count;
  append_in_order(segment, {FRAME_BACK_REFS, FRAME_ESCAPES}, [&](FrameWriter *writers) {
    uint32_t new_entry = seen_count;
    split_by_source(segment, range, [&](uint32_t source, IndexRange tokens) {
      for (uint32_t i = tokens.begin; i < tokens.end; i++) {
        uint32_t string = strings.get_id(i), space = whitespace.get_id(i + source);
        uint32_t code = code_table_get_code(segment.code_table, space, segment.classes[string],
                                            string >= new_entry);
        new_entry = max(new_entry, string + 1);
        if (writers[0].bytes) segment.buffers.frames[FRAME_PAIR_CODES][i] = code;
        if (is_back_ref_code(code, table_whitespace_count))
          writers[0].append_id(string, strings.id_width);
        if (is_escape_code(code, table_whitespace_count))
          writers[1].append_id(space, whitespace.id_width);
      }
    });
  });
}

// Adds a range's digest, which `remaining_count` more weights follow, to its source's.
INLINE void add_statistics(SourceStatistics &total, uint64_t digest, uint32_t remaining_count,
                           uint32_t line_breaks) {
  for (uint64_t power = DIGEST_BASE; remaining_count; remaining_count /= 2, power *= power)
    if (remaining_count % 2) digest *= power;
  atomicAdd((unsigned long long *)&total.digest, digest);
  atomicAdd(&total.line_breaks, line_breaks);
}

INLINE void compute_statistics(const SegmentContext &segment) {
  const DeviceColumn strings = segment.strings, whitespace = segment.whitespace;
  split_by_source(
      segment, get_thread_range(strings.id_count), [&](uint32_t source, IndexRange tokens) {
        uint64_t digest = 0;
        uint32_t line_breaks = 0, needs_inspection = 0;
        for (uint32_t i = tokens.begin; i < tokens.end; i++) {
          EntrySummary string = strings.summaries[strings.get_id(i)];
          uint64_t weight =
              string.weight + whitespace.summaries[whitespace.get_id(i + source)].weight;
          digest = update_digest(digest, weight);
          line_breaks += (uint32_t)weight;
          needs_inspection |= string.needs_inspection;
        }
        if (needs_inspection) segment.statistics[source].needs_inspection = true;
        add_statistics(segment.statistics[source], digest,
                       segment.get_first_token(source + 1) - tokens.end + 1, line_breaks);
      });
  for (uint32_t i = threadIdx.x; i < segment.header.source_count; i += SCAN_THREADS) {
    uint32_t end = segment.get_first_token(i + 1);
    uint64_t trailing_weight = whitespace.summaries[whitespace.get_id(end + i)].weight;
    add_statistics(segment.statistics[i], trailing_weight, 0, (uint32_t)trailing_weight);
    segment.statistics[i].token_count = end - segment.get_first_token(i);
  }
}

INLINE void open_segment(const EncodeJob &job, uint32_t index, SegmentContext &segment) {
  const InternJob &interned = job.interned;
  uint32_t first_source = index ? interned.segment_ends[index - 1] : 0;
  segment = {job.language,
             interned.haystack,
             interned.sources + first_source,
             interned.token_offsets + first_source,
             get_column(job, index),
             get_column(job, interned.segment_count + index),
             job.statistics + first_source,
             job.classes + interned.columns[index].first_entry,
             job.code_tables + index,
             job.buffers[index]};
  SegmentHeader &header = segment.header;
  header.language = job.language;
  header.source_count = interned.segment_ends[index] - first_source;
  header.frame_sizes[FRAME_PAIR_CODES] = header.token_count = segment.strings.id_count;
  header.frame_sizes[FRAME_KINDS] = header.frame_sizes[FRAME_PREFIXES] =
      segment.strings.entry_count;
  header.whitespace_count = segment.whitespace.entry_count;
}

INLINE void run_encode_frames(const EncodeJob &job) {
  __shared__ SegmentContext segment;
  if (threadIdx.x == 0) open_segment(job, blockIdx.x, segment);
  __syncthreads();
  encode_layout(segment);
  encode_strings(segment);
  fill_filter(segment);
  compute_statistics(segment);
  build_code_table(segment);
  encode_tokens(segment);
  if (threadIdx.x == 0) job.headers[blockIdx.x] = segment.header;
}

INLINE void run_copy(const CopyJob &job) {
  __shared__ CopyTask task; // read once, since it is in host memory
  if (threadIdx.x == 0) task = job.tasks[blockIdx.x];
  __syncthreads();
  for (size_t i = threadIdx.x; i * COPY_ALIGNMENT < task.size; i += COPY_THREADS)
    ((uint4 *)task.destination)[i] = ((const uint4 *)task.source)[i];
}
