// The table `content_keys`, which maps a key to the contents that may have it.
//
// A key's first 8 bytes are read as a little-endian integer. Its top 12 bits select a row, whose
// blob is an array of 8-byte entries in content order: the integer's next 24 bits, above a 40-bit
// content id. Keys are random, so one row per key would cost a B-tree search per insertion. Instead
// they are buffered in memory, and inserted with one statement per row.
//
// A zeroed KeyIndex is valid and has no pending keys.
#pragma once

#include "base/digest.h"
#include "base/memory.h"
#include "store/catalog/database.h"

typedef struct PendingKey PendingKey;

typedef struct {
  PendingKey *keys; // the owner frees it
  size_t count, capacity;
} KeyIndex;

// Add contents in ascending order. The functions below see only the keys that have been saved.
Status key_index_add(KeyIndex *index, const Digest *key, int64_t content, Message *message);
Status key_index_save(KeyIndex *index, Database *database, Message *message);

// Replaces `contents` with the ids of the contents that may have `key`, oldest first.
Status key_index_find(Database *database, const Digest *key, IdList *contents, Message *message);

// Calls key_index_add for the rows of `contents` in [first, end).
Status key_index_collect(KeyIndex *index, Database *database, int64_t first, int64_t end,
                         Message *message);

// Removes the pending keys from the table, instead of saving them.
Status key_index_remove(KeyIndex *index, Database *database, Message *message);

// Builds a Bloom filter for `capacity` keys in the empty buffer `filter`, and adds the keys of the
// contents with ids from `first` on.
Status key_index_build_filter(Database *database, int64_t first, size_t capacity, Buffer *filter,
                              Message *message);
void key_filter_add(Buffer *filter, const Digest *key);
bool key_filter_may_contain(const Buffer *filter, const Digest *key);

// Reads a key or a SHA-256 from a row of `contents`.
Status read_digest(const Query *row, int column, Digest *digest, Message *message);
