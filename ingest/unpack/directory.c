#include "ingest/unpack/directory.h"

#include "base/directory_walk.h"
#include "ingest/classify/editions.h"
#include "ingest/content.h"
#include "ingest/debian/dsc.h"
#include "ingest/debian/inputs.h"
#include "ingest/paths.h"
#include "ingest/unpack/file.h"

#include <fcntl.h>

typedef struct {
  const IngestOptions *options;
  DirectoryListing *listing;
  bool lists_datasets; // as archives
} ListingBuilder;

static Status add_path(DirectoryListing *listing, ListedPathArray *array, const WalkEntry *entry,
                       Message *message) {
  const char *path =
      arena_copy(&listing->paths, entry->relative_path, strlen(entry->relative_path));
  if (!path || !ARRAY_RESERVE(array->items, array->capacity, array->count + 1))
    return fail_no_memory(message);
  array->items[array->count++] = (ListedPath){path, entry->error};
  return STATUS_OK;
}

static Status classify_entry(void *context, const WalkEntry *entry, Message *message) {
  const ListingBuilder *builder = context;
  DirectoryListing *listing = builder->listing;
  TRY(ingest_check_stop(builder->options, message));
  const char *path = entry->relative_path;
  Language language;
  PathKind kind = entry->error ? PATH_OTHER : path_classify(path, builder->options, &language);
  if (builder->lists_datasets && !entry->error && path_is_json_lines(path)) kind = PATH_ARCHIVE;
  // With --follow, only a link that cannot be followed is listed as a link. Reading it fails.
  bool is_file = entry->type == DT_REG || (entry->type == DT_LNK && builder->options->follow_links);
  if (is_file && !entry->error && kind == PATH_OTHER && is_dsc_file(entry->path))
    kind = PATH_ARCHIVE;
  bool is_candidate = entry->error || (is_file && kind != PATH_OTHER);
  ListedPathArray *array = kind == PATH_ARCHIVE ? &listing->archives : &listing->members;
  if (is_candidate && !path_is_excluded(path, builder->options) &&
      !is_apple_double_file(entry->path))
    return add_path(listing, array, entry, message);
  if (entry->error) return STATUS_OK;
  if (is_file && kind == PATH_OTHER && is_cargo_manifest(path)) {
    TRY(add_path(listing, &listing->members, entry, message));
    listing->cargo_manifest_count++;
  }
  IgnoredKind reason = path_get_ignored_kind(path, builder->options);
  if (reason != IGNORED_EXCLUDED && entry->type == DT_LNK && !is_file) reason = IGNORED_LINK;
  if (reason != IGNORED_EXCLUDED && entry->type == DT_DIR) reason = IGNORED_CACHE;
  listing->ignored_kinds.counts[reason]++;
  listing->ignored_count += entry->type != DT_DIR;
  return STATUS_OK;
}

Status listing_create(const char *root, const IngestOptions *options, DirectoryListing **listing,
                      Message *message) {
  *listing = calloc(1, sizeof **listing);
  if (!*listing) return fail_no_memory(message);
  TRY(ingest_check_stop(options, message));
  unsigned flags = (options->follow_links ? WALK_FOLLOW_LINKS : 0) |
                   (options->no_default_excludes ? 0 : WALK_SKIP_CACHES);
  ListingBuilder builder = {options, *listing, false};
  Status status = directory_walk(root, flags, classify_entry, &builder, message);
  // JSON Lines files beside sources are usually test data. By themselves they are a data set.
  builder.lists_datasets = (*listing)->ignored_kinds.counts[IGNORED_JSON_LINES] > 0 &&
                           (*listing)->members.count + (*listing)->archives.count == 0;
  if (status == STATUS_OK && builder.lists_datasets) {
    (*listing)->ignored_count = 0;
    (*listing)->ignored_kinds = (IgnoredKinds){};
    status = directory_walk(root, flags, classify_entry, &builder, message);
  }
  if (status == STATUS_OK) return listing_remove_dsc_parts(root, options, *listing, message);
  return status == STATUS_IO ? STATUS_OK : status; // directory_open reports an unreadable root
}

void listing_free(DirectoryListing *listing) {
  if (!listing) return;
  free(listing->members.items);
  free(listing->archives.items);
  arena_free(&listing->paths);
  free(listing);
}

