// Two stages: a vectorized filter clears most C headers, and a scanner decides the rest.
#include "ingest/classify/dialect.h"

#include "base/file_name.h"
#include "ingest/classify/scanning.h"

enum { MAX_SCANNED_BYTES = 8 << 10, MAX_HEADER_NAME_BYTES = 40 };

// Returns true if the name after the `<` at `offset` has no extension, like <vector>.
static bool is_cxx_header_name(Text text, size_t offset) {
  size_t end = offset + 1, limit = min_size(text.size, offset + MAX_HEADER_NAME_BYTES);
  while (end < limit && (is_identifier_byte(text.bytes[end]) || text.bytes[end] == '/')) end++;
  return end > offset + 1 && has_text_at(text, end, ">");
}

static bool is_suspect_line(Text text, size_t offset) {
  return has_text_at(text, offset, "@") || has_text_at(text, offset, "#import") ||
         has_text_at(text, offset, "class") || has_text_at(text, offset, "namespace") ||
         has_text_at(text, offset, "template") || has_text_at(text, offset, "using ");
}

static bool is_suspect_at(Text text, size_t offset) {
  if (text.bytes[offset] == 'e') return is_cxx_header_name(text, offset + 2);
  if (text.bytes[offset] == 'c') return has_text_at(text, offset - strlen("publi"), "public:");
  if (text.bytes[offset] == '\n') return is_suspect_line(text, offset + 1);
  return offset > 0 && is_identifier_byte(text.bytes[offset - 1]) && offset + 2 < text.size &&
         text.bytes[offset + 2] >= 'A';
}

// Looks for a qualified name, "public:", an #include of a C++ header, and the line starts above.
static bool may_be_other_dialect(Text text) {
  if (is_suspect_line(text, 0)) return true;
  for (size_t offset = 0; offset < text.size; offset += BYTE_VECTOR_SIZE) {
    uint8_t copy[SCAN_WINDOW_BYTES];
    const uint8_t *bytes = get_scan_window(text, offset, copy);
    ByteVector first = load_byte_vector(bytes), second = load_byte_vector(bytes + 1),
               third = load_byte_vector(bytes + 2), fourth = load_byte_vector(bytes + 3);
    ByteVector is_colon = (second == ':') & ((first == ':') | (first == 'c'));
    ByteVector is_include = (first == 'e') & (third == '<');
    ByteVector is_line_start =
        (first == '\n') &
        ((second == '@') | (fourth == 'm') | ((second > 'b') & ((third == 'l') | (third == 's'))));
    ByteVector mask = is_colon | is_include | is_line_start;
    if (!has_set_lane(mask)) continue;
    for (size_t lane = 0; lane < BYTE_VECTOR_SIZE; lane++)
      if (mask[lane] && is_suspect_at(text, offset + lane)) return true;
  }
  return false;
}

typedef struct {
  Text text;
  size_t offset;
  size_t conditional_depth;
  size_t guard_depth;    // that of the outermost conditional on the dialect, or 0 outside one
  bool is_version_guard; // that conditional tests the version of C++, not its presence
} DialectScanner;

static void skip_whitespace(DialectScanner *self, bool crosses_lines) {
  for (; self->offset < self->text.size && self->text.bytes[self->offset] <= ' '; self->offset++)
    if (!crosses_lines && self->text.bytes[self->offset] == '\n') return;
}

static Text read_word(DialectScanner *self) {
  size_t start = self->offset;
  while (self->offset < self->text.size && is_identifier_byte(self->text.bytes[self->offset]))
    self->offset++;
  return (Text){self->text.bytes + start, self->offset - start};
}

static bool is_word(Text word, const char *expected) {
  return word.size == strlen(expected) && memcmp(word.bytes, expected, word.size) == 0;
}

// Skips a comment, a literal up to the end of its line, a line splice, or else one byte.
static void skip_lexeme(DialectScanner *self) {
  Text text = self->text;
  size_t end = skip_comment(text, self->offset);
  if (end == self->offset) {
    uint8_t first = text.bytes[end++];
    if (first == '\\') end += has_text_at(text, end, "\r\n") ? 2 : 1;
    if (first == '"' || first == '\'') {
      while (end < text.size && text.bytes[end] != first && text.bytes[end] != '\n')
        end += text.bytes[end] == '\\' ? 2 : 1;
      end += end < text.size && text.bytes[end] == first;
    }
  }
  self->offset = min_size(end, text.size);
}

static bool contains_text(Text text, const char *literal) {
  return memmem(text.bytes, text.size, literal, strlen(literal));
}

static bool is_dialect_guard(Text condition) {
  return contains_text(condition, "plusplus") || contains_text(condition, "__OBJC") ||
         contains_text(condition, "__cpp_") || contains_text(condition, "CPLUSPLUS") ||
         (has_text_at(condition, 0, "0") && (condition.size == 1 || condition.bytes[1] <= ' '));
}

// A condition on the version or the features of C++ may enclose all of a header for C++ alone.
static bool is_version_guard(Text condition) {
  return !contains_text(condition, "defined") &&
         (contains_text(condition, "<") || contains_text(condition, ">") ||
          contains_text(condition, "__cpp_") || contains_text(condition, "CPLUSPLUS"));
}

