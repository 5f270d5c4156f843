#include "ingest/classify/preamble.h"

#include "ingest/classify/scanning.h"
#include "ingest/encoding.h"

enum {
  MAX_PREAMBLE_BYTES = 8 << 10,
  MAX_DIRECTIVE_LINES = 6,
  MAX_TITLE_BYTES = 400, // later documentation describes the code, not the file
  MIN_LICENSE_SEARCH_BYTES = 256,
  MAX_LICENSE_BYTES = 256,
  MAX_SUBJECT_WORDS = 12,
};

constexpr char LICENSE_TAG[] = "SPDX-License-Identifier:";

// Returns the offset after the last opening comment.
static size_t find_preamble_end(Text text, size_t *code_offset) {
  size_t end = 0, directive_count = 0;
  *code_offset = has_text_at(text, 0, UTF8_BOM) ? strlen(UTF8_BOM) : 0;
  for (size_t offset = *code_offset; offset < text.size;) {
    uint8_t byte = text.bytes[offset];
    if (byte <= ' ') {
      offset++;
    } else if (byte == '#' && directive_count++ < MAX_DIRECTIVE_LINES) {
      offset = find_byte(text, offset, '\n');
    } else {
      if (offset > MAX_TITLE_BYTES && has_text_at(text, offset, "//!")) break;
      size_t comment_end = skip_comment(text, offset);
      if (comment_end == offset) break;
      end = offset = comment_end;
      // A comment that reaches the end of `text` may be truncated.
      if (directive_count == 0 && end < text.size) *code_offset = end;
    }
  }
  return end;
}

static Text read_license(Text text, size_t offset) {
  while (has_text_at(text, offset, " ") || has_text_at(text, offset, "\t")) offset++;
  Text license = {text.bytes + offset, 0};
  for (size_t i = 0; i < min_size(text.size - offset, MAX_LICENSE_BYTES); i++) {
    uint8_t byte = license.bytes[i];
    if (is_identifier_byte(byte) || byte == '+' || byte == ')')
      license.size = i + 1;
    else if (!byte || !strchr(" \t(.-:/", byte) || has_text_at(text, offset + i, "//"))
      break;
  }
  return license;
}

// Returns the word before `*offset` and moves to its start, or an empty word at the start of a
// clause. Whitespace and comment decoration separate words.
static Text read_previous_word(Text text, size_t *offset) {
  size_t end = *offset, newline_count = 0;
  for (; end > 0 && !is_identifier_byte(text.bytes[end - 1]); end--) {
    uint8_t byte = text.bytes[end - 1];
    newline_count += byte == '\n';
    bool is_hyphen = byte == '-' && end > 1 && is_alphabetic_byte(text.bytes[end - 2]);
    bool is_decoration = byte <= ' ' || byte == '*' || byte == '/' || byte == '`' ||
                         (byte == '!' && end > 1 && text.bytes[end - 2] == '/');
    if (newline_count > 1 || !(is_hyphen || is_decoration)) return (Text){};
  }
  for (*offset = end; *offset > 0 && is_identifier_byte(text.bytes[*offset - 1]);) --*offset;
  return (Text){text.bytes + *offset, end - *offset};
}

// Returns the word after `*offset` and moves to its end, or an empty word at the end of a clause.
static Text read_next_word(Text text, size_t *offset) {
  size_t start = *offset;
  while (start < text.size && (text.bytes[start] <= ' ' || strchr("*/-", text.bytes[start])))
    start++;
  for (*offset = start; *offset < text.size && is_identifier_byte(text.bytes[*offset]);) ++*offset;
  return (Text){text.bytes + start, *offset - start};
}

static bool is_capitalized(Text word) { return word.bytes[0] >= 'A' && word.bytes[0] <= 'Z'; }

static bool is_article(Text word) { return is_listed_word(word, WORD_LIST("the", "a", "an")); }

