// Encodes the token string and whitespace dictionaries, and fills the Bloom filter.
#include "base/spelling.h"
#include "base/utf8.h"
#include "store/encode/builder.h"

enum { PREFETCH_DISTANCE = 8 }; // in entries; the haystack exceeds the per-core cache

bool build_whitespace(SegmentBuilder *builder) {
  const CodedColumn *whitespace = &builder->interned->whitespace;
  Buffer *layout = &builder->frames[FRAME_LAYOUT];
  uint64_t *weights =
      buffer_as_array(&builder->whitespace_weights, whitespace->entry_count, sizeof *weights);
  if (!weights) return false;
  for (size_t i = 0; i < whitespace->entry_count; i++) {
    const uint8_t *bytes = builder->batch->haystack + whitespace->spans[i].offset;
    uint32_t length = whitespace->spans[i].length;
    append_varint(layout, whitespace->tags[i]);
    append_varint(layout, length);
    buffer_append(layout, bytes, length);
    LineBreaks breaks = count_line_breaks(builder->batch->language, bytes, length);
    weights[i] = get_entry_weight(WHITESPACE_TAG | whitespace->tags[i], length, breaks.count);
  }
  return !layout->failed;
}

INLINE void add_to_filter(uint8_t *filter, size_t word_count, const uint8_t *text, size_t size) {
  uint64_t hash = filter_hash_text(text, size);
  uint8_t *word = filter + filter_get_sharded_offset(hash, word_count);
  store_u64(word, load_u64(word) | filter_get_mask(hash));
}

// Computes the header's group sizes, `string_weights` and `non_name_entries`.
static bool measure_strings(SegmentBuilder *builder) {
  const CodedColumn *strings = &builder->interned->token_strings;
  size_t count = strings->entry_count, non_name_count = 0;
  uint64_t *weights = buffer_as_array(&builder->string_weights, count, sizeof *weights);
  uint32_t *non_names = buffer_as_array(&builder->non_name_entries, count, sizeof *non_names);
  if (!weights || !non_names) return false;
  uint32_t entries[KIND_COUNT] = {}, bytes[KIND_COUNT] = {};
  for (uint32_t i = 0; i < count; i++) {
    uint8_t kind = strings->tags[i];
    uint32_t length = strings->spans[i].length;
    entries[kind]++;
    bytes[kind] += length;
    weights[i] = get_entry_weight(kind, length, 0);
    non_names[non_name_count] = i;
    non_name_count += get_kind_group(kind) != GROUP_NAMES;
  }
  for (TokenKind kind = 0; kind < KIND_COUNT; kind++) {
    builder->header.group_entries[get_kind_group(kind)] += entries[kind];
    builder->header.group_bytes[get_kind_group(kind)] += bytes[kind];
  }
  builder->has_errors |= entries[KIND_UNKNOWN] > 0;
  return true;
}

static bool write_strings(SegmentBuilder *builder) {
  const CodedColumn *strings = &builder->interned->token_strings;
  const uint8_t *haystack = builder->batch->haystack;
  size_t count = strings->entry_count;
  Buffer *frames = builder->frames;
  buffer_append(&frames[FRAME_KINDS], strings->tags, count);
  uint8_t *lengths = buffer_as_array(&frames[FRAME_LENGTHS], count, MAX_VARINT_BYTES);
  uint8_t *prefix_lengths = buffer_as_array(&frames[FRAME_PREFIXES], count, 1);
  if (frames[FRAME_KINDS].failed || !lengths || !prefix_lengths) return false;
  uint8_t *suffixes[GROUP_COUNT];
  for (TokenGroup group = 0; group < GROUP_COUNT; group++) {
    suffixes[group] =
        buffer_as_array(&frames[get_group_frame(group)], builder->header.group_bytes[group], 1);
    if (!suffixes[group]) return false;
  }

  uint8_t *filter = builder->filter.bytes;
  size_t filter_word_count = filter_get_word_count(&builder->header);
  const uint8_t *tags = strings->tags;
  const Span *spans = strings->spans;
  Span previous[KIND_COUNT] = {};
  for (size_t i = 0; i < count; i++) {
    __builtin_prefetch(haystack + spans[min_size(i + PREFETCH_DISTANCE, count - 1)].offset);
    uint8_t kind = tags[i];
    TokenGroup group = get_kind_group(kind);
    Span string = spans[i];
    const uint8_t *bytes = haystack + string.offset;
    size_t prefix_length = get_prefix_length(haystack, string, previous[kind]);
    previous[kind] = string;
    lengths = store_varint(lengths, string.length);
    prefix_lengths[i] = (uint8_t)prefix_length;
    copy_in_chunks(suffixes[group], bytes + prefix_length, string.length - prefix_length);
    suffixes[group] += string.length - prefix_length;
    if (group != GROUP_COMMENTS) add_to_filter(filter, filter_word_count, bytes, string.length);
  }

  frames[FRAME_LENGTHS].size = (size_t)(lengths - frames[FRAME_LENGTHS].bytes);
  frames[FRAME_PREFIXES].size = count;
  for (TokenGroup group = 0; group < GROUP_COUNT; group++)
    frames[get_group_frame(group)].size =
        (size_t)(suffixes[group] - frames[get_group_frame(group)].bytes);
  return true;
}

// The result of one pass over an entry's bytes.
typedef struct {
  uint32_t line_feeds;
  bool is_plain; // ASCII with no CR
} ByteSummary;

