// Round-trip tests of the segment encoder and decoder, without a database.
#include "base/cleanup.h"
#include "base/random.h"
#include "base/spelling.h"
#include "kernels/engine.h"
#include "reference/reference.h"
#include "store/decode/entry_scanner.h"
#include "store/encode/combiner.h"
#include "store/encode/encoded_segment.h"
#include "tests/store/segment_bytes.h"
#include "tests/support/test.h"

#include <stdlib.h>

// Check records every passing assertion, which is too slow for per-token assertions.
#define REQUIRE(condition)                                                                         \
  do {                                                                                             \
    if (!(condition)) ck_abort_msg("%s", #condition);                                              \
  } while (0)

// A single-segment batch, with its encoded and decoded forms.
typedef struct {
  Batch batch;
  EncodedSegment *encoded;
  Segment segment;
} SegmentRoundTrip;

static void add_source(SegmentRoundTrip *round_trip, const char *text) {
  REQUIRE(text);
  ASSERT_OK(batch_add(&round_trip->batch, text, strlen(text), &test_message));
}

static Status load_segment(Segment *segment, const SerializedSegment *serialized,
                           unsigned decode_flags) {
  TRY(segment_load_bytes(segment, 1, serialized->header_checksum, &serialized->blob,
                         &test_message));
  return segment_decode(segment, decode_flags, &test_message);
}

static void encode_and_decode(SegmentRoundTrip *round_trip, unsigned decode_flags) {
  Engine *engine;
  SegmentEncoder *encoder;
  const InternedSegment *interned;
  SourceInfo *infos = calloc(round_trip->batch.source_count, sizeof *infos);
  ck_assert_uint_eq(round_trip->batch.segment_count, 1);
  ASSERT_OK(engine_open(ENGINE_REFERENCE, &engine, &test_message));
  ASSERT_OK(engine_intern(engine, &round_trip->batch, &interned, &test_message));
  ASSERT_OK(encoder_open(&encoder, &test_message));
  ASSERT_OK(encoder_encode(encoder, &round_trip->batch, interned, infos, &round_trip->encoded,
                           &test_message));
  ASSERT_OK(load_segment(&round_trip->segment, &round_trip->encoded->serialized, decode_flags));
  encoder_close(encoder);
  engine_close(engine);
  free(infos);
}

static void free_round_trip(SegmentRoundTrip *round_trip) {
  batch_free(&round_trip->batch);
  encoded_segment_free(round_trip->encoded);
  segment_free(&round_trip->segment);
}

static bool filter_may_match_text(const SerializedSegment *serialized, const uint8_t *text,
                                  size_t size) {
  uint64_t hash = filter_hash_text(text, size);
  size_t shard_bytes = serialized->filter.size / FILTER_SHARDS;
  return filter_may_contain(serialized->filter.bytes + filter_get_shard(hash) * shard_bytes,
                            shard_bytes / 8 - 1, hash);
}

// Advances `position` to `offset`, one byte at a time.
static void advance_position(SourcePosition *position, const Batch *batch, size_t source,
                             uint32_t offset) {
  const uint8_t *text = batch_get_source(batch, source);
  if (position->start == 0 && offset >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0)
    position->start = 3;
  for (; position->start < offset; position->start++) {
    bool is_lone_carriage_return =
        batch->language == LANGUAGE_C && text[position->start] == '\r' &&
        (position->start + 1 == batch->sources[source].length || text[position->start + 1] != '\n');
    position->col++;
    if (text[position->start] == '\n' || is_lone_carriage_return)
      *position = (SourcePosition){position->start, position->line + 1, 1};
  }
}

static void check_text(const SegmentRoundTrip *round_trip, uint32_t entry, const uint8_t *bytes,
                       size_t length) {
  const Segment *segment = &round_trip->segment;
  Buffer expected = {};
  spelling_append(&expected, segment->language, segment->kinds[entry], bytes, length);
  const uint8_t *text = segment->bytes + segment->texts[entry].offset;
  REQUIRE(segment->texts[entry].length == expected.size &&
          !memcmp(text, expected.bytes, expected.size));
  TokenGroup group = get_kind_group(segment->kinds[entry]);
  REQUIRE(entry >= segment->group_starts[group] && entry < segment->group_starts[group + 1]);
  REQUIRE(get_text_decode_flags(text, expected.size) & 1U << group);
  REQUIRE(group == GROUP_COMMENTS ||
          filter_may_match_text(&round_trip->encoded->serialized, text, expected.size));
  buffer_free(&expected);
}

static void check_occurrences(Segment *segment, uint32_t source, uint32_t entry,
                              const SourcePosition *positions) {
  uint32_t first = segment->token_offsets[source],
           length = segment->token_offsets[source + 1] - first;
  uint32_t *seqs = calloc(length, sizeof *seqs), *lines = calloc(length, sizeof *lines);
  EntryScanner scanner;
  entry_scanner_init(&scanner, segment, entry, true);
  uint32_t count = entry_scanner_scan(&scanner, source, seqs, lines), checked_count = 0;
  for (uint32_t seq = 0; seq < length; seq++) {
    if (id_column_get(segment->ids, first + seq) != entry) continue;
    REQUIRE(checked_count < count && seqs[checked_count] == seq &&
            lines[checked_count] == segment_get_position(segment, source, positions, seq).line);
    checked_count++;
  }
  REQUIRE(checked_count == count);
  free(seqs);
  free(lines);
}

static void check_source(SegmentRoundTrip *round_trip, const Tokens *tokens, uint32_t source) {
  Segment *segment = &round_trip->segment;
  const uint8_t *text = batch_get_source(&round_trip->batch, source);
  uint32_t length = round_trip->batch.sources[source].length, first = tokens->token_offsets[source];
  REQUIRE(segment->token_offsets[source + 1] == tokens->token_offsets[source + 1]);
  const SourcePosition *positions;
  ASSERT_OK(segment_get_positions(segment, source, &positions, &test_message));
  SourcePosition position = {0, 1, 1};
  for (uint32_t i = first; i < tokens->token_offsets[source + 1]; i++) {
    uint32_t entry = id_column_get(segment->ids, i);
    advance_position(&position, &round_trip->batch, source, tokens->starts[i]);
    SourcePosition stored = segment_get_position(segment, source, positions, i - first);
    REQUIRE(memcmp(&stored, &position, sizeof position) == 0);
    REQUIRE(segment_get_line(segment, source, i) == position.line);
    REQUIRE(segment->kinds[entry] == tokens->kinds[i]);
    REQUIRE(segment->token_strings[entry].length == tokens->lengths[i]);
    REQUIRE(segment->directives[id_column_get(segment->whitespace_ids, i + source)] ==
            tokens->directives[i]);
    check_text(round_trip, entry, text + position.start, tokens->lengths[i]);
    if (i % 64 && i > first + 64) continue; // the checks below are not constant-time
    REQUIRE(segment_get_column(segment, source, i) == position.col);
    REQUIRE(segment_find_source(segment, i) == source &&
            segment_source_may_contain(segment, source, entry));
    if (i % 4096 == 0 || i < first + 64) check_occurrences(segment, source, entry, positions);
  }
  advance_position(&position, &round_trip->batch, source, length);
  REQUIRE(round_trip->encoded->contents[source].lines == position.line - (position.col == 1));
}

static void check_rebuilt(const Segment *segment, uint32_t source, const uint8_t *text,
                          size_t length) {
  Buffer rebuilt = {};
  ASSERT_OK(segment_rebuild_source(segment, source, &rebuilt, &test_message));
  REQUIRE(rebuilt.size == length && memcmp(rebuilt.bytes, text, length) == 0);
  buffer_free(&rebuilt);
}

static void check_pruning(SegmentRoundTrip *round_trip, Random *random) {
  uint32_t count = round_trip->segment.source_count;
  bool *keep_mask = calloc(count + 1, sizeof *keep_mask);
  for (uint32_t i = 0; i < count; i++) keep_mask[i] = random_below(random, 2);
  SCOPED(segment_combiner_free) SegmentCombiner combiner = {};
  SerializedSegment serialized = {};
  Segment pruned = {};
  ASSERT_OK(prune_segment(&combiner, &round_trip->segment, keep_mask, &serialized, &test_message));
  ASSERT_OK(load_segment(&pruned, &serialized, DECODE_ALL));
  for (uint32_t i = 0; i < count; i++) {
    check_rebuilt(&pruned, i, batch_get_source(&round_trip->batch, i),
                  keep_mask[i] ? round_trip->batch.sources[i].length : 0);
    REQUIRE(!keep_mask[i] ||
            combiner.builder.statistics[i].digest == round_trip->encoded->contents[i].token_digest);
  }
  segment_free(&pruned);
  serialized_segment_free(&serialized);
  free(keep_mask);
}

static void check_round_trip(SegmentRoundTrip *round_trip, Random *random) {
  Tokens tokens = {};
  ASSERT_OK(reference_tokenize(&round_trip->batch, &tokens, &test_message));
  encode_and_decode(round_trip, DECODE_TEXT | DECODE_LINES);
  for (uint32_t i = round_trip->segment.source_count; i--;) check_source(round_trip, &tokens, i);
  ASSERT_OK(segment_decode(&round_trip->segment, DECODE_ALL, &test_message));
  for (uint32_t i = 0; i < round_trip->segment.source_count; i++)
    check_rebuilt(&round_trip->segment, i, batch_get_source(&round_trip->batch, i),
                  round_trip->batch.sources[i].length);
  check_pruning(round_trip, random);
  tokens_free(&tokens);
}

static void add_random_source(SegmentRoundTrip *round_trip, Random *random, size_t fragment_count) {
  static const char *const FRAGMENTS[] = {
      " ",
      " ",
      "\n",
      "\n",
      "\r\n",
      "\r",
      "\t",
      "\\\n",
      "\\\r\n",
      "\\ \r",
      "a",
      "ab",
      "int",
      "fn",
      "1",
      "0x",
      ";",
      "(",
      ")",
      "<",
      ">",
      "=",
      "+",
      "\"",
      "'",
      "/*",
      "*/",
      "//",
      "///",
      "#",
      "#!",
      "---",
      "#include ",
      "#define ",
      "R\"(",
      ")\"",
      "r#\"",
      "\"#",
      "@",
      "\\",
      "\xC3\xA9",
      "\xFF",
      "\xE2\x82",
      "\xEF\xBB\xBF",
      "a_name_that_is_longer_than_a_chunk_of_32_bytes",
  };
  Buffer text = {};
  buffer_printf(&text, "%s", "");
  for (size_t i = 0; i < fragment_count; i++)
    buffer_printf(&text, "%s", FRAGMENTS[random_below(random, COUNT_OF(FRAGMENTS))]);
  add_source(round_trip, (const char *)text.bytes);
  buffer_free(&text);
}

START_TEST(random_sources_round_trip) {
  for (uint64_t seed = 0; seed < 200; seed++) {
    Random random = {seed};
    SegmentRoundTrip round_trip = {.batch.language = (Language)(seed % LANGUAGE_COUNT)};
    for (uint64_t count = 1 + random_below(&random, seed % 5 ? 6 : 200); count--;)
      add_random_source(&round_trip, &random, random_below(&random, 1 << random_below(&random, 8)));
    check_round_trip(&round_trip, &random);
    free_round_trip(&round_trip);
  }
}
END_TEST

START_TEST(every_id_width_round_trips) {
  static const struct {
    unsigned token_strings, whitespace_strings;
  } SIZES[] = {{200, 3}, {200, 400}, {3000, 3}, {3000, 400}, {70000, 3}, {70000, 70000}};
  Random random = {(uint64_t)_i};
  Buffer text = {};
  for (unsigned i = 0; i < SIZES[_i].token_strings + SIZES[_i].whitespace_strings + 2000; i++) {
    buffer_printf(&text, "w%x;", i % SIZES[_i].token_strings);
    for (unsigned whitespace_id = i % SIZES[_i].whitespace_strings; whitespace_id;
         whitespace_id /= 4)
      buffer_printf(&text, "%c", " \t\n\f"[whitespace_id % 4]);
  }
  SegmentRoundTrip round_trip = {.batch.language = LANGUAGE_C};
  add_source(&round_trip, "w1 w0");
  add_source(&round_trip, (const char *)text.bytes);
  check_round_trip(&round_trip, &random);
  ck_assert_uint_eq(get_id_width(round_trip.segment.entry_count),
                    get_id_width(SIZES[_i].token_strings));
  ck_assert_uint_eq(get_id_width(round_trip.segment.whitespace_count),
                    get_id_width(SIZES[_i].whitespace_strings));
  free_round_trip(&round_trip);
  buffer_free(&text);
}
END_TEST

START_TEST(frequent_tokens_exceeding_pair_codes_round_trip) {
  Buffer text = {};
  for (int i = 0; i < 3000; i++) buffer_printf(&text, "+\\%*s\n+%*s;\n", i % 300, "", i % 7, "");
  SegmentRoundTrip round_trip = {.batch.language = LANGUAGE_C};
  add_source(&round_trip, (const char *)text.bytes);
  check_round_trip(&round_trip, &(Random){});
  free_round_trip(&round_trip);
  buffer_free(&text);
}
END_TEST

START_TEST(frequent_tokens_of_every_kind_get_pair_codes) {
  Buffer text = {};
  for (int i = 0; i < 100; i++) buffer_printf(&text, " name 0 \"text\" /* two\nlines */;");
  SegmentRoundTrip round_trip = {.batch.language = LANGUAGE_C};
  add_source(&round_trip, (const char *)text.bytes);
  check_round_trip(&round_trip, &(Random){});
  ck_assert_uint_eq(round_trip.segment.decoder->header.frame_sizes[FRAME_BACK_REFS], 0);
  free_round_trip(&round_trip);
  buffer_free(&text);
}
END_TEST

START_TEST(normalized_text_removes_splices_and_replaces_invalid_bytes) {
  static const char *const TEXTS[] = {"int", "a\\u00e9", "<<=", "x\xEF\xBF\xBD", "\"s\\\nt\""};
  SegmentRoundTrip round_trip = {.batch.language = LANGUAGE_C};
  add_source(&round_trip, "i\\\nn\\ \t\r\nt a\\\r\\u00e9 <\\\n<= x\xE2\x82 \"s\\\nt\"");
  encode_and_decode(&round_trip, DECODE_ALL);
  ck_assert_uint_eq(round_trip.segment.token_count, COUNT_OF(TEXTS));
  for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
    Span text = round_trip.segment.texts[id_column_get(round_trip.segment.ids, i)];
    ck_assert_uint_eq(text.length, strlen(TEXTS[i]));
    ck_assert_mem_eq(round_trip.segment.bytes + text.offset, TEXTS[i], text.length);
  }
  free_round_trip(&round_trip);
}
END_TEST

