#include "store/write/key_table.h"

#include <stdlib.h>

// Keys are digests, so their bits are used directly as the hash.
static uint32_t get_key_tag(const Digest *key) { return (uint32_t)(load_u64(key->bytes) >> 32); }

// Returns the slot that contains `key`, or the empty slot at which to insert it.
static KeySlot *find_slot(const KeyTable *table, const Digest *key) {
  for (size_t index = load_u64(key->bytes);; index++) {
    KeySlot *slot = &table->slots[index & (table->slot_count - 1)];
    if (!slot->position ||
        (slot->tag == get_key_tag(key) && digest_equal(&table->keys[slot->position - 1].key, key)))
      return slot;
  }
}

static void rebuild_slots(KeyTable *table) {
  memset(table->slots, 0, table->slot_count * sizeof *table->slots);
  for (uint32_t i = 0; i < table->count; i++)
    *find_slot(table, &table->keys[i].key) = (KeySlot){i + 1, get_key_tag(&table->keys[i].key)};
}

KeyEntry *key_table_find(const KeyTable *table, const Digest *key) {
  uint32_t position = table->count ? find_slot(table, key)->position : 0;
  return position ? &table->keys[position - 1] : nullptr;
}

static const KeySlot *get_first_slot(const KeyTable *table, const Digest *keys, size_t offset) {
  return &table->slots[load_u64((const uint8_t *)keys + offset) & (table->slot_count - 1)];
}

void key_table_prefetch(const KeyTable *table, const Digest *keys, size_t count, size_t stride) {
  if (table->count == 0) return;
  for (size_t i = 0; i < count; i++) __builtin_prefetch(get_first_slot(table, keys, i * stride));
  for (size_t i = 0; i < count; i++) {
    uint32_t position = get_first_slot(table, keys, i * stride)->position;
    if (position) __builtin_prefetch(&table->keys[position - 1], 1);
  }
}

bool key_table_put(KeyTable *table, const KeyEntry *entry) {
  if (!ARRAY_RESERVE(table->keys, table->capacity, table->count + 1)) return false;
  if (table->count >= table->slot_count / 2) {
    size_t slot_count = max_size(table->slot_count * 2, 64);
    KeySlot *slots = reallocarray(table->slots, slot_count, sizeof *slots);
    if (!slots) return false;
    table->slots = slots;
    table->slot_count = slot_count;
    rebuild_slots(table);
  }
  KeySlot *slot = find_slot(table, &entry->key);
  if (!slot->position) *slot = (KeySlot){(uint32_t)++table->count, get_key_tag(&entry->key)};
  table->keys[slot->position - 1] = *entry;
  return true;
}

void key_table_remove_stored(KeyTable *table, bool retains_unreferenced) {
  if (table->count == 0) return;
  size_t retained_count = 0;
  for (size_t i = 0; i < table->count; i++)
    if (!table->keys[i].content || (retains_unreferenced && table->keys[i].copy_count == 0))
      table->keys[retained_count++] = table->keys[i];
  table->count = retained_count;
  rebuild_slots(table);
}

void key_table_free(KeyTable *table) {
  free(table->keys);
  free(table->slots);
  *table = (KeyTable){};
}
