#include "query/expression/gather.h"

// Reserved text codes. NULL has a code per column, NULL_TEXT - column, so that it compares unequal
// to every text and to another column's NULL.
enum { OTHER_TEXT = INT32_MAX, NULL_TEXT = OTHER_TEXT - 1 };

static Status assign_file_codes(Codebook *codebook, Database *database, Message *message) {
  SCOPED_QUERY query = QUERY(database, "SELECT id, package, path FROM files ORDER BY id");
  while (query_next(&query)) {
    FileCodes file = {.id = query_get_integer(&query, 0)};
    if (!encode_text(&codebook->texts, text_from_string(query_get_text(&query, 1)),
                     &file.package) ||
        !encode_text(&codebook->texts, text_from_string(query_get_text(&query, 2)), &file.path) ||
        !ARRAY_RESERVE(codebook->files, codebook->file_capacity, codebook->file_count + 1))
      return fail_no_memory(message);
    codebook->files[codebook->file_count++] = file;
  }
  return query_end(&query, message);
}

Status codebook_open(Codebook *codebook, const Metrics *metrics, Database *database,
                     Message *message) {
  codebook->metrics = metrics;
  codebook->decode_flags =
      DECODE_IDS | DECODE_ENTRIES | (metrics->compares_texts ? DECODE_TEXT : 0);
  for (size_t i = 0; i < metrics->strings.count; i++) {
    Text text = text_set_get(&metrics->strings, i);
    codebook->decode_flags |= get_text_decode_flags(text.bytes, text.size);
    if (!encode_text(&codebook->texts, text, &(uint32_t){})) return fail_no_memory(message);
  }
  bool reads_names = false;
  for (uint32_t i = 0; i < metrics->program.input_count; i++) {
    codebook->decode_flags |= TOKEN_COLUMNS[metrics->inputs[i]].decode_flags;
    reads_names |= TOKEN_COLUMNS[metrics->inputs[i]].trait == TRAIT_PER_FILE;
  }
  return reads_names ? assign_file_codes(codebook, database, message) : STATUS_OK;
}

void codebook_free(Codebook *codebook) {
  text_set_free(&codebook->texts);
  free(codebook->files);
}

// If the program compares two text columns, texts outside the codebook get the subsequent codes.
static bool assign_entry_code(const Codebook *codebook, Text text, TextSet *extra_texts,
                              uint32_t *code) {
  size_t index = text_set_find(&codebook->texts, text, text_set_hash(text));
  *code = index == TEXT_ABSENT ? OTHER_TEXT : (uint32_t)index;
  if (index != TEXT_ABSENT || !codebook->metrics->compares_texts) return true;
  bool added = encode_text(extra_texts, text, code);
  *code += (uint32_t)codebook->texts.count;
  return added;
}

Status gatherer_load_segment(FieldGatherer *gatherer, const Codebook *codebook,
                             SegmentColumns *view, Message *message) {
  const Segment *segment = &view->segment;
  gatherer->codebook = codebook;
  unsigned text_flags = codebook->decode_flags & DECODE_TEXT;
  TRY(segment_columns_decode(view, text_flags | DECODE_ENTRIES, message));
  if (!ARRAY_RESERVE(gatherer->codes, gatherer->code_capacity, segment->entry_count))
    return fail_no_memory(message);
  SCOPED(text_set_free) TextSet extra_texts = {};
  for (unsigned group = 0; group < GROUP_COUNT; group++)
    for (uint32_t i = segment->group_starts[group]; i < segment->group_starts[group + 1]; i++) {
      gatherer->codes[i] = OTHER_TEXT;
      if (text_flags >> group & 1 && !assign_entry_code(codebook, entry_get_text(segment, i),
                                                        &extra_texts, &gatherer->codes[i]))
        return fail_no_memory(message);
    }
  return STATUS_OK;
}

void gatherer_free(FieldGatherer *gatherer) { free(gatherer->codes); }

static int compare_file_ids(const void *id, const void *file) {
  int64_t a = *(const int64_t *)id, b = ((const FileCodes *)file)->id;
  return (a > b) - (a < b);
}

static uint32_t get_file_code(const Codebook *codebook, const LiveFile *file, TokenColumn column) {
  const FileCodes *codes =
      bsearch(&file->id, codebook->files, codebook->file_count, sizeof *codes, compare_file_ids);
  return !codes ? OTHER_TEXT : column == TOKEN_PATH ? codes->path : codes->package;
}

void gather_vector(const FieldGatherer *gatherer, const SourceView *source, const LiveFile *file,
                   uint32_t first, uint32_t count, LaneColumn inputs[]) {
  const Metrics *metrics = gatherer->codebook->metrics;
  const uint32_t *codes = gatherer->codes;
  for (uint32_t input = 0; input < metrics->program.input_count; input++) {
    TokenColumn column = metrics->inputs[input];
    uint32_t *values = (uint32_t *)inputs[input].lanes;
    if (TOKEN_COLUMNS[column].trait == TRAIT_PER_FILE) {
      uint32_t code = get_file_code(gatherer->codebook, file, column);
      for (uint32_t i = 0; i < count; i++) values[i] = code;
      continue;
    }
    token_fill_values(source, first, first + count, column, values);
    if (TOKEN_COLUMNS[column].domain != DOMAIN_TEXT) continue;
    for (uint32_t i = 0; i < count; i++)
      values[i] = values[i] == NO_TOKEN ? NULL_TEXT - (uint32_t)column : codes[values[i]];
  }
}
