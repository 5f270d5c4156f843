#include "ingest/debian/memory_tree.h"

#include "base/cleanup.h"
#include "ingest/debian/hunks.h"
#include "ingest/paths.h"

#include <assert.h>
#include <inttypes.h>

MemoryFile *memory_tree_find(const MemoryTree *tree, const char *path) {
  size_t index = path ? map_get(&tree->indexes, path) : MAP_ABSENT;
  return index == MAP_ABSENT ? nullptr : &tree->files[index];
}

Status memory_tree_add(MemoryTree *tree, const char *path, Message *message) {
  if (map_get(&tree->indexes, path) != MAP_ABSENT) return STATUS_OK;
  const char *copy = arena_copy(&tree->paths, path, strlen(path));
  if (!copy || !ARRAY_RESERVE(tree->files, tree->capacity, tree->count + 1) ||
      !map_put(&tree->indexes, path, tree->count))
    return fail_no_memory(message);
  tree->files[tree->count++] = (MemoryFile){.path = copy};
  return STATUS_OK;
}

Status memory_tree_add_targets(MemoryTree *tree, const Patch *patch, Message *message) {
  for (size_t i = 0; i < patch->diff_count; i++) {
    const FileDiff *diff = &patch->diffs[i];
    if (diff->old_path) TRY(memory_tree_add(tree, diff->old_path, message));
    if (diff->new_path) TRY(memory_tree_add(tree, diff->new_path, message));
  }
  return STATUS_OK;
}

static Status check_size(const MemoryTree *tree, uint64_t extra_size, Message *message) {
  if (tree->size + extra_size <= tree->max_size) return STATUS_OK;
  return fail(message, STATUS_LIMIT,
              "patches and patched files are held in memory, and exceed %" PRIu64
              " bytes; --max-file-size raises the limit",
              tree->max_size);
}

// Takes ownership of the content of `state`, and zeroes it.
static void replace_state(MemoryTree *tree, MemoryFile *file, MemoryFileState *state) {
  tree->size += state->content.size - file->state.content.size;
  buffer_free(&file->state.content);
  file->state = *state;
  *state = (MemoryFileState){};
}

static void free_state(MemoryFileState *state) { buffer_free(&state->content); }

static Status read_content(const MemoryTree *tree, Container *archive, Buffer *content,
                           Message *message) {
  for (StreamBlock block;;) {
    TRY(archive->read(archive, &block, message));
    if (block.size == 0) return STATUS_OK;
    TRY(check_size(tree, content->size + block.size, message));
    buffer_append(content, block.bytes, block.size);
  }
}

Status memory_tree_load(MemoryTree *tree, const char *path, Container *archive,
                        const Member *member, Message *message) {
  SCOPED(free_state)
  MemoryFileState state = {.exists = true, .is_special = member->type == MEMBER_SPECIAL};
  if (member->type == MEMBER_HARD_LINK) {
    const MemoryFile *target = memory_tree_find(tree, member->link_target);
    if (!target || !target->state.exists)
      return fail(message, STATUS_CORRUPT, "%s is a hard link to %s, which is not in the archive",
                  path, member->link_target);
    state.is_special = target->state.is_special;
    buffer_append(&state.content, target->state.content.bytes, target->state.content.size);
  } else if (!state.is_special) {
    TRY(read_content(tree, archive, &state.content, message));
  } else if (member->symbolic_link_target) {
    buffer_append_string(&state.content, member->symbolic_link_target);
  }
  if (state.content.failed) return fail_no_memory(message);
  TRY(memory_tree_add(tree, path, message));
  replace_state(tree, memory_tree_find(tree, path), &state);
  return check_size(tree, 0, message);
}

static void modify_file(MemoryTree *tree, MemoryFile *file, MemoryFileState *state) {
  if (!file->is_modified) {
    file->is_modified = true;
    file->previous_state = file->state;
    tree->size -= file->state.content.size;
    file->state = (MemoryFileState){};
  }
  replace_state(tree, file, state);
}

static size_t count_slashes(const char *path) {
  size_t count = 0;
  for (; *path; path++) count += *path == '/';
  return count;
}

