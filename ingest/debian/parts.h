// Verifies and opens the files that a .dsc names. Messages omit the part's name unless stated.
#pragma once

#include "ingest/debian/dsc.h"
#include "ingest/unpack/container.h"
#include "ingest/unpack/file.h"

// Compares the size and every checksum of each part with `dsc`, and names the first mismatch.
Status dsc_verify_parts(const Dsc *dsc, const IngestOptions *options, Message *message);

// Returns the StatHash of `file`, which is the .dsc, and of its parts; unset if one is missing.
Digest dsc_get_stat_hash(const Dsc *dsc, const FileStream *file);

// Appends the decompressed content of `part` to `text`. Fails if it exceeds `max_size` bytes.
Status dsc_decompress_part(const DscPart *part, uint64_t max_size, UnpackQuota *quota, Buffer *text,
                           Message *message);

// An open tarball. A zeroed one is closed.
typedef struct {
  FileStream *file;
  Container *archive;
  Buffer name, link_target;
} TarballReader;

// Closes `reader` first if it is open.
Status tarball_open(TarballReader *reader, const DscPart *part, UnpackQuota *quota,
                    Message *message);
// Like Container.next, but applies normalize_member_path to the name and to a hard link's target.
Status tarball_next(TarballReader *reader, Member *member, Message *message);
void tarball_close(TarballReader *reader);