// Processes whole chunks so that the compiler vectorizes it, and therefore reads past `size`.
static inline ByteSummary summarize_bytes(const uint8_t *bytes, size_t size) {
  uint32_t line_feeds = 0;
  uint8_t special_bits = 0;
  for (size_t offset = 0; offset < size; offset += SEGMENT_PADDING) {
    const uint8_t *mask = get_chunk_mask(size - offset);
    uint8_t chunk_line_feeds = 0;
    for (size_t i = 0; i < SEGMENT_PADDING; i++) {
      uint8_t byte = bytes[offset + i] & mask[i];
      chunk_line_feeds = (uint8_t)(chunk_line_feeds + (byte == '\n'));
      special_bits |= byte | (uint8_t)-(byte == '\r');
    }
    line_feeds += chunk_line_feeds;
  }
  return (ByteSummary){line_feeds, special_bits < 0x80};
}

// Appends `breaks` to the LINE_BREAKS frame. Calls must be in ascending order of `entry`; `*next`
// is one past the last entry recorded.
static void record_line_breaks(SegmentBuilder *builder, uint32_t entry, LineBreaks breaks,
                               uint32_t *next) {
  if (breaks.count == 0) return;
  Buffer *frame = &builder->frames[FRAME_LINE_BREAKS];
  append_varint(frame, entry - *next);
  append_varint(frame, breaks.count);
  append_varint(frame, breaks.tail_length);
  ((uint64_t *)builder->string_weights.bytes)[entry] += breaks.count;
  *next = entry + 1;
}

// If the entry's text differs from its bytes, adds the text to the filter and updates `has_errors`.
static void record_normalized_text(SegmentBuilder *builder, const Batch *batch,
                                   const CodedColumn *strings, size_t entry) {
  Language language = batch->language;
  TokenKind kind = strings->tags[entry];
  const uint8_t *bytes = batch->haystack + strings->spans[entry].offset;
  size_t length = strings->spans[entry].length;
  if (spelling_is_verbatim(language, kind, bytes, length)) return;
  builder->has_errors |= utf8_get_valid_length(bytes, length) < length;
  if (get_kind_group(kind) == GROUP_COMMENTS) return;
  Buffer *text = &builder->spelling;
  text->size = 0;
  spelling_append(text, language, kind, bytes, length);
  if (buffer_reserve(text, SEGMENT_PADDING))
    add_to_filter(builder->filter.bytes, filter_get_word_count(&builder->header), text->bytes,
                  text->size);
}

bool add_normalized_texts(SegmentBuilder *builder, const Batch *batch,
                          const InternedSegment *interned) {
  for (size_t entry = 0; entry < interned->token_strings.entry_count; entry++)
    record_normalized_text(builder, batch, &interned->token_strings, entry);
  return !builder->spelling.failed;
}

// Every byte of a name occurs in the NAMES frame, so one scan of the frame determines whether names
// need to be inspected individually, which is rare.
static bool inspect_strings(SegmentBuilder *builder) {
  const CodedColumn *strings = &builder->interned->token_strings;
  Language language = builder->batch->language;
  const Buffer *names = &builder->frames[FRAME_NAMES];
  bool include_names = may_need_normalization(GROUP_NAMES, names->bytes, names->size) ||
                       count_line_breaks(language, names->bytes, names->size).count;
  const uint32_t *non_names = (const uint32_t *)builder->non_name_entries.bytes;
  size_t count =
      strings->entry_count - (include_names ? 0 : builder->header.group_entries[GROUP_NAMES]);
  for (uint32_t i = 0, next = 0; i < count; i++) {
    uint32_t entry = include_names ? i : non_names[i];
    if (!include_names && i + PREFETCH_DISTANCE < count)
      __builtin_prefetch(builder->batch->haystack +
                         strings->spans[non_names[i + PREFETCH_DISTANCE]].offset);
    const uint8_t *bytes = builder->batch->haystack + strings->spans[entry].offset;
    size_t length = strings->spans[entry].length;
    ByteSummary summary = summarize_bytes(bytes, length);
    if (include_names || !summary.is_plain) {
      record_line_breaks(builder, entry, count_line_breaks(language, bytes, length), &next);
      record_normalized_text(builder, builder->batch, strings, entry);
    } else if (summary.line_feeds) {
      const uint8_t *last = memrchr(bytes, '\n', length);
      record_line_breaks(builder, entry,
                         (LineBreaks){summary.line_feeds, (uint32_t)(bytes + length - last - 1)},
                         &next);
    }
  }
  return !builder->frames[FRAME_LINE_BREAKS].failed && !builder->spelling.failed;
}

static bool encode_strings(SegmentBuilder *builder) {
  if (!measure_strings(builder)) return false;
  size_t filter_bytes = filter_get_size(&builder->header);
  if (!buffer_as_array(&builder->filter, filter_bytes, 1)) return false;
  memset(builder->filter.bytes, 0, filter_bytes);

  return write_strings(builder) && inspect_strings(builder);
}

#ifdef __x86_64__
[[gnu::flatten,
  gnu::target("avx2,bmi,bmi2")]] static bool encode_strings_avx2(SegmentBuilder *builder) {
  return encode_strings(builder);
}
#endif

bool build_token_strings(SegmentBuilder *builder) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
    return encode_strings_avx2(builder);
#endif
  return encode_strings(builder);
}
