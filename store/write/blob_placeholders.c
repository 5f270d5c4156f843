#include "store/write/blob_placeholders.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

// A larger blob would not stay in the CPU's cache, and is inserted as it is.
enum { MAX_REPLACED_BYTES = 2 << 20 };
// SQLite clears and fills each overflow page, and always reuses the oldest page of its cache.
enum { BATCH_CACHE_PAGES = 24 };

typedef struct {
  uint64_t nonce[2], batch_number;
  const uint8_t *payload;
} Placeholder;

void placeholders_free(BlobPlaceholders *placeholders) { free(placeholders->blob); }

// Writes the dirty pages, and then drops all cached ones.
static Status reset_page_cache(Database *database, int64_t cache_size, Message *message) {
  TRY(database_check_result(database, sqlite3_db_cacheflush(database->connection), message));
  char sql[sizeof "PRAGMA shrink_memory; PRAGMA cache_size = -9223372036854775808"];
  snprintf(sql, sizeof sql, "PRAGMA shrink_memory; PRAGMA cache_size = %" PRId64, cache_size);
  return database_execute_script(database, sql, message);
}

Status placeholders_begin(BlobPlaceholders *placeholders, Database *database, Message *message) {
  if (!placeholders->blob) {
    int64_t page_bytes;
    TRY(QUERY_INTEGER(database, &page_bytes, message, "PRAGMA page_size"));
    TRY(QUERY_INTEGER(database, &placeholders->cache_size, message, "PRAGMA cache_size"));
    if (getentropy(placeholders->nonce, sizeof placeholders->nonce) != 0)
      return fail(message, STATUS_IO, "getentropy failed: %s", strerror(errno));
    placeholders->page_bytes = (size_t)page_bytes;
    placeholders->blob = calloc(MAX_REPLACED_BYTES, 1);
    if (!placeholders->blob) return fail_no_memory(message);
  }
  return reset_page_cache(database, BATCH_CACHE_PAGES, message);
}

Status placeholders_end(BlobPlaceholders *placeholders, Database *database, Status status,
                        Message *message) {
  if (status == STATUS_OK) status = reset_page_cache(database, placeholders->cache_size, message);
  placeholders->batch_number++;
  if (status != STATUS_OK || placeholders->unwritten_count == 0) return status;
  return fail(message, STATUS_CORRUPT, "SQLite did not write %zu overflow pages as expected",
              placeholders->unwritten_count);
}

// Returns how many of the first bytes of a blob are in its row's leaf page.
static size_t count_local_bytes(size_t blob_bytes, size_t page_bytes) {
  size_t header_bytes = 3; // varints: the header's size, and the serial type of each column
  for (size_t serial_type = 2 * blob_bytes + 12; serial_type >= 0x80; serial_type >>= 7)
    header_bytes++;
  size_t record_bytes = header_bytes + blob_bytes;
  size_t max_local = page_bytes - 35, min_local = (page_bytes - 12) * 32 / 255 - 23;
  if (record_bytes <= max_local) return blob_bytes;
  size_t local = min_local + (record_bytes - min_local) % (page_bytes - OVERFLOW_HEADER_BYTES);
  return (local <= max_local ? local : min_local) - header_bytes;
}

SqlValue placeholders_replace_blob(BlobPlaceholders *placeholders, SqlValue blob) {
  if (blob.size > MAX_REPLACED_BYTES) return blob;
  const uint8_t *bytes = blob.bytes;
  size_t offset = count_local_bytes(blob.size, placeholders->page_bytes);
  size_t payload_bytes = placeholders->page_bytes - OVERFLOW_HEADER_BYTES;
  memcpy(placeholders->blob, bytes, offset);
  for (; offset + payload_bytes <= blob.size; offset += payload_bytes) {
    Placeholder placeholder = {{placeholders->nonce[0], placeholders->nonce[1]},
                               placeholders->batch_number,
                               bytes + offset};
    memcpy(placeholders->blob + offset, &placeholder, sizeof placeholder);
    placeholders->unwritten_count++;
  }
  memcpy(placeholders->blob + offset, bytes + offset, blob.size - offset);
  return sql_blob(placeholders->blob, blob.size);
}

bool placeholders_resolve_page(const BlobPlaceholders *placeholders, const uint8_t *page,
                               const uint8_t **payload) {
  Placeholder placeholder;
  memcpy(&placeholder, page + OVERFLOW_HEADER_BYTES, sizeof placeholder);
  *payload = nullptr;
  if (!placeholders->blob ||
      memcmp(placeholder.nonce, placeholders->nonce, sizeof placeholder.nonce) != 0)
    return true;
  if (placeholder.batch_number != placeholders->batch_number) return false;
  *payload = placeholder.payload;
  return true;
}