// The offset is after the `#`.
static Dialect scan_directive(DialectScanner *self) {
  skip_whitespace(self, false);
  Text name = read_word(self);
  skip_whitespace(self, false);
  size_t start = self->offset;
  while (self->offset < self->text.size && self->text.bytes[self->offset] != '\n')
    skip_lexeme(self);
  Text operand = {self->text.bytes + start, self->offset - start};
  bool is_if = has_text_at(name, 0, "if");
  self->conditional_depth += is_if;
  if (is_word(name, "endif") && self->conditional_depth) {
    if (self->guard_depth == self->conditional_depth--) self->guard_depth = 0;
  } else if (self->guard_depth) {
    return DIALECT_C;
  } else if (is_if || is_word(name, "elif")) {
    if (is_dialect_guard(operand)) self->guard_depth = self->conditional_depth;
    self->is_version_guard = is_word(name, "if") && is_version_guard(operand);
  } else if (is_word(name, "import")) {
    if (contains_text(operand, ".h")) return DIALECT_OBJECTIVE_C;
  } else if (is_word(name, "include") && self->conditional_depth <= 1) {
    if (has_text_at(operand, 0, "<") && is_cxx_header_name(operand, 0)) return DIALECT_CXX;
  }
  return DIALECT_C;
}

static bool is_at_any(const DialectScanner *self, const char *bytes) {
  return self->offset < self->text.size && strchr(bytes, self->text.bytes[self->offset]);
}

// In C, the word and a colon may start a bit-field or end a conditional expression.
static bool is_access_specifier(DialectScanner self, Text word) {
  if (!is_at_any(&self, ":") || (word.bytes > self.text.bytes && word.bytes[-1] > ' '))
    return false;
  self.offset++;
  skip_whitespace(&self, true);
  return !is_at_any(&self, "0123456789");
}

// Returns true if `word`, which ends at the offset, starts a construct that C does not have.
static bool starts_cxx_construct(DialectScanner self, Text word) {
  if (has_text_at(self.text, self.offset, "::")) {
    self.offset += 2;
    return is_word(word, "std") || (is_at_any(&self, "~") && word.size > 1);
  }
  skip_whitespace(&self, true);
  if (is_word(word, "extern")) return has_text_at(self.text, self.offset, "\"C++\"");
  if (is_word(word, "template")) return is_at_any(&self, "<");
  if (is_word(word, "public") || is_word(word, "protected") || is_word(word, "private"))
    return is_access_specifier(self, word);
  bool is_using = is_word(word, "using"), is_namespace = is_word(word, "namespace");
  if (!is_using && !is_namespace && !is_word(word, "class") && !is_word(word, "virtual"))
    return false;
  // In C these are names, which another name follows only as an attribute macro or a declarator.
  Text name = read_word(&self);
  if (!name.size || has_text_at(name, 0, "__")) return is_namespace && name.size;
  skip_whitespace(&self, true);
  return is_at_any(&self, is_using ? "=:" : "{:;") || read_word(&self).size;
}

// Returns true at a qualified name such as Type::member, outside an attribute or inline assembly.
static bool is_qualified_name(const DialectScanner *self, Text word) {
  size_t member = self->offset + 2;
  return has_text_at(self->text, self->offset, "::") && member < self->text.size &&
         is_alphabetic_byte(self->text.bytes[member]) && is_alphabetic_byte(word.bytes[0]) &&
         !is_listed_word(word, WORD_LIST("gnu", "clang", "msvc", "omp", "gsl"));
}

static Dialect scan_code(DialectScanner *self) {
  if (self->text.bytes[self->offset] == '@') {
    self->offset++;
    bool is_keyword = is_listed_word(
        read_word(self), WORD_LIST("interface", "protocol", "class", "implementation", "property"));
    return is_keyword ? DIALECT_OBJECTIVE_C : DIALECT_C;
  }
  Text word = read_word(self);
  if (!word.size) skip_lexeme(self);
  if (is_word(word, "struct")) { // its tag may be `class`
    skip_whitespace(self, true);
    read_word(self);
    return DIALECT_C;
  }
  return word.size && (is_qualified_name(self, word) || starts_cxx_construct(*self, word))
             ? DIALECT_CXX
             : DIALECT_C;
}

static Dialect scan_text(Text text) {
  DialectScanner self = {.text = text};
  bool has_unguarded_code = false, has_versioned_cxx = false;
  for (skip_whitespace(&self, true); self.offset < text.size; skip_whitespace(&self, true)) {
    uint8_t first = text.bytes[self.offset];
    self.offset += first == '#';
    Dialect dialect = first == '#' ? scan_directive(&self) : scan_code(&self);
    if (dialect != DIALECT_C && !self.guard_depth) return dialect;
    has_unguarded_code |= first == ';' && !self.guard_depth;
    has_versioned_cxx |= dialect == DIALECT_CXX && self.is_version_guard;
  }
  return has_versioned_cxx && !has_unguarded_code ? DIALECT_CXX : DIALECT_C;
}

Dialect detect_dialect(const char *path, Text text) {
  size_t length = strlen(path);
  if (length >= 2 && strcmp(path + length - 2, ".c") == 0) return DIALECT_C;
  if (!has_extension(path, length, "h", 1)) {
    if (get_suffix_length(path, length, CXX_EXTENSIONS)) return DIALECT_CXX;
    if (get_suffix_length(path, length, WORD_LIST("m", "mm"))) return DIALECT_OBJECTIVE_C;
  }
  text.size = min_size(text.size, MAX_SCANNED_BYTES);
  return may_be_other_dialect(text) ? scan_text(text) : DIALECT_C;
}
