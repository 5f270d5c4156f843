#include "ingest/debian/hunks.h"

#include "base/cleanup.h"

#include <stddef.h>

constexpr uint64_t MAX_SCANNED_BYTES = (uint64_t)8 << 30;
enum { COMPARISON_BYTES = 64 };

typedef struct {
  const Patch *patch;
  Text input;
  uint32_t *line_offsets; // `line_count` + 1 of them
  ptrdiff_t line_count;
  ptrdiff_t next_line;   // the first line after the previous hunk's last change
  ptrdiff_t line_offset; // the previous hunk's actual index minus its stated one
  uint64_t scanned_size;
} HunkTarget;

static bool matches_at(HunkTarget *target, const PatchHunk *hunk, ptrdiff_t index) {
  ptrdiff_t end = index + (ptrdiff_t)hunk->old_line_count;
  target->scanned_size += sizeof *target->line_offsets;
  if (index < 0 || end > target->line_count ||
      target->line_offsets[end] - target->line_offsets[index] != hunk->old_size)
    return false;
  const uint8_t *actual = target->input.bytes + target->line_offsets[index];
  const uint8_t *expected = target->patch->lines.bytes + hunk->offset;
  for (size_t i = 0; i < hunk->old_size; i += COMPARISON_BYTES) {
    target->scanned_size += COMPARISON_BYTES;
    if (memcmp(actual + i, expected + i, min_size(COMPARISON_BYTES, hunk->old_size - i)) != 0)
      return false;
  }
  return true;
}

// Returns the index of the line at which the hunk's old lines start, or -1.
static ptrdiff_t locate_hunk(HunkTarget *target, const PatchHunk *hunk) {
  ptrdiff_t last = target->line_count - (ptrdiff_t)hunk->old_line_count;
  ptrdiff_t expected = (ptrdiff_t)hunk->old_start + target->line_offset;
  if (hunk->old_line_count == 0) return expected < last ? expected : last;
  // Context that is shorter on one side anchors the hunk to that end of the file.
  if (hunk->leading_context_count < hunk->trailing_context_count && hunk->old_start == 0)
    return matches_at(target, hunk, 0) ? 0 : -1;
  if (hunk->trailing_context_count < hunk->leading_context_count)
    return last >= target->next_line && matches_at(target, hunk, last) ? last : -1;
  ptrdiff_t later = expected < 0 ? 0 : expected, earlier = later > last ? last : later - 1;
  for (; (later <= last || earlier >= target->next_line) &&
         target->scanned_size <= MAX_SCANNED_BYTES;) {
    bool is_later =
        later <= last && (earlier < target->next_line || later - expected <= expected - earlier);
    ptrdiff_t index = is_later ? later++ : earlier--;
    if (matches_at(target, hunk, index)) return index;
  }
  return -1;
}

// Only the last line of the output can lack a newline.
static void append_lines(Buffer *output, const uint8_t *bytes, size_t start, size_t end) {
  if (start == end) return;
  if (output->size && output->bytes[output->size - 1] != '\n') buffer_append_string(output, "\n");
  buffer_append(output, bytes + start, end - start);
}

static void copy_input_lines(const HunkTarget *target, ptrdiff_t end, Buffer *output) {
  append_lines(output, target->input.bytes, target->line_offsets[target->next_line],
               target->line_offsets[end]);
}

static bool apply_hunk(HunkTarget *target, const PatchHunk *hunk, Buffer *output) {
  ptrdiff_t index = locate_hunk(target, hunk);
  ptrdiff_t first_change = index + (ptrdiff_t)hunk->leading_context_count;
  if (index < 0 || first_change < target->next_line) return false;
  copy_input_lines(target, first_change, output);
  size_t offset = hunk->offset + hunk->old_size;
  append_lines(output, target->patch->lines.bytes, offset + hunk->leading_context_size,
               offset + hunk->new_size - hunk->trailing_context_size);
  target->next_line = index + (ptrdiff_t)(hunk->old_line_count - hunk->trailing_context_count);
  target->line_offset = index - (ptrdiff_t)hunk->old_start;
  return true;
}

static bool index_lines(HunkTarget *target) {
  Text input = target->input;
  for (size_t offset = 0, capacity = 0;; target->line_count++) {
    if (!ARRAY_RESERVE(target->line_offsets, capacity, (size_t)target->line_count + 1))
      return false;
    target->line_offsets[target->line_count] = (uint32_t)offset;
    if (offset == input.size) return true;
    const uint8_t *newline = memchr(input.bytes + offset, '\n', input.size - offset);
    offset = newline ? (size_t)(newline + 1 - input.bytes) : input.size;
  }
}

static void free_target(HunkTarget *target) { free(target->line_offsets); }

Status apply_hunks(const Patch *patch, const FileDiff *diff, Text input, Buffer *output,
                   uint64_t *scanned_size, Message *message) {
  SCOPED(free_target) HunkTarget target = {.patch = patch, .input = input};
  if (!index_lines(&target)) return fail_no_memory(message);
  target.scanned_size =
      *scanned_size + input.size + (size_t)target.line_count * sizeof *target.line_offsets;
  const PatchHunk *hunks = patch->hunks;
  size_t applied_count = 0;
  while (applied_count < diff->hunk_count &&
         apply_hunk(&target, &hunks[diff->first_hunk + applied_count], output))
    applied_count++;
  *scanned_size = target.scanned_size;
  if (*scanned_size > MAX_SCANNED_BYTES)
    return fail(message, STATUS_LIMIT, "applying the patches scans more than 8 GB of text");
  if (applied_count < diff->hunk_count)
    return fail(message, STATUS_CORRUPT, "hunk %zu, at line %zu, does not apply", applied_count + 1,
                hunks[diff->first_hunk + applied_count].old_start + 1);
  copy_input_lines(&target, target.line_count, output);
  return output->failed ? fail_no_memory(message) : STATUS_OK;
}
