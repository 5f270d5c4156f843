#include "ingest/classify/vendored_directories.h"

#include "base/cleanup.h"
#include "ingest/classify/path_classes.h"

enum { MIN_SIBLING_RELEASES = 3 };

static bool add_root(VendoredDirectories *vendored, Text directory) {
  return text_set_add(&vendored->roots, directory, text_set_hash(directory)) != TEXT_ABSENT;
}

static bool is_below_any(const TextSet *roots, Text directory, size_t prefix_length) {
  for (; roots->count && directory.size > prefix_length; directory.size--)
    if (directory.bytes[directory.size - 1] == '/' &&
        text_set_find(roots, directory, text_set_hash(directory)) != TEXT_ABSENT)
      return true;
  return false;
}

// Libraries that are most of a package are its subject, and are not added.
static bool add_bundled_libraries(VendoredDirectories *vendored, const ReadResult *result) {
  SCOPED(text_set_free) TextSet libraries = {};
  for (size_t i = 0; i < result->file_count; i++) {
    const char *path = result->files[i].path;
    size_t length = find_bundled_library(path + vendored->prefix_length);
    Text root = {(const uint8_t *)path, vendored->prefix_length + length};
    if (length && text_set_add(&libraries, root, text_set_hash(root)) == TEXT_ABSENT) return false;
  }
  size_t file_count = 0;
  for (size_t i = 0; i < result->file_count && libraries.count; i++)
    file_count +=
        is_below_any(&libraries, get_directory(result->files[i].path), vendored->prefix_length);
  for (size_t i = 0; i < libraries.count && 2 * file_count < result->file_count; i++)
    if (!add_root(vendored, text_set_get(&libraries, i))) return false;
  return true;
}

static Text remove_prefix(Text text, size_t length) {
  return (Text){text.bytes + length, text.size - length};
}

// Adds the crates that are nested in another Cargo project and either came from a registry, or are
// independent projects stored beside several unpacked releases of crates.
static bool add_copied_crates(VendoredDirectories *vendored, const EditionIndex *crates) {
  size_t crate_count = crates->directories.count;
  SCOPED(text_set_free) TextSet parents = {};
  SCOPED_FREE size_t *release_counts = calloc(crate_count + 1, sizeof *release_counts);
  if (!release_counts) return false;
  for (size_t i = 0; i < crate_count; i++) {
    Text directory = text_set_get(&crates->directories, i), parent = directory;
    if (!move_to_parent(&parent) || parent.size <= vendored->prefix_length) continue;
    size_t index = text_set_add(&parents, parent, text_set_hash(parent));
    if (index == TEXT_ABSENT) return false;
    release_counts[index] += is_in_release_directory(remove_prefix(directory, parent.size));
  }
  for (size_t i = 0; i < crate_count; i++) {
    const CargoManifest *manifest = &crates->manifests[i];
    // A member of the enclosing workspace cannot have a [workspace] table.
    bool is_independent = manifest->has_workspace && manifest->has_repository;
    Text directory = text_set_get(&crates->directories, i), parent = directory;
    if (!(manifest->is_normalized || is_independent) || !move_to_parent(&parent)) continue;
    size_t index = text_set_find(&parents, parent, text_set_hash(parent));
    bool is_beside_releases = index != TEXT_ABSENT && release_counts[index] >= MIN_SIBLING_RELEASES;
    if ((manifest->is_normalized || is_beside_releases) &&
        edition_index_find_manifest(crates, &parent) && !add_root(vendored, directory))
      return false;
  }
  return true;
}

bool vendored_directories_find(VendoredDirectories *vendored, const ReadResult *result,
                               const EditionIndex *crates) {
  vendored->prefix_length = strlen(result->path_prefix);
  size_t release_file_count = 0;
  for (size_t i = 0; i < result->file_count; i++) {
    const char *path = result->files[i].path, *relative_path = path + vendored->prefix_length;
    release_file_count += is_in_release_directory(get_directory(relative_path));
    if (marks_gnulib_directory(relative_path) && !add_root(vendored, get_directory(path)))
      return false;
  }
  // A package that consists mostly of releases is a collection of projects, unless it is a crate or
  // a workspace.
  vendored->includes_releases = 2 * release_file_count < result->file_count ||
                                edition_index_find(crates, text_from_string(result->path_prefix));
  return add_bundled_libraries(vendored, result) && add_copied_crates(vendored, crates);
}

bool vendored_directories_contain(const VendoredDirectories *vendored, Text directory) {
  if (vendored->includes_releases &&
      is_in_release_directory(remove_prefix(directory, vendored->prefix_length)))
    return true;
  return is_below_any(&vendored->roots, directory, vendored->prefix_length);
}

void vendored_directories_free(VendoredDirectories *vendored) { text_set_free(&vendored->roots); }
