#include "query/search/prefilter.h"

// Rarity scores: higher is rarer. A keyword or name adds its length, as longer ones are rarer.
enum {
  ANY_TOKEN,
  COMMON_PUNCTUATOR,
  ANY_OF_KIND,
  OTHER_PUNCTUATOR,
  KEYWORD,
  BY_REGEX = 40,
  NAME_OR_LITERAL
};

static size_t estimate_rarity(const PatternElement *element) {
  if (element->type != ELEMENT_LITERAL) {
    if (element->regex) return BY_REGEX;
    bool one_kind = __builtin_popcount(element->kinds) == 1;
    return one_kind && element->kinds != 1U << KIND_IDENTIFIER ? ANY_OF_KIND : ANY_TOKEN;
  }
  if (element->kind == KIND_KEYWORD) return KEYWORD + element->text.size;
  if (element->kind != KIND_PUNCTUATOR) return NAME_OR_LITERAL + element->text.size;
  return element->text.size == 1 && strchr("(),;", *element->text.bytes) ? COMMON_PUNCTUATOR
                                                                         : OTHER_PUNCTUATOR;
}

static bool is_key_literal(const PatternElement *element) {
  return element->type == ELEMENT_LITERAL && element->kind != KIND_PUNCTUATOR;
}

// Inserts `element` into `keys`, which is sorted rarest first and limited to MAX_PREFILTER_KEYS.
static void insert_key(Prefilter *prefilter, const PatternElement *element) {
  for (size_t i = 0; i < prefilter->key_count; i++) {
    if (estimate_rarity(element) <= estimate_rarity(prefilter->keys[i])) continue;
    const PatternElement *displaced = prefilter->keys[i];
    prefilter->keys[i] = element;
    element = displaced;
  }
  if (prefilter->key_count < MAX_PREFILTER_KEYS) prefilter->keys[prefilter->key_count++] = element;
}

static bool may_match_semicolon(const PatternElement *element) {
  return element->type == ELEMENT_LITERAL ? element->symbol->role == SYMBOL_SEMICOLON
                                          : element->type == ELEMENT_WILDCARD;
}

Prefilter prefilter_build(const ElementSequence *sequence) {
  const PatternElement *first = sequence->elements + sequence->extends_left;
  Prefilter prefilter = {.anchor = first};
  size_t token_count = 0, semicolon_count = 0;
  bool follows_expression = false;
  for (const PatternElement *element = first;
       element < sequence_get_end(sequence) && !element_is_run(element); element++) {
    token_count += element->skips_comma;
    // An anchor after an expression costs a backward scan, which only a rare one repays.
    size_t rarity = estimate_rarity(element);
    if (rarity > estimate_rarity(prefilter.anchor) && !element->absorbs_comma &&
        (!follows_expression || rarity >= BY_REGEX))
      prefilter = (Prefilter){.anchor = element,
                              .distance = follows_expression ? semicolon_count : token_count,
                              .follows_expression = follows_expression};
    token_count++;
    semicolon_count += may_match_semicolon(element);
    follows_expression |= element->type == ELEMENT_EXPRESSION;
  }
  FOR_EACH_ELEMENT (element, sequence)
    if (is_key_literal(element) && element != prefilter.anchor) insert_key(&prefilter, element);
  return prefilter;
}

static bool has_literal(const ElementSequence *sequence, Text text) {
  FOR_EACH_ELEMENT (element, sequence)
    if (is_key_literal(element) && text_equal(element->text, text)) return true;
  return false;
}

// filter->token_texts applies to every segment, so each text must be a literal in every language.
static bool is_in_every_sequence(const Pattern *pattern, uint32_t languages, Text text) {
  for (Language language = 0; language < LANGUAGE_COUNT; language++)
    if (languages >> language & 1 && !has_literal(&pattern->sequences[language], text))
      return false;
  return true;
}

Status prefilter_restrict_files(const Pattern *pattern, FileFilter *filter, Message *message) {
  for (Language language = 0; language < LANGUAGE_COUNT; language++)
    if (!pattern->sequences[language].count) filter->languages &= ~(1U << language);
  if (!filter->languages) return STATUS_OK;
  Prefilter required = {};
  FOR_EACH_ELEMENT (element, &pattern->sequences[__builtin_ctz(filter->languages)])
    if (is_key_literal(element) && is_in_every_sequence(pattern, filter->languages, element->text))
      insert_key(&required, element);
  // Probing the membership filters takes about 1 ms per text, which a keyword rarely saves.
  for (size_t i = 0;
       i < required.key_count && (i == 0 || estimate_rarity(required.keys[i]) > NAME_OR_LITERAL);
       i++)
    TRY(text_predicates_add(&filter->token_texts, PREDICATE_EQUAL, required.keys[i]->text,
                            message));
  return STATUS_OK;
}
