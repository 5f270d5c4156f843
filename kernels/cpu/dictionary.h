// Builds one CodedColumn on the CPU: numbers the distinct (bytes, tag) pairs by first occurrence.
//
//    TRY(dictionary_begin(dictionary, batch->haystack, estimated_entries, &storage, message));
//    TRY(dictionary_encode(dictionary, &items, message));  // repeatable
//    CodedColumn column = dictionary_get_column(dictionary);
#pragma once

#include "base/columns.h"
#include "base/memory.h"

typedef struct Dictionary Dictionary;

// The buffers of a CodedColumn. A zero-initialized value is valid and empty.
typedef struct {
  uint8_t *ids;
  Span *spans;
  uint8_t *tags;
  size_t id_capacity, span_capacity, tag_capacity;
} CodedStorage;

enum { DICTIONARY_MAX_ITEMS = 256 };

// Up to DICTIONARY_MAX_ITEMS substrings of one source.
typedef struct {
  uint32_t source_offset;
  const uint32_t *starts, *lengths;
  const uint8_t *tags;
  size_t count;
} DictionaryItems;

Dictionary *dictionary_new();
void dictionary_free(Dictionary *dictionary);
void coded_storage_free(CodedStorage *storage);

// `estimated_entries` affects only the speed.
Status dictionary_begin(Dictionary *dictionary, const uint8_t *haystack, size_t estimated_entries,
                        CodedStorage *storage, Message *message);
Status dictionary_encode(Dictionary *dictionary, const DictionaryItems *items, Message *message);
CodedColumn dictionary_get_column(const Dictionary *dictionary);
