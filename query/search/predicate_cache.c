#include "query/search/predicate_cache.h"

#include "query/scan/selection.h"

enum { NOT_EVALUATED, REJECTED, ACCEPTED };

// Further expressions are evaluated at each use, which bounds the memory per entry.
enum { MAX_CACHED_REGEXES = 32 };

unsigned element_get_flags(const PatternElement *element) {
  return element->type == ELEMENT_LITERAL || element->regex ? kinds_get_flags(element->kinds) : 0;
}

Status predicate_cache_reset(PredicateCache *cache, const ElementSequence *sequence,
                             const Segment *segment, Message *message) {
  size_t size = min_size(sequence->regex_count, MAX_CACHED_REGEXES) * segment->entry_count;
  if (!ARRAY_RESERVE(cache->results, cache->result_capacity, size)) return fail_no_memory(message);
  if (size) memset(cache->results, NOT_EVALUATED, size);
  cache->segment = segment;
  return STATUS_OK;
}

void predicate_cache_free(PredicateCache *cache) {
  free(cache->results);
  predicate_scratch_free(&cache->scratch);
}

bool element_match_regex(PredicateCache *cache, const PatternElement *element, uint32_t entry) {
  if (element->regex_index >= MAX_CACHED_REGEXES)
    return predicate_match_regex(element->regex, entry_get_text(cache->segment, entry),
                                 &cache->scratch);
  uint8_t *result =
      &cache->results[(size_t)element->regex_index * cache->segment->entry_count + entry];
  if (*result == NOT_EVALUATED) {
    Text text = entry_get_text(cache->segment, entry);
    bool matches = predicate_match_regex(element->regex, text, &cache->scratch);
    if (cache->scratch.status == STATUS_OK) *result = matches ? ACCEPTED : REJECTED;
  }
  return *result == ACCEPTED;
}

static bool accepts_part(const Segment *segment, const PatternElement *element, uint32_t entry) {
  if (segment->kinds[entry] != KIND_PUNCTUATOR) return false;
  Text token = entry_get_text(segment, entry);
  for (size_t byte = 0; can_split_at(token, byte); byte++)
    if (token.bytes[byte] == *element->text.bytes) return true;
  return false;
}

Status element_find_entries(PredicateCache *cache, const PatternElement *element, EntrySet *set,
                            Message *message) {
  const Segment *segment = cache->segment;
  if (!ARRAY_RESERVE(set->contains, set->capacity, segment->entry_count + 1))
    return fail_no_memory(message);
  memset(set->contains, 0, segment->entry_count);
  set->count = 0;
  const Span *texts = segment->texts;
  size_t size = element->splits ? 0 : element->text.size; // 0 matches any size
  // Two names have equal text only if a line splice was removed from one.
  bool is_unique = size && element->kind == KIND_IDENTIFIER && texts == segment->token_strings;
  for (unsigned groups = kinds_get_flags(element->kinds); groups; groups &= groups - 1) {
    const uint32_t *starts = &segment->group_starts[__builtin_ctz(groups)];
    for (uint32_t entry = starts[0], end = starts[1]; entry < end; entry++) {
      if (size && texts[entry].length != size) continue;
      if (element->splits
              ? !accepts_part(segment, element, entry)
              : !element_accepts(cache, element, entry) && cache->scratch.status == STATUS_OK)
        continue;
      set->contains[entry] = 1;
      if (set->count++ == 0) set->first = entry;
      if (is_unique) return STATUS_OK;
    }
  }
  // The set has the entries that were not evaluated, so a limit fails only the sources with them.
  Status status = predicate_scratch_check(&cache->scratch, message);
  return status == STATUS_LIMIT ? STATUS_OK : status;
}
