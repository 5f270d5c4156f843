#include "pipeline/selftest/matrix.h"

static size_t pick_below(CaseBuilder *builder, size_t bound) {
  return random_below(&builder->random, bound);
}

static Snippet make_snippet(const char *string) { return (Snippet){string, strlen(string)}; }
static Snippet take_prefix(Snippet text, size_t size) { return (Snippet){text.bytes, size}; }
static Snippet take_suffix(Snippet text, size_t start) {
  return (Snippet){text.bytes + start, text.size - start};
}

static void finish_source(CaseBuilder *builder, Snippet text) {
  case_builder_write(builder, text);
  case_builder_end_source(builder);
}

// Writes `text` on its own line, with a multiple of `boundary` after its first `split` bytes.
static void write_across(CaseBuilder *builder, Snippet text, size_t boundary, size_t split) {
  case_builder_align(builder, boundary, split);
  case_builder_write(builder, text);
  case_builder_write(builder, SNIPPET("\n"));
}

// Boundaries

static void generate_block_boundaries(CaseBuilder *builder, const TestFragments *fragments) {
  for (const Snippet *construct = fragments->constructs; construct->bytes; construct++) {
    for (size_t split = 0; split < BLOCK_BOUNDARY; split++)
      if (case_builder_sample(builder)) write_across(builder, *construct, BLOCK_BOUNDARY, split);
    case_builder_end_source(builder);
  }
}

// One case is one split of a construct, repeated at each chunk boundary up to a tile boundary.
static void generate_tile_boundaries(CaseBuilder *builder, const TestFragments *fragments) {
  for (const Snippet *construct = fragments->constructs; construct->bytes; construct++) {
    for (size_t split = 0; split <= construct->size; split++) {
      if (!case_builder_sample(builder)) continue;
      size_t last_boundary = round_up(case_builder_get_offset(builder) + split + 1, TILE_BOUNDARY);
      while (case_builder_get_offset(builder) < last_boundary && !builder->source.failed)
        write_across(builder, *construct, CHUNK_BOUNDARY, split);
      case_builder_end_source(builder);
    }
  }
}

// The CPU lexer divides a small batch into eight equal substreams. One case is one split of a
// construct, repeated at each boundary between them.
static void generate_substream_boundaries(CaseBuilder *builder, const TestFragments *fragments) {
  enum { SUBSTREAM_COUNT = 8 };
  for (const Snippet *construct = fragments->constructs; construct->bytes; construct++) {
    for (size_t split = 1; split < construct->size; split++) {
      if (!case_builder_sample(builder)) continue;
      for (size_t boundary = 1; boundary < SUBSTREAM_COUNT; boundary++)
        write_across(builder, *construct, BLOCK_BOUNDARY, split);
      case_builder_end_source(builder);
      case_builder_end_batch(builder);
    }
  }
}

// Splits `construct` across two sources. The first ends `distance` bytes before a boundary: a
// distance of 1 gives the minimum padding, and 0 the maximum.
static void split_between_sources(CaseBuilder *builder, Snippet construct, size_t split,
                                  size_t boundary, size_t distance) {
  if (!case_builder_sample(builder)) return;
  case_builder_align(builder, boundary, split + distance);
  finish_source(builder, take_prefix(construct, split));
  if (pick_below(builder, 8) == 0) case_builder_end_source(builder); // an empty source between them
  finish_source(builder, take_suffix(construct, split));
}

static void generate_file_boundaries(CaseBuilder *builder, const TestFragments *fragments) {
  for (const Snippet *construct = fragments->constructs; construct->bytes; construct++) {
    for (size_t split = 0; split <= construct->size; split++) {
      split_between_sources(builder, *construct, split, 1, 0);
      for (size_t distance = 0; distance < 3; distance++)
        split_between_sources(builder, *construct, split, BLOCK_BOUNDARY, distance);
    }
    size_t split = pick_below(builder, construct->size + 1);
    split_between_sources(builder, *construct, split, TILE_BOUNDARY, pick_below(builder, 2));
  }
}

