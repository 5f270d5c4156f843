// Inserts large blobs without copying them on the connection's thread.
//
// SQLite copies a blob into a record and then into its overflow pages, which are copied once more
// into the WriteQueue. So it receives a blob of the same size instead, which stays in the CPU's
// cache, and in which each full overflow page is only a placeholder: the address of the real bytes.
// When SQLite writes such a page, the shim of write_behind.h writes those bytes from where they
// are.
//
//   TRY(placeholders_begin(placeholders, database, message));
//   for (...) status = EXECUTE(database, message, "INSERT INTO frames VALUES (?, ?)",
//                              sql_integer(id), placeholders_replace_blob(placeholders, blob));
//   status = placeholders_end(placeholders, database, status, message);
//   ... other statements, while the background thread writes ...
//   write_behind_drain(database); // the blobs may now be freed
//
// The table's columns must be an INTEGER PRIMARY KEY and the blob. Between begin and end, only such
// insertions may run. After a failure the transaction must be rolled back. The position of a page
// in a blob follows from sqlite.org/fileformat2.html, "B-tree Pages".
#pragma once

#include "base/memory.h"
#include "store/catalog/database.h"

// An overflow page is the number of the next one, and then payload.
enum { OVERFLOW_HEADER_BYTES = 4 };

// Zero-initialize it.
typedef struct {
  bool is_enabled;   // set by write_behind_install
  uint64_t nonce[2]; // random, so that no other page resembles a placeholder
  uint64_t batch_number;
  size_t page_bytes;
  size_t unwritten_count; // of placeholders; the shim decrements it
  int64_t cache_size;     // of the connection, outside a batch
  uint8_t *blob;
} BlobPlaceholders;

void placeholders_free(BlobPlaceholders *placeholders);

// Both write all dirty pages, so a batch should have several MB of blobs. Requires `is_enabled`.
Status placeholders_begin(BlobPlaceholders *placeholders, Database *database, Message *message);
// `status` is that of the insertions, and is returned if it is a failure.
Status placeholders_end(BlobPlaceholders *placeholders, Database *database, Status status,
                        Message *message);

// Returns the value to insert for `blob`, which is valid until the next call.
SqlValue placeholders_replace_blob(BlobPlaceholders *placeholders, SqlValue blob);

// Sets `*payload` to the bytes that `page` stands for, or to null if it is no placeholder. Returns
// false for a placeholder of a batch that has ended, which must not be written.
bool placeholders_resolve_page(const BlobPlaceholders *placeholders, const uint8_t *page,
                               const uint8_t **payload);
