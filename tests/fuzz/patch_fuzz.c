// A patch must apply or be rejected as corrupt, and the tree must account for every byte it holds.
// The tree starts empty, so an input creates the files that it modifies. It is applied twice.
#include "base/cleanup.h"
#include "ingest/debian/memory_tree.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  SCOPED(patch_free) Patch patch = {};
  SCOPED(memory_tree_free) MemoryTree tree = {.max_size = 1 << 30};
  Message message;
  Status status = patch_parse((Text){bytes, size}, &patch, &message);
  if (status == STATUS_OK) status = memory_tree_add_targets(&tree, &patch, &message);
  for (int i = 0; i < 2 && status == STATUS_OK; i++)
    status = memory_tree_apply_patch(&tree, &patch, size % 2, &message);
  if (status != STATUS_OK && status != STATUS_CORRUPT) abort();
  uint64_t total_size = 0;
  for (size_t i = 0; i < tree.count; i++) {
    const MemoryFile *file = &tree.files[i];
    if (*file->path == '/' || file->is_modified ||
        (!file->state.exists && file->state.content.size))
      abort();
    total_size += file->state.content.size;
  }
  if (total_size != tree.size) abort();
  return 0;
}