static void generate_batch_boundaries(CaseBuilder *builder, const TestFragments *fragments) {
  for (size_t empty_sources = 0; empty_sources < 5000; empty_sources = 4 * empty_sources + 1) {
    if (!case_builder_sample(builder)) continue;
    for (size_t i = 0; i < empty_sources; i++) case_builder_end_source(builder);
    case_builder_end_batch(builder);
  }
  // Each batch starts with the remainder of the construct that was truncated in the previous batch.
  static constexpr size_t SIZES[] = {1, BLOCK_BOUNDARY, CHUNK_BOUNDARY, TILE_BOUNDARY};
  for (const Snippet *construct = fragments->constructs; construct->bytes; construct++) {
    if (!case_builder_sample(builder)) continue;
    size_t split = pick_below(builder, construct->size + 1),
           size = SIZES[pick_below(builder, COUNT_OF(SIZES))];
    case_builder_align(builder, size, split + pick_below(builder, 2));
    finish_source(builder, take_prefix(*construct, split));
    case_builder_end_batch(builder);
    finish_source(builder, take_suffix(*construct, split));
  }
}

// Reserved words

// Writes `word` as an identifier, and as the name of a directive followed by a header name.
static void write_word(CaseBuilder *builder, Snippet word) {
  if (!case_builder_sample(builder)) return;
  case_builder_write(builder, word);
  case_builder_write(builder, SNIPPET("\n#"));
  case_builder_write(builder, word);
  case_builder_write(builder, SNIPPET("<a>\n"));
}