START_TEST(filter_ignores_case_and_has_low_false_positive_rate) {
  Buffer text = {};
  for (int i = 0; i < 5000; i++) buffer_printf(&text, "name_%d ", i);
  SegmentRoundTrip round_trip = {.batch.language = LANGUAGE_C};
  add_source(&round_trip, (const char *)text.bytes);
  encode_and_decode(&round_trip, 0);
  int false_positive_count = 0;
  for (int i = 0; i < 10000; i++) {
    text.size = 0;
    buffer_printf(&text, "NAME_%d", i);
    bool may_match = filter_may_match_text(&round_trip.encoded->serialized, text.bytes, text.size);
    REQUIRE(may_match || i >= 5000);
    false_positive_count += may_match && i >= 5000;
  }
  ck_assert_int_lt(false_positive_count, 5000 / 30);
  free_round_trip(&round_trip);
  buffer_free(&text);
}
END_TEST

// Stored filters and digests depend on these values.
START_TEST(hash_values_are_stable) {
  SegmentRoundTrip round_trip = {.batch.language = LANGUAGE_C};
  add_source(&round_trip,
             "#define a_name_that_is_longer_than_a_chunk_of_32_bytes /*\n*/ 1\nint x;\n");
  encode_and_decode(&round_trip, 0);
  ck_assert_uint_eq(round_trip.encoded->contents[0].token_digest, 7273245882255344883U);
  ck_assert_uint_eq(filter_hash_text(round_trip.batch.haystack + 8, 46), 3097777075719675172U);
  free_round_trip(&round_trip);
}
END_TEST