static bool is_file_noun(Text word) {
  return is_listed_word(word, WORD_LIST("file", "header", "table"));
}

// Returns true for the words that a clause about the file itself has before its verb.
static bool is_subject_word(Text word) {
  return is_article(word) || is_file_noun(word) ||
         is_listed_word(word, WORD_LIST("this", "these", "it", "c", "h", "rs", "files", "code",
                                        "source", "content", "contents", "module", "data",
                                        "bindings", "tables", "of", "in", "below", "following")) ||
         is_listed_word(word, WORD_LIST("is", "was", "are", "were", "has", "been")) ||
         is_listed_word(word, WORD_LIST("auto", "machine", "automatically", "mechanically",
                                        "programmatically", "warning", "note"));
}

// Returns true if the clause before `verb` has the file as its subject, or has none: "This file was
// generated" and "Font file generated", but not "Interrupts are generated".
static bool is_about_file(Text text, Text verb) {
  size_t offset = (size_t)(verb.bytes - text.bytes);
  Text following = verb;
  for (size_t i = 0; i < MAX_SUBJECT_WORDS; i++) {
    Text word = read_previous_word(text, &offset);
    if (!word.size) return true;
    if (!is_subject_word(word)) {
      const uint8_t *word_end = word.bytes + word.size;
      if (is_capitalized(following) && memchr(word_end, '\n', (size_t)(following.bytes - word_end)))
        return true;
      if (!is_file_noun(following)) return false;
      Text determiner = read_previous_word(text, &offset);
      return determiner.size ? is_listed_word(determiner, WORD_LIST("this")) : is_capitalized(word);
    }
    if (is_listed_word(word, WORD_LIST("this")) && is_capitalized(word)) return true;
    following = word;
  }
  return false;
}

// `offset` is at "ener" or "reat", in any case.
static bool declares_generation(Text text, size_t offset) {
  size_t start = offset, end = offset;
  while (start > 0 && offset - start < 8 && is_alphabetic_byte(text.bytes[start - 1])) start--;
  while (end < text.size && end - offset < 10 && is_alphabetic_byte(text.bytes[end])) end++;
  Text verb = {text.bytes + start, end - start};
  if (!is_listed_word(verb, WORD_LIST("generated", "autogenerated", "created"))) return false;
  uint8_t previous_byte = start > 0 ? text.bytes[start - 1] : '\0';
  // Past the title, a parenthesis describes the noun before it.
  if (previous_byte == '(' && start > MAX_TITLE_BYTES) return false;
  Text previous = read_previous_word(text, &start), next = read_next_word(text, &end);
  bool has_adverb = is_listed_word(previous, WORD_LIST("auto", "automatically", "machine"));
  if (is_listed_word(verb, WORD_LIST("created"))) // people also create files
    return (has_adverb || is_listed_word(next, WORD_LIST("automatically"))) &&
           is_about_file(text, verb);
  if (previous_byte == '@') return true;
  bool is_automatic = has_adverb || verb.size > strlen("generated");
  if (is_automatic && is_listed_word(next, WORD_LIST("file", "header"))) return true;
  if (is_listed_word(previous, WORD_LIST("scanner"))) // flex
    return is_listed_word(next, WORD_LIST("by"));
  // "The generated code calls this" is about other code.
  if (is_listed_word(has_adverb ? read_previous_word(text, &start) : previous, WORD_LIST("the")))
    return false;
  bool has_complement =
      !next.size ||
      is_listed_word(next, WORD_LIST("by", "from", "with", "using", "via", "on", "at",
                                     "automatically", "file", "code", "header", "do"));
  return (is_automatic || has_complement) && is_about_file(text, verb);
}

