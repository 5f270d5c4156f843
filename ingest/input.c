#include "ingest/input.h"

#include "ingest/debian/dsc.h"
#include "ingest/debian/inputs.h"
#include "ingest/unpack/directory.h"
#include "ingest/unpack/file.h"
#include "ingest/unpack/revision.h"

void input_free(Input *input) {
  free(input->name);
  free(input->origin);
  free(input->path);
  free(input->duplicate_of);
  listing_free(input->listing);
}

bool input_accepts_sha256(const Input *input, const Digest *sha256) {
  return !digest_is_set(&input->expected_sha256) || digest_equal(&input->expected_sha256, sha256);
}

// Below, a failure only means "possibly changed". Reading the input reports the error.

Digest input_compute_sha256(const Input *input, const IngestOptions *options) {
  UnpackQuota quota = {.options = options};
  SCOPED_POINTER(file_close) FileStream *file = nullptr;
  Message unused;
  Digest digest = {};
  if (file_open(input->path, &quota, &file, &unused) == STATUS_OK)
    (void)file_compute_sha256(file, &digest, &unused);
  return digest;
}

static bool digest_matches(Digest actual, const Digest *stored) {
  return digest_is_set(&actual) && digest_equal(&actual, stored);
}

static bool is_file_unchanged(const Input *input, const Fingerprint *stored, UnpackQuota *quota) {
  SCOPED_POINTER(file_close) FileStream *file = nullptr;
  Message unused;
  return input_accepts_sha256(input, &stored->content) &&
         file_open(input->path, quota, &file, &unused) == STATUS_OK &&
         file->stream.size == fingerprint_get_size(stored) &&
         (digest_matches(file_get_stat_hash(file), &stored->stat_hash) ||
          digest_matches(input_compute_sha256(input, quota->options), &stored->content));
}

static bool is_directory_unchanged(const Input *input, UnpackQuota *quota) {
  const Digest *stored = &input->replaces->fingerprint.stat_hash;
  Container *directory;
  Message unused;
  if (!digest_is_set(stored) ||
      directory_open(input->path, input->listing, quota, &directory, &unused) != STATUS_OK)
    return false;
  Member member;
  while (directory->next(directory, &member, &unused) == STATUS_OK && member.type != MEMBER_END) {
  }
  Digest stat_hash = directory_get_stat_hash(directory);
  directory->close(directory);
  return digest_matches(stat_hash, stored);
}

static bool is_revision_unchanged(const Input *input, UnpackQuota *quota) {
  Container *revision;
  Digest tree;
  Message unused;
  if (revision_open(input->path, quota, &revision, &tree, &unused) != STATUS_OK) return false;
  revision->close(revision);
  return digest_matches(tree, &input->replaces->fingerprint.content);
}

bool input_is_unchanged(const Input *input, const IngestOptions *options) {
  if (!input->replaces) return false;
  const Fingerprint *stored = &input->replaces->fingerprint;
  if (!digest_matches(ingest_options_hash(options), &stored->options)) return false;
  UnpackQuota quota = {.options = options};
  if (input->kind == INPUT_FILE && is_dsc_file(input->path))
    return is_dsc_unchanged(input, stored, options);
  if (input->kind == INPUT_FILE) return is_file_unchanged(input, stored, &quota);
  if (input->kind == INPUT_PIPE || digest_is_set(&input->expected_sha256)) return false;
  return input->kind == INPUT_DIRECTORY ? is_directory_unchanged(input, &quota)
                                        : is_revision_unchanged(input, &quota);
}
