// For each occurrence of a window, the longest clone that it shares with each peer package.
//
// With n occurrences and p peers, that is n * p lengths, which are stored in O(n) bytes. Two
// suffixes share the shortest of the clones of the adjacent pairs between them. So a block has p
// adjacent suffixes, and the clones that its two ends share with each peer outside it.
#pragma once

#include "query/similarity/repeats.h"

constexpr uint32_t NO_PACKAGE = UINT32_MAX;

// Row i of a block describes both the block's suffix i and peer i.
typedef struct {
  uint32_t suffix_package; // NO_PACKAGE unless it is a peer
  uint32_t next_length;    // of the longest clone that this suffix shares with the next, or 0
  uint32_t peer_package;
  uint32_t outer_lengths[2]; // shared by the first suffix before the block, and the last after it
} PeerRow;

// The state of one thread. A zeroed PeerBlocks is valid.
typedef struct {
  PeerRow *rows; // the blocks, each of `peer_count` rows; row i describes suffix i
  size_t peer_count;
  uint32_t *peer_ordinals; // per package, its index plus 1 among the peers, during a build
  size_t *pending;
  size_t row_capacity, pending_capacity;
} PeerBlocks;

typedef struct {
  const CloneCorpus *corpus;
  const uint32_t *file_packages; // per file, an index below `package_count`
  size_t package_count;
  bool is_other; // the database whose packages are peers
} PeerSelection;

Status peer_blocks_build(PeerBlocks *blocks, const WindowClones *window, PeerSelection selection,
                         Message *message);
void peer_blocks_free(PeerBlocks *blocks);

typedef void PeerVisitor(void *context, uint32_t package, uint32_t length);

// Calls `visit` with lengths that suffix `index` of `block` shares with each peer, among them the
// longest. A package may be NO_PACKAGE or the suffix's own.
[[gnu::always_inline]] static inline void visit_peers(const PeerRow *block, size_t peer_count,
                                                      size_t index, PeerVisitor *visit,
                                                      void *context) {
  size_t before = UINT32_MAX, after = UINT32_MAX;
  for (size_t i = index; i > 0 && before; i--) {
    before = min_size(before, block[i - 1].next_length);
    if (before) visit(context, block[i - 1].suffix_package, (uint32_t)before);
  }
  for (size_t i = index; i + 1 < peer_count && after; i++) {
    after = min_size(after, block[i].next_length);
    if (after) visit(context, block[i + 1].suffix_package, (uint32_t)after);
  }
  for (size_t i = 0; i < peer_count; i++) {
    size_t length = max_size(min_size(before, block[i].outer_lengths[0]),
                             min_size(after, block[i].outer_lengths[1]));
    if (length) visit(context, block[i].peer_package, (uint32_t)length);
  }
}