typedef struct {
  Container container;
  int root;
  const DirectoryListing *listing;
  UnpackQuota *quota;
  size_t next_index;
  StatHash stat_hash;
  int member; // descriptor of the current member, once it is being streamed
  uint8_t buffer[];
} DirectoryContainer;

// The flags guard against a file that has become a link or a FIFO since it was listed.
static int open_member(const DirectoryContainer *self, const char *name) {
  int link_flag = self->quota->options->follow_links ? 0 : O_NOFOLLOW;
  return openat(self->root, name, O_RDONLY | link_flag | O_NONBLOCK | O_CLOEXEC);
}

static void close_member(DirectoryContainer *self) {
  if (self->member >= 0) close(self->member);
  self->member = -1;
}

static Status directory_next(Container *container, Member *member, Message *) {
  DirectoryContainer *self = (DirectoryContainer *)container;
  close_member(self);
  *member = (Member){.type = MEMBER_END};
  if (self->next_index == self->listing->members.count) return STATUS_OK;
  ListedPath listed = self->listing->members.items[self->next_index++];
  struct stat status = {};
  int link_flag = self->quota->options->follow_links ? 0 : AT_SYMLINK_NOFOLLOW;
  if (!listed.error && fstatat(self->root, listed.path, &status, link_flag) != 0)
    listed.error = errno;
  *member = (Member){.type = listed.error ? MEMBER_INACCESSIBLE : MEMBER_FILE,
                     .name = listed.path,
                     .unreadable_reason = listed.error ? strerror(listed.error) : nullptr,
                     .size = (uint64_t)status.st_size};
  stat_hash_add(&self->stat_hash, self->root, listed.path, &status);
  self->quota->input_size += member->size;
  self->quota->progress += ESTIMATED_FILE_BYTES;
  return STATUS_OK;
}

static Status directory_read(Container *container, StreamBlock *block, Message *message) {
  DirectoryContainer *self = (DirectoryContainer *)container;
  if (self->member < 0)
    self->member = open_member(self, self->listing->members.items[self->next_index - 1].path);
  ssize_t size = self->member < 0 ? -1 : read(self->member, self->buffer, STREAM_BLOCK_BYTES);
  if (size < 0) return fail_from_errno(message);
  *block = (StreamBlock){self->buffer, (size_t)size};
  return STATUS_OK;
}

static Status directory_fetch(const Container *container, const char *name, uint8_t *bytes,
                              size_t size, Message *message) {
  SCOPED_CLOSE int file = open_member((const DirectoryContainer *)container, name);
  if (file < 0) return fail_from_errno(message);
  size_t total = 0;
  ssize_t count;
  // Requesting one extra byte detects a file that has grown, without another system call.
  do count = read(file, bytes + total, size + 1 - total);
  while (count > 0 && (total += (size_t)count) < size);
  if (count < 0) return fail_from_errno(message);
  if (total != size) return fail(message, STATUS_IO, "it changed while it was being read");
  return STATUS_OK;
}

static void directory_close(Container *container) {
  DirectoryContainer *self = (DirectoryContainer *)container;
  close_member(self);
  close(self->root);
  free(self);
}

Status directory_open(const char *root, const DirectoryListing *listing, UnpackQuota *quota,
                      Container **container, Message *message) {
  SCOPED_CLOSE int descriptor = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0 || faccessat(descriptor, ".", R_OK | X_OK, AT_EACCESS) != 0)
    return fail_from_errno(message);
  DirectoryContainer *self = malloc(sizeof *self + STREAM_BLOCK_BYTES);
  if (!self) return fail_no_memory(message);
  Container methods = {directory_next, directory_read, directory_fetch, .close = directory_close};
  *self = (DirectoryContainer){methods, descriptor, listing, quota, .member = -1};
  self->stat_hash = stat_hash_begin();
  descriptor = -1; // NOLINT(clang-analyzer-deadcode.DeadStores): `self` owns it
  *container = &self->container;
  return STATUS_OK;
}

Digest directory_get_stat_hash(Container *container) {
  return stat_hash_end(&((DirectoryContainer *)container)->stat_hash);
}
