// Fuzzes the segment decoder with corrupt frames that have valid checksums.
//
// An input is a list of sources followed by a list of edits. The sources are encoded; each edit
// mutates an uncompressed frame, the segment header, or the compressed bytes. Decoding must either
// fail or produce a segment in which every index is in bounds. With no edits, it must reproduce the
// sources.
#include "base/cleanup.h"
#include "kernels/engine.h"
#include "store/decode/entry_scanner.h"
#include "store/encode/combiner.h"
#include "store/encode/encoded_segment.h"
#include "tests/store/segment_bytes.h"

#include <stdlib.h>

enum { END_OF_SOURCE = 1, END_OF_SOURCES = 2, EDIT_BYTES = 4 };
enum { TARGET_HEADER = FRAME_COUNT, TARGET_COMPRESSED, TARGET_COUNT };
typedef enum { EDIT_SET, EDIT_INSERT, EDIT_DELETE, EDIT_TRUNCATE, EDIT_COUNT } EditKind;

typedef struct {
  unsigned target;
  unsigned kind; // EditKind
  size_t offset;
  uint8_t value;
} Edit;

static Message message;

static void require(bool condition) {
  if (!condition) abort();
}

static Edit read_edit(const uint8_t *bytes) {
  return (Edit){bytes[0] % TARGET_COUNT, bytes[0] / TARGET_COUNT % EDIT_COUNT,
                load_id(bytes + 1, 2), bytes[3]};
}

static void edit_frame(Buffer *frame, Edit edit) {
  if (edit.kind == EDIT_INSERT) buffer_append(frame, "", 1);
  if (frame->size == 0) return;
  size_t offset = edit.offset % frame->size, tail_size = frame->size - offset - 1;
  uint8_t *cursor = frame->bytes + offset;
  if (edit.kind == EDIT_INSERT) memmove(cursor + 1, cursor, tail_size);
  if (edit.kind == EDIT_INSERT || edit.kind == EDIT_SET) *cursor = edit.value;
  if (edit.kind == EDIT_DELETE) memmove(cursor, cursor + 1, tail_size), frame->size--;
  if (edit.kind == EDIT_TRUNCATE) frame->size = offset;
}

static void edit_compressed(SerializedSegment *serialized, Edit edit) {
  SegmentHeader header;
  memcpy(&header, serialized->blob.bytes, sizeof header);
  swap_header_bytes(&header);
  uint8_t *frame = serialized->blob.bytes + sizeof header;
  if (serialized->blob.size > sizeof header)
    frame[edit.offset % (serialized->blob.size - sizeof header)] = edit.value;
  for (int i = 0; i < FRAME_COUNT; frame += header.frame_sizes[i++])
    header.checksums[i] = compute_checksum(frame, header.frame_sizes[i], 0);
  swap_header_bytes(&header);
  memcpy(serialized->blob.bytes, &header, sizeof header);
  serialized->header_checksum = compute_checksum(&header, sizeof header, 0);
}

static void apply_edits(SegmentBuilder *builder, SerializedSegment *serialized,
                        const uint8_t *edits, size_t count) {
  const size_t first_field = offsetof(SegmentHeader, language);
  for (size_t i = 0; i < count; i++) {
    Edit edit = read_edit(edits + i * EDIT_BYTES);
    if (edit.target < FRAME_COUNT) edit_frame(&builder->frames[edit.target], edit);
    if (edit.target == TARGET_HEADER)
      ((uint8_t *)&builder
           ->header)[first_field + edit.offset % (sizeof(SegmentHeader) - first_field)] =
          edit.value;
  }
  require(serialize_frames(builder, serialized, &message) == STATUS_OK);
  for (size_t i = 0; i < count; i++) {
    Edit edit = read_edit(edits + i * EDIT_BYTES);
    if (edit.target == TARGET_COMPRESSED) edit_compressed(serialized, edit);
  }
}

// The entry scanner must match the expanded token ids, for any frame content.
static void check_occurrences(const Segment *segment, uint32_t source, uint32_t entry) {
  uint32_t first = segment->token_offsets[source],
           token_count = segment->token_offsets[source + 1] - first;
  uint32_t *seqs = calloc(token_count, sizeof *seqs), *lines = calloc(token_count, sizeof *lines);
  EntryScanner scanner;
  entry_scanner_init(&scanner, segment, entry, true);
  uint32_t count = entry_scanner_scan(&scanner, source, seqs, lines);
  require(count > 0);
  for (uint32_t i = 0; i < count; i++)
    require(id_column_get(segment->ids, first + seqs[i]) == entry);
  free(seqs);
  free(lines);
}

