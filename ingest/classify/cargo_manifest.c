#include "ingest/classify/cargo_manifest.h"

#include "base/file_class.h"
#include "ingest/encoding.h"

enum { MAX_VALUE_NESTING = 64 };

// The dotted keys that matter, as the states of a trie.
typedef enum {
  KEY_OTHER,
  KEY_ROOT,
  KEY_PACKAGE,
  KEY_PACKAGE_EDITION,
  KEY_PACKAGE_EDITION_WORKSPACE,
  KEY_PACKAGE_WORKSPACE,
  KEY_WORKSPACE,
  KEY_WORKSPACE_PACKAGE,
  KEY_WORKSPACE_PACKAGE_EDITION,
} ManifestKey;

typedef struct {
  const uint8_t *cursor, *end;
  CargoManifest manifest;
} TomlParser;

static ManifestKey find_child_key(ManifestKey parent, Text name) {
  static const struct {
    ManifestKey parent, child;
    const char *name;
  } EDGES[] = {
      {KEY_ROOT, KEY_PACKAGE, "package"},
      {KEY_ROOT, KEY_PACKAGE, "project"},
      {KEY_ROOT, KEY_WORKSPACE, "workspace"},
      {KEY_PACKAGE, KEY_PACKAGE_EDITION, "edition"},
      {KEY_PACKAGE, KEY_PACKAGE_WORKSPACE, "workspace"},
      {KEY_PACKAGE_EDITION, KEY_PACKAGE_EDITION_WORKSPACE, "workspace"},
      {KEY_WORKSPACE, KEY_WORKSPACE_PACKAGE, "package"},
      {KEY_WORKSPACE_PACKAGE, KEY_WORKSPACE_PACKAGE_EDITION, "edition"},
  };
  for (size_t i = 0; parent != KEY_OTHER && i < COUNT_OF(EDGES); i++)
    if (EDGES[i].parent == parent && text_equal(name, text_from_string(EDGES[i].name)))
      return EDGES[i].child;
  return KEY_OTHER;
}

static int peek_byte(const TomlParser *self) {
  return self->cursor < self->end ? *self->cursor : -1;
}

static bool accept_byte(TomlParser *self, int byte) {
  if (peek_byte(self) != byte) return false;
  self->cursor++;
  return true;
}

// Skips whitespace, line ends and comments.
static void skip_trivia(TomlParser *self) {
  for (; self->cursor < self->end; self->cursor++) {
    if (*self->cursor == '#') {
      const uint8_t *newline = memchr(self->cursor, '\n', (size_t)(self->end - self->cursor));
      self->cursor = newline ? newline : self->end - 1;
    } else if (*self->cursor > ' ') {
      return;
    }
  }
}

static bool is_at_triple_quote(const TomlParser *self, int quote) {
  const uint8_t *bytes = self->cursor;
  return self->end - bytes >= 3 && bytes[0] == quote && bytes[1] == quote && bytes[2] == quote;
}

static bool parse_string(TomlParser *self, Text *content) {
  int quote = peek_byte(self);
  bool is_multiline = is_at_triple_quote(self, quote);
  self->cursor += is_multiline ? 3 : 1;
  if (is_multiline) {
    accept_byte(self, '\r');
    accept_byte(self, '\n');
  }
  content->bytes = self->cursor;
  for (; self->cursor < self->end; self->cursor++) {
    uint8_t byte = *self->cursor;
    if (byte == '\n' && !is_multiline) return false;
    if (byte == '\\' && quote == '"' && self->cursor + 1 < self->end) self->cursor++;
    if (byte != quote || (is_multiline && !is_at_triple_quote(self, quote))) continue;
    content->size = (size_t)(self->cursor++ - content->bytes);
    while (is_multiline && accept_byte(self, quote)) {
    }
    return true;
  }
  return false;
}

static bool ends_bare_text(uint8_t byte, bool is_key) {
  if (byte == ',' || byte == ']' || byte == '}' || byte == '#' || byte == '=') return true;
  // A date and a time may have a space between them.
  return is_key ? byte <= ' ' || byte == '.' : byte < ' ';
}

