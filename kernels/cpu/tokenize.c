// Converts the lexemes of each window to token columns, via a dense list. This file is compiled
// once per instruction set, with TOKENIZE and STREAM_TOKENS defined as the names of its entry
// points.
#include "kernels/cpu/lexer.h"

#include "kernels/cpu/window.h"
#include "kernels/dfa/directive.h"

// The list is flushed after ESTIMATED_FILE_BYTES bytes of input, so that it stays in the cache.
enum { LISTED_BYTES = 2048, LIST_CAPACITY = LISTED_BYTES + BLOCK_BYTES };

typedef struct {
  LexWindow window;
  const Batch *batch;
  Tokens tokens; // `count` is the number written so far
  uint8_t kinds[LEXEME_COUNT];
  size_t source;
  Directive directive; // the current directive

  // The list. Positions are relative to the source, and ends[0] is the end of the preceding lexeme.
  uint32_t ends[1 + LIST_CAPACITY];
  uint8_t lexemes[LIST_CAPACITY];
  uint16_t packed[LIST_CAPACITY];
} CpuScanner;

INLINE LexemeList get_list(CpuScanner *scan, size_t entry) {
  return (LexemeList){scan->ends + 1 + entry, scan->lexemes + entry, scan->packed + entry};
}

INLINE void read_planes(const uint8_t *lexemes, Mask planes[LEXEME_BITS]) {
  UNROLLED for (int k = 0; k < LEXEME_BITS; k++) planes[k] = get_bit_plane(lexemes, k);
}

INLINE Mask find_lexeme_ends(Language language, const uint8_t *lexemes) {
  if (language != LANGUAGE_RUST) return get_boundaries(lexemes);
  Mask planes[LEXEME_BITS];
  read_planes(lexemes, planes);
  apply_retractions(planes, lexemes[BLOCK_BYTES]);
  return get_lexeme_ends(planes);
}

// Lists the lexemes that end in [start, stop), in the source at `offset`. Returns their count.
INLINE size_t fill_list(Language language, CpuScanner *scan, uint32_t offset, uint32_t start,
                        uint32_t stop) {
  const uint8_t *lexemes = scan->window.lexemes + (start - scan->window.begin);
  const uint8_t *next_window = scan->window.text.bytes + LEX_WINDOW_BYTES;
  size_t count = 0;
  for (uint32_t position = start; position < stop;
       position += BLOCK_BYTES, lexemes += BLOCK_BYTES) {
    __builtin_prefetch(next_window + position, 0, 2);
    Mask boundaries = find_lexeme_ends(language, lexemes);
    list_lexemes(get_list(scan, count), lexemes, boundaries, position - offset);
    count += count_bits(boundaries);
  }
#ifdef PACKS_LIST
  static_assert(LISTED_BYTES <= 1 << END_BITS, "a packed entry stores END_BITS of its end");
  unpack_list(get_list(scan, 0), count, start - offset);
#endif
  return count;
}

// Selects the lexemes from each bit of `starts` up to the next line break.
INLINE Mask extend_to_line_ends(Mask starts, Mask line_breaks) {
  return extend_through(starts, ~line_breaks) & ~line_breaks;
}

INLINE Directive identify_directive(const LookaheadBuffer *text, uint32_t hash_end) {
  Directive fast_result = c_match_directive(text->trie, text->bytes, hash_end);
  return fast_result != DIRECTIVE_UNKNOWN ? fast_result : c_parse_directive(text, hash_end);
}

// Most directives are `#define`, so all are first written as that, and the others overwritten.
INLINE void write_c_tokens(CpuScanner *scan, uint32_t offset, ColumnCursor columns, LexemeList list,
                           const Mask planes[LEXEME_BITS]) {
  Mask tokens = get_token_ends(planes), line_breaks = get_ends(planes, LEXEME_LINE_BREAK);
  Mask hashes = get_ends(planes, LEXEME_HASH);
  Mask others = hashes & ~(get_ends(planes, LEXEME_DEFINE) >> 1);
  Directive current = scan->directive;
  Mask inside = extend_to_line_ends(hashes | (current != DIRECTIVE_NONE), line_breaks);
  write_tokens(columns, list, scan->kinds, tokens, inside);
  scan->directive = inside >> LAST_INDEX ? DIRECTIVE_DEFINE : DIRECTIVE_NONE;

  Mask continued = current != DIRECTIVE_NONE && current != DIRECTIVE_DEFINE;
  for (Mask starts = others | continued; starts; starts &= starts - 1) {
    Mask start = isolate_first_bit(starts), line = extend_to_line_ends(start, line_breaks);
    if (start & others)
      current = identify_directive(&scan->window.text, offset + list.ends[find_first_set(start)]);
    memset(columns.directives + count_bits(tokens & (start - 1)), (int)current,
           count_bits(tokens & line));
    if (line >> LAST_INDEX) scan->directive = current;
  }
}