// GNU patch prefers the name that exists, then fewer components, a shorter base name, a shorter
// path.
static MemoryFile *select_file(MemoryFile *old_file, MemoryFile *new_file) {
  if (!old_file || !new_file) return old_file ? old_file : new_file;
  const char *old_path = old_file->path, *new_path = new_file->path;
  const size_t costs[][2] = {
      {!old_file->state.exists, !new_file->state.exists},
      {count_slashes(old_path), count_slashes(new_path)},
      {strlen(path_get_basename(old_path)), strlen(path_get_basename(new_path))},
      {strlen(old_path), strlen(new_path)}};
  for (size_t i = 0; i < COUNT_OF(costs); i++)
    if (costs[i][0] != costs[i][1]) return costs[i][0] < costs[i][1] ? old_file : new_file;
  return old_file;
}

static Status compute_state(MemoryTree *tree, const Patch *patch, const FileDiff *diff,
                            const MemoryFileState *input, MemoryFileState *output,
                            Message *message) {
  const PatchHunk *hunk = diff->hunk_count ? &patch->hunks[diff->first_hunk] : nullptr;
  bool accepts_absent = diff->creates || (hunk && !hunk->old_start && !hunk->old_line_count);
  if (!input->exists && !accepts_absent)
    return fail(message, STATUS_CORRUPT, "the file to patch does not exist");
  if (input->is_special && !diff->is_symbolic_link)
    return fail(message, STATUS_CORRUPT, "the file to patch is not a regular file");
  if (diff->creates && input->content.size)
    return fail(message, STATUS_CORRUPT, "the file to create already exists");
  TRY(apply_hunks(patch, diff, text_from_buffer(&input->content), &output->content,
                  &tree->scanned_size, message));
  if (diff->deletes && output->content.size)
    return fail(message, STATUS_CORRUPT, "the file to delete has other content");
  return STATUS_OK;
}

static Status apply_diff(MemoryTree *tree, const Patch *patch, const FileDiff *diff,
                         bool removes_empty_files, Message *message) {
  MemoryFile *source = memory_tree_find(tree, diff->old_path);
  MemoryFile *destination = memory_tree_find(tree, diff->new_path);
  if (!diff->renames && !diff->copies) source = destination = select_file(source, destination);
  assert(source && destination); // see FileDiff and memory_tree_add_targets
  bool reads_previous = source != destination && source->previous_state.exists;
  SCOPED(free_state) MemoryFileState state = {.is_special = diff->is_symbolic_link};
  TRY_WITH_PREFIX(compute_state(tree, patch, diff,
                                reads_previous ? &source->previous_state : &source->state, &state,
                                message),
                  message, "%s", source->path);
  state.exists = state.content.size || !(diff->deletes || removes_empty_files);
  state.is_special &= state.exists;
  modify_file(tree, destination, &state);
  if (diff->renames && source != destination && !reads_previous)
    modify_file(tree, source, &(MemoryFileState){});
  return check_size(tree, 0, message);
}

static void discard_previous_state(MemoryFile *file) {
  if (!file) return;
  free_state(&file->previous_state);
  *file = (MemoryFile){.path = file->path, .state = file->state};
}

Status memory_tree_apply_patch(MemoryTree *tree, const Patch *patch, bool removes_empty_files,
                               Message *message) {
  Status status = STATUS_OK;
  for (size_t i = 0; i < patch->diff_count && status == STATUS_OK; i++)
    status = apply_diff(tree, patch, &patch->diffs[i], removes_empty_files, message);
  for (size_t i = 0; i < patch->diff_count; i++) {
    discard_previous_state(memory_tree_find(tree, patch->diffs[i].old_path));
    discard_previous_state(memory_tree_find(tree, patch->diffs[i].new_path));
  }
  return status;
}

void memory_tree_unload(MemoryTree *tree) {
  for (size_t i = 0; i < tree->count; i++)
    replace_state(tree, &tree->files[i], &(MemoryFileState){});
}

void memory_tree_free(MemoryTree *tree) {
  memory_tree_unload(tree);
  free(tree->files);
  map_free(&tree->indexes);
  arena_free(&tree->paths);
}
