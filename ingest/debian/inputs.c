#include "ingest/debian/inputs.h"

#include "ingest/debian/parts.h"
#include "ingest/unpack/directory.h"

static const char *join_path(Buffer *path, const char *root, const char *relative_path) {
  path->size = 0;
  buffer_printf(path, "%s/%s", root, relative_path);
  return path->failed ? nullptr : (const char *)path->bytes;
}

Status listing_remove_dsc_parts(const char *root, const IngestOptions *options,
                                DirectoryListing *listing, Message *message) {
  ListedPathArray *archives = &listing->archives;
  SCOPED(map_free) Map part_paths = {};
  SCOPED(buffer_free) Buffer buffer = {};
  for (size_t i = 0; i < archives->count; i++) {
    const char *path = join_path(&buffer, root, archives->items[i].path);
    if (!path) return fail_no_memory(message);
    if (!is_dsc_file(path)) continue;
    SCOPED(dsc_free) Dsc dsc = {};
    Status status = dsc_read(path, options, &dsc, message);
    if (status == STATUS_NO_MEMORY || status == STATUS_INTERRUPTED) return status;
    for (size_t j = 0; j < dsc.part_count; j++)
      if (!is_dsc_file(dsc.parts[j].path) &&
          !map_put(&part_paths, dsc.parts[j].path + strlen(root) + 1, 0))
        return fail_no_memory(message);
  }
  size_t retained_count = 0;
  for (size_t i = 0; i < archives->count; i++)
    if (map_get(&part_paths, archives->items[i].path) == MAP_ABSENT)
      archives->items[retained_count++] = archives->items[i];
  archives->count = retained_count;
  return STATUS_OK;
}

uint64_t dsc_get_parts_size(const char *path, const IngestOptions *options) {
  SCOPED(dsc_free) Dsc dsc = {};
  Message unused;
  (void)dsc_read(path, options, &dsc, &unused);
  uint64_t size = 0;
  for (size_t i = 0; i < dsc.part_count; i++) size += dsc.parts[i].size;
  return size;
}

bool is_dsc_unchanged(const Input *input, const Fingerprint *stored, const IngestOptions *options) {
  UnpackQuota quota = {.options = options};
  SCOPED_POINTER(file_close) FileStream *file = nullptr;
  SCOPED(dsc_free) Dsc dsc = {};
  Message unused;
  if (!input_accepts_sha256(input, &stored->content) ||
      file_open(input->path, &quota, &file, &unused) != STATUS_OK ||
      dsc_read(input->path, options, &dsc, &unused) != STATUS_OK)
    return false;
  Digest digest = dsc_get_stat_hash(&dsc, file);
  if (digest_is_set(&digest) && digest_equal(&digest, &stored->stat_hash)) return true;
  return file_compute_sha256(file, &digest, &unused) == STATUS_OK &&
         digest_equal(&digest, &stored->content) &&
         dsc_verify_parts(&dsc, options, &unused) == STATUS_OK;
}
