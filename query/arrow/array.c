#include "query/arrow/array.h"

#include <endian.h>
#include <stdlib.h>

enum { ARROW_ALIGNMENT = 64 }; // as Arrow recommends

// Header of an array's single allocation. The buffers, or the child arrays, follow it.
typedef struct {
  alignas(ARROW_ALIGNMENT) const void *buffers[3];
  ArrowArray dictionary;
} ArrowArrayHeader;

static void release_array(ArrowArray *array) {
  for (int64_t i = 0; i < array->n_children; i++) ARROW_RELEASE(array->children[i]);
  if (array->dictionary) ARROW_RELEASE(array->dictionary);
  free(array->private_data);
  array->release = nullptr;
}

// Initializes `array` and returns the `size` bytes after its header, or null if out of memory.
static uint8_t *allocate_array(ArrowArray *array, size_t length, int buffer_count, size_t size) {
  ArrowArrayHeader *header =
      aligned_alloc(ARROW_ALIGNMENT, sizeof *header + round_up(size, ARROW_ALIGNMENT));
  if (!header) return nullptr;
  *header = (ArrowArrayHeader){.buffers = {nullptr}};
  *array = (ArrowArray){.length = (int64_t)length,
                        .n_buffers = buffer_count,
                        .buffers = header->buffers,
                        .release = release_array,
                        .private_data = header};
  return (uint8_t *)(header + 1);
}

static size_t get_bitmap_size(size_t length) {
  return round_up(divide_up(length, 8), ARROW_ALIGNMENT);
}

// The validity bitmap precedes the values, and is allocated even if it is unused.
void *arrow_array_create(ArrowArray *array, size_t length, size_t value_bytes) {
  uint8_t *storage = allocate_array(array, length, 2, get_bitmap_size(length) + value_bytes);
  if (!storage) return nullptr;
  array->buffers[1] = storage + get_bitmap_size(length);
  return storage + get_bitmap_size(length);
}

enum { BITMAP_BLOCK_BITS = 64 };

// The multiplication gathers eight bytes of 0 or 1 into the bits of the top byte.
static void pack_block(const uint8_t flags[BITMAP_BLOCK_BITS],
                       uint8_t bits[BITMAP_BLOCK_BITS / 8]) {
  for (size_t i = 0; i < BITMAP_BLOCK_BITS / 8; i++) {
    uint64_t word;
    memcpy(&word, flags + 8 * i, sizeof word);
    bits[i] = (uint8_t)(le64toh(word) * 0x0102040810204080 >> 56);
  }
}

void arrow_pack_bits(const uint32_t *values, size_t count, uint8_t *bits) {
  for (size_t first = 0; first < count; first += BITMAP_BLOCK_BITS) {
    uint8_t flags[BITMAP_BLOCK_BITS] = {};
    for (size_t i = 0, end = min_size(BITMAP_BLOCK_BITS, count - first); i < end; i++)
      flags[i] = values[first + i] & 1;
    pack_block(flags, bits + first / 8);
  }
}

void arrow_array_mark_nulls(ArrowArray *array, uint32_t *values) {
  uint8_t *bits = (uint8_t *)((ArrowArrayHeader *)array->private_data + 1);
  size_t count = (size_t)array->length;
  for (size_t first = 0; first < count; first += BITMAP_BLOCK_BITS) {
    uint8_t present[BITMAP_BLOCK_BITS] = {};
    uint32_t null_count = 0;
    for (size_t i = 0, end = min_size(BITMAP_BLOCK_BITS, count - first); i < end; i++) {
      uint32_t value = values[first + i];
      present[i] = value != ARROW_NULL;
      null_count += value == ARROW_NULL;
      values[first + i] = value == ARROW_NULL ? 0 : value;
    }
    pack_block(present, bits + first / 8);
    array->null_count += null_count;
  }
  array->buffers[0] = bits;
}

Status arrow_array_set_dictionary(ArrowArray *array, const TextSet *texts, Message *message) {
  if (texts->bytes.size > INT32_MAX)
    return fail(message, STATUS_LIMIT, "a file's token text exceeds Arrow's 2 GiB limit");
  ArrowArray *dictionary = &((ArrowArrayHeader *)array->private_data)->dictionary;
  size_t offset_bytes = round_up((texts->count + 1) * sizeof(int32_t), ARROW_ALIGNMENT);
  uint8_t *storage = allocate_array(dictionary, texts->count, 3, offset_bytes + texts->bytes.size);
  if (!storage) return fail_no_memory(message);
  int32_t *offsets = (int32_t *)storage;
  offsets[0] = 0;
  for (size_t i = 0; i < texts->count; i++) offsets[i + 1] = (int32_t)texts->ends[i];
  if (texts->bytes.size) memcpy(storage + offset_bytes, texts->bytes.bytes, texts->bytes.size);
  dictionary->buffers[1] = offsets;
  dictionary->buffers[2] = storage + offset_bytes;
  array->dictionary = dictionary;
  return STATUS_OK;
}

bool arrow_batch_create(ArrowArray *batch, size_t length, size_t column_count) {
  ArrowArray *columns = (ArrowArray *)allocate_array(
      batch, length, 1, column_count * (sizeof(ArrowArray) + sizeof(ArrowArray *)));
  if (!columns) return false;
  batch->n_children = (int64_t)column_count;
  batch->children = (ArrowArray **)(columns + column_count);
  for (size_t i = 0; i < column_count; i++) {
    columns[i] = (ArrowArray){};
    batch->children[i] = &columns[i];
  }
  return true;
}

static void release_schema(ArrowSchema *schema) {
  for (int64_t i = 0; i < schema->n_children; i++) ARROW_RELEASE(schema->children[i]);
  if (schema->dictionary) ARROW_RELEASE(schema->dictionary);
  free(schema->private_data);
  schema->release = nullptr;
}

static bool describe_field(ArrowSchema *schema, const ArrowField *field) {
  ArrowSchema *dictionary = field->has_dictionary ? malloc(sizeof *dictionary) : nullptr;
  if (field->has_dictionary && !dictionary) return false;
  if (dictionary) *dictionary = (ArrowSchema){"u", "", .release = release_schema};
  *schema = (ArrowSchema){field->format,
                          field->name,
                          .flags = field->is_nullable ? ARROW_FLAG_NULLABLE : 0,
                          .dictionary = dictionary,
                          .release = release_schema,
                          .private_data = dictionary};
  return true;
}

bool arrow_schema_create(ArrowSchema *schema, const ArrowField *fields, size_t field_count) {
  ArrowSchema *children = calloc(field_count, sizeof(ArrowSchema) + sizeof(ArrowSchema *));
  if (!children) return false;
  *schema = (ArrowSchema){"+s", "", .children = (ArrowSchema **)(children + field_count),
                          .release = release_schema, .private_data = children};
  for (size_t i = 0; i < field_count; i++) {
    schema->children[schema->n_children++] = &children[i];
    if (describe_field(&children[i], &fields[i])) continue;
    release_schema(schema);
    return false;
  }
  return true;
}
