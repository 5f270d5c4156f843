#include "store/write/key_index.h"

#include "kernels/encode/bloom_filter.h"
#include "store/format/format.h"

enum { BUCKET_BITS = 12, TAG_BITS = 24, CONTENT_BITS = 40, ENTRY_BYTES = 8 };
enum { BUCKET_COUNT = 1 << BUCKET_BITS };

// Each false positive makes a worker wait for the connection, so this filter has three times the
// bits per key of a segment's, and two hashes. At capacity, its false positive rate is 1/30,000.
enum { FILTER_SIZE_FACTOR = 3, MAX_FILTER_WORDS = 4 << 20 };
constexpr uint64_t FILTER_FACTORS[] = {0x9E3779B97F4A7C15U, 0xBF58476D1CE4E5B9U};

static uint64_t get_bucket(const Digest *key) { return load_u64(key->bytes) >> (64 - BUCKET_BITS); }
static uint64_t get_tag(const Digest *key) {
  return load_u64(key->bytes) << BUCKET_BITS >> (64 - TAG_BITS);
}

typedef struct {
  uint64_t tag;
  int64_t content;
} BucketEntry;

static BucketEntry load_entry(SqlValue bucket, size_t index) {
  uint64_t entry = load_u64((const uint8_t *)bucket.bytes + index * ENTRY_BYTES);
  return (BucketEntry){entry >> CONTENT_BITS, (int64_t)(entry << TAG_BITS >> TAG_BITS)};
}

struct PendingKey {
  uint64_t bucket, entry;
};

Status read_digest(const Query *row, int column, Digest *digest, Message *message) {
  SqlValue value = query_get_blob(row, column);
  if (value.size != sizeof *digest)
    return fail(message, STATUS_CORRUPT, "the database is corrupt: a content has no key");
  memcpy(digest, value.bytes, sizeof *digest);
  return STATUS_OK;
}

Status key_index_add(KeyIndex *index, const Digest *key, int64_t content, Message *message) {
  if (!ARRAY_RESERVE(index->keys, index->capacity, index->count + 1))
    return fail_no_memory(message);
  index->keys[index->count++] =
      (PendingKey){get_bucket(key), get_tag(key) << CONTENT_BITS | (uint64_t)content};
  return STATUS_OK;
}

// Counting sort by bucket. Sets ends[i] to the byte offset at which bucket i ends.
static void sort_by_bucket(const KeyIndex *index, uint8_t *entries, size_t ends[BUCKET_COUNT]) {
  size_t sizes[BUCKET_COUNT] = {};
  for (size_t i = 0; i < index->count; i++) sizes[index->keys[i].bucket] += ENTRY_BYTES;
  for (size_t i = 0, start = 0; i < BUCKET_COUNT; start += sizes[i++]) ends[i] = start;
  for (const PendingKey *key = index->keys; key < index->keys + index->count; key++) {
    store_u64(entries + ends[key->bucket], key->entry);
    ends[key->bucket] += ENTRY_BYTES;
  }
}

typedef Status BucketUpdate(Database *database, size_t bucket_id, uint8_t *entries, size_t count,
                            Message *message);

// Calls `update` once for each bucket that has pending keys, and clears them.
static Status update_buckets(KeyIndex *index, Database *database, BucketUpdate *update,
                             Message *message) {
  if (index->count == 0) return STATUS_OK;
  size_t ends[BUCKET_COUNT];
  SCOPED_FREE uint8_t *entries = calloc(index->count, ENTRY_BYTES);
  if (!entries) return fail_no_memory(message);
  sort_by_bucket(index, entries, ends);
  index->count = 0;
  for (size_t i = 0, start = 0; i < BUCKET_COUNT; start = ends[i++])
    if (ends[i] > start)
      TRY(update(database, i, entries + start, (ends[i] - start) / ENTRY_BYTES, message));
  return STATUS_OK;
}

static Status append_entries(Database *database, size_t bucket_id, uint8_t *entries, size_t count,
                             Message *message) {
  return EXECUTE(database, message,
                 "INSERT OR FAIL INTO content_keys VALUES (?1, ?2) ON CONFLICT (bucket) "
                 "DO UPDATE SET entries = CAST(entries || ?2 AS BLOB)",
                 sql_count(bucket_id), sql_blob(entries, count * ENTRY_BYTES));
}

Status key_index_save(KeyIndex *index, Database *database, Message *message) {
  return update_buckets(index, database, append_entries, message);
}

// The result is valid until `query` ends.
static SqlValue read_bucket(Database *database, size_t bucket_id, Query *query) {
  *query =
      QUERY(database, "SELECT entries FROM content_keys WHERE bucket = ?", sql_count(bucket_id));
  return query_next(query) ? query_get_blob(query, 0) : sql_blob("", 0);
}

