// Compiles a pattern's text into an ElementSequence per language.
//
// The language's reference lexer tokenizes the pattern, with an identifier replacing each wildcard.
// It also determines which dollar signs start wildcards: those outside literals and comments.
#include "query/search/pattern.h"

#include "base/spelling.h"
#include "base/utf8.h"
#include "query/scan/selection.h"
#include "reference/reference.h"

#define PLACEHOLDER " _ "
#define CAPTURE_NAME_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"
#define IDENTIFIER_BYTES CAPTURE_NAME_BYTES "abcdefghijklmnopqrstuvwxyz"

typedef struct {
  const char *text; // NUL-terminated
  size_t offset;
} PatternReader;

static bool consume_prefix(PatternReader *reader, const char *expected) {
  bool found = strncmp(reader->text + reader->offset, expected, strlen(expected)) == 0;
  if (found) reader->offset += strlen(expected);
  return found;
}

static Status read_name(PatternReader *reader, bool required, Text *name, Message *message) {
  const char *start = reader->text + reader->offset;
  size_t size = strspn(start, IDENTIFIER_BYTES);
  if ((required && !size) || size != strspn(start, CAPTURE_NAME_BYTES) ||
      strspn(start, "0123456789"))
    return fail(message, STATUS_USAGE,
                "expected an upper-case name or _; write \\$ for a dollar sign");
  reader->offset += size;
  *name = (Text){(const uint8_t *)start, size == 1 && *start == '_' ? 0 : size};
  return STATUS_OK;
}

static Status read_kind(PatternReader *reader, PatternElement *element, Message *message) {
  const char *start = reader->text + reader->offset;
  Text kind_name = {(const uint8_t *)start, strspn(start, IDENTIFIER_BYTES)};
  if (text_equal(kind_name, text_from_string("token"))) {
    reader->offset += kind_name.size;
    return STATUS_OK;
  }
  for (TokenKind kind = 0; kind < KIND_COUNT; kind++) {
    if (!text_equal(kind_name, text_from_string(KIND_NAMES[kind]))) continue;
    element->kinds = 1U << kind;
    element->matches_trivia = get_kind_group(kind) == GROUP_COMMENTS;
    reader->offset += kind_name.size;
    return STATUS_OK;
  }
#define AS_KIND_NAME(id, name) " " #name
  return fail(message, STATUS_USAGE,
              "expected one of these kinds:" TOKEN_KINDS(AS_KIND_NAME) ", or token");
#undef AS_KIND_NAME
}

// Returns the ] that closes the character class at `opener`, or `opener` if it is unterminated.
static const char *skip_class(const char *opener) {
  const char *cursor = opener + 1;
  cursor += *cursor == '^';
  for (cursor += *cursor == ']'; *cursor && *cursor != ']'; cursor++) {
    const char *name_end = cursor[0] == '[' && cursor[1] == ':' ? strstr(cursor, ":]") : nullptr;
    if (name_end)
      cursor = name_end + 1;
    else if (*cursor == '\\' && cursor[1])
      cursor++;
  }
  return *cursor ? cursor : opener;
}

// The regex ends at the first } that is not escaped, in a character class, or matched by a {.
static size_t get_regex_size(const char *regex) {
  const char *cursor = regex;
  for (size_t depth = 0; *cursor && (*cursor != '}' || depth); cursor++) {
    if (*cursor == '\\' && cursor[1])
      cursor++;
    else if (*cursor == '[')
      cursor = skip_class(cursor);
    else if (*cursor == '{')
      depth++;
    else if (*cursor == '}')
      depth--;
  }
  return (size_t)(cursor - regex);
}

static Status read_regex(PatternReader *reader, PatternElement *element, Message *message) {
  const char *start = reader->text + reader->offset;
  Text pattern = {(const uint8_t *)start, get_regex_size(start)};
  if (pattern.size == 0) return fail(message, STATUS_USAGE, "expected a regular expression");
  size_t error_offset = 0;
  Status status = STATUS_OK;
  if (start[pattern.size])
    status = regex_compile(pattern, REGEX_ANCHORED, &element->regex, &error_offset, message);
  reader->offset += status == STATUS_OK ? pattern.size : error_offset;
  return status;
}