// `offset` is at "o n", in any case.
static bool forbids_editing(Text text, size_t offset) {
  if (offset == 0) return false;
  offset--;
  if (!is_listed_word(read_next_word(text, &offset), WORD_LIST("do")) ||
      !is_listed_word(read_next_word(text, &offset), WORD_LIST("not")))
    return false;
  Text verb = read_next_word(text, &offset);
  if (is_listed_word(verb, WORD_LIST("hand", "manually"))) verb = read_next_word(text, &offset);
  if (!is_listed_word(verb, WORD_LIST("edit"))) return false;
  Text object = read_next_word(text, &offset);
  if (is_listed_word(object, WORD_LIST("this"))) {
    object = read_next_word(text, &offset);
    return !object.size || is_listed_word(object, WORD_LIST("file", "header", "code"));
  }
  return !is_listed_word(object, WORD_LIST("the", "these", "or", "below", "anything"));
}

// Recognizes the first lines of the generators that use neither phrase.
static bool has_generator_banner(Text text) {
  static const char *const BANNERS[] = {
      "/* A Bison parser, made ", "/* ANSI-C code produced by ", "/* C code produced by ",
      "/* C++ code produced by ", "/* GIMP RGB", "/*  GIMP header image ", "//{{NO_DEPENDENCIES}}",
      // svd2rust
      "#[doc = \"Register `", "#[doc = r\"Register block\"]", "///Register `",
      "///Register block\n", "#![doc = \"Peripheral access API for ",
      "//!Peripheral access API for "};
  for (size_t i = 0; i < COUNT_OF(BANNERS); i++)
    if (has_text_at(text, 0, BANNERS[i])) return true;
  constexpr char ACCESSOR[] = " register accessor: "; // svd2rust, after the register's name
  return has_text_at(text, 0, "#[doc = \"") &&
         has_text_at(text, find_byte(text, strlen("#[doc = \""), ' '), ACCESSOR);
}

// Marks where "ener", "reat", "o n" or "x-" starts in a scan window, ignoring case.
static ByteVector find_phrases(const uint8_t *bytes) {
  ByteVector first = load_byte_vector(bytes) | 0x20, third = load_byte_vector(bytes + 2) | 0x20,
             second = load_byte_vector(bytes + 1) | 0x20,
             fourth = load_byte_vector(bytes + 3) | 0x20;
  return ((first == 'e') & (second == 'n') & (third == 'e') & (fourth == 'r')) |
         ((first == 'r') & (second == 'e') & (third == 'a') & (fourth == 't')) |
         ((first == 'o') & (second == ' ') & (third == 'n')) | ((first == 'x') & (second == '-'));
}

static void examine_phrase(Text text, Text comments, size_t offset, Preamble *preamble) {
  enum { TAG_OFFSET = sizeof "SPD" - 1 };
  uint8_t letter = text.bytes[offset] | 0x20;
  if (letter == 'x') {
    if (!preamble->license.size && has_text_at(text, offset - TAG_OFFSET, LICENSE_TAG))
      preamble->license = read_license(text, offset - TAG_OFFSET + strlen(LICENSE_TAG));
  } else if (offset < comments.size && !preamble->is_generated) {
    preamble->is_generated =
        (letter == 'o' ? forbids_editing : declares_generation)(comments, offset);
  }
}

Preamble preamble_parse(Text text) {
  text.size = min_size(text.size, MAX_PREAMBLE_BYTES);
  Preamble preamble = {};
  Text comments = {text.bytes, find_preamble_end(text, &preamble.code_offset)};
  preamble.is_generated = has_generator_banner(text);
  size_t end = min_size(text.size, max_size(comments.size, MIN_LICENSE_SEARCH_BYTES));
  for (size_t offset = 0; offset < end; offset += BYTE_VECTOR_SIZE) {
    uint8_t copy[SCAN_WINDOW_BYTES];
    ByteVector mask = find_phrases(get_scan_window(text, offset, copy));
    if (!has_set_lane(mask)) continue;
    for (size_t lane = 0; lane < BYTE_VECTOR_SIZE; lane++)
      if (mask[lane]) examine_phrase(text, comments, offset + lane, &preamble);
  }
  return preamble;
}