// Dereferences every index of `source`, so that the sanitizers check its bounds.
static void visit_source(Segment *segment, uint32_t source) {
  const SourcePosition *positions;
  bool is_located = segment_get_positions(segment, source, &positions, &message) == STATUS_OK;
  for (uint32_t token = segment->token_offsets[source]; token < segment->token_offsets[source + 1];
       token++) {
    uint32_t entry = id_column_get(segment->ids, token),
             whitespace_id = id_column_get(segment->whitespace_ids, token + source);
    require(entry < segment->entry_count && whitespace_id < segment->whitespace_count);
    require(segment->kinds[entry] < KIND_COUNT &&
            segment->directives[whitespace_id] < DIRECTIVE_COUNT);
    require(segment_find_source(segment, token) == source);
    uint32_t line = segment_get_line(segment, source, token);
    require(!is_located ||
            segment_get_position(segment, source, positions, token - segment->token_offsets[source])
                    .line == line);
    if (token % 16) continue;
    (void)segment_get_column(segment, source, token);
    (void)segment_source_may_contain(segment, source, entry);
    check_occurrences(segment, source, entry);
  }
}

static void visit_segment(Segment *segment, const Batch *expected) {
  Buffer text = {};
  for (uint32_t i = 0; i < segment->entry_count; i++) {
    text.size = 0;
    buffer_append(&text, segment->bytes + segment->texts[i].offset,
                  segment->texts[i].length + SEGMENT_PADDING);
  }
  for (uint32_t source = 0; source < segment->source_count; source++) {
    visit_source(segment, source);
    text.size = 0;
    Status status = segment_rebuild_source(segment, source, &text, &message);
    require(!expected || (status == STATUS_OK && text.size == expected->sources[source].length &&
                          memcmp(text.bytes, batch_get_source(expected, source), text.size) == 0));
  }
  buffer_free(&text);
}

// Merge and compact must be able to re-encode any segment that decodes.
static void check_pruning(Segment *segment) {
  bool *keep_mask = calloc(segment->source_count, sizeof *keep_mask);
  for (uint32_t i = 0; i < segment->source_count; i++) keep_mask[i] = i % 3 != 1;
  SerializedSegment pruned = {};
  SCOPED(segment_combiner_free) SegmentCombiner combiner = {};
  require(prune_segment(&combiner, segment, keep_mask, &pruned, &message) == STATUS_OK);
  serialized_segment_free(&pruned);
  free(keep_mask);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static Engine *engine;
  static SegmentBuilder builder;
  if (!engine) require(engine_open(ENGINE_REFERENCE, &engine, &message) == STATUS_OK);
  if (size == 0) return 0;

  const uint8_t *end = memchr(data, END_OF_SOURCES, size);
  size_t edit_count = end ? (size_t)(data + size - end - 1) / EDIT_BYTES : 0;
  if (!end) end = data + size;
  Batch batch = {.language = data[0] % LANGUAGE_COUNT};
  for (const uint8_t *cursor = data, *source_end; cursor <= end && batch.size < SEGMENT_BYTES / 2;
       cursor = source_end + 1) {
    source_end = memchr(cursor, END_OF_SOURCE, (size_t)(end - cursor));
    if (!source_end) source_end = end;
    require(batch_add(&batch, cursor, (size_t)(source_end - cursor), &message) == STATUS_OK);
  }
  require(batch.sources);

  const InternedSegment *interned;
  SerializedSegment serialized = {};
  require(engine_intern(engine, &batch, &interned, &message) == STATUS_OK);
  require(build_segment(&builder, &batch, interned, &serialized, &message) == STATUS_OK);
  if (edit_count) apply_edits(&builder, &serialized, end + 1, edit_count);

  Segment segment = {};
  Status status =
      segment_load_bytes(&segment, 1, serialized.header_checksum, &serialized.blob, &message);
  if (status == STATUS_OK) status = segment_decode(&segment, DECODE_ALL, &message);
  require(status == STATUS_OK || (edit_count && status == STATUS_CORRUPT));
  if (status == STATUS_OK) {
    visit_segment(&segment, edit_count ? nullptr : &batch);
    check_pruning(&segment);
  }
  segment_free(&segment);
  serialized_segment_free(&serialized);
  batch_free(&batch);
  return 0;
}
