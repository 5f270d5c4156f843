#include "pipeline/compare/path_mapping.h"

#include "base/file_name.h"
#include "base/map.h"
#include "base/release.h"
#include "store/catalog/queries.h"

static bool has_prefix(const char *path, const char *prefix) {
  return strncmp(path, prefix, strlen(prefix)) == 0;
}

// Sets `balance` to the number of files of `prefixed` whose path occurs in `other`, less the number
// whose relative path does. It examines a sample, so its cost is bounded.
static Status weigh_prefix(const PackagePairs *pairs, const PairedPackage *prefixed,
                           const PairedPackage *other, int64_t *balance, Message *message) {
  enum { SAMPLE_FILE_COUNT = 64 };
  Snapshot *snapshots[] = {pairs->old_snapshot, pairs->new_snapshot};
  Database *other_database = &snapshots[other->is_new]->database;
  SCOPED_QUERY file =
      QUERY(&snapshots[prefixed->is_new]->database, SQL_PACKAGE_FILES, sql_integer(prefixed->id));
  *balance = 0;
  for (size_t i = 0; i < SAMPLE_FILE_COUNT && query_next(&file); i++) {
    const char *path = query_get_text(&file, 1);
    int64_t by_path, by_relative_path;
    TRY(QUERY_INTEGER(other_database, &by_path, message, SQL_PACKAGE_FILE, sql_integer(other->id),
                      sql_text(path)));
    TRY(QUERY_INTEGER(other_database, &by_relative_path, message, SQL_PACKAGE_FILE,
                      sql_integer(other->id),
                      sql_text(path + strnlen(path, strlen(prefixed->path_prefix)))));
    *balance += (by_path != 0) - (by_relative_path != 0);
  }
  return query_end(&file, message);
}

// An archive of src/ alone has the prefix "src/", which it loses when it gains a README.
static Status choose_top_prefixes(const PackagePairs *pairs, const PairedPackage *old,
                                  const PairedPackage *new, PathPrefixes *top, Message *message) {
  *top = (PathPrefixes){old->path_prefix, new->path_prefix};
  if (!*old->path_prefix == !*new->path_prefix) return STATUS_OK;
  int64_t balance;
  TRY(*old->path_prefix ? weigh_prefix(pairs, old, new, &balance, message)
                        : weigh_prefix(pairs, new, old, &balance, message));
  if (balance > 0) *top = (PathPrefixes){"", ""};
  return STATUS_OK;
}

// A directory that has a version in its name, and is in at least one of the two packages.
typedef struct {
  const char *path; // below the top prefix, with its slash
  const char *key;  // `path` without the versions
  bool is_in_old, is_in_new;
} VersionedDirectory;

typedef struct {
  VersionedDirectory *items;
  size_t count, capacity;
  Map indexes; // by path
  Arena strings;
} VersionedDirectories;

static void free_directories(VersionedDirectories *directories) {
  free(directories->items);
  map_free(&directories->indexes);
  arena_free(&directories->strings);
}

// Sets `key` to `directory` without its versions, and returns the length of `directory` up to the
// end of its last component that has one. Outside a nested archive a version needs a dot, since
// issue-12/ is no version of issue-11/.
static size_t remove_versions(const char *directory, Buffer *key) {
  SCOPED(arena_free) Arena strings = {};
  size_t versioned_length = 0, key_size = key->size = 0;
  bool is_in_archive = false;
  for (const char *start = directory, *end; (end = strchr(start, '/')); start = end + 1) {
    bool is_archive = end > start && end[-1] == '!';
    is_in_archive |= is_archive;
    const char *name = arena_copy(&strings, start, (size_t)(end - start) - is_archive);
    Release release = name ? release_parse(name, name, false, &strings) : (Release){};
    key->failed |= !release.project;
    if (key->failed) return 0;
    bool has_version = release.version && (is_in_archive || strchr(release.version, '.'));
    buffer_printf(key, "%s/", has_version ? release.project : name);
    if (!has_version) continue;
    versioned_length = (size_t)(end + 1 - directory);
    key_size = key->size;
  }
  key->size = key_size;
  return versioned_length;
}

static bool add_directory(VersionedDirectories *directories, const char *path, const Buffer *key,
                          bool is_new) {
  size_t index = map_get(&directories->indexes, path);
  if (index == MAP_ABSENT) {
    index = directories->count;
    VersionedDirectory directory = {arena_copy(&directories->strings, path, strlen(path)),
                                    .key =
                                        arena_copy(&directories->strings, key->bytes, key->size)};
    if (!directory.path || !directory.key || !map_put(&directories->indexes, path, index) ||
        !ARRAY_RESERVE(directories->items, directories->capacity, index + 1))
      return false;
    directories->items[directories->count++] = directory;
  }
  *(is_new ? &directories->items[index].is_in_new : &directories->items[index].is_in_old) = true;
  return true;
}