// Parses one wildcard of a pattern: $X, $_, $$$, $$$X, $..., ${X:kind}, ${X~regex} or
// ${X:kind~regex}. Advances `reader` from the $ to the end of the wildcard, or to the error. `name`
// is empty for an anonymous wildcard. The caller owns element->regex, even after a failure.
static Status parse_wildcard(PatternReader *reader, PatternElement *element, Text *name,
                             Message *message) {
  *element = (PatternElement){.type = ELEMENT_WILDCARD,
                              .offset = (uint32_t)reader->offset,
                              .kinds = flags_get_kinds(DECODE_NAMES | DECODE_LITERALS),
                              .capture = NO_CAPTURE};
  bool is_deep = consume_prefix(reader, "$...");
  if (is_deep || consume_prefix(reader, "$$$")) {
    element->type = is_deep ? ELEMENT_DEEP_RUN : ELEMENT_RUN;
    return read_name(reader, false, name, message);
  }
  bool braced = consume_prefix(reader, "${");
  if (!braced) reader->offset++;
  TRY(read_name(reader, true, name, message));
  if (!braced || consume_prefix(reader, "}")) {
    element->type = ELEMENT_EXPRESSION;
    return STATUS_OK;
  }
  if (consume_prefix(reader, ":")) TRY(read_kind(reader, element, message));
  if (consume_prefix(reader, "~")) TRY(read_regex(reader, element, message));
  if (consume_prefix(reader, "}")) return STATUS_OK;
  if (reader->text[reader->offset])
    return fail(message, STATUS_USAGE, "expected :kind, ~regex or }");
  reader->offset = element->offset;
  return fail(message, STATUS_USAGE, "this ${ is never closed");
}

typedef struct {
  PatternReader reader;
  ElementSequence *sequence;
  Pattern *pattern;
  size_t regex_size; // of all compiled expressions
  Buffer code;       // the text read so far, with wildcards replaced by PLACEHOLDER
  uint32_t *origins; // per byte of `code`, its offset in the pattern
  PatternElement *wildcards;
  size_t wildcard_count, origin_capacity, wildcard_capacity;
  Batch batch;
  Tokens tokens;
  bool unterminated; // the error is an unterminated quote or comment
} PatternParser;

static void emit_code(PatternParser *parser, const char *bytes, size_t size, size_t origin) {
  Buffer *code = &parser->code;
  code->failed |= !ARRAY_RESERVE(parser->origins, parser->origin_capacity, code->size + size);
  for (size_t i = 0; i < size && !code->failed; i++)
    parser->origins[code->size + i] = (uint32_t)origin;
  buffer_append(code, bytes, size);
}

// Tokenizes `code` followed by the unread remainder of the pattern.
static Status tokenize_code(PatternParser *parser, Message *message) {
  Buffer *code = &parser->code;
  size_t size = code->size;
  buffer_append_string(code, parser->reader.text + parser->reader.offset);
  if (code->failed) return fail_no_memory(message);
  batch_clear(&parser->batch);
  TRY(batch_add(&parser->batch, code->bytes, code->size, message));
  parser->pattern->cost += code->size;
  code->size = size;
  return reference_tokenize(&parser->batch, &parser->tokens, message);
}

// Sets `kind` and `end`, an offset in `code`, to those of the token at the next unread byte.
static Status peek_token(PatternParser *parser, TokenKind *kind, size_t *end, Message *message) {
  TRY(tokenize_code(parser, message));
  const Tokens *tokens = &parser->tokens;
  *kind = KIND_UNKNOWN;
  for (size_t i = 0; i < tokens->count && tokens->starts[i] <= parser->code.size; i++) {
    *kind = tokens->kinds[i];
    *end = tokens->starts[i] + tokens->lengths[i];
  }
  return STATUS_OK;
}

static Status bind_capture(PatternParser *parser, PatternElement *element, Text name,
                           Message *message) {
  ElementSequence *sequence = parser->sequence;
  int index = 0;
  while (index < sequence->capture_count &&
         !text_equal(name, text_from_string(sequence->capture_names[index])))
    index++;
  if (index == PATTERN_MAX_CAPTURES)
    return fail(message, STATUS_USAGE, "a pattern may have at most %d names", PATTERN_MAX_CAPTURES);
  element->capture = index;
  element->is_backreference = index < sequence->capture_count;
  bool is_run = element_is_run(element);
  if (element->is_backreference && is_run != (sequence->run_captures >> index & 1))
    return fail(message, STATUS_USAGE, "%s cannot capture both an expression and a run",
                sequence->capture_names[index]);
  if (element->is_backreference) return STATUS_OK;
  sequence->run_captures |= (uint64_t)is_run << index;
  sequence->capture_names[sequence->capture_count++] =
      arena_copy(&parser->pattern->strings, name.bytes, name.size);
  return sequence->capture_names[index] ? STATUS_OK : fail_no_memory(message);
}

