// An input, which is ingested as one package. plan.h creates inputs and reader.h reads them.
#pragma once

#include "base/chunks.h"
#include "ingest/options.h"

// An input's state when it was read. Stored with the package, in a platform-independent layout.
typedef struct {
  Digest options;   // unset if the package must always be read again
  Digest stat_hash; // of the files' inodes, sizes and ctimes; unset if those are unreliable
  Digest content;   // the SHA-256 of an archive or file; a hash of a revision's tree id
  uint8_t size[8];  // of an archive or file, little-endian
} Fingerprint;

static inline uint64_t fingerprint_get_size(const Fingerprint *self) {
  return load_u64(self->size);
}
static inline void fingerprint_set_size(Fingerprint *self, uint64_t size) {
  store_u64(self->size, size);
}

// A package that is already in the database.
typedef struct {
  const char *name, *origin;
  Fingerprint fingerprint;
} StoredPackage;

typedef enum {
  INPUT_FILE, // an archive or a source, detected from its content
  INPUT_PIPE, // the same, from stdin or another stream that can be read only once
  INPUT_DIRECTORY,
  INPUT_REVISION,
} InputKind;

typedef struct DirectoryListing DirectoryListing;

typedef struct {
  InputKind kind;
  char *name;             // of the package; valid UTF-8, like `origin`
  char *origin;           // the real path, with "@REV" for a revision; "-" for stdin
  char *path;             // as given by the user, for opening and for messages
  uint64_t size;          // bytes on disk, or an estimate; 0 if unknown
  Digest expected_sha256; // from a --list file; may be unset

  bool named;                    // by NAME=
  bool renamed;                  // its default name was in use; the summary reports this
  const StoredPackage *replaces; // the package with that name; its origin differs after a move
  char *duplicate_of;            // in IngestPlan.duplicates: the path of the original input
  DirectoryListing *listing;     // of a directory
} Input;

// Returns true if reading `input` would reproduce the package that it replaces. Costs one stat per
// file, or a hash of the archive if the StatHash is inconclusive. Thread-safe.
bool input_is_unchanged(const Input *input, const IngestOptions *options);

// Returns the current SHA-256 of an INPUT_FILE, or an unset digest if it cannot be read.
Digest input_compute_sha256(const Input *input, const IngestOptions *options);

// Returns true if `sha256` equals `expected_sha256`, or if that is unset.
bool input_accepts_sha256(const Input *input, const Digest *sha256);

// Frees the members of `input`.
void input_free(Input *input);
