// Evaluates whether a pattern element accepts an entry of a segment's dictionary. Regular
// expressions are evaluated lazily, and their results are cached per entry.
//
//   TRY(predicate_cache_reset(&cache, sequence, segment, message));
//   if (element_accepts(&cache, element, entry)) ...
//   TRY(predicate_scratch_check(&cache.scratch, message)); // a regex error also rejects the entry
//
// The texts given by element_get_flags must be decoded. A zeroed PredicateCache is empty and valid.
#pragma once

#include "query/scan/segment_columns.h"
#include "query/scan/text_predicate.h"
#include "query/search/sequence.h"

typedef struct {
  const Segment *segment;
  uint8_t *results; // indexed by [regex_index][entry]
  size_t result_capacity;
  PredicateScratch scratch;
} PredicateCache;

unsigned element_get_flags(const PatternElement *element);

Status predicate_cache_reset(PredicateCache *cache, const ElementSequence *sequence,
                             const Segment *segment, Message *message);
void predicate_cache_free(PredicateCache *cache);

bool element_match_regex(PredicateCache *cache, const PatternElement *element, uint32_t entry);

// Whether `token` can be split before offset `byte`: all earlier bytes are splittable.
static inline bool can_split_at(Text token, size_t byte) {
  for (size_t i = 0; i < byte; i++)
    if (i + 1 == token.size || !is_splittable(token.bytes[i])) return false;
  return true;
}

// Whether `element` matches the whole text of `entry`.
static inline bool element_accepts(PredicateCache *cache, const PatternElement *element,
                                   uint32_t entry) {
  const Segment *segment = cache->segment;
  if (!(element->kinds >> segment->kinds[entry] & 1)) return false;
  if (element->type != ELEMENT_LITERAL)
    return !element->regex || element_match_regex(cache, element, entry);
  Text text = entry_get_text(segment, entry);
  return text.size == element->text.size && *text.bytes == *element->text.bytes &&
         (text.size == 1 || text_equal(text, element->text));
}

// The entries that an element may match, in whole or in part. A zeroed EntrySet is empty.
typedef struct {
  uint8_t *contains; // 0 or 1 per dictionary entry
  size_t capacity;
  uint32_t count, first;
} EntrySet;

Status element_find_entries(PredicateCache *cache, const PatternElement *element, EntrySet *set,
                            Message *message);
