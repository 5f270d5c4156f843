#include "base/atomic_file.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

enum { MAX_STEM_BYTES = 200 }; // with the suffix, at most NAME_MAX

// A temporary file is in use while its first byte is locked. SQLite locks other bytes.
static int lock_first_byte(int descriptor, int command) {
  return fcntl(descriptor, command, &(struct flock){.l_type = F_WRLCK, .l_len = 1});
}

// Removes the temporary files of killed processes.
static void remove_abandoned_files(const char *path, size_t directory_length) {
  SCOPED_FREE char *directory = directory_length ? strndup(path, directory_length) : strdup(".");
  DIR *listing = directory ? opendir(directory) : nullptr;
  if (!listing) return;
  int parent = dirfd(listing);
  for (struct dirent *entry; parent >= 0 && (entry = readdir(listing));) {
    if (fnmatch("*.lexmill-[0-9]*-[0-9]*.part", entry->d_name, 0) != 0) continue;
    SCOPED_CLOSE int file = openat(parent, entry->d_name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (file >= 0 && lock_first_byte(file, F_OFD_SETLK) == 0) unlinkat(parent, entry->d_name, 0);
  }
  closedir(listing);
}

// Returns false if another process removed the new file before it was locked. On a file system
// without locks, no process removes it.
static bool lock_new_file(FILE *stream) {
  struct stat status;
  (void)lock_first_byte(fileno(stream), F_OFD_SETLKW);
  return fstat(fileno(stream), &status) != 0 || status.st_nlink > 0;
}

Status atomic_file_open(AtomicFile *file, const char *path, Message *message) {
  *file = (AtomicFile){.path = path};
  const char *slash = strrchr(path, '/');
  size_t directory_length = slash ? (size_t)(slash - path) + 1 : 0;
  int stem_length = (int)min_size(strlen(path), directory_length + MAX_STEM_BYTES);
  remove_abandoned_files(path, directory_length);
  for (unsigned attempt = 0;; attempt++) {
    char *name;
    if (asprintf(&name, "%s%.*s.lexmill-%d-%u.part", path[0] == '/' ? "" : "./", stem_length, path,
                 getpid(), attempt) < 0)
      return fail_no_memory(message);
    *file = (AtomicFile){path, name, fopen(name, "wbxe")};
    if (file->stream && lock_new_file(file->stream)) return STATUS_OK;
    free(take_pointer(&file->temporary_path));
    if (file->stream)
      fclose(take_pointer(&file->stream));
    else if (errno != EEXIST)
      return fail_errno(message, path);
  }
}

Status atomic_file_commit(AtomicFile *file, Message *message) {
  struct stat target;
  // A failure is ignored, because some file systems have no modes.
  if (stat(file->path, &target) == 0) (void)fchmod(fileno(file->stream), target.st_mode & 0777);
  SCOPED_CLOSE int lock = fcntl(fileno(file->stream), F_DUPFD_CLOEXEC, 0); // held until the rename
  bool has_write_error = ferror(file->stream);
  if (lock < 0 || fclose(take_pointer(&file->stream)) != 0 || has_write_error ||
      rename(file->temporary_path, file->path) != 0)
    return fail_errno(message, file->path);
  free(take_pointer(&file->temporary_path));
  return STATUS_OK;
}

void atomic_file_close(AtomicFile *file) {
  if (file->stream) fclose(file->stream);
  if (file->temporary_path) unlink(file->temporary_path);
  free(file->temporary_path);
  *file = (AtomicFile){};
}
