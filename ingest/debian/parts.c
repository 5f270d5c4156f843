#define OPENSSL_SUPPRESS_DEPRECATED // see ingest/sha256.c
#include "ingest/debian/parts.h"

#include "ingest/debian/member_path.h"
#include "ingest/unpack/decompress.h"

#include <inttypes.h>
#include <openssl/md5.h>
#include <strings.h>

static Status compare_checksums(const DscPart *part, const Digest *digests, Message *message) {
  static const char *const NAMES[CHECKSUM_KIND_COUNT] = {"SHA-256", "SHA-1", "MD5"};
  for (ChecksumKind kind = 0; kind < CHECKSUM_KIND_COUNT; kind++) {
    const char *expected = part->checksums[kind];
    DigestText actual = digest_to_hex(&digests[kind]);
    if (expected && strncasecmp(actual.text, expected, strlen(expected)) != 0)
      return fail(message, STATUS_CORRUPT, "its %s checksum is %.*s, but the .dsc expects %s",
                  NAMES[kind], (int)strlen(expected), actual.text, expected);
  }
  return STATUS_OK;
}

static Status verify_part(const DscPart *part, const IngestOptions *options, Message *message) {
  UnpackQuota quota = {.options = options};
  SCOPED_POINTER(file_close) FileStream *file = nullptr;
  TRY(file_open(part->path, &quota, &file, message));
  if (!file->stream.seek) return fail(message, STATUS_IO, "it is not a regular file");
  if (file->stream.size != part->size)
    return fail(message, STATUS_CORRUPT, "its size is %" PRIu64 ", but the .dsc expects %" PRIu64,
                file->stream.size, part->size);
  Sha256 sha256_state = sha256_begin();
  SHA_CTX sha1_state;
  MD5_CTX md5_state;
  SHA1_Init(&sha1_state);
  MD5_Init(&md5_state);
  StreamBlock block;
  do {
    TRY(stream_read(&file->stream, &block, message));
    sha256_add(&sha256_state, block.bytes, block.size);
    SHA1_Update(&sha1_state, block.bytes, block.size);
    MD5_Update(&md5_state, block.bytes, block.size);
  } while (block.size);
  Digest digests[CHECKSUM_KIND_COUNT] = {[CHECKSUM_SHA256] = sha256_end(&sha256_state)};
  SHA1_Final(digests[CHECKSUM_SHA1].bytes, &sha1_state);
  MD5_Final(digests[CHECKSUM_MD5].bytes, &md5_state);
  return compare_checksums(part, digests, message);
}

Status dsc_verify_parts(const Dsc *dsc, const IngestOptions *options, Message *message) {
  for (size_t i = 0; i < dsc->part_count; i++)
    TRY_WITH_PREFIX(verify_part(&dsc->parts[i], options, message), message, "%s",
                    dsc->parts[i].name);
  return STATUS_OK;
}

Digest dsc_get_stat_hash(const Dsc *dsc, const FileStream *file) {
  StatHash stat_hash = stat_hash_begin();
  stat_hash_add(&stat_hash, file->descriptor, "", &file->status);
  for (size_t i = 0; i < dsc->part_count; i++) {
    SCOPED_POINTER(file_close) FileStream *part = nullptr;
    Message unused;
    if (file_open(dsc->parts[i].path, file->quota, &part, &unused) != STATUS_OK) return (Digest){};
    stat_hash_add(&stat_hash, part->descriptor, "", &part->status);
  }
  return stat_hash_end(&stat_hash);
}

Status dsc_decompress_part(const DscPart *part, uint64_t max_size, UnpackQuota *quota, Buffer *text,
                           Message *message) {
  SCOPED_POINTER(file_close) FileStream *file = nullptr;
  TRY(file_open(part->path, quota, &file, message));
  StreamBlock head;
  TRY(stream_peek(&file->stream, &head, message));
  const StreamCodec *codec = detect_codec(head);
  if (!codec) return fail(message, STATUS_CORRUPT, "it is not compressed in a known format");
  ByteStream *stream;
  TRY(decompress_open(codec, &file->stream, 1, quota, &stream, message));
  bool is_complete;
  Status status = stream_read_all(stream, max_size, text, &is_complete, message);
  stream_close(stream);
  TRY(status);
  if (is_complete) return file_check_unchanged(file, message);
  return fail(message, STATUS_LIMIT,
              "it is larger than %" PRIu64 " bytes; --max-file-size raises the limit", max_size);
}

Status tarball_open(TarballReader *reader, const DscPart *part, UnpackQuota *quota,
                    Message *message) {
  tarball_close(reader);
  TRY(file_open(part->path, quota, &reader->file, message));
  return container_open(&reader->file->stream, part->name, quota, &reader->archive, message);
}

Status tarball_next(TarballReader *reader, Member *member, Message *message) {
  TRY(reader->archive->next(reader->archive, member, message));
  if (member->type == MEMBER_END) return file_check_unchanged(reader->file, message);
  TRY(quota_check(reader->file->quota, member->skip_cost, message));
  TRY(normalize_member_path(text_from_string(member->name), &reader->name, message));
  member->name = (const char *)reader->name.bytes;
  if (member->type != MEMBER_HARD_LINK) return STATUS_OK;
  TRY(normalize_member_path(text_from_string(member->link_target), &reader->link_target, message));
  member->link_target = (const char *)reader->link_target.bytes;
  return STATUS_OK;
}

void tarball_close(TarballReader *reader) {
  if (reader->archive) reader->archive->close(reader->archive);
  if (reader->file) file_close(reader->file);
  buffer_free(&reader->name);
  buffer_free(&reader->link_target);
  *reader = (TarballReader){};
}
