// A hash table from cache keys to content summaries, specialized because it is probed per file.
// A zeroed KeyTable is empty and valid.
#pragma once

#include "store/encode/encoded_segment.h"

typedef struct {
  Digest key;
  int64_t content; // 0 while it is claimed and not yet stored
  ContentSummary summary;
  uint32_t copy_count; // file ids assigned so far, or FILE_ID_STRIDE if that is unknown
} KeyEntry;

typedef struct {
  uint32_t position; // an index into `keys` plus one, or 0
  uint32_t tag;      // more bits of the key, so that probing past a slot does not load its key
} KeySlot;

typedef struct {
  KeyEntry *keys;
  size_t count, capacity;
  KeySlot *slots;
  size_t slot_count;
} KeyTable;

// Returns null if `key` is absent. The pointer is valid until the table is modified.
KeyEntry *key_table_find(const KeyTable *table, const Digest *key);

// Prefetches the slots and entries of `count` keys, each `stride` bytes after the previous one.
void key_table_prefetch(const KeyTable *table, const Digest *keys, size_t count, size_t stride);

// Inserts or replaces an entry. Returns false if allocation fails.
bool key_table_put(KeyTable *table, const KeyEntry *entry);

// Removes the keys whose contents are stored, except, if `retains_unreferenced`, those whose
// `copy_count` is 0.
void key_table_remove_stored(KeyTable *table, bool retains_unreferenced);

void key_table_free(KeyTable *table);
