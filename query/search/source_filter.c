#include "query/search/source_filter.h"

#include "base/utf8.h"

#include <ctype.h>

void source_filter_add(SourceFilter *filter, Language language, const ElementSequence *sequence) {
  if (!sequence->count) return;
  size_t index = filter->counts[language]++;
  if (index < MAX_FILTERED_SEQUENCES)
    filter->prefilters[language][index] = prefilter_build(sequence);
}

static bool contains_text(Text text, Text part) {
  return text.size && memmem(text.bytes, text.size, part.bytes, part.size);
}

// Whether a line splice in `text` may be inside an occurrence of `literal`.
static bool may_splice_literal(Text text, Text literal) {
  const uint8_t *end = text.bytes + text.size;
  for (const uint8_t *cursor = text.bytes + 1;
       cursor < end && (cursor = memchr(cursor, '\\', (size_t)(end - cursor))); cursor++) {
    if (!memchr(literal.bytes, cursor[-1], literal.size - 1)) continue;
    const uint8_t *next = cursor + 1;
    while (next < end && isspace(*next)) next++;
    if (next > cursor + 1 && next < end && (next[-1] == '\n' || next[-1] == '\r') &&
        (*next == '\\' || memchr(literal.bytes + 1, *next, literal.size - 1)))
      return true;
  }
  return false;
}

static bool may_contain_element(Text text, Language language, const PatternElement *element) {
  return element->type != ELEMENT_LITERAL || contains_text(text, element->text) ||
         contains_text(element->text, text_from_string(UTF8_REPLACEMENT)) || // any invalid byte
         (describe_language(language).has_line_splices && text.size &&
          may_splice_literal(text, element->text));
}

static bool may_match(const Prefilter *prefilter, Language language, Text text) {
  for (size_t i = 0; i < prefilter->key_count; i++)
    if (!may_contain_element(text, language, prefilter->keys[i])) return false;
  return may_contain_element(text, language, prefilter->anchor);
}

bool source_filter_accepts(const void *context, Language language, Text text) {
  const SourceFilter *filter = context;
  if (filter->counts[language] > MAX_FILTERED_SEQUENCES) return true;
  for (size_t i = 0; i < filter->counts[language]; i++)
    if (may_match(&filter->prefilters[language][i], language, text)) return true;
  return false;
}
