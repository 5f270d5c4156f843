#include "query/similarity/ngram_scan.h"

#include "base/chunks.h"
#include "base/random.h"
#include "query/similarity/polynomial_hash.h"

constexpr uint64_t IDENTIFIER_HASH = 0x043F6A8885A308D3;
// Each contains the byte 0xFF, so that no word of UTF-8 text can cancel it.
static const uint64_t TEXT_SALT[STRING_CHUNK_WORDS] = {0x9E37FFB97F4A7C15, 0xBF58476DFFE4E5B9,
                                                       0x94FF49BB133111EB, 0xD6E8FEB866FF9D93};
constexpr unsigned HASH_FLAGS = DECODE_NAMES | DECODE_LITERALS | DECODE_IDS;
enum { MAX_RETAINED_TOKENS = 1 << 20 };

typedef struct {
  uint64_t *entry_hashes, *prefixes, *ngrams;
  size_t entry_capacity, prefix_capacity, ngram_capacity;
  Buffer visitor_scratch;
} HashScratch;

static void free_hash_scratch(void *result) {
  HashScratch *scratch = result;
  free(scratch->entry_hashes);
  free(scratch->prefixes);
  free(scratch->ngrams);
  buffer_free(&scratch->visitor_scratch);
  *scratch = (HashScratch){};
}

// A bijection that maps only 0 to 0. `salt` occupies the bits above the polynomial.
static inline uint64_t finalize_hash(uint64_t polynomial, uint64_t salt) {
  uint64_t product = (polynomial | salt << POLYNOMIAL_BITS) * 0x9E3779B97F4A7C15;
  return product ^ product >> 32;
}
static_assert(LANGUAGE_COUNT < 1 << (64 - POLYNOMIAL_BITS));

// A shebang or frontmatter is stored with the comments, which are otherwise not decoded.
static Status decode_code_texts(SegmentColumns *columns, Message *message) {
  const Segment *segment = &columns->segment;
  TRY(segment_columns_decode(columns, DECODE_NAMES | DECODE_LITERALS, message));
  for (uint32_t i = segment->group_starts[GROUP_COMMENTS];
       i < segment->group_starts[GROUP_COMMENTS + 1]; i++)
    if (!kind_is_comment(segment->kinds[i]))
      return segment_columns_decode(columns, DECODE_COMMENTS, message);
  return STATUS_OK;
}

static void hash_entries(const Segment *segment, bool ignore_identifiers, uint64_t *hashes) {
  for (uint32_t entry = 0; entry < segment->entry_count; entry++) {
    TokenKind kind = segment->kinds[entry];
    if (kind_is_comment(kind)) {
      hashes[entry] = 0;
    } else if (ignore_identifiers && kind == KIND_IDENTIFIER) {
      hashes[entry] = IDENTIFIER_HASH;
    } else {
      Text text = entry_get_text(segment, entry);
      uint64_t hash = hash_in_chunks(0, text.bytes, text.size, TEXT_SALT, 0);
      hashes[entry] = random_next(&(Random){hash + text.size}) % (POLYNOMIAL_MODULUS - 1) + 1;
    }
  }
}

static size_t hash_ngrams(const uint64_t *restrict prefixes, size_t token_count, size_t length,
                          Language language, uint64_t *restrict ngrams) {
  length = min_size(length, token_count);
  uint64_t power = polynomial_compute_power(length), salt = (uint64_t)language + 1;
  for (size_t i = 0; i + length <= token_count; i++)
    ngrams[i] =
        finalize_hash(polynomial_hash_range(prefixes[i], prefixes[i + length], power), salt);
  return token_count - length + 1;
}

static Status hash_source(const NgramScan *scan, HashScratch *scratch, HashedSource *hashed,
                          Message *message) {
  const Segment *segment = &hashed->source.columns->segment;
  size_t count = hashed->source.count, token_count = 0;
  if (!ARRAY_RESERVE(scratch->prefixes, scratch->prefix_capacity, count + 1) ||
      !ARRAY_RESERVE(scratch->ngrams, scratch->ngram_capacity, count + 1))
    return fail_no_memory(message);
  uint64_t *prefixes = scratch->prefixes, prefix = prefixes[0] = 0;
  for (uint32_t seq = 0; seq < count; seq++) {
    uint64_t hash = scratch->entry_hashes[token_get_entry(&hashed->source, seq)];
    if (hash)
      prefixes[++token_count] = prefix = polynomial_multiply_add(prefix, POLYNOMIAL_BASE, hash);
  }
  hashed->prefixes = prefixes;
  hashed->token_count = token_count;
  hashed->ngrams = scratch->ngrams;
  hashed->ngram_count =
      hash_ngrams(prefixes, token_count, scan->ngram_length, segment->language, scratch->ngrams);
  return scan->visit(scan->context, hashed, message);
}

static Status hash_segment(void *context, ScanItem *item, Message *message) {
  const NgramScan *scan = context;
  HashScratch *scratch = item->result;
  const Segment *segment = &item->columns->segment;
  TRY(decode_code_texts(item->columns, message));
  if (!ARRAY_RESERVE(scratch->entry_hashes, scratch->entry_capacity, segment->entry_count))
    return fail_no_memory(message);
  hash_entries(segment, scan->ignore_identifiers, scratch->entry_hashes);
  for (size_t first = 0, end = 0; first < item->file_count; first = end) {
    uint32_t source = item->files[first].source;
    while (end < item->file_count && item->files[end].source == source) end++;
    HashedSource hashed = {.files = item->files + first,
                           .file_count = end - first,
                           .scratch = &scratch->visitor_scratch};
    TRY(source_open(&hashed.source, item->columns, source, HASH_FLAGS | scan->decode_flags,
                    message));
    TRY(hash_source(scan, scratch, &hashed, message));
  }
  if (scratch->prefix_capacity > MAX_RETAINED_TOKENS) free_hash_scratch(scratch);
  return STATUS_OK;
}

Status scan_ngrams(sqlite3 *connection, const NgramScan *scan, const SimilarityJob *job,
                   Message *message) {
  SCOPED(segment_cache_free)
  SegmentCache cache = {.database = {.connection = connection}, .jobs = job->thread_count};
  SCOPED(file_filter_free) FileFilter filter = {};
  file_filter_reset(&filter);
  NgramScan context = *scan;
  ScanTask task = {.run = hash_segment,
                   .context = &context,
                   .result_size = sizeof(HashScratch),
                   .free_result = free_hash_scratch};
  SCOPED_POINTER(scan_close) Scan *segments = nullptr;
  TRY(scan_open(&cache, &task, &segments, message));
  TRY(scan_start(segments, &filter, HASH_FLAGS | DECODE_COMMENTS | scan->decode_flags, message));
  for (size_t done_count = 0;; done_count++) {
    TRY(job_report_progress(job, "Hashing", done_count, scan_count_segments(segments), message));
    ScanItem *item;
    TRY(scan_next(segments, &item, message));
    if (!item) return STATUS_OK;
  }
}