// Parses a string, or else a bare key, a number, a boolean or a date.
static bool parse_atom(TomlParser *self, bool is_key, Text *text) {
  if (peek_byte(self) == '"' || peek_byte(self) == '\'') return parse_string(self, text);
  text->bytes = self->cursor;
  while (self->cursor < self->end && !ends_bare_text(*self->cursor, is_key)) self->cursor++;
  text->size = (size_t)(self->cursor - text->bytes);
  return text->size > 0;
}

// Parses a dotted key below `*key`, and updates that.
static bool parse_key(TomlParser *self, ManifestKey *key) {
  do {
    Text name;
    skip_trivia(self);
    if (!parse_atom(self, true, &name)) return false;
    *key = find_child_key(*key, name);
    self->manifest.has_package |= *key == KEY_PACKAGE;
    self->manifest.has_workspace |= *key == KEY_WORKSPACE;
    skip_trivia(self);
  } while (accept_byte(self, '.'));
  return true;
}

static bool parse_edition(Text text, unsigned *edition) {
  *edition = 0;
  for (size_t i = 0; i < text.size; i++) {
    if (text.size != 4 || text.bytes[i] < '0' || text.bytes[i] > '9') return false;
    *edition = *edition * 10 + text.bytes[i] - '0';
  }
  return *edition >= FIRST_EDITION && *edition <= LAST_EDITION;
}

static bool parse_scalar(TomlParser *self, ManifestKey key) {
  CargoManifest *manifest = &self->manifest;
  Text text;
  if (!parse_atom(self, false, &text)) return false;
  if (key == KEY_PACKAGE_EDITION) return parse_edition(text, &manifest->edition);
  if (key == KEY_WORKSPACE_PACKAGE_EDITION)
    return parse_edition(text, &manifest->workspace_edition);
  if (key == KEY_PACKAGE_WORKSPACE) manifest->workspace_path = text;
  manifest->inherits_edition |= key == KEY_PACKAGE_EDITION_WORKSPACE;
  return true;
}

static bool parse_value(TomlParser *self, ManifestKey key, unsigned depth);

static bool parse_assignment(TomlParser *self, ManifestKey key, unsigned depth) {
  return parse_key(self, &key) && accept_byte(self, '=') && parse_value(self, key, depth);
}

static bool parse_value(TomlParser *self, ManifestKey key, unsigned depth) {
  skip_trivia(self);
  bool is_table = accept_byte(self, '{');
  if (!is_table && !accept_byte(self, '[')) return parse_scalar(self, key);
  if (depth == MAX_VALUE_NESTING) return false;
  int closer = is_table ? '}' : ']';
  do {
    skip_trivia(self);
    if (peek_byte(self) == closer) break;
    if (!(is_table ? parse_assignment(self, key, depth + 1)
                   : parse_value(self, KEY_OTHER, depth + 1)))
      return false;
    skip_trivia(self);
  } while (accept_byte(self, ','));
  return accept_byte(self, closer);
}

// The cursor is after the first bracket.
static bool parse_table_header(TomlParser *self, ManifestKey *table) {
  bool is_array = accept_byte(self, '[');
  *table = is_array ? KEY_OTHER : KEY_ROOT;
  return parse_key(self, table) && accept_byte(self, ']') && (!is_array || accept_byte(self, ']'));
}

CargoManifest cargo_manifest_parse(Text text) {
  if (text.size == 0) return (CargoManifest){.is_valid = true};
  TomlParser self = {text.bytes, .end = text.bytes + text.size};
  if (text.size >= 3 && memcmp(text.bytes, UTF8_BOM, 3) == 0) self.cursor += 3;
  ManifestKey table = KEY_ROOT;
  for (skip_trivia(&self); self.cursor < self.end; skip_trivia(&self))
    if (!(accept_byte(&self, '[') ? parse_table_header(&self, &table)
                                  : parse_assignment(&self, table, 0)))
      return (CargoManifest){};
  self.manifest.is_valid = true;
  return self.manifest;
}
