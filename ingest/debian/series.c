#include "ingest/debian/series.h"

#include "ingest/debian/parts.h"

#include <inttypes.h>
#include <limits.h>

#define PATCH_DIRECTORY "debian/patches/"
#define WHITESPACE " \t\r\f\v"

enum { MAX_SYMBOLIC_LINKS = 40 };

// Appends an entry with no text.
static Status add_entry(PatchSeries *series, const char *name, Message *message) {
  const char *copy = arena_copy(&series->names, name, strlen(name));
  if (!copy || !ARRAY_RESERVE(series->entries, series->capacity, series->count + 1))
    return fail_no_memory(message);
  series->entries[series->count++] = (SeriesEntry){.name = copy};
  return STATUS_OK;
}

Status series_read_diff(PatchSeries *series, const DscPart *diff, uint64_t max_size,
                        UnpackQuota *quota, Message *message) {
  TRY(add_entry(series, diff->name, message));
  return dsc_decompress_part(diff, max_size, quota, &series->entries[0].text, message);
}

// Loads debian/patches, unless `loads_all`. Sets `has_links` and stops if it has a link, whose
// target may be any member.
static Status load_members(const DscPart *tarball, bool loads_all, UnpackQuota *quota,
                           MemoryTree *tree, Map *member_paths, bool *has_links, Message *message) {
  SCOPED(tarball_close) TarballReader reader = {};
  TRY(tarball_open(&reader, tarball, quota, message));
  for (Member member;;) {
    TRY(tarball_next(&reader, &member, message));
    if (member.type == MEMBER_END) return STATUS_OK;
    if (!map_put(member_paths, member.name, 0)) return fail_no_memory(message);
    if (!loads_all && strncmp(member.name, PATCH_DIRECTORY, strlen(PATCH_DIRECTORY) - 1) != 0)
      continue;
    *has_links = member.type != MEMBER_FILE;
    if (*has_links && !loads_all) return STATUS_OK;
    TRY(memory_tree_load(tree, member.name, reader.archive, &member, message));
  }
}

// Appends the components of `path` to the directory `resolved`, following symbolic links. Returns
// false for a path that leaves the tree, is too long or has too many links.
static bool resolve_path(const MemoryTree *tree, Text path, char resolved[PATH_MAX],
                         unsigned *link_count) {
  for (size_t start = 0, end = 0; start < path.size; start = ++end) {
    while (end < path.size && path.bytes[end] != '/') end++;
    Text component = {path.bytes + start, end - start};
    size_t length = strlen(resolved);
    if (end == 0 || length + 1 + component.size >= PATH_MAX) return false;
    if (component.size == 0 || text_equal(component, text_from_string("."))) continue;
    if (text_equal(component, text_from_string(".."))) {
      if (length == 0) return false;
      *strrchr(resolved, '/') = '\0';
      continue;
    }
    resolved[length] = '/';
    *(char *)mempcpy(resolved + length + 1, component.bytes, component.size) = '\0';
    const MemoryFile *file = memory_tree_find(tree, resolved + 1);
    if (!file || !file->state.is_special) continue;
    resolved[length] = '\0';
    if (++*link_count > MAX_SYMBOLIC_LINKS ||
        !resolve_path(tree, text_from_buffer(&file->state.content), resolved, link_count))
      return false;
  }
  return true;
}

// Sets `content` to that of debian/patches/`name`, or to null if there is no such file.
static Status find_patch_file(const MemoryTree *tree, const char *name, const Buffer **content,
                              Message *message) {
  char resolved[PATH_MAX] = "";
  unsigned link_count = 0;
  if (!resolve_path(tree, text_from_string(PATCH_DIRECTORY), resolved, &link_count) ||
      !resolve_path(tree, text_from_string(name), resolved, &link_count))
    return fail(message, STATUS_CORRUPT, PATCH_DIRECTORY "%s does not resolve inside the tarball",
                name);
  const MemoryFile *file = *resolved ? memory_tree_find(tree, resolved + 1) : nullptr;
  *content = file ? &file->state.content : nullptr;
  if (file || link_count == 0 || strncmp(resolved, "/debian/", strlen("/debian/")) == 0)
    return STATUS_OK;
  return fail(message, STATUS_IO,
              PATCH_DIRECTORY "%s is a link to an upstream file, which is not supported", name);
}

