// Encodes a segment's tokens as one pair code each, and computes the source statistics.
#include "store/encode/builder.h"

static bool build_code_table(SegmentBuilder *builder) {
  const InternedSegment *interned = builder->interned;
  const CodedColumn *strings = &interned->token_strings;
  size_t stride = get_sample_stride(strings->id_count), sample = 0;
  for (size_t source = 0, token = 0, end = 0; source < interned->source_count; source++)
    for (end += interned->token_counts[source]; token < end; token += stride)
      code_table_set_sample(&builder->code_table, sample++, get_coded_id(strings, token),
                            get_coded_id(&interned->whitespace, token + source));
  Buffer *layout = &builder->frames[FRAME_LAYOUT];
  uint8_t *start = buffer_reserve(layout, MAX_CODE_TABLE_BYTES);
  uint8_t *classes = buffer_as_array(&builder->classes, strings->entry_count, 1);
  if (!start || !classes) return false;
  memset(classes, CLASS_BACK_REF, strings->entry_count);
  layout->size +=
      (size_t)(code_table_build(&builder->code_table, &builder->header, classes, start) - start);
  return true;
}

// The two hot loops have no data-dependent branch, and would spill registers if fused. They are
// inlined so that the common widths are compile-time constants.
INLINE void compute_statistics(SegmentBuilder *builder, size_t string_width,
                               size_t whitespace_width) {
  const InternedSegment *interned = builder->interned;
  const void *string_ids = interned->token_strings.ids;
  const uint64_t *string_weights = (const uint64_t *)builder->string_weights.bytes;
  const uint64_t *whitespace_weights = (const uint64_t *)builder->whitespace_weights.bytes;
  for (size_t source = 0, token = 0; source < interned->source_count; source++) {
    const void *whitespace_ids =
        (const uint8_t *)interned->whitespace.ids + source * whitespace_width;
    uint64_t digest = 0, total = 0;
    size_t end = token + interned->token_counts[source];
    // Four tokens per step shorten the chain of dependent multiplications.
    for (; token + 4 <= end; token += 4) {
      const uint64_t square = (uint64_t)DIGEST_BASE * DIGEST_BASE;
      uint64_t step_digest = 0;
      UNROLLED for (size_t i = 0; i < 4; i++) {
        uint64_t weight = string_weights[read_id(string_ids, token + i, string_width)] +
                          whitespace_weights[read_id(whitespace_ids, token + i, whitespace_width)];
        step_digest = update_digest(step_digest, weight);
        total += weight;
      }
      digest = digest * (square * square) + step_digest;
    }
    for (; token <= end; token++) { // including the trailing whitespace
      uint64_t weight = whitespace_weights[read_id(whitespace_ids, token, whitespace_width)];
      if (token < end) weight += string_weights[read_id(string_ids, token, string_width)];
      digest = update_digest(digest, weight);
      total += weight;
    }
    token = end;
    builder->statistics[source] =
        (SourceStatistics){digest, (uint32_t)total, .token_count = interned->token_counts[source]};
  }
}

INLINE void write_pair_codes(SegmentBuilder *builder, size_t whitespace_count, size_t string_width,
                             size_t whitespace_width) {
  compute_statistics(builder, string_width, whitespace_width);
  const InternedSegment *interned = builder->interned;
  const void *string_ids = interned->token_strings.ids;
  const uint8_t *classes = builder->classes.bytes;
  uint8_t *output = builder->frames[FRAME_PAIR_CODES].bytes;
  uint8_t *back_refs = builder->frames[FRAME_BACK_REFS].bytes;
  size_t new_entry = 0, back_ref_count = 0;
  for (size_t source = 0, token = 0; source < interned->source_count; source++) {
    const void *whitespace_ids =
        (const uint8_t *)interned->whitespace.ids + source * whitespace_width;
    size_t end = token + interned->token_counts[source];
#pragma GCC unroll 4
    for (; token < end; token++) {
      size_t string = read_id(string_ids, token, string_width);
      uint32_t whitespace = read_id(whitespace_ids, token, whitespace_width);
      bool is_new = string >= new_entry;
      size_t code = code_table_get_code(&builder->code_table, whitespace, classes[string], is_new);
      output[token] = (uint8_t)code;
      store_id(back_refs + back_ref_count * string_width, (uint32_t)string);
      back_ref_count += is_back_ref_code(code, whitespace_count);
      new_entry += is_new;
    }
  }
  builder->frames[FRAME_BACK_REFS].size = back_ref_count * string_width;
}

// True if any byte of `word` is zero.
static inline bool has_zero_byte(uint64_t word) {
  return (word - 0x0101010101010101U) & ~word & 0x8080808080808080U;
}

// About 1% of tokens have escaped whitespace, so most runs of eight codes are skipped.
static void write_escapes(SegmentBuilder *builder, size_t whitespace_count) {
  const InternedSegment *interned = builder->interned;
  const uint8_t *codes = builder->frames[FRAME_PAIR_CODES].bytes;
  uint8_t *escapes = builder->frames[FRAME_ESCAPES].bytes;
  size_t width = get_id_width(interned->whitespace.entry_count);
  for (size_t source = 0, first = 0; source < interned->source_count; source++) {
    size_t end = first + interned->token_counts[source];
    for (size_t run = first; run < end; run += 8) {
      uint64_t packed_codes = load_u64(codes + run);
      if (!has_zero_byte(packed_codes) &&
          !has_zero_byte(packed_codes ^ whitespace_count * 0x0101010101010101U))
        continue;
      for (size_t token = run; token < min_size(run + 8, end); token++) {
        store_id(escapes, read_id(interned->whitespace.ids, token + source, width));
        escapes += is_escape_code(codes[token], whitespace_count) * width;
      }
    }
    first = end;
  }
  builder->frames[FRAME_ESCAPES].size = (size_t)(escapes - builder->frames[FRAME_ESCAPES].bytes);
}

bool build_pair_codes(SegmentBuilder *builder) {
  const InternedSegment *interned = builder->interned;
  size_t count = interned->token_strings.id_count;
  size_t string_width = get_id_width(interned->token_strings.entry_count);
  size_t whitespace_width = get_id_width(interned->whitespace.entry_count);
  builder->statistics = buffer_as_array(&builder->statistics_storage, interned->source_count,
                                        sizeof(SourceStatistics));
  if (!builder->statistics || !build_code_table(builder) ||
      !buffer_as_array(&builder->frames[FRAME_PAIR_CODES], count, 1) ||
      !buffer_as_array(&builder->frames[FRAME_BACK_REFS], count, string_width) ||
      !buffer_as_array(&builder->frames[FRAME_ESCAPES], count, whitespace_width))
    return false;

  size_t whitespace_count = builder->code_table.whitespace_count;
  if (string_width == 2 && whitespace_width == 1)
    write_pair_codes(builder, whitespace_count, 2, 1);
  else if (string_width == 2 && whitespace_width == 2)
    write_pair_codes(builder, whitespace_count, 2, 2);
  else if (string_width == 4 && whitespace_width == 1)
    write_pair_codes(builder, whitespace_count, 4, 1);
  else
    write_pair_codes(builder, whitespace_count, string_width, whitespace_width);
  builder->frames[FRAME_PAIR_CODES].size = count;
  write_escapes(builder, whitespace_count);
  return true;
}