Status key_index_find(Database *database, const Digest *key, IdList *contents, Message *message) {
  SCOPED_QUERY query = {};
  SqlValue bucket = read_bucket(database, get_bucket(key), &query);
  uint64_t tag = get_tag(key);
  contents->count = 0;
  for (size_t i = 0; i < bucket.size / ENTRY_BYTES; i++) {
    BucketEntry entry = load_entry(bucket, i);
    if (entry.tag == tag && !id_list_add(contents, entry.content)) return fail_no_memory(message);
  }
  return query_end(&query, message);
}

Status key_index_collect(KeyIndex *index, Database *database, int64_t first, int64_t end,
                         Message *message) {
  SCOPED_QUERY query = QUERY(database, "SELECT id, key FROM contents WHERE id >= ? AND id < ?",
                             sql_integer(first), sql_integer(end));
  for (Digest key; query_next(&query);) {
    TRY(read_digest(&query, 1, &key, message));
    TRY(key_index_add(index, &key, query_get_integer(&query, 0), message));
  }
  return query_end(&query, message);
}

static int compare_entries(const void *a, const void *b) {
  uint64_t first = load_u64(a), second = load_u64(b);
  return (first > second) - (first < second);
}

// Removes `count` entries from the row `bucket_id`. Sorts `entries`.
static Status remove_entries(Database *database, size_t bucket_id, uint8_t *entries, size_t count,
                             Message *message) {
  qsort(entries, count, ENTRY_BYTES, compare_entries);
  SCOPED(buffer_free) Buffer remaining = {};
  SCOPED_QUERY query = {};
  SqlValue bucket = read_bucket(database, bucket_id, &query);
  for (size_t i = 0; i < bucket.size / ENTRY_BYTES; i++) {
    const uint8_t *entry = (const uint8_t *)bucket.bytes + i * ENTRY_BYTES;
    if (!bsearch(entry, entries, count, ENTRY_BYTES, compare_entries))
      buffer_append(&remaining, entry, ENTRY_BYTES);
  }
  TRY(query_end(&query, message));
  if (remaining.failed) return fail_no_memory(message);
  if (remaining.size == 0)
    return EXECUTE(database, message, "DELETE FROM content_keys WHERE bucket = ?",
                   sql_count(bucket_id));
  return EXECUTE(database, message, "UPDATE content_keys SET entries = ? WHERE bucket = ?",
                 sql_blob(remaining.bytes, remaining.size), sql_count(bucket_id));
}

Status key_index_remove(KeyIndex *index, Database *database, Message *message) {
  return update_buckets(index, database, remove_entries, message);
}

static uint64_t hash_entry(uint64_t bucket, uint64_t tag, size_t hash_index) {
  return multiply_and_fold(bucket << TAG_BITS | tag, FILTER_FACTORS[hash_index]);
}

static void add_to_filter(Buffer *filter, uint64_t bucket, uint64_t tag) {
  for (size_t hash_index = 0; hash_index < COUNT_OF(FILTER_FACTORS); hash_index++)
    filter_add(filter->bytes, filter->size / sizeof(uint64_t), hash_entry(bucket, tag, hash_index));
}

void key_filter_add(Buffer *filter, const Digest *key) {
  add_to_filter(filter, get_bucket(key), get_tag(key));
}

Status key_index_build_filter(Database *database, int64_t first, size_t capacity, Buffer *filter,
                              Message *message) {
  size_t word_count = min_size(filter_count_words(capacity * FILTER_SIZE_FACTOR), MAX_FILTER_WORDS);
  if (!buffer_as_array(filter, word_count, sizeof(uint64_t))) return fail_no_memory(message);
  filter->size = word_count * sizeof(uint64_t);
  memset(filter->bytes, 0, filter->size);
  Query query = QUERY(database, "SELECT bucket, entries FROM content_keys");
  while (query_next(&query)) {
    uint64_t bucket_id = query_get_unsigned(&query, 0);
    SqlValue bucket = query_get_blob(&query, 1);
    for (size_t i = 0; i < bucket.size / ENTRY_BYTES; i++) {
      BucketEntry entry = load_entry(bucket, i);
      if (entry.content >= first) add_to_filter(filter, bucket_id, entry.tag);
    }
  }
  Status status = query_end(&query, message);
  if (status != STATUS_OK) buffer_free(filter);
  return status;
}

bool key_filter_may_contain(const Buffer *filter, const Digest *key) {
  for (size_t hash_index = 0; hash_index < COUNT_OF(FILTER_FACTORS); hash_index++)
    if (!filter_may_contain(filter->bytes, filter->size / sizeof(uint64_t),
                            hash_entry(get_bucket(key), get_tag(key), hash_index)))
      return false;
  return true;
}