// As in dpkg-source, the options after a patch's name have no effect: every patch applies with -p1.
static Status parse_series(PatchSeries *series, const MemoryTree *tree, char *text,
                           Message *message) {
  uint64_t total_size = 0;
  for (char *name; (name = strsep(&text, "\n"));) {
    name += strspn(name, WHITESPACE);
    name[strcspn(name, WHITESPACE)] = '\0';
    if (!*name || *name == '#') continue;
    const Buffer *content;
    TRY(find_patch_file(tree, name, &content, message));
    if (!content)
      return fail(message, STATUS_CORRUPT, "the series lists the patch %s, which is missing", name);
    total_size += content->size + sizeof(SeriesEntry);
    if (total_size > tree->max_size)
      return fail(message, STATUS_LIMIT,
                  "the series exceeds %" PRIu64 " bytes; --max-file-size raises the limit",
                  tree->max_size);
    TRY(add_entry(series, name, message));
    Buffer *copy = &series->entries[series->count - 1].text;
    buffer_append(copy, content->bytes, content->size);
    if (copy->failed) return fail_no_memory(message);
  }
  return STATUS_OK;
}

Status series_read_quilt(PatchSeries *series, const DscPart *tarball, uint64_t max_size,
                         UnpackQuota *quota, Map *member_paths, Message *message) {
  series->is_quilt = true;
  SCOPED(memory_tree_free) MemoryTree tree = {.max_size = max_size};
  bool has_links = false;
  TRY(load_members(tarball, false, quota, &tree, member_paths, &has_links, message));
  if (has_links) TRY(load_members(tarball, true, quota, &tree, member_paths, &has_links, message));
  const Buffer *content;
  TRY(find_patch_file(&tree, "debian.series", &content, message));
  if (!content) TRY(find_patch_file(&tree, "series", &content, message));
  if (!content || content->size == 0) return STATUS_OK;
  if (memchr(content->bytes, '\0', content->size))
    return fail(message, STATUS_CORRUPT, "the series file contains a NUL byte");
  SCOPED_FREE char *text = strndup((const char *)content->bytes, content->size);
  if (!text) return fail_no_memory(message);
  return parse_series(series, &tree, text, message);
}

// A parsed patch is larger than its text, so each is parsed when it is needed.
static Status parse_entry(const SeriesEntry *entry, Patch *patch, Message *message) {
  TRY_WITH_PREFIX(patch_parse(text_from_buffer(&entry->text), patch, message), message, "patch %s",
                  entry->name);
  return STATUS_OK;
}

Status series_add_targets(const PatchSeries *series, MemoryTree *tree, Message *message) {
  for (size_t i = 0; i < series->count; i++) {
    SCOPED(patch_free) Patch patch = {};
    TRY(parse_entry(&series->entries[i], &patch, message));
    TRY(memory_tree_add_targets(tree, &patch, message));
  }
  return STATUS_OK;
}

Status series_apply(const PatchSeries *series, MemoryTree *tree, const IngestOptions *options,
                    Message *message) {
  for (size_t i = 0; i < series->count; i++) {
    SCOPED(patch_free) Patch patch = {};
    TRY(ingest_check_stop(options, message));
    TRY(parse_entry(&series->entries[i], &patch, message));
    TRY_WITH_PREFIX(memory_tree_apply_patch(tree, &patch, series->is_quilt, message), message,
                    "patch %s", series->entries[i].name);
  }
  return STATUS_OK;
}

void series_free(PatchSeries *series) {
  for (size_t i = 0; i < series->count; i++) buffer_free(&series->entries[i].text);
  free(series->entries);
  arena_free(&series->names);
}
