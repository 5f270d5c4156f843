#include "ingest/classify/editions.h"

#include "base/cleanup.h"
#include "ingest/classify/path_classes.h"

bool edition_index_add(EditionIndex *index, Text directory, CargoManifest manifest) {
  Text *path = &manifest.workspace_path;
  if (path->size) {
    path->bytes = (const uint8_t *)arena_copy(&index->strings, path->bytes, path->size);
    if (!path->bytes) return false;
  }
  if (!ARRAY_RESERVE(index->manifests, index->capacity, index->directories.count + 1)) return false;
  size_t slot = text_set_add(&index->directories, directory, text_set_hash(directory));
  if (slot == TEXT_ABSENT) return false;
  index->manifests[slot] = manifest;
  return true;
}

static const CargoManifest *get_manifest(const EditionIndex *index, Text directory) {
  size_t slot = text_set_find(&index->directories, directory, text_set_hash(directory));
  return slot == TEXT_ABSENT ? nullptr : &index->manifests[slot];
}

// Returns the manifest in `directory`/`path`. `path` is NUL-terminated.
static const CargoManifest *follow_path(const EditionIndex *index, Text directory,
                                        const char *path) {
  SCOPED(buffer_free) Buffer joined = {};
  if (!buffer_reserve(&joined, directory.size + 1)) return nullptr;
  buffer_append(&joined, directory.bytes, directory.size);
  for (size_t length; *path; path += length + (path[length] == '/')) {
    length = strcspn(path, "/");
    if (length == 2 && memcmp(path, "..", 2) == 0) {
      Text parent = text_from_buffer(&joined);
      if (!move_to_parent(&parent)) return nullptr;
      joined.size = parent.size;
    } else if (length > 1 || (length == 1 && *path != '.')) {
      buffer_printf(&joined, "%.*s/", (int)length, path);
    }
  }
  return joined.failed ? nullptr : get_manifest(index, text_from_buffer(&joined));
}

static const CargoManifest *find_workspace(const EditionIndex *index, Text directory,
                                           const CargoManifest *member) {
  if (member->workspace_path.size)
    return follow_path(index, directory, (const char *)member->workspace_path.bytes);
  do {
    const CargoManifest *manifest = get_manifest(index, directory);
    if (manifest && (manifest->has_workspace || !manifest->is_valid)) return manifest;
  } while (move_to_parent(&directory));
  return nullptr;
}

const CargoManifest *edition_index_find_manifest(const EditionIndex *index, Text *directory) {
  if (index->directories.count == 0) return nullptr;
  const CargoManifest *manifest;
  while (!(manifest = get_manifest(index, *directory)))
    if (!move_to_parent(directory)) return nullptr;
  return manifest;
}

unsigned edition_index_find(const EditionIndex *index, Text directory) {
  const CargoManifest *manifest = edition_index_find_manifest(index, &directory);
  if (!manifest || !manifest->is_valid) return 0;
  if (manifest->inherits_edition) {
    const CargoManifest *workspace = find_workspace(index, directory, manifest);
    return workspace ? workspace->workspace_edition : 0;
  }
  unsigned edition = manifest->has_package ? manifest->edition : manifest->workspace_edition;
  return edition ? edition : FIRST_EDITION;
}

void edition_index_free(EditionIndex *index) {
  text_set_free(&index->directories);
  free(index->manifests);
  arena_free(&index->strings);
}