static Status read_wildcard(PatternParser *parser, Message *message) {
  if (!ARRAY_RESERVE(parser->wildcards, parser->wildcard_capacity, parser->wildcard_count + 1))
    return fail_no_memory(message);
  PatternElement *element = &parser->wildcards[parser->wildcard_count++];
  Text name = {};
  TRY(parse_wildcard(&parser->reader, element, &name, message));
  emit_code(parser, PLACEHOLDER, strlen(PLACEHOLDER), element->offset);
  Status status = name.size ? bind_capture(parser, element, name, message) : STATUS_OK;
  if (element->regex) parser->regex_size += regex_get_size(element->regex);
  if (parser->regex_size > PATTERN_MAX_REGEX_BYTES)
    status = fail(message, STATUS_USAGE, "the regular expressions exceed %d MB when compiled",
                  PATTERN_MAX_REGEX_BYTES >> 20);
  if (status != STATUS_OK) parser->reader.offset = element->offset;
  return status;
}

static Status replace_wildcards(PatternParser *parser, Message *message) {
  PatternReader *reader = &parser->reader;
  emit_code(parser, " ", 1, 0); // prevents lexing #! as a shebang or --- as frontmatter
  size_t literal_end = 0;       // in `code`, of the last literal or comment with a dollar sign
  while (reader->text[reader->offset]) {
    const char *next = reader->text + reader->offset;
    TokenKind kind = KIND_STRING;
    if (*next == '$' && parser->code.size >= literal_end)
      TRY(peek_token(parser, &kind, &literal_end, message));
    if (kind == KIND_HEADER_NAME)
      return fail(message, STATUS_USAGE,
                  "a header name is one token: match it whole, as in ${H~<sys/.*>}");
    if (get_kind_group(kind) == GROUP_NAMES) {
      literal_end = 0;
      TRY(read_wildcard(parser, message));
      continue;
    }
    size_t size = next[0] == '\\' && (next[1] == '$' || next[1] == '\\') ? 2 : 1;
    size_t escape_size = size == 2 && next[1] == '$';
    literal_end -= escape_size && literal_end;
    emit_code(parser, next + escape_size, size - escape_size, reader->offset);
    reader->offset += size;
  }
  return tokenize_code(parser, message);
}

static Text get_lexed_text(const PatternParser *parser, size_t token) {
  return (Text){parser->code.bytes + parser->tokens.starts[token], parser->tokens.lengths[token]};
}

static void remove_comments(Tokens *tokens) {
  size_t count = 0;
  for (size_t i = 0; i < tokens->count; i++) {
    if (get_kind_group(tokens->kinds[i]) == GROUP_COMMENTS) continue;
    tokens->kinds[count] = tokens->kinds[i];
    tokens->directives[count] = tokens->directives[i];
    tokens->starts[count] = tokens->starts[i];
    tokens->lengths[count++] = tokens->lengths[i];
  }
  tokens->count = count;
}

static bool is_hash(const PatternParser *parser, size_t token) {
  return text_equal(get_lexed_text(parser, token), text_from_string("#"));
}

// The index of the token after the line of the directive that starts at token `first`.
static size_t find_directive_end(const PatternParser *parser, size_t first) {
  const Tokens *tokens = &parser->tokens;
  size_t end = first + 1;
  for (; end < tokens->count && tokens->directives[end] != DIRECTIVE_NONE; end++) {
    size_t previous_end = tokens->starts[end - 1] + tokens->lengths[end - 1];
    if (is_hash(parser, end) &&
        memchr(parser->code.bytes + previous_end, '\n', tokens->starts[end] - previous_end))
      break;
  }
  return end;
}

static bool is_directive_name(const PatternParser *parser, size_t token) {
  for (Directive directive = DIRECTIVE_DEFINE; directive < DIRECTIVE_COUNT; directive++)
    if (text_equal(get_lexed_text(parser, token), text_from_string(DIRECTIVE_NAMES[directive])))
      return true;
  return false;
}

