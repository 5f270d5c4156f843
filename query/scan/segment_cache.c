#include "query/scan/segment_cache.h"

#include "store/catalog/queries.h"

// Large enough for lookups in path order, which approximates storage order. Tokens are limited too,
// since one file can put millions in a segment.
enum { MAX_CACHED_SEGMENTS = 32, MAX_CACHED_TOKENS = 1 << 22 };

static void evict_segment(SegmentCache *cache, size_t index) {
  CachedSegment *cached = cache->entries[index];
  segment_columns_free(&cached->columns);
  free(cached->files);
  free(cached);
  cache->entries[index] = cache->entries[--cache->count];
}

void segment_cache_free(SegmentCache *cache) {
  while (cache->count) evict_segment(cache, 0);
  free(cache->entries);
  database_release(&cache->database);
  *cache = (SegmentCache){.database = {.connection = cache->database.connection},
                          .jobs = cache->jobs,
                          .epoch = cache->epoch};
}

Status segment_cache_begin_scan(SegmentCache *cache, Message *message) {
  if (cache->open_scans == 0) {
    TRY(schema_check_readable(&cache->database, message));
    unsigned version = 0;
    sqlite3_file_control(cache->database.connection, "main", SQLITE_FCNTL_DATA_VERSION, &version);
    while (version != cache->data_version && cache->count) evict_segment(cache, 0);
    cache->data_version = version;
    cache->epoch++;
    cache->lookup_flags = 0;
  }
  cache->open_scans++;
  return STATUS_OK;
}

void segment_cache_end_scan(SegmentCache *cache) {
  if (--cache->open_scans) return;
  for (size_t i = cache->count; i--;) {
    const CachedSegment *cached = cache->entries[i];
    if (!cached->last_use || cached->columns.segment.token_count > MAX_CACHED_TOKENS)
      evict_segment(cache, i);
  }
}

static CachedSegment *find_segment(const SegmentCache *cache, int64_t id, bool is_exclusive) {
  for (size_t i = 0; i < cache->count; i++) {
    CachedSegment *cached = cache->entries[i];
    if (cached->is_exclusive || (is_exclusive && cached->ref_count)) continue;
    if (cached->columns.fetched && cached->columns.segment.id == id) return cached;
  }
  return nullptr;
}

// Returns an idle entry that is not retained, or the least recently used one if the cache is full,
// or else a new entry. Null if out of memory.
static CachedSegment *allocate_entry(SegmentCache *cache) {
  CachedSegment *oldest = nullptr;
  size_t idle_count = 0, idle_tokens = 0;
  for (size_t i = 0; i < cache->count; i++) {
    CachedSegment *cached = cache->entries[i];
    if (cached->ref_count) continue;
    if (!oldest || cached->last_use < oldest->last_use) oldest = cached;
    idle_count++;
    idle_tokens += cached->columns.segment.token_count;
  }
  if (oldest &&
      (!oldest->last_use || idle_count >= MAX_CACHED_SEGMENTS || idle_tokens >= MAX_CACHED_TOKENS))
    return oldest;
  if (!ARRAY_RESERVE(cache->entries, cache->capacity, cache->count + 1)) return nullptr;
  CachedSegment *entry = calloc(1, sizeof *entry);
  if (entry) cache->entries[cache->count++] = entry;
  return entry;
}

static Status list_files(SegmentCache *cache, CachedSegment *cached, Message *message) {
  const Segment *segment = &cached->columns.segment;
  SCOPED_QUERY query =
      QUERY(&cache->database, SQL_FILES_IN_RANGE, sql_integer(get_first_file_id(segment->id)),
            sql_integer(get_first_file_id(segment->id + segment->source_count)));
  int64_t min_source = 0;
  for (cached->file_count = 0; query_next(&query);) {
    int64_t id = query_get_integer(&query, 0), source = get_content_id(id) - segment->id;
    // Only a corrupt B-tree returns a row that is out of range or out of order.
    if (source < min_source || source >= segment->source_count) continue;
    min_source = source;
    if (!ARRAY_RESERVE(cached->files, cached->file_capacity, cached->file_count + 1))
      return fail_no_memory(message);
    cached->files[cached->file_count++] =
        (LiveFile){id, query_get_integer(&query, 1), (uint32_t)source};
  }
  TRY(query_end(&query, message));
  cached->files_epoch = cache->epoch;
  return STATUS_OK;
}

Status segment_cache_acquire(SegmentCache *cache, int64_t segment_id, unsigned flags,
                             bool is_exclusive, CachedSegment **result, Message *message) {
  CachedSegment *cached = find_segment(cache, segment_id, is_exclusive);
  if (!cached) {
    cached = allocate_entry(cache);
    if (!cached) return fail_no_memory(message);
    cached->files_epoch = cached->last_use = 0;
  }
  TRY(segment_columns_fetch(&cached->columns, &cache->database, segment_id, flags, message));
  if (cached->files_epoch != cache->epoch) TRY(list_files(cache, cached, message));
  cached->ref_count++;
  cached->is_exclusive = is_exclusive;
  *result = cached;
  return STATUS_OK;
}

bool segment_cache_find_file(const SegmentCache *cache, int64_t file_id, int64_t *segment_id) {
  int64_t content = get_content_id(file_id);
  for (size_t i = 0; i < cache->count; i++) {
    const CachedSegment *cached = cache->entries[i];
    if (cached->is_exclusive || cached->files_epoch != cache->epoch) continue;
    *segment_id = cached->columns.segment.id;
    if (content >= *segment_id && content < *segment_id + cached->columns.segment.source_count)
      return true;
  }
  return false;
}

void segment_cache_release(SegmentCache *cache, CachedSegment *cached, bool retain) {
  if (!cached) return;
  cached->ref_count--;
  cached->is_exclusive = false;
  cached->last_use = retain ? ++cache->clock : 0;
}

// Sets `text` to the result of `sql` for `id`. Runs the query only if `name` does not cache it.
static Status read_name(SegmentCache *cache, const char *sql, int64_t id, CachedName *name,
                        Text *text, Message *message) {
  if (name->id != id || name->epoch != cache->epoch) {
    name->epoch = name->text.size = 0;
    Query query = QUERY(&cache->database, sql, sql_integer(id));
    buffer_printf(&name->text, "%s", query_next(&query) ? query_get_text(&query, 0) : "");
    TRY(query_end(&query, message));
    if (name->text.failed) return fail_no_memory(message);
    name->id = id;
    name->epoch = cache->epoch;
  }
  *text = text_from_buffer(&name->text);
  return STATUS_OK;
}

Status file_get_package(SegmentCache *cache, const LiveFile *file, FileNames *names, Text *package,
                        Message *message) {
  const char *sql = "SELECT name FROM main.packages WHERE id = ?";
  return read_name(cache, sql, file->package, &names->package, package, message);
}

Status file_get_path(SegmentCache *cache, const LiveFile *file, FileNames *names, Text *path,
                     Message *message) {
  return read_name(cache, SQL_FILE_PATH, file->id, &names->path, path, message);
}

void file_names_free(FileNames *names) {
  buffer_free(&names->package.text);
  buffer_free(&names->path.text);
}
