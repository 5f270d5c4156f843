// The final form of a row: a record whose key sorts as the request demands, and its decoded values.
//
// Compared with a partial row's key, per-file texts have their sorted codes, descending fields have
// their bytes inverted and, unless the mode is MERGE_ALL, the row's position follows the first
// `order_count` fields.
#pragma once

#include "query/aggregate/group_plan.h"

// Its keys and measures are in the order of the request. A NUL follows each text.
typedef struct {
  Scalar keys[MAX_KEYS];
  uint64_t measures[MAX_MEASURES];
  bool may_contain_nul; // a text may have a NUL before its end
} GroupRow;

typedef enum { KEY_NUMBER, KEY_NAME, KEY_FILE_TEXT, KEY_TEXT } KeyType;

typedef struct {
  const GroupPlan *plan;
  struct {
    KeyType type;
    uint8_t inversion; // 0xFF if it is descending, or 0
    const Text *names; // of a KEY_NAME
  } fields[MAX_KEYS];
  size_t position_index; // the number of fields before the position, or SIZE_MAX
  bool is_verbatim;      // the final key equals the partial one
} KeyFormat;

void key_format_init(KeyFormat *format, const GroupPlan *plan);

// Appends to `records` the row that has the partial row's `key`. Its position, if any, follows its
// `measures`. `scratch` is working memory. Returns false when out of memory.
bool append_final_row(const KeyFormat *format, Text key, const uint64_t measures[], Buffer *scratch,
                      Buffer *records);

// Decodes the record that has `key`. The texts of `row` are in the record or in `scratch`.
bool decode_final_row(const KeyFormat *format, Text key, Buffer *scratch, GroupRow *row);