START_TEST(digest_distinguishes_token_sequences) {
  static const char *const SOURCES[] = {"a b", "a 1", "ab ", " ab", "a+b", "#if", "#ab", "if "};
  SegmentRoundTrip round_trip = {.batch.language = LANGUAGE_C};
  for (size_t i = 0; i < COUNT_OF(SOURCES); i++) add_source(&round_trip, SOURCES[i]);
  encode_and_decode(&round_trip, 0);
  for (size_t i = 0; i < COUNT_OF(SOURCES); i++)
    for (size_t j = 0; j < i; j++)
      ck_assert_uint_ne(round_trip.encoded->contents[i].token_digest,
                        round_trip.encoded->contents[j].token_digest);
  free_round_trip(&round_trip);
}
END_TEST

// Zeros have the maximum compression ratio, so they are closest to the limit on the declared size.
START_TEST(lz4_frame_requires_exact_declared_size) {
  static uint8_t zeros[1 << 20];
  Buffer stored = {}, bytes = {};
  ASSERT_OK(compress_frame(nullptr, zeros, sizeof zeros, FRAME_PAIR_CODES, &stored, &test_message));
  const uint32_t sizes[] = {sizeof zeros, sizeof zeros - 1, sizeof zeros + 1, 0, UINT32_MAX};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    store_id(stored.bytes, sizes[i]);
    SegmentHeader header = {.frame_sizes[FRAME_PAIR_CODES] = (uint32_t)stored.size};
    ck_assert_int_eq(decompress_frame(&(struct ZSTD_DCtx_s *){}, &header, FRAME_PAIR_CODES,
                                      stored.bytes, &bytes, &test_message),
                     i ? STATUS_CORRUPT : STATUS_OK);
  }
  buffer_free(&stored);
  buffer_free(&bytes);
}
END_TEST

