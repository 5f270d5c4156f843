#include "query/similarity/peer_blocks.h"

void peer_blocks_free(PeerBlocks *blocks) {
  free(blocks->rows);
  free(blocks->peer_ordinals);
  free(blocks->pending);
}

// The clones are in post-order, so the first one that contains a pair is its longest.
static void set_next_lengths(PeerBlocks *blocks, const WindowClones *window) {
  for (size_t i = 0, pushed_count = 0, depth = 0; i < window->clone_count; i++) {
    const CloneInterval *clone = &window->clones[i];
    while (pushed_count + 1 < clone->end) blocks->pending[depth++] = pushed_count++;
    while (depth && blocks->pending[depth - 1] >= clone->begin)
      blocks->rows[blocks->pending[--depth]].next_length = clone->token_count;
  }
}

// Sets outer_lengths[side] of the block at row `first`, from the adjacent block on that side.
static void set_outer_lengths(PeerBlocks *blocks, size_t first, size_t side) {
  size_t count = blocks->peer_count, length = UINT32_MAX;
  PeerRow *block = blocks->rows + first;
  const PeerRow *adjacent = side ? block + count : block - count;
  for (size_t step = 0; step < count; step++) {
    const PeerRow *row = side ? adjacent + step : block - 1 - step;
    length = min_size(length, (row - side)->next_length);
    if (row->suffix_package == NO_PACKAGE) continue;
    uint32_t *outer = &block[blocks->peer_ordinals[row->suffix_package] - 1].outer_lengths[side];
    *outer = (uint32_t)max_size(*outer, length);
  }
  for (size_t i = 0; i < count; i++)
    block[i].outer_lengths[side] = (uint32_t)max_size(
        block[i].outer_lengths[side], min_size(length, adjacent[i].outer_lengths[side]));
}

Status peer_blocks_build(PeerBlocks *blocks, const WindowClones *window, PeerSelection selection,
                         Message *message) {
  size_t count = window->suffix_count, peer_count = 0;
  if (!blocks->peer_ordinals)
    blocks->peer_ordinals = calloc(selection.package_count, sizeof *blocks->peer_ordinals);
  if (!blocks->peer_ordinals || !ARRAY_RESERVE(blocks->rows, blocks->row_capacity, 2 * count) ||
      !ARRAY_RESERVE(blocks->pending, blocks->pending_capacity, count))
    return fail_no_memory(message);
  PeerRow *rows = blocks->rows;
  for (size_t i = 0; i < count; i++) {
    size_t file = window->suffixes[i].start >> 32;
    bool is_peer = selection.corpus->files[file].is_other == selection.is_other;
    uint32_t package = is_peer ? selection.file_packages[file] : NO_PACKAGE;
    rows[i] = (PeerRow){.suffix_package = package};
    if (!is_peer || blocks->peer_ordinals[package]) continue;
    rows[peer_count++].peer_package = package;
    blocks->peer_ordinals[package] = (uint32_t)peer_count;
  }
  blocks->peer_count = peer_count;
  if (!peer_count) return STATUS_OK;
  size_t row_count = round_up(count, peer_count);
  for (size_t i = count; i < row_count; i++) rows[i] = (PeerRow){.suffix_package = NO_PACKAGE};
  for (size_t i = peer_count; i < row_count; i++)
    rows[i].peer_package = rows[i - peer_count].peer_package;
  set_next_lengths(blocks, window);
  for (size_t first = peer_count; first < row_count; first += peer_count) {
    set_outer_lengths(blocks, first, 0);
    set_outer_lengths(blocks, row_count - peer_count - first, 1);
  }
  for (size_t i = 0; i < peer_count; i++) blocks->peer_ordinals[rows[i].peer_package] = 0;
  return STATUS_OK;
}
