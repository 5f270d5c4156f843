#include "pipeline/watch/directory_poller.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/directory_walk.h"
#include "base/memory.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>

PolledFile *poller_find_file(const DirectoryPoller *poller, const char *path) {
  size_t index = map_get(&poller->index_by_path, path);
  return index == MAP_ABSENT ? nullptr : &poller->files[index];
}

static PolledFile *add_file(DirectoryPoller *poller, const WalkEntry *entry) {
  SCOPED_FREE char *path = strdup(entry->path);
  if (!path || !ARRAY_RESERVE(poller->files, poller->capacity, poller->count + 1) ||
      !map_put(&poller->index_by_path, path, poller->count))
    return nullptr;
  PolledFile *file = &poller->files[poller->count++];
  *file = (PolledFile){take_pointer(&path), (size_t)(entry->relative_path - entry->path),
                       .first_seen_at = get_monotonic_seconds()};
  return file;
}

static int64_t to_nanoseconds(struct timespec time) {
  return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static FileVersion get_file_version(const struct stat *status) {
  return (FileVersion){(int64_t)status->st_ino, status->st_size, to_nanoseconds(status->st_mtim),
                       to_nanoseconds(status->st_ctim)};
}

static bool has_changed(const PolledFile *file, const struct stat *status) {
  FileVersion version = get_file_version(status);
  return memcmp(&version, &file->version, sizeof version) != 0;
}

static Status update_file(void *context, const WalkEntry *entry, Message *message) {
  if (entry->error == ENOENT) return STATUS_OK;
  PolledFile *file = poller_find_file(context, entry->path);
  if (!file) file = add_file(context, entry);
  if (!file) return fail_no_memory(message);
  const struct stat *status = entry->error ? &(struct stat){} : entry->status;
  if (has_changed(file, status)) {
    file->version = get_file_version(status);
    file->first_seen_at = get_monotonic_seconds();
    file->handled = false;
  }
  file->error = entry->error;
  file->is_regular = S_ISREG(status->st_mode);
  file->present = true;
  return STATUS_OK;
}

static Status remove_absent_files(DirectoryPoller *poller, Message *message) {
  size_t present_count = 0;
  for (size_t i = 0; i < poller->count; i++)
    if (poller->files[i].present)
      poller->files[present_count++] = poller->files[i];
    else
      free(poller->files[i].path);
  if (present_count == poller->count) return STATUS_OK;
  poller->count = present_count;
  map_free(&poller->index_by_path);
  for (size_t i = 0; i < present_count; i++)
    if (!map_put(&poller->index_by_path, poller->files[i].path, i)) return fail_no_memory(message);
  return STATUS_OK;
}

Status poller_scan(DirectoryPoller *poller, Message *message) {
  poller->scanned_at = get_monotonic_seconds();
  for (size_t i = 0; i < poller->count; i++) poller->files[i].present = false;
  TRY(directory_walk(poller->directory, WALK_SKIP_HIDDEN | WALK_STAT, update_file, poller,
                     message));
  return remove_absent_files(poller, message);
}

// Network file systems deny a lease whenever the server has not granted one.
static bool is_remote(int descriptor) {
  struct statfs filesystem;
  if (fstatfs(descriptor, &filesystem) != 0) return true;
  uint32_t type = (uint32_t)filesystem.f_type;
  return type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC;
}

// The kernel denies a read lease on a file that any process has open for writing. Only the file's
// owner, or a process with CAP_LEASE, can request one; others rely on `settle_seconds` alone.
static bool has_writer(const char *path) {
  SCOPED_CLOSE int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return errno == EWOULDBLOCK;
  // Without F_SETSIG, an open for writing during the lease would send SIGIO, which is fatal.
  return fcntl(descriptor, F_SETSIG, SIGURG) == 0 && fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0 &&
         errno == EAGAIN && !is_remote(descriptor);
}

bool poller_is_file_ready(const DirectoryPoller *poller, const PolledFile *file) {
  if (file->handled || poller->scanned_at - file->first_seen_at < poller->settle_seconds)
    return false;
  if (!file->is_regular) return true;
  // The file may have been modified and closed since the scan.
  struct stat status;
  return !has_writer(file->path) && lstat(file->path, &status) == 0 && !has_changed(file, &status);
}

void poller_free(DirectoryPoller *poller) {
  for (size_t i = 0; i < poller->count; i++) free(poller->files[i].path);
  free(poller->files);
  map_free(&poller->index_by_path);
}
