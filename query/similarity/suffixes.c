#include "query/similarity/suffixes.h"

#include "base/random.h"
#include "query/similarity/polynomial_hash.h"

enum { FIRST_EXPONENT = 5, BATCH_SUFFIXES = 16 };

typedef struct {
  CorpusReader *reader;
  Random random;
  uint64_t powers[32]; // of 2^i tokens
} SuffixSorter;

uint64_t read_token_hash(CorpusReader *reader, TokenAddress address) {
  const CloneFile *file = clone_corpus_get_file(reader->corpus, address);
  size_t offset = (uint32_t)address;
  if (offset == file->token_count) return NO_TOKEN_HASH;
  uint64_t prefix = corpus_read_prefix(reader, file, offset);
  return polynomial_hash_range(prefix, corpus_read_prefix(reader, file, offset + 1),
                               POLYNOMIAL_BASE);
}

// An exponential search for the number of tokens that a suffix has in common with the pivot.
typedef struct {
  Suffix *suffix; // its `common_length` is the number known so far
  const CloneFile *file;
  size_t max_length;
  uint64_t difference; // of the two prefix hashes at that length
  int exponent, direction;
} LengthSearch;

static inline uint64_t subtract_prefixes(CorpusReader *reader, const LengthSearch *search,
                                         TokenAddress pivot, size_t length) {
  uint64_t left =
      corpus_read_prefix(reader, search->file, (uint32_t)search->suffix->start + length);
  uint64_t right = corpus_read_prefix(reader, clone_corpus_get_file(reader->corpus, pivot),
                                      (uint32_t)pivot + length);
  return left >= right ? left - right : left + POLYNOMIAL_MODULUS - right;
}

static void prefetch_prefix(const LengthSearch *search, size_t length) {
  const uint64_t *prefixes = (const uint64_t *)search->file->prefixes.bytes;
  if (prefixes)
    __builtin_prefetch(prefixes + (uint32_t)search->suffix->start +
                       min_size(length, search->max_length));
}

// Equal tokens multiply the difference of two prefix hashes by the base. Returns false at the end.
static bool advance_search(const SuffixSorter *sorter, LengthSearch *search, TokenAddress pivot) {
  size_t length = search->suffix->common_length, end = length + ((size_t)1 << search->exponent);
  uint64_t expected =
      polynomial_multiply_add(search->difference, sorter->powers[search->exponent], 0);
  if (end <= search->max_length &&
      subtract_prefixes(sorter->reader, search, pivot, end) == expected) {
    search->suffix->common_length = (uint32_t)(length = end);
    search->difference = expected;
  } else {
    search->direction = -1;
  }
  search->exponent += search->direction;
  if (search->exponent < 0) return false;
  prefetch_prefix(search, length + ((size_t)1 << search->exponent));
  return true;
}

static size_t count_remaining_tokens(const CloneCorpus *corpus, TokenAddress address) {
  return clone_corpus_get_file(corpus, address)->token_count - (uint32_t)address;
}

// Compares up to BATCH_SUFFIXES suffixes with the pivot in lockstep, so that cache misses overlap.
static void find_divergences(const SuffixSorter *sorter, Suffix *suffixes, size_t count,
                             TokenAddress pivot, size_t known_length) {
  const CloneCorpus *corpus = sorter->reader->corpus;
  LengthSearch searches[BATCH_SUFFIXES];
  for (size_t i = 0; i < count; i++) {
    TokenAddress start = suffixes[i].start;
    suffixes[i].common_length = (uint32_t)known_length;
    searches[i] = (LengthSearch){
        &suffixes[i], clone_corpus_get_file(corpus, start),
        min_size(count_remaining_tokens(corpus, start), count_remaining_tokens(corpus, pivot)),
        .exponent = FIRST_EXPONENT, .direction = 1};
    prefetch_prefix(&searches[i], known_length);
    prefetch_prefix(&searches[i], known_length + (1 << FIRST_EXPONENT));
  }
  for (size_t i = 0; i < count; i++)
    searches[i].difference = subtract_prefixes(sorter->reader, &searches[i], pivot, known_length);
  while (count) {
    for (size_t i = count; i--;) {
      if (advance_search(sorter, &searches[i], pivot)) continue;
      Suffix *suffix = searches[i].suffix;
      suffix->sort_token = read_token_hash(sorter->reader, suffix->start + suffix->common_length);
      searches[i] = searches[--count];
    }
  }
}

static int compare_divergences(const void *left, const void *right) {
  const Suffix *a = left, *b = right;
  if (a->common_length != b->common_length) return a->common_length < b->common_length ? -1 : 1;
  return (a->sort_token > b->sort_token) - (a->sort_token < b->sort_token);
}

// Groups the suffixes by where and how they diverge from a random pivot, which goes last. Unlike a
// comparison sort, this measures each of many edited copies only about twice.
static void sort_range(SuffixSorter *sorter, Suffix *suffixes, size_t count, size_t known_length) {
  size_t last = count - 1, pivot_index = random_below(&sorter->random, count);
  Suffix pivot = suffixes[pivot_index];
  suffixes[pivot_index] = suffixes[last];
  suffixes[last] = pivot;
  for (size_t i = 0; i < last; i += BATCH_SUFFIXES)
    find_divergences(sorter, suffixes + i, min_size(BATCH_SUFFIXES, last - i), pivot.start,
                     known_length);
  if (sorter->reader->status != STATUS_OK) return;
  qsort(suffixes, last, sizeof *suffixes, compare_divergences);
  for (size_t first = 0, end = 0; first < last; first = end) {
    Suffix head = suffixes[end++];
    while (end < last && head.sort_token != NO_TOKEN_HASH &&
           !compare_divergences(&head, &suffixes[end]))
      end++;
    if (end - first > 1)
      sort_range(sorter, suffixes + first, end - first, (size_t)head.common_length + 1);
    suffixes[end - 1].common_length = head.common_length;
  }
}

void sort_suffixes(CorpusReader *reader, Suffix *suffixes, size_t count) {
  SuffixSorter sorter = {reader, {suffixes->start}, {POLYNOMIAL_BASE}};
  for (size_t i = 1; i < COUNT_OF(sorter.powers); i++)
    sorter.powers[i] = polynomial_multiply_add(sorter.powers[i - 1], sorter.powers[i - 1], 0);
  sort_range(&sorter, suffixes, count, reader->corpus->options.min_tokens);
  suffixes[count - 1].common_length = 0;
}
