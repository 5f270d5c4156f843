#include "ingest/unpack/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/vfs.h>
#include <time.h>

enum { STOP_POLL_MILLISECONDS = 100, MIN_FILE_AGE_SECONDS = 2 };

Status fail_from_errno(Message *message) {
  return fail(message, errno == ENOENT ? STATUS_NOT_FOUND : STATUS_IO, "%s", strerror(errno));
}

static Status read_regular(ByteStream *stream, StreamBlock *block, Message *message) {
  FileStream *file = (FileStream *)stream;
  TRY(ingest_check_stop(file->quota->options, message));
  ssize_t size = pread(file->descriptor, file->buffer, STREAM_BLOCK_BYTES, (off_t)file->offset);
  if (size < 0) return fail_from_errno(message);
  *block = (StreamBlock){file->buffer, (size_t)size};
  file->offset += block->size;
  file->quota->progress += block->size;
  return STATUS_OK;
}

static void seek_regular(ByteStream *stream, uint64_t offset) {
  ((FileStream *)stream)->offset = offset;
}

// A pipe may block indefinitely, so poll with a timeout and check the stop flag.
static Status read_pipe(ByteStream *stream, StreamBlock *block, Message *message) {
  FileStream *file = (FileStream *)stream;
  struct pollfd readable = {.fd = file->descriptor, .events = POLLIN};
  ssize_t size = -1;
  while (size < 0) {
    TRY(ingest_check_stop(file->quota->options, message));
    if (poll(&readable, 1, STOP_POLL_MILLISECONDS) <= 0) continue;
    size = read(file->descriptor, file->buffer, STREAM_BLOCK_BYTES);
    if (size < 0 && errno != EINTR && errno != EAGAIN) return fail_from_errno(message);
  }
  *block = (StreamBlock){file->buffer, (size_t)size};
  sha256_add(&file->hash, block->bytes, block->size);
  file->quota->input_size += block->size;
  file->quota->progress += block->size;
  return STATUS_OK;
}

void file_close(FileStream *file) {
  close(file->descriptor);
  free(file);
}

static void close_stream(ByteStream *stream) { file_close((FileStream *)stream); }

Status file_open(const char *path, UnpackQuota *quota, FileStream **file, Message *message) {
  if (!path && isatty(STDIN_FILENO))
    return fail(message, STATUS_USAGE, "stdin is a terminal; pipe an archive into it");
  SCOPED_CLOSE int descriptor = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                                     : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  struct stat status;
  if (descriptor < 0 || fstat(descriptor, &status) != 0) return fail_from_errno(message);
  FileStream *self = malloc(sizeof *self + STREAM_BLOCK_BYTES);
  if (!self) return fail_from_errno(message);
  *self =
      (FileStream){{.read = read_pipe, .close = close_stream}, descriptor, status, .quota = quota};
  self->hash = sha256_begin();
  if (S_ISREG(status.st_mode) && (path || lseek(descriptor, 0, SEEK_CUR) == 0))
    self->stream =
        (ByteStream){read_regular, seek_regular, close_stream, .size = (uint64_t)status.st_size};
  descriptor = -1; // NOLINT(clang-analyzer-deadcode.DeadStores): `self` owns it
  *file = self;
  return STATUS_OK;
}

Status file_compute_sha256(FileStream *file, Digest *digest, Message *message) {
  if (!file->stream.seek) {
    TRY(stream_drain(&file->stream, message));
    *digest = sha256_end(&file->hash);
    return STATUS_OK;
  }
  Sha256 hash = sha256_begin();
  uint8_t buffer[STREAM_BLOCK_BYTES / 2];
  ssize_t size;
  for (off_t offset = 0; (size = pread(file->descriptor, buffer, sizeof buffer, offset)) > 0;
       offset += size) {
    TRY(ingest_check_stop(file->quota->options, message));
    sha256_add(&hash, buffer, (size_t)size);
  }
  if (size < 0) return fail_from_errno(message);
  *digest = sha256_end(&hash);
  return STATUS_OK;
}

Status file_check_unchanged(const FileStream *file, Message *message) {
  struct stat current;
  if (!file->stream.seek) return STATUS_OK;
  if (fstat(file->descriptor, &current) != 0) return fail_from_errno(message);
  if (current.st_size != file->status.st_size ||
      current.st_mtim.tv_sec != file->status.st_mtim.tv_sec ||
      current.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec)
    return fail(message, STATUS_IO, "it changed while it was being read");
  return STATUS_OK;
}

// FAT, SMB and many FUSE file systems report the mtime as the ctime.
static bool has_reliable_ctime(int descriptor) {
  enum { ZFS_MAGIC = 0x2FC12FC1, LUSTRE_MAGIC = 0x0BD00BD0, GPFS_MAGIC = 0x47504653 };
  static constexpr uint32_t TRUSTED_TYPES[] = {
      EXT4_SUPER_MAGIC,      XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC,
      OVERLAYFS_SUPER_MAGIC, NFS_SUPER_MAGIC, ZFS_MAGIC,         LUSTRE_MAGIC,     GPFS_MAGIC};
  struct statfs file_system;
  if (fstatfs(descriptor, &file_system) != 0) return false;
  for (size_t i = 0; i < COUNT_OF(TRUSTED_TYPES); i++)
    if ((uint32_t)file_system.f_type == TRUSTED_TYPES[i]) return true;
  return false;
}

StatHash stat_hash_begin() { return (StatHash){.hash = sha256_begin(), .is_reliable = true}; }

void stat_hash_add(StatHash *stat_hash, int descriptor, const char *name,
                   const struct stat *status) {
  if (stat_hash->is_reliable && status->st_dev != stat_hash->trusted_device) {
    int file = *name ? openat(descriptor, name, O_PATH | O_CLOEXEC) : descriptor;
    stat_hash->is_reliable = has_reliable_ctime(file);
    stat_hash->trusted_device = status->st_dev;
    if (*name && file >= 0) close(file);
  }
  sha256_add_field(&stat_hash->hash, name, strlen(name));
  const int64_t fields[] = {(int64_t)status->st_ino, status->st_size,
                            status->st_mtim.tv_sec,  status->st_mtim.tv_nsec,
                            status->st_ctim.tv_sec,  status->st_ctim.tv_nsec};
  sha256_add(&stat_hash->hash, fields, sizeof fields);
  if (time(nullptr) - status->st_ctim.tv_sec < MIN_FILE_AGE_SECONDS) stat_hash->is_reliable = false;
}

Digest stat_hash_end(StatHash *stat_hash) {
  return stat_hash->is_reliable ? sha256_end(&stat_hash->hash) : (Digest){};
}

Digest file_get_stat_hash(const FileStream *file) {
  if (!file->stream.seek) return (Digest){};
  StatHash stat_hash = stat_hash_begin();
  stat_hash_add(&stat_hash, file->descriptor, "", &file->status);
  return stat_hash_end(&stat_hash);
}
