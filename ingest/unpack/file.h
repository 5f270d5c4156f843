// An open file or pipe as a stream, and change detection based on file metadata.
#pragma once

#include "base/cleanup.h"
#include "ingest/sha256.h"
#include "ingest/unpack/quota.h"
#include "ingest/unpack/stream.h"

#include <sys/stat.h>

typedef struct {
  ByteStream stream;
  int descriptor;
  struct stat status; // when it was opened
  uint64_t offset;
  Sha256 hash; // of the bytes read from a pipe
  UnpackQuota *quota;
  uint8_t buffer[];
} FileStream;

// Opens `path`, or stdin if it is null.
Status file_open(const char *path, UnpackQuota *quota, FileStream **file, Message *message);
void file_close(FileStream *file);
DEFINE_POINTER_CLEANUP(FileStream, file_close)

// Computes the SHA-256 of the entire file, draining a pipe. A regular file is read at independent
// offsets, so another thread may stream it concurrently.
Status file_compute_sha256(FileStream *file, Digest *digest, Message *message);

// Fails if a regular file has been modified since it was opened.
Status file_check_unchanged(const FileStream *file, Message *message);

// Converts errno to a status and a message.
Status fail_from_errno(Message *message);

// A hash of files' inodes, sizes and times. Users can set a file's mtime but not its ctime, so
// equal hashes imply equal content, provided that the file system maintains ctime and the files are
// too old to be modified again within the same clock tick.
typedef struct {
  Sha256 hash;
  bool is_reliable;
  dev_t trusted_device;
} StatHash;

StatHash stat_hash_begin();
// Adds the file `name` of the directory `descriptor`, or `descriptor` itself if `name` is empty.
void stat_hash_add(StatHash *stat_hash, int descriptor, const char *name,
                   const struct stat *status);
// Returns an unset digest if the hash is unreliable.
Digest stat_hash_end(StatHash *stat_hash);

Digest file_get_stat_hash(const FileStream *file);