INLINE void flush_list(Language language, CpuScanner *scan, uint32_t offset, size_t count) {
  memset(scan->lexemes + count, LEXEME_NONE, BLOCK_BYTES);
  Tokens *output = &scan->tokens;
  for (size_t entry = 0; entry < count; entry += BLOCK_BYTES) {
    LexemeList list = get_list(scan, entry);
    ColumnCursor columns = {output->starts + output->count, output->lengths + output->count,
                            output->kinds + output->count, output->directives + output->count};
    Mask planes[LEXEME_BITS];
    read_planes(list.lexemes, planes);
    if (language == LANGUAGE_C)
      write_c_tokens(scan, offset, columns, list, planes);
    else
      write_tokens(columns, list, scan->kinds, get_token_ends(planes), 0);
    output->count += count_bits(get_token_ends(planes));
  }
  scan->ends[0] = scan->ends[count];
}

// Lexes the current source from `position` to its end or the window's. Returns the stop position.
INLINE uint32_t lex_source(Language language, CpuScanner *restrict scan, uint32_t position) {
  LexWindow *window = &scan->window;
  Span source = scan->batch->sources[scan->source];
  uint32_t end = window->text.end = window->text.lookahead_limit = source.offset + source.length;
  uint32_t stop = (uint32_t)min_size(round_up(end + 1, BLOCK_BYTES), window->end);
  if (position == source.offset) {
    scan->tokens.token_offsets[scan->source] = (uint32_t)scan->tokens.count;
    scan->directive = DIRECTIVE_NONE;
    scan->ends[0] = 0;
  }
  relex_source(language, window, position, stop);
  for (; position < stop; position += LISTED_BYTES) {
    uint32_t last = (uint32_t)min_size(position + LISTED_BYTES, stop);
    flush_list(language, scan, source.offset,
               fill_list(language, scan, source.offset, position, last));
  }
  scan->source += stop > end;
  return stop;
}

NOINLINE uint32_t lex_c_source(CpuScanner *restrict scan, uint32_t position) {
  return lex_source(LANGUAGE_C, scan, position);
}
NOINLINE uint32_t lex_rust_source(CpuScanner *restrict scan, uint32_t position) {
  return lex_source(LANGUAGE_RUST, scan, position);
}
static uint32_t (*const LEX_SOURCE[LANGUAGE_COUNT])(CpuScanner *restrict,
                                                    uint32_t) = {lex_c_source, lex_rust_source};

static Status lex_window(CpuScanner *scan, const TokenConsumer *consumer, Message *message) {
  run_window(&scan->window);
  for (uint32_t position = scan->window.begin; position < scan->window.end;) {
    size_t source = scan->source;
    position = LEX_SOURCE[scan->batch->language](scan, position);
    if (!consumer) continue;
    TRY(consumer->consume(consumer->context, source, &scan->tokens, scan->source > source,
                          message));
    scan->tokens.count = 0;
  }
  return STATUS_OK;
}

Status STREAM_TOKENS(const Batch *batch, Tokens *tokens, const TokenConsumer *consumer,
                     Message *message) {
  TRY(tokens_reserve(tokens, 0, batch->source_count, message));
  CpuScanner scan = {.batch = batch};
  for (uint32_t lexeme = 0; lexeme < LEXEME_COUNT; lexeme++)
    scan.kinds[lexeme] = get_token_kind(batch->language, lexeme);
  tokens->count = 0;
  LexWindow *window = &scan.window;
  window->dfa = get_dfa(batch->language);
  window->text = (LookaheadBuffer){.bytes = batch->haystack, .trie = &window->dfa->trie};
  for (size_t byte = 0; byte < 256; byte++)
    window->columns[byte] = get_column(window->dfa, window->dfa->columns[byte]);
  for (; window->begin < batch->size; window->begin = window->end) {
    window->end = (uint32_t)min_size(window->begin + LEX_WINDOW_BYTES, batch->size);
    size_t max_count = tokens->count + (window->end - window->begin) + BLOCK_BYTES;
    TRY(tokens_reserve(tokens, max_count, batch->source_count, message));
    scan.tokens = *tokens;
    TRY(lex_window(&scan, consumer, message));
    tokens->count = scan.tokens.count;
  }
  tokens->token_offsets[batch->source_count] = (uint32_t)tokens->count;
  return STATUS_OK;
}

Status TOKENIZE(const Batch *batch, Tokens *tokens, Message *message) {
  return STREAM_TOKENS(batch, tokens, nullptr, message);
}
