// Determines whether a key is stored, in bounded memory and usually without the connection.
//
// The keys of a run are buffered in memory, and added to the index in batches. The 'indexed_below'
// row of `marks` lets the next writer find the contents that a killed writer had not indexed.
#include "store/write/state.h"

#include <assert.h>

enum {
  KEYS_PER_THREAD = 1 << 17, // about 10 MB
  MIN_THREAD_COUNT = 2,
  MAX_THREAD_COUNT = 16,
  MAX_RETAINED_KEYS = 1 << 21,
  KEYS_SCANNED_PER_LOOKUP = 256, // scanning this many keys takes about as long as one lookup
};

static size_t get_flush_threshold(const Writer *writer) {
  return KEYS_PER_THREAD *
         min_size(max_size(writer->options.thread_count, MIN_THREAD_COUNT), MAX_THREAD_COUNT);
}

static Status save_index(Writer *writer, Message *message) {
  if (writer->indexed_below == writer->next_content) return STATUS_OK;
  TRY(key_index_save(&writer->index, &writer->database, message));
  writer->indexed_below = writer->next_content;
  return EXECUTE(&writer->database, message, SQL_SET_MARK, sql_text("indexed_below"),
                 sql_integer(writer->indexed_below));
}

static size_t count_indexed_keys(const Writer *writer) {
  return (size_t)(writer->indexed_below - writer->first_valid_content);
}

// Removes the stored keys from memory; later lookups find them in the index. A key that no file
// references yet is needed again, when its package is published, so it may be retained.
static void evict_stored_keys(Writer *writer, bool retains_unreferenced) {
  writer->index_lookups = 0;
  SCOPED_LOCK(&writer->memory_lock);
  key_table_remove_stored(&writer->keys,
                          retains_unreferenced && writer->keys.count < MAX_RETAINED_KEYS);
  writer->retained_key_count = writer->keys.count;
  writer->index_is_empty = writer->first_valid_content == writer->next_content;
}

// Builds a filter, unless the current one has capacity for the keys that may be added before the
// next flush. Building reads the whole index, so the new capacity allows the index to double.
static Status ensure_filter(Writer *writer, Message *message) {
  size_t key_count = count_indexed_keys(writer);
  if (writer->index_filter.size &&
      key_count + get_flush_threshold(writer) <= writer->filter_capacity)
    return STATUS_OK;
  writer->filter_capacity = 2 * key_count + get_flush_threshold(writer);
  Buffer filter = {};
  TRY(key_index_build_filter(&writer->database, writer->first_valid_content,
                             writer->filter_capacity, &filter, message));
  SCOPED_LOCK(&writer->memory_lock);
  for (size_t i = 0; i < writer->keys.count; i++) {
    const KeyEntry *entry = &writer->keys.keys[i];
    bool is_indexed = entry->content && entry->content < writer->indexed_below;
    if (!is_indexed) key_filter_add(&filter, &entry->key);
  }
  buffer_free(&writer->index_filter);
  writer->index_filter = filter;
  return STATUS_OK;
}

Status keys_flush(Writer *writer, Message *message) {
  TRY(save_index(writer, message));
  evict_stored_keys(writer, false);
  SCOPED_LOCK(&writer->memory_lock);
  buffer_free(&writer->index_filter);
  return STATUS_OK;
}

// Workers are claiming keys concurrently, so the filter is built immediately.
Status keys_flush_if_full(Writer *writer, Message *message) {
  pthread_mutex_lock(&writer->memory_lock);
  bool is_full = writer->keys.count - writer->retained_key_count >= get_flush_threshold(writer);
  pthread_mutex_unlock(&writer->memory_lock);
  if (!is_full) return STATUS_OK;
  TRY(publish_ready_packages(writer, message)); // while their keys need no index lookup
  TRY(save_index(writer, message));
  TRY(ensure_filter(writer, message));
  evict_stored_keys(writer, true);
  return STATUS_OK;
}