// Writes every prefix of `word`, and every variant with one byte deleted, replaced or inserted.
static void write_word_variants(CaseBuilder *builder, Snippet word) {
  static constexpr char LETTERS[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$\xE9";
  char variant[32];
  for (size_t index = 0; index <= word.size; index++) {
    size_t remaining = word.size - index;
    write_word(builder, take_prefix(word, index));
    memcpy(variant, word.bytes, index);
    if (remaining) {
      memcpy(variant + index, word.bytes + index + 1, remaining - 1);
      write_word(builder, (Snippet){variant, word.size - 1});
    }
    for (const char *letter = LETTERS; *letter; letter++) {
      memcpy(variant, word.bytes, word.size);
      variant[index] = *letter;
      if (remaining) write_word(builder, (Snippet){variant, word.size});
      memcpy(variant + index + 1, word.bytes + index, remaining);
      write_word(builder, (Snippet){variant, word.size + 1});
    }
  }
}

static void generate_reserved_words(CaseBuilder *builder, const TestFragments *) {
  for (const char *remaining = RESERVED_WORDS; *remaining; remaining = strchr(remaining, ' ') + 1) {
    Snippet word = {remaining, strcspn(remaining, " ")};
    for (size_t split = 0; split < BLOCK_BOUNDARY; split++) {
      case_builder_align(builder, BLOCK_BOUNDARY, split);
      write_word(builder, word);
    }
    write_word_variants(builder, word);
    case_builder_end_source(builder);
  }
}

// Short strings

static void write_short_source(CaseBuilder *builder, Snippet text) {
  if (!case_builder_sample(builder)) return;
  if (pick_below(builder, 4) == 0)
    case_builder_align(builder, BLOCK_BOUNDARY, pick_below(builder, text.size + 2));
  finish_source(builder, text);
}

// Writes every string over `alphabet`, for each length that has at most STRINGS_MAX strings.
static void write_all_strings(CaseBuilder *builder, Snippet alphabet) {
  enum { STRINGS_MAX = 60000 };
  char string[16];
  size_t length = 1;
  for (size_t count = alphabet.size; count <= STRINGS_MAX; count *= alphabet.size, length++) {
    for (size_t number = 0; number < count; number++) {
      for (size_t i = 0, digits = number; i < length; i++, digits /= alphabet.size)
        string[i] = alphabet.bytes[digits % alphabet.size];
      write_short_source(builder, (Snippet){string, length});
    }
  }
}

static void generate_short_strings(CaseBuilder *builder, const TestFragments *fragments) {
  for (const char *const *alphabet = fragments->alphabets; *alphabet; alphabet++)
    write_all_strings(builder, make_snippet(*alphabet));
  // Every byte value, adjacent to itself and to each ASCII punctuation character.
  for (int byte = 0; byte < 256; byte++) {
    for (const char *other = "a1 !\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~"; *other; other++) {
      char string[] = {(char)byte, *other, (char)byte, (char)byte, *other};
      write_short_source(builder, (Snippet){string, sizeof string});
    }
  }
}

// Long runs

// The CUDA engine needs extra rounds for some token kinds of this length, and may fall back to the
// CPU for their batch.
enum { LARGE_TOKEN_BYTES = 2 << 10 };

// Writes a source with `count` units, at a random offset in the `spread` bytes before a boundary.
static void write_run(CaseBuilder *builder, const RunPattern *run, size_t count, size_t boundary,
                      size_t spread) {
  if (!case_builder_sample(builder)) return;
  if (pick_below(builder, 4)) case_builder_align(builder, boundary, pick_below(builder, spread));
  case_builder_write(builder, make_snippet(run->prefix));
  append_repeated(&builder->source, make_snippet(run->unit), count);
  case_builder_write(builder, make_snippet(run->suffix));
  append_repeated(&builder->source, make_snippet(run->closer), count);
  finish_source(builder, make_snippet(pick_below(builder, 4) ? " a\nb" : ""));
}

static size_t get_unit_count(const RunPattern *run, size_t size) {
  return size / (strlen(run->unit) + strlen(run->closer));
}

static void generate_long_runs(CaseBuilder *builder, const TestFragments *fragments) {
  for (const RunPattern *run = fragments->runs; run->prefix; run++) {
    for (size_t count = 0; count <= BLOCK_BOUNDARY + 2; count++)
      write_run(builder, run, count, BLOCK_BOUNDARY, BLOCK_BOUNDARY);
    // Around the limits of a byte-sized counter, which is also Rust's limit on hashes.
    for (size_t count = 253; count <= 258; count++)
      write_run(builder, run, count, CHUNK_BOUNDARY, 4 * count);
    for (size_t size = 3 * BLOCK_BOUNDARY; size < LARGE_TOKEN_BYTES; size *= 4)
      write_run(builder, run, get_unit_count(run, size) + pick_below(builder, 8), TILE_BOUNDARY,
                size);
  }
}

// Uses a separate batch, so that a CPU fallback does not affect other cases.
static void write_large_run(CaseBuilder *builder, const RunPattern *run, size_t size) {
  write_run(builder, run, get_unit_count(run, size), CHUNK_BOUNDARY, CHUNK_BOUNDARY);
  if (builder->batch.source_count) case_builder_end_batch(builder);
}

// Writes comments and strings longer than a tile, in more tiles than one thread block can scan.
static void write_large_source(CaseBuilder *builder) {
  if (!case_builder_sample(builder)) return;
  static const char *const DELIMITERS[] = {"/* \"", "*/ a \"/*", "\" b"};
  Buffer *source = &builder->source;
  for (size_t i = 0; source->size < (size_t)550 * TILE_BOUNDARY && !source->failed; i++) {
    case_builder_write(builder, make_snippet(DELIMITERS[i % COUNT_OF(DELIMITERS)]));
    append_repeated(source, SNIPPET(" a_name_of_some_length_keeps_tokens_few \\\n"),
                    pick_below(builder, 1000));
  }
  case_builder_end_source(builder);
  case_builder_end_batch(builder);
}

static void generate_very_long_runs(CaseBuilder *builder, const TestFragments *fragments) {
  for (const RunPattern *run = fragments->runs; run->prefix; run++) {
    write_large_run(builder, run,
                    LARGE_TOKEN_BYTES - BLOCK_BOUNDARY + pick_below(builder, 2 * BLOCK_BOUNDARY));
    // Spans a whole tile, and the length exceeds 16 bits.
    write_large_run(builder, run,
                    4 * TILE_BOUNDARY + BLOCK_BOUNDARY + pick_below(builder, CHUNK_BOUNDARY));
    if (pick_below(builder, 24) == 0) write_large_run(builder, run, 40 * TILE_BOUNDARY);
  }
  write_large_source(builder);
}

// Interning

// Generates segments whose entry counts are at and around the limit of each id width, and entries
// that differ in a single byte.
static void generate_dictionaries(CaseBuilder *builder, const TestFragments *) {
  static constexpr unsigned ENTRY_COUNTS[] = {255, 256, 257, 65535, 65536, 65537};
  for (size_t i = 0; i < COUNT_OF(ENTRY_COUNTS); i++) {
    if (!case_builder_sample(builder)) continue;
    for (unsigned entry = 0; entry < ENTRY_COUNTS[i]; entry++) {
      buffer_printf(&builder->source, "n%x", entry);
      for (unsigned digits = entry + 1; digits; digits /= 4)
        buffer_append(&builder->source, &" \t\n\f"[digits % 4], 1);
    }
    case_builder_end_source(builder);
    case_builder_end_batch(builder);
  }
  for (size_t length = 1; length <= 2 * BLOCK_BOUNDARY + 2; length++) {
    for (size_t position = 0; position < 2 * length; position++) {
      if (!case_builder_sample(builder)) continue;
      for (const char *pair = "ab \t"; *pair; pair += 2) {
        append_repeated(&builder->source, (Snippet){pair, 1}, position % length);
        case_builder_write(builder, (Snippet){pair + 1, 1});
        append_repeated(&builder->source, (Snippet){pair, 1}, length - position % length - 1);
      }
    }
    case_builder_end_source(builder);
  }
}

// Random mixtures

static Snippet pick_snippet(CaseBuilder *builder, const Snippet *list) {
  size_t count = 1;
  while (list[count].bytes) count++;
  return list[pick_below(builder, count)];
}

// Each source uses only a few fragments, so that they are adjacent in every order.
static void generate_mixtures(CaseBuilder *builder, const TestFragments *fragments) {
  enum { SOURCE_COUNT = 20000, SUBSET_MAX = 32 };
  for (int source = 0; source < SOURCE_COUNT; source++) {
    if (!case_builder_sample(builder)) continue;
    Snippet subset[SUBSET_MAX];
    size_t subset_size = 3 + pick_below(builder, SUBSET_MAX - 2);
    for (size_t i = 0; i < subset_size; i++) subset[i] = pick_snippet(builder, fragments->snippets);
    size_t small_limit = source % 8 ? 256 : LARGE_TOKEN_BYTES - 256;
    size_t size = pick_below(builder, source % 256 ? small_limit : 4 * TILE_BOUNDARY);
    bool is_large = size >= LARGE_TOKEN_BYTES - 256;
    if (is_large && builder->batch.source_count) case_builder_end_batch(builder);
    while (builder->source.size < size && !builder->source.failed)
      case_builder_write(builder, subset[pick_below(builder, subset_size)]);
    case_builder_end_source(builder);
    if (is_large) case_builder_end_batch(builder);
  }
}

// Ordered from the simplest cases, since only the first mismatch is reported.
const TestGroup TEST_GROUPS[TEST_GROUP_COUNT] = {
    {"reserved words", generate_reserved_words},
    {"short strings", generate_short_strings},
    {"block edges", generate_block_boundaries},
    {"tile edges", generate_tile_boundaries},
    {"substream edges", generate_substream_boundaries},
    {"file edges", generate_file_boundaries},
    {"batch edges", generate_batch_boundaries},
    {"long runs", generate_long_runs},
    {"very long runs", generate_very_long_runs},
    {"mixtures", generate_mixtures},
    {"dictionaries", generate_dictionaries},
};
