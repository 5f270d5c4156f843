#include "base/spelling.h"

#include "base/utf8.h"

static bool may_have_splices(Language language, TokenKind kind, const uint8_t *bytes, size_t size) {
  return describe_language(language).has_line_splices &&
         (kind == KIND_IDENTIFIER || kind == KIND_KEYWORD || kind == KIND_NUMBER ||
          kind == KIND_PUNCTUATOR) &&
         memchr(bytes, '\\', size);
}

// Returns the length of the line splice at the start of `bytes`, or 0.
static size_t get_splice_length(const uint8_t *bytes, size_t size) {
  if (bytes[0] != '\\') return 0;
  size_t offset = 1;
  while (offset < size && bytes[offset] && strchr(" \t\f\v", bytes[offset])) offset++;
  size_t blanks_end = offset;
  if (offset < size && bytes[offset] == '\r') offset++;
  if (offset < size && bytes[offset] == '\n') offset++;
  return offset > blanks_end ? offset : 0;
}

bool spelling_is_verbatim(Language language, TokenKind kind, const uint8_t *bytes, size_t size) {
  return !may_have_splices(language, kind, bytes, size) &&
         (utf8_is_ascii(bytes, size) || utf8_get_valid_length(bytes, size) == size);
}

void spelling_append(Buffer *text, Language language, TokenKind kind, const uint8_t *bytes,
                     size_t size) {
  size_t start = 0;
  if (may_have_splices(language, kind, bytes, size))
    for (size_t offset = 0; offset < size;) {
      size_t splice = get_splice_length(bytes + offset, size - offset);
      if (splice) {
        utf8_append_repaired(text, bytes + start, offset - start);
        start = offset + splice;
      }
      offset += max_size(splice, 1);
    }
  utf8_append_repaired(text, bytes + start, size - start);
}