Status keys_open(Writer *writer, Message *message) {
  Database *database = &writer->database;
  TRY(QUERY_INTEGER(database, &writer->indexed_below, message,
                    "SELECT coalesce((SELECT value FROM marks WHERE name = 'indexed_below'), 1)"));
  TRY(QUERY_INTEGER(database, &writer->next_content, message,
                    "SELECT max(?, coalesce("
                    "(SELECT id + content_count FROM segments ORDER BY id DESC LIMIT 1), 1))",
                    sql_integer(writer->indexed_below)));
  writer->first_valid_content = writer->options.ignore_cache ? writer->next_content : 1;
  TRY(key_index_collect(&writer->index, database, writer->indexed_below, INT64_MAX, message));
  return keys_flush(writer, message);
}

#define HAS_PROBLEM(code)                                                                          \
  "EXISTS (SELECT 1 FROM content_problems WHERE content = c.id AND code = '" code "')"

// Fills in `entry` if the key of `content` equals entry->key.
static Status load_content_if_key_matches(Database *database, int64_t content, KeyEntry *entry,
                                          Message *message) {
  // clang-format off
  static constexpr char SQL[] =
      "SELECT size, token_count, " HAS_PROBLEM(CODE_LEXICAL) ", " HAS_PROBLEM(CODE_INVALID_UTF8)
      " FROM contents c WHERE id = ? AND key = ?";
  // clang-format on
  Query query =
      QUERY(database, SQL, sql_integer(content), sql_blob(&entry->key, sizeof entry->key));
  if (query_next(&query)) {
    entry->content = content;
    entry->summary =
        (ContentSummary){query_get_unsigned(&query, 0), (uint32_t)query_get_integer(&query, 1),
                         query_get_integer(&query, 2), query_get_integer(&query, 3)};
    entry->copy_count = FILE_ID_STRIDE;
  }
  return query_end(&query, message);
}

// Finds the newest content that has `key`, or sets entry->content to 0.
static Status look_up_index(Writer *writer, const Digest *key, KeyEntry *entry, Message *message) {
  IdList *candidates = &writer->candidates;
  *entry = (KeyEntry){.key = *key};
  TRY(key_index_find(&writer->database, key, candidates, message));
  for (size_t i = candidates->count; i-- > 0 && !entry->content;)
    if (candidates->ids[i] >= writer->first_valid_content)
      TRY(load_content_if_key_matches(&writer->database, candidates->ids[i], entry, message));
  return STATUS_OK;
}

static bool index_may_contain(const Writer *writer, const Digest *key) {
  const Buffer *filter = &writer->index_filter;
  return !writer->index_is_empty && (!filter->size || key_filter_may_contain(filter, key));
}

typedef enum { CLAIM_EXISTS, CLAIM_NEW, CLAIM_NEEDS_LOOKUP, CLAIM_NO_MEMORY } ClaimResult;

// `found` is the result of an index lookup of `key`, or null if there has been none. The caller
// holds `memory_lock`.
static ClaimResult claim_in_memory(Writer *writer, const Digest *key, const KeyEntry *found) {
  if (key_table_find(&writer->keys, key)) return CLAIM_EXISTS;
  if (!found && index_may_contain(writer, key)) return CLAIM_NEEDS_LOOKUP;
  KeyEntry entry = found ? *found : (KeyEntry){.key = *key};
  if (!key_table_put(&writer->keys, &entry)) return CLAIM_NO_MEMORY;
  if (writer->index_filter.size) key_filter_add(&writer->index_filter, key);
  return entry.content ? CLAIM_EXISTS : CLAIM_NEW;
}