static Status list_versioned_directories(Snapshot *snapshot, const PairedPackage *package,
                                         const char *top_prefix, VersionedDirectories *directories,
                                         Message *message) {
  SCOPED(buffer_free) Buffer directory = {}, key = {};
  SCOPED_QUERY file = QUERY(&snapshot->database, SQL_PACKAGE_FILES, sql_integer(package->id));
  while (query_next(&file)) {
    const char *path = query_get_text(&file, 1);
    if (!has_prefix(path, top_prefix)) continue;
    path += strlen(top_prefix);
    size_t length = (size_t)(path_get_basename(path) - path);
    if (strcspn(path, "0123456789") >= length) continue;
    directory.size = 0;
    buffer_printf(&directory, "%.*s", (int)length, path);
    if (directory.failed) return fail_no_memory(message);
    char *text = (char *)directory.bytes;
    text[remove_versions(text, &key)] = '\0';
    if (key.failed || (*text && !add_directory(directories, text, &key, package->is_new)))
      return fail_no_memory(message);
  }
  return query_end(&file, message);
}

static int compare_directories(const void *left, const void *right) {
  const VersionedDirectory *a = left, *b = right;
  int order = strcmp(a->key, b->key);
  if (!order) order = a->is_in_new - b->is_in_new;
  return order ? order : strverscmp(a->path, b->path);
}

static bool add_rename(TextSet *directories, const char *top_prefix, const char *path) {
  SCOPED(buffer_free) Buffer joined = {};
  buffer_printf(&joined, "%s%s", top_prefix, path);
  Text text = text_from_buffer(&joined);
  return !joined.failed && text_set_add(directories, text, text_set_hash(text)) != TEXT_ABSENT;
}

// The directories that differ only by version pair in order, if as many were added as removed.
static Status pair_directories(VersionedDirectories *directories, PathMapping *mapping,
                               Message *message) {
  VersionedDirectory *items = directories->items;
  size_t count = 0;
  for (size_t i = 0; i < directories->count; i++)
    if (items[i].is_in_old != items[i].is_in_new) items[count++] = items[i];
  if (count < 2) return STATUS_OK;
  qsort(items, count, sizeof *items, compare_directories);
  for (size_t first = 0, end = 0; first < count; first = end) {
    size_t old_count = 0;
    for (; end < count && strcmp(items[end].key, items[first].key) == 0; end++)
      old_count += items[end].is_in_old;
    if (end - first != 2 * old_count) continue;
    for (size_t i = first; i < first + old_count; i++)
      if (!add_rename(&mapping->old_directories, mapping->top.old, items[i].path) ||
          !add_rename(&mapping->new_directories, mapping->top.new, items[i + old_count].path))
        return fail_no_memory(message);
  }
  return STATUS_OK;
}

Status path_mapping_load(const PackagePairs *pairs, const PairedPackage *old,
                         const PairedPackage *new, PathMapping *mapping, Message *message) {
  TRY(choose_top_prefixes(pairs, old, new, &mapping->top, message));
  if (text_equal(old->version_key, new->version_key)) return STATUS_OK;
  SCOPED(free_directories) VersionedDirectories directories = {};
  TRY(list_versioned_directories(pairs->old_snapshot, old, mapping->top.old, &directories,
                                 message));
  TRY(list_versioned_directories(pairs->new_snapshot, new, mapping->top.new, &directories,
                                 message));
  return pair_directories(&directories, mapping, message);
}

void path_mapping_free(PathMapping *mapping) {
  text_set_free(&mapping->old_directories);
  text_set_free(&mapping->new_directories);
  *mapping = (PathMapping){};
}

// Returns the index of the innermost of `directories` that holds `path`, or TEXT_ABSENT.
static size_t find_directory(const TextSet *directories, const char *path) {
  Text prefix = text_from_string(directories->count ? path : "");
  for (; prefix.size; prefix.size--) {
    if (path[prefix.size - 1] != '/') continue;
    size_t index = text_set_find(directories, prefix, text_set_hash(prefix));
    if (index != TEXT_ABSENT) return index;
  }
  return TEXT_ABSENT;
}

static const TextSet *get_directories(const PathMapping *mapping, bool is_old) {
  return is_old ? &mapping->old_directories : &mapping->new_directories;
}

bool path_mapping_is_renamed(const PathMapping *mapping, const char *path, bool is_old_path) {
  return find_directory(get_directories(mapping, is_old_path), path) != TEXT_ABSENT;
}

const char *path_mapping_translate(const PathMapping *mapping, const char *path, bool is_old_path,
                                   Arena *strings) {
  size_t index = find_directory(get_directories(mapping, is_old_path), path);
  if (index != TEXT_ABSENT) {
    Text from = text_set_get(get_directories(mapping, is_old_path), index);
    Text to = text_set_get(get_directories(mapping, !is_old_path), index);
    return arena_printf(strings, "%.*s%s", (int)to.size, (const char *)to.bytes, path + from.size);
  }
  const char *from = is_old_path ? mapping->top.old : mapping->top.new;
  const char *to = is_old_path ? mapping->top.new : mapping->top.old;
  if (strcmp(from, to) == 0 || !has_prefix(path, from)) return path;
  return arena_printf(strings, "%s%s", to, path + strlen(from));
}