// A pattern line with one directive matches within one directive. A line with several, such as `#if
// 0 $$$ #endif`, can match several lines. `elements` has one element per token.
static void assign_line_rules(const PatternParser *parser, PatternElement *elements) {
  const Tokens *tokens = &parser->tokens;
  for (size_t first = 0, end; first < tokens->count; first = end) {
    end = first + 1;
    if (tokens->directives[first] < DIRECTIVE_DEFINE) continue;
    end = find_directive_end(parser, first);
    LineRule rule = LINE_SAME;
    for (size_t i = first + 2; i < end; i++)
      if (is_hash(parser, i - 1) && is_directive_name(parser, i)) rule = LINE_LATER;
    for (size_t i = first + 1; i < end; i++) elements[i].line_rule = rule;
    if (end < tokens->count) elements[end].line_rule = LINE_LATER;
  }
}

static Status make_literal(PatternParser *parser, size_t token, PatternElement *element,
                           Message *message) {
  Text bytes = get_lexed_text(parser, token);
  Language language = parser->batch.language;
  TokenKind kind = parser->tokens.kinds[token];
  parser->unterminated =
      kind == KIND_UNKNOWN && (bytes.size > 1 || *bytes.bytes == '"' || *bytes.bytes == '\'');
  if (parser->unterminated)
    return fail(message, STATUS_USAGE, "this %s is never closed",
                *bytes.bytes == '/' ? "comment" : "quote");
  SCOPED(buffer_free) Buffer normalized = {};
  spelling_append(&normalized, language, kind, bytes.bytes, bytes.size);
  const char *text = normalized.failed
                         ? nullptr
                         : arena_copy(&parser->pattern->strings, normalized.bytes, normalized.size);
  *element = (PatternElement){.type = ELEMENT_LITERAL,
                              .kinds = flags_get_kinds(kind_get_flag(kind)),
                              .text = {(const uint8_t *)text, normalized.size},
                              .kind = kind,
                              .capture = NO_CAPTURE,
                              .splits = describe_language(language).has_angle_generics &&
                                        bytes.size == 1 && is_splittable(*bytes.bytes)};
  return text ? STATUS_OK : fail_no_memory(message);
}

// Whether whitespace or a comment precedes the token in the pattern's text.
static bool is_spaced(const PatternParser *parser, size_t offset) {
  return offset && strchr(" \t\r\n/", parser->reader.text[offset - 1]);
}

// In Rust, a >> after two unclosed < is two closing brackets, which may be in different tokens.
static void split_generic_closers(ElementSequence *sequence) {
  size_t open_count = 0;
  for (size_t i = 0; i < sequence->count; i++) {
    PatternElement *element = &sequence->elements[i];
    if (open_count >= 2 && text_equal(element->text, text_from_string(">>")) &&
        sequence->count < min_size(sequence->capacity, PATTERN_MAX_ELEMENTS)) {
      element->text.size = 1;
      element->splits = true;
      memmove(element + 1, element, (sequence->count++ - i) * sizeof *element);
    }
    if (element->splits && *element->text.bytes == '<') open_count++;
    if (element->splits && *element->text.bytes == '>' && open_count) open_count--;
  }
}

static Status collect_elements(PatternParser *parser, Message *message) {
  ElementSequence *sequence = parser->sequence;
  sequence->capacity = 1;
  for (size_t token = 0; token < min_size(parser->tokens.count, PATTERN_MAX_ELEMENTS); token++)
    sequence->capacity += 1 + text_equal(get_lexed_text(parser, token), text_from_string(">>"));
  sequence->elements = calloc(sequence->capacity, sizeof *sequence->elements);
  if (!sequence->elements) return fail_no_memory(message);
  for (size_t token = 0, wildcard = 0, run_count = 0; token < parser->tokens.count; token++) {
    parser->reader.offset = parser->origins[parser->tokens.starts[token]];
    if (token == PATTERN_MAX_ELEMENTS)
      return fail(message, STATUS_USAGE, "a pattern may have at most %d tokens",
                  PATTERN_MAX_ELEMENTS);
    PatternElement *next =
        wildcard < parser->wildcard_count ? &parser->wildcards[wildcard] : nullptr;
    if (next && next->offset == parser->reader.offset) {
      sequence->elements[token] = *next;
      next->regex = nullptr; // ownership moves to the sequence
      wildcard++;
    } else {
      TRY(make_literal(parser, token, &sequence->elements[token], message));
    }
    PatternElement *element = &sequence->elements[sequence->count++];
    element->is_spaced = is_spaced(parser, parser->reader.offset);
    if (element_is_run(element) && ++run_count > PATTERN_MAX_RUNS)
      return fail(message, STATUS_USAGE, "a pattern may have at most %d runs", PATTERN_MAX_RUNS);
  }
  return STATUS_OK;
}