static Status claim_by_index(Writer *writer, const Digest *keys, size_t count, ClaimResult *claims,
                             Message *message) {
  TRY(keys_flush_if_full(writer, message));
  for (size_t i = 0; i < count; i++) {
    if (claims[i] != CLAIM_NEEDS_LOOKUP) continue;
    KeyEntry found;
    // An index lookup blocks a worker during a commit. Once the lookups have cost as much as a scan
    // of the whole index, a Bloom filter is built to answer for absent keys.
    if (writer->index_lookups++ >= count_indexed_keys(writer) / KEYS_SCANNED_PER_LOOKUP)
      TRY(ensure_filter(writer, message));
    TRY(look_up_index(writer, &keys[i], &found, message));
    SCOPED_LOCK(&writer->memory_lock);
    claims[i] = claim_in_memory(writer, &keys[i], &found);
  }
  return STATUS_OK;
}

// The functions below acquire `memory_lock` once per batch of keys. All threads contend for it, and
// acquiring it per key would cost more than the critical section.

Status writer_claim_keys(Writer *writer, const Digest *keys, size_t count, bool *is_new,
                         Message *message) {
  assert(count <= MAX_KEY_BATCH);
  ClaimResult claims[MAX_KEY_BATCH];
  bool needs_lookup = false;
  pthread_mutex_lock(&writer->memory_lock);
  key_table_prefetch(&writer->keys, keys, count, sizeof *keys);
  for (size_t i = 0; i < count; i++) {
    claims[i] = claim_in_memory(writer, &keys[i], nullptr);
    needs_lookup |= claims[i] == CLAIM_NEEDS_LOOKUP;
  }
  pthread_mutex_unlock(&writer->memory_lock);
  if (needs_lookup)
    TRY(WITH_CONNECTION(writer, message, claim_by_index(writer, keys, count, claims, message)));
  for (size_t i = 0; i < count; i++) {
    if (claims[i] == CLAIM_NO_MEMORY) return fail_no_memory(message);
    is_new[i] = claims[i] == CLAIM_NEW;
  }
  return STATUS_OK;
}

Status keys_record_stored(Writer *writer, const EncodedSegment *segment, int64_t first,
                          Message *message) {
  const ContentRecord *records = segment->contents;
  for (uint32_t i = 0; i < segment->content_count; i++)
    if (records[i].is_selected)
      TRY(key_index_add(&writer->index, &records[i].key, first + i, message));
  SCOPED_LOCK(&writer->memory_lock);
  key_table_prefetch(&writer->keys, &records->key, segment->content_count, sizeof *records);
  for (uint32_t i = 0; i < segment->content_count; i++) {
    KeyEntry entry = {.key = records[i].key, .content = first + i, .summary = records[i].summary};
    if (records[i].is_selected && !key_table_put(&writer->keys, &entry))
      return fail_no_memory(message);
  }
  return STATUS_OK;
}

size_t keys_count_stored(Writer *writer, const FileRecord *files, size_t count) {
  SCOPED_LOCK(&writer->memory_lock);
  for (size_t i = 0; i < count; i++) {
    // A package that is still waiting usually fails at the first key.
    if (i == 1) key_table_prefetch(&writer->keys, &files[1].key, count - 1, sizeof *files);
    const KeyEntry *entry = key_table_find(&writer->keys, &files[i].key);
    if (entry && !entry->content) return i;
  }
  return count;
}

Status keys_resolve(Writer *writer, const FileRecord *files, size_t count, KeyEntry *entries,
                    Message *message) {
  pthread_mutex_lock(&writer->memory_lock);
  key_table_prefetch(&writer->keys, &files->key, count, sizeof *files);
  for (size_t i = 0; i < count; i++) {
    KeyEntry *in_memory = key_table_find(&writer->keys, &files[i].key);
    entries[i] = in_memory ? *in_memory : (KeyEntry){};
    if (in_memory && in_memory->copy_count < FILE_ID_STRIDE) in_memory->copy_count++;
  }
  pthread_mutex_unlock(&writer->memory_lock);
  for (size_t i = 0; i < count; i++) {
    if (!entries[i].content) TRY(look_up_index(writer, &files[i].key, &entries[i], message));
    if (!entries[i].content)
      return fail(message, STATUS_CORRUPT, "a file's content was never stored");
  }
  return STATUS_OK;
}
