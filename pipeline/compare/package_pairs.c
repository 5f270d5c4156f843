#include "pipeline/compare/package_pairs.h"

#include "base/version.h"

// Versions that share this many components are equally near.
enum { MAX_CLOSENESS = 6 };

static const char *copy_column(Arena *strings, const Query *row, int column) {
  return arena_printf(strings, "%s", query_get_text(row, column));
}

static Status load_list(Snapshot *snapshot, bool is_new, PairedPackageList *list, Arena *strings,
                        Message *message) {
  SCOPED(buffer_free) Buffer key = {};
  SCOPED_QUERY row = QUERY(&snapshot->database, "SELECT id, name, project, path_prefix, file_count,"
                                                " version, origin FROM packages ORDER BY name");
  while (query_next(&row)) {
    key.size = 0;
    if (*query_get_text(&row, 5))
      version_append_key(&key, query_get_text(&row, 5),
                         version_get_scheme(query_get_text(&row, 6)));
    PairedPackage package = {
        .id = query_get_integer(&row, 0),
        .name = copy_column(strings, &row, 1),
        .project = copy_column(strings, &row, 2),
        .path_prefix = copy_column(strings, &row, 3),
        .version_key = {(uint8_t *)arena_copy(strings, key.size ? (char *)key.bytes : "", key.size),
                        key.size},
        .file_count = query_get_unsigned(&row, 4),
        .is_new = is_new};
    if (key.failed || !package.name || !package.project || !package.path_prefix ||
        !package.version_key.bytes ||
        !ARRAY_RESERVE(list->packages, list->capacity, list->count + 1))
      return fail_no_memory(message);
    list->packages[list->count++] = package;
  }
  TRY_WITH_PREFIX(query_end(&row, message), message, "%s", snapshot->path);
  return STATUS_OK;
}

static int compare_name(const void *name, const void *package) {
  return strcmp(name, ((const PairedPackage *)package)->name);
}

static PairedPackage *find_by_name(const PairedPackageList *list, const char *name) {
  if (!name || !list->count) return nullptr;
  return bsearch(name, list->packages, list->count, sizeof *list->packages, compare_name);
}

const PairedPackage *package_list_find(const PairedPackageList *list, const char *name) {
  return find_by_name(list, name);
}

static int compare_releases(const void *left, const void *right) {
  const PairedPackage *a = *(PairedPackage *const *)left, *b = *(PairedPackage *const *)right;
  int order = strcmp(a->project, b->project);
  if (!order) order = version_compare_keys(a->version_key, b->version_key);
  if (!order) order = a->is_new - b->is_new;
  return order ? order : strcmp(a->name, b->name);
}

static size_t get_closeness(const PairedPackage *a, const PairedPackage *b) {
  return min_size(version_count_shared_components(a->version_key, b->version_key), MAX_CLOSENESS);
}

// `versions` are those of one project in both databases, in ascending order.
static void choose_references(PairedPackage **versions, size_t count) {
  PairedPackage *lower = nullptr, *higher = nullptr;
  for (size_t i = 0; i < count; i++) {
    PairedPackage *package = versions[i];
    if (!package->is_new)
      lower = package;
    else if (!package->partner)
      package->reference = lower;
  }
  for (size_t i = count; i-- > 0;) {
    PairedPackage *package = versions[i];
    if (!package->is_new)
      higher = package;
    else if (!package->partner && higher &&
             (!package->reference ||
              get_closeness(package, higher) > get_closeness(package, package->reference)))
      package->reference = higher;
  }
}

// Pairs the unpaired neighbors in `versions` that are at least `closeness` near, and differ by an
// upgrade or by a downgrade. Moves the rest to the front, and returns their count.
static size_t pair_neighbors(PairedPackage **versions, size_t count, size_t closeness,
                             bool is_upgrade) {
  size_t unpaired_count = 0;
  for (size_t i = 0; i < count; i++) {
    PairedPackage *package = versions[i];
    PairedPackage *lower = unpaired_count ? versions[unpaired_count - 1] : nullptr;
    if (package->partner) continue;
    if (lower && package->is_new == is_upgrade && lower->is_new != is_upgrade &&
        get_closeness(lower, package) >= closeness) {
      package->partner = lower;
      lower->partner = package;
      unpaired_count--;
    } else {
      versions[unpaired_count++] = package;
    }
  }
  return unpaired_count;
}

static void pair_versions(PairedPackage **versions, size_t count) {
  choose_references(versions, count);
  for (size_t closeness = MAX_CLOSENESS + 1; closeness-- > 0;) {
    count = pair_neighbors(versions, count, closeness, true);
    count = pair_neighbors(versions, count, closeness, false);
  }
}

static Status pair_by_project(PackagePairs *pairs, Message *message) {
  size_t count = 0;
  SCOPED_FREE PairedPackage **sorted =
      calloc(pairs->old.count + pairs->new.count + 1, sizeof(PairedPackage *));
  if (!sorted) return fail_no_memory(message);
  for (size_t i = 0; i < pairs->old.count; i++) sorted[count++] = &pairs->old.packages[i];
  for (size_t i = 0; i < pairs->new.count; i++)
    if (!pairs->new.packages[i].partner) sorted[count++] = &pairs->new.packages[i];
  qsort(sorted, count, sizeof(PairedPackage *), compare_releases);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && strcmp(sorted[end]->project, sorted[first]->project) == 0) end++;
    pair_versions(sorted + first, end - first);
  }
  return STATUS_OK;
}

Status package_pairs_load(Snapshot *old, Snapshot *new, PackagePairs *pairs, Message *message) {
  *pairs = (PackagePairs){.old_snapshot = old, .new_snapshot = new};
  TRY(load_list(old, false, &pairs->old, &pairs->strings, message));
  TRY(load_list(new, true, &pairs->new, &pairs->strings, message));
  for (size_t i = 0; i < pairs->new.count; i++) {
    PairedPackage *package = &pairs->new.packages[i];
    package->partner = package->reference = find_by_name(&pairs->old, package->name);
    if (package->partner) package->partner->partner = package;
  }
  TRY(pair_by_project(pairs, message));
  for (size_t i = pairs->new.count; i-- > 0;) {
    PairedPackage *package = &pairs->new.packages[i];
    if (!package->reference) continue;
    package->next_referrer = package->reference->first_referrer;
    package->reference->first_referrer = package;
  }
  return STATUS_OK;
}

void package_pairs_free(PackagePairs *pairs) {
  free(pairs->old.packages);
  free(pairs->new.packages);
  arena_free(&pairs->strings);
}
