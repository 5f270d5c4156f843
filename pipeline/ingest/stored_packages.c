#include "pipeline/ingest/stored_packages.h"

#include "base/memory.h"
#include "store/catalog/package_lookup.h"

#include <stddef.h>

// Scanning this many packages takes about as long as the lookups for one new input.
enum { PACKAGES_SCANNED_PER_INPUT = 4 };

static_assert(offsetof(Fingerprint, content) == FINGERPRINT_CONTENT_OFFSET &&
              offsetof(Fingerprint, size) == FINGERPRINT_SIZE_OFFSET);

typedef struct {
  StoredPackageSet *set;
  Database *database;
  const IngestOptions *options;
  size_t match_count;
} PackageLoader;

static Status add_package(void *context, const PackageRecord *package, Message *message) {
  PackageLoader *loader = context;
  StoredPackageSet *set = loader->set;
  loader->match_count++;
  if (map_get(&set->index_by_name, package->name) != MAP_ABSENT) return STATUS_OK;
  StoredPackage stored = {.name = arena_copy(&set->strings, package->name, strlen(package->name)),
                          .origin =
                              arena_copy(&set->strings, package->origin, strlen(package->origin))};
  if (package->fingerprint_size == sizeof stored.fingerprint)
    memcpy(&stored.fingerprint, package->fingerprint, sizeof stored.fingerprint);
  if (!stored.name || !stored.origin ||
      !ARRAY_RESERVE(set->packages, set->package_capacity, set->count + 1) ||
      !ARRAY_RESERVE(set->counts, set->counts_capacity, set->count + 1) ||
      !map_put(&set->index_by_name, stored.name, set->count))
    return fail_no_memory(message);
  set->counts[set->count] = (StoredCounts){package->file_count, package->ignored_count};
  set->packages[set->count++] = stored;
  return STATUS_OK;
}

static Status load_packages(PackageLoader *loader, Query packages, Message *message) {
  return visit_packages(packages, add_package, loader, message);
}

// The input's default name, and those that it may get after a collision.
static Status load_by_name(PackageLoader *loader, const Input *input, Message *message) {
  TRY(load_packages(loader, select_package_by_name(loader->database, input->name), message));
  for (const char *suffix = input->origin; *suffix; suffix++)
    if (suffix == input->origin || suffix[-1] == '/')
      TRY(load_packages(loader, select_package_by_name(loader->database, suffix), message));
  return load_packages(loader, select_numbered_packages(loader->database, input->origin), message);
}

// The input may be a stored archive that has moved. It is hashed only if one has the same size.
static Status load_by_content(PackageLoader *loader, const Input *input, Message *message) {
  if (input->kind != INPUT_FILE || input->named || input->size == 0) return STATUS_OK;
  bool is_size_stored;
  uint8_t size[8];
  store_u64(size, input->size);
  TRY(find_input_size(loader->database, size, &is_size_stored, message));
  if (!is_size_stored) return STATUS_OK;
  Digest content = input_compute_sha256(input, loader->options);
  return load_packages(loader, select_packages_by_content(loader->database, size, &content),
                       message);
}

static Status look_up_inputs(PackageLoader *loader, const Input *inputs, size_t input_count,
                             Message *message) {
  SCOPED_FREE bool *is_stored = calloc(input_count + 1, sizeof *is_stored);
  if (!is_stored) return fail_no_memory(message);
  bool has_named_input = false;
  for (size_t i = 0; i < input_count; i++) {
    TRY(ingest_check_stop(loader->options, message));
    loader->match_count = 0;
    TRY(load_packages(loader, select_packages_by_origin(loader->database, inputs[i].origin),
                      message));
    is_stored[i] = loader->match_count > 0;
    has_named_input |= inputs[i].named;
  }
  for (size_t i = 0; i < input_count; i++) {
    // An input keeps its stored name, unless NAME= gives that name to another.
    if (is_stored[i] && !has_named_input) continue;
    TRY(ingest_check_stop(loader->options, message));
    TRY(load_by_content(loader, &inputs[i], message));
    TRY(load_by_name(loader, &inputs[i], message));
  }
  return STATUS_OK;
}

Status stored_packages_load(StoredPackageSet *set, Writer *writer, const Input *inputs,
                            size_t input_count, const IngestOptions *options, Message *message) {
  PackageLoader loader = {.set = set, .options = options};
  TRY(writer_get_database(writer, &loader.database, message));
  int64_t max_id;
  TRY(QUERY_INTEGER(loader.database, &max_id, message, "SELECT max(id) FROM packages"));
  // The names in a package column are unknown until the input is read.
  if (options->package_column || (size_t)max_id / PACKAGES_SCANNED_PER_INPUT < input_count)
    return load_packages(&loader, select_all_packages(loader.database), message);
  return look_up_inputs(&loader, inputs, input_count, message);
}

void stored_packages_free(StoredPackageSet *set) {
  free(set->packages);
  free(set->counts);
  map_free(&set->index_by_name);
  arena_free(&set->strings);
}
