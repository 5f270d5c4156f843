#include "query/scan/text_predicate.h"

#include <sqlite3.h>
#include <stdlib.h>

// Finds the pattern's longest literal: memmem rejects most texts much faster than sqlite3_strglob.
static void find_glob_literal(TextPredicate *predicate) {
  const char *pattern = (const char *)predicate->operand.bytes;
  for (size_t offset = 0; pattern[offset] && pattern[offset] != '[';) {
    size_t length = 0;
    while (pattern[offset + length] > 0 && pattern[offset + length] < 0x7F &&
           !strchr("*?[", pattern[offset + length]))
      length++;
    if (length > predicate->literal_size) {
      predicate->literal_offset = offset;
      predicate->literal_size = length;
    }
    offset += max_size(length, 1);
  }
}

Status text_predicates_add(TextPredicates *predicates, PredicateKind kind, Text operand,
                           Message *message) {
  if (!ARRAY_RESERVE(predicates->items, predicates->capacity, predicates->count + 1))
    return fail_no_memory(message);
  TextPredicate *predicate = &predicates->items[predicates->count++];
  *predicate = (TextPredicate){.kind = kind};
  buffer_append(&predicate->operand, operand.bytes, operand.size);
  if (predicate->operand.failed) return fail_no_memory(message);
  predicate->operand.bytes[operand.size] = '\0';
  if (kind == PREDICATE_GLOB) find_glob_literal(predicate);
  if (kind != PREDICATE_REGEX) return STATUS_OK;
  return regex_compile(text_from_buffer(&predicate->operand), REGEX_UNANCHORED, &predicate->regex,
                       nullptr, message);
}

// Truncates at the first NUL, as the NOCASE collation does, and removes trailing spaces.
static Text trim_text(Text text) {
  const uint8_t *nul = text.size ? memchr(text.bytes, 0, text.size) : nullptr;
  if (nul) text.size = (size_t)(nul - text.bytes);
  while (text.size && text.bytes[text.size - 1] == ' ') text.size--;
  return text;
}

static Text to_lower_case(Text text, Buffer *buffer) {
  buffer->size = 0;
  uint8_t *lower = buffer_reserve(buffer, text.size);
  if (!lower) return (Text){};
  for (size_t i = 0; i < text.size; i++)
    lower[i] = text.bytes[i] >= 'A' && text.bytes[i] <= 'Z' ? text.bytes[i] | 0x20 : text.bytes[i];
  return (Text){lower, text.size};
}

Status text_predicates_add_similar(TextPredicates *predicates, Text similar, Message *message) {
  TextPredicate *predicate = &predicates->items[predicates->count - 1];
  Text key = to_lower_case(trim_text(similar), &predicate->operand);
  predicate->size_mask |= 1ULL << key.size % 64;
  if (predicate->operand.failed ||
      text_set_add(&predicate->similar, key, text_set_hash(key)) == TEXT_ABSENT)
    return fail_no_memory(message);
  return STATUS_OK;
}

void text_predicates_clear(TextPredicates *predicates) {
  for (size_t i = 0; i < predicates->count; i++) {
    buffer_free(&predicates->items[i].operand);
    regex_free(predicates->items[i].regex);
    text_set_free(&predicates->items[i].similar);
  }
  predicates->count = 0;
}

void text_predicates_free(TextPredicates *predicates) {
  text_predicates_clear(predicates);
  free(predicates->items);
  *predicates = (TextPredicates){};
}

Text text_predicates_get_exact(const TextPredicates *predicates) {
  for (size_t i = 0; i < predicates->count; i++)
    if (predicates->items[i].kind == PREDICATE_EQUAL)
      return text_from_buffer(&predicates->items[i].operand);
  return (Text){};
}

static bool is_similar(const TextPredicate *predicate, Text text, PredicateScratch *scratch) {
  // 'I' is for "Inf", SQLite's text for infinity.
  if (predicate->matches_numbers && text.size && strchr("0123456789.+-I \t\n\v\f\r", text.bytes[0]))
    return true;
  text = trim_text(text);
  if (!(predicate->size_mask >> text.size % 64 & 1)) return false;
  Text key = to_lower_case(text, &scratch->copy);
  return text_set_find(&predicate->similar, key, text_set_hash(key)) != TEXT_ABSENT;
}

static const char *copy_to_string(Text text, PredicateScratch *scratch) {
  scratch->copy.size = 0;
  buffer_append(&scratch->copy, text.bytes, text.size);
  if (scratch->copy.failed) return "";
  scratch->copy.bytes[text.size] = '\0';
  return (const char *)scratch->copy.bytes;
}

bool predicate_match_regex(const Regex *regex, Text text, PredicateScratch *scratch) {
  bool matched = false;
  if (scratch->status == STATUS_OK)
    scratch->status = regex_match(regex, &scratch->regex, text, &matched, &scratch->message);
  return matched;
}

static bool evaluate_predicate(const TextPredicate *predicate, Text text,
                               PredicateScratch *scratch) {
  const char *pattern = (const char *)predicate->operand.bytes;
  switch (predicate->kind) {
  case PREDICATE_EQUAL: return text_equal(text, text_from_buffer(&predicate->operand));
  case PREDICATE_NOT_EQUAL: return !text_equal(text, text_from_buffer(&predicate->operand));
  case PREDICATE_SIMILAR: return is_similar(predicate, text, scratch);
  case PREDICATE_GLOB:
    return (!predicate->literal_size ||
            (text.size && memmem(text.bytes, text.size, pattern + predicate->literal_offset,
                                 predicate->literal_size))) &&
           sqlite3_strglob(pattern, copy_to_string(text, scratch)) == 0;
  case PREDICATE_LIKE: return sqlite3_strlike(pattern, copy_to_string(text, scratch), 0) == 0;
  case PREDICATE_REGEX: return predicate_match_regex(predicate->regex, text, scratch);
  }
  return false;
}

bool text_predicates_match(const TextPredicates *predicates, Text text, PredicateScratch *scratch) {
  for (size_t i = 0; i < predicates->count; i++)
    if (!evaluate_predicate(&predicates->items[i], text, scratch)) return false;
  return true;
}

Status predicate_scratch_check(PredicateScratch *scratch, Message *message) {
  Status status = scratch->status;
  scratch->status = STATUS_OK;
  if (status != STATUS_OK) *message = scratch->message;
  if (scratch->copy.failed) return fail_no_memory(message);
  return status;
}

void predicate_scratch_free(PredicateScratch *scratch) {
  buffer_free(&scratch->copy);
  regex_scratch_free(&scratch->regex);
}