START_TEST(chunked_frame_rejects_every_truncation) {
  // Five bytes in chunks of three: two LZ4 blocks of literals.
  static const uint8_t FRAME[] = {5,   0,   0, 0, 4, 0, 0,    0,   0x30, 'a',
                                  'b', 'c', 3, 0, 0, 0, 0x20, 'd', 'e'};
  SCOPED(buffer_free) Buffer bytes = {};
  for (uint32_t size = 1; size <= sizeof FRAME; size++) {
    SegmentHeader header = {.frame_sizes[FRAME_PAIR_CODES] = size, .chunk_bytes = 3};
    ck_assert_int_eq(decompress_frame(&(struct ZSTD_DCtx_s *){}, &header, FRAME_PAIR_CODES, FRAME,
                                      &bytes, &test_message),
                     size == sizeof FRAME ? STATUS_OK : STATUS_CORRUPT);
  }
  ck_assert_uint_eq(bytes.size, 5);
  ck_assert_mem_eq(bytes.bytes, "abcde", 5);
}
END_TEST

START_TEST(every_bit_flip_and_truncation_is_detected) {
  SegmentRoundTrip round_trip = {.batch.language = LANGUAGE_C};
  add_source(&round_trip,
             "#include <a.h>\nint a = 1, b = a; /* two\nlines */ char *s = \"text\";\n");
  encode_and_decode(&round_trip, 0);
  SerializedSegment *serialized = &round_trip.encoded->serialized;
  for (size_t bit = 0; bit < serialized->blob.size * 8; bit++) {
    Segment segment = {};
    serialized->blob.bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
    REQUIRE(load_segment(&segment, serialized, DECODE_ALL) == STATUS_CORRUPT);
    serialized->blob.bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
    segment_free(&segment);
  }
  while (serialized->blob.size--) {
    Segment segment = {};
    REQUIRE(load_segment(&segment, serialized, 0) == STATUS_CORRUPT);
    segment_free(&segment);
  }
  free_round_trip(&round_trip);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_test(tests, random_sources_round_trip);
  tcase_add_loop_test(tests, every_id_width_round_trips, 0, 6);
  tcase_add_test(tests, frequent_tokens_exceeding_pair_codes_round_trip);
  tcase_add_test(tests, frequent_tokens_of_every_kind_get_pair_codes);
  tcase_add_test(tests, normalized_text_removes_splices_and_replaces_invalid_bytes);
  tcase_add_test(tests, filter_ignores_case_and_has_low_false_positive_rate);
  tcase_add_test(tests, hash_values_are_stable);
  tcase_add_test(tests, digest_distinguishes_token_sequences);
  tcase_add_test(tests, lz4_frame_requires_exact_declared_size);
  tcase_add_test(tests, chunked_frame_rejects_every_truncation);
  tcase_add_test(tests, every_bit_flip_and_truncation_is_detected);
}