static Status parse_sequence(PatternParser *parser, Message *message) {
  TRY(replace_wildcards(parser, message));
  remove_comments(&parser->tokens);
  TRY(collect_elements(parser, message));
  assign_line_rules(parser, parser->sequence->elements);
  split_generic_closers(parser->sequence);
  sequence_finalize(parser->sequence, parser->batch.language);
  parser->pattern->cost +=
      parser->regex_size + parser->sequence->capacity * sizeof *parser->sequence->elements;
  parser->reader.offset = 0;
  if (parser->sequence->count) return STATUS_OK;
  return fail(message, STATUS_USAGE, "the pattern needs a token, apart from comments and $$$");
}

static void parser_free(PatternParser *parser) {
  for (size_t i = 0; i < parser->wildcard_count; i++) regex_free(parser->wildcards[i].regex);
  free(parser->wildcards);
  free(parser->origins);
  buffer_free(&parser->code);
  batch_free(&parser->batch);
  tokens_free(&parser->tokens);
}

// A quote that is unterminated in only one language, as in 'static, excludes only that language.
// Any other error rejects the pattern.
static Status compile_sequences(const char *text, uint32_t languages, const ElementSequence *outer,
                                Pattern *pattern, size_t *error_offset, Message *message) {
  static constexpr char BOM[] = "\xEF\xBB\xBF";
  size_t start = strncmp(text, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
  bool valid = false;
  for (Language language = 0; language < LANGUAGE_COUNT; language++) {
    if (!(languages >> language & 1)) continue;
    ElementSequence *sequence = &pattern->sequences[language];
    if (outer) {
      memcpy(sequence->capture_names, outer->capture_names, sizeof outer->capture_names);
      sequence->capture_count = sequence->outer_capture_count = outer->capture_count;
      sequence->run_captures = outer->run_captures;
    }
    SCOPED(parser_free)
    PatternParser parser = {.reader = {text, start},
                            .sequence = sequence,
                            .pattern = pattern,
                            .batch = {.language = language}};
    Status status = parse_sequence(&parser, message);
    valid |= status == STATUS_OK;
    if (status == STATUS_OK) continue;
    sequence_free(parser.sequence);
    *error_offset = parser.reader.offset;
    if (!parser.unterminated) return status;
  }
  return valid ? STATUS_OK : STATUS_USAGE;
}

static Status compile_pattern(Text text, uint32_t languages, const ElementSequence *outer,
                              Pattern **result, size_t *error_offset, Message *message) {
  *error_offset = 0;
  *result = nullptr;
  SCOPED_POINTER(pattern_free) Pattern *pattern = calloc(1, sizeof *pattern);
  if (!pattern) return fail_no_memory(message);
  pattern->cost = sizeof *pattern;
  *error_offset = min_size(text.size, PATTERN_MAX_BYTES);
  if (text.size > PATTERN_MAX_BYTES)
    return fail(message, STATUS_USAGE, "a pattern may have at most %d bytes", PATTERN_MAX_BYTES);
  const char *string = text.size ? arena_copy(&pattern->strings, text.bytes, text.size) : "";
  if (!string) return fail_no_memory(message);
  *error_offset = utf8_get_valid_length((const uint8_t *)string, strlen(string));
  if (*error_offset < text.size)
    return fail(message, STATUS_USAGE, "this byte is a NUL, or is not UTF-8");
  TRY(compile_sequences(string, languages, outer, pattern, error_offset, message));
  *result = take_pointer(&pattern);
  return STATUS_OK;
}

Status pattern_compile(Text text, Pattern **result, size_t *error_offset, Message *message) {
  return compile_pattern(text, (1U << LANGUAGE_COUNT) - 1, nullptr, result, error_offset, message);
}

Status pattern_compile_nested(Text text, Language language, const ElementSequence *outer,
                              Pattern **result, size_t *error_offset, Message *message) {
  return compile_pattern(text, 1U << language, outer, result, error_offset, message);
}

void pattern_free(Pattern *pattern) {
  if (!pattern) return;
  for (Language language = 0; language < LANGUAGE_COUNT; language++)
    sequence_free(&pattern->sequences[language]);
  arena_free(&pattern->strings);
  free(pattern);
}
