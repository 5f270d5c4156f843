#include "ingest/walker.h"

#include "base/cleanup.h"
#include "base/directory_walk.h"
#include "ingest/content.h"
#include "ingest/paths.h"

#include <inttypes.h>
#include <stdlib.h>

// Each member counts as this many bytes, so that empty or ignored members also fill a buffer.
enum { MEMBER_OVERHEAD_BYTES = 256 };

struct WalkerLevel {
  ByteStream data; // of the current member
  Container *container;
  UnpackQuota *quota;
  size_t prefix_length; // of its members' paths: "inner.tar!/"
  size_t entry;         // index of this archive in the manifest
  bool essential;
  bool failed; // reading `data` failed, so the nested archives are not the cause
};

static Status level_read(ByteStream *stream, StreamBlock *block, Message *message) {
  WalkerLevel *level = (WalkerLevel *)stream;
  Status status = level->container->read(level->container, block, message);
  // In a directory, a read error affects only that file.
  level->failed = status != STATUS_OK && !level->container->fetch;
  TRY(status);
  level->quota->extracted += block->size;
  return quota_check(level->quota, 0, message);
}

static WalkerLevel *get_top_level(const MemberWalker *walker) {
  return &walker->levels[walker->depth - 1];
}
static const char *get_path(const MemberWalker *walker) { return (const char *)walker->path.bytes; }

static void leave_level(MemberWalker *walker) {
  WalkerLevel *level = &walker->levels[--walker->depth];
  if (walker->depth == 0) return;
  if (level->container) level->container->close(level->container);
  if (!walker->revisiting)
    walker->manifest->entries[level->entry].member_count =
        (uint32_t)(walker->manifest->count - level->entry - 1);
}

static Status enter_archive(MemberWalker *walker, size_t entry, const Member *member,
                            Message *message) {
  WalkerLevel *outer = get_top_level(walker);
  WalkerLevel *level = &walker->levels[walker->depth++];
  buffer_printf(&walker->path, "!/");
  *level = (WalkerLevel){.quota = walker->quota,
                         .prefix_length = walker->path.size,
                         .entry = entry,
                         .essential = member->essential};
  return container_open(&outer->data, member->name, walker->quota, &level->container, message);
}

// Sets walker->path to the path of member `name` of the innermost archive.
static Status set_path(MemberWalker *walker, const char *name, Message *message) {
  while (name[0] == '.' && name[1] == '/') name += 1 + strspn(name + 1, "/");
  walker->path.size = get_top_level(walker)->prefix_length;
  path_escape(&walker->path, name);
  return walker->path.failed ? fail_no_memory(message) : STATUS_OK;
}

// Copies the member's bytes to `buffer`, or reserves space so that they can be fetched later.
static Status read_member(MemberWalker *walker, const Member *member, ReadBuffer *buffer,
                          PendingSource *pending, bool *within_limit, Message *message) {
  uint64_t limit = walker->quota->options->max_file_size;
  *pending = (PendingSource){.offset = buffer->bytes.size, .size = member->size};
  *within_limit = member->size <= limit;
  if (!*within_limit) return STATUS_OK;
  if (!buffer_reserve(&buffer->bytes, member->size + 1)) return fail_no_memory(message);
  if (get_top_level(walker)->container->fetch) {
    pending->fetch_name = member->name;
    buffer->bytes.size += member->size + 1;
    return STATUS_OK;
  }
  Status status =
      stream_read_all(&get_top_level(walker)->data, limit, &buffer->bytes, within_limit, message);
  if (status != STATUS_OK || !*within_limit) buffer->bytes.size = pending->offset;
  pending->size = buffer->bytes.size - pending->offset;
  return status;
}

// Assigns the bytes of `pending` to manifest entry `entry`.
static Status add_source(MemberWalker *walker, size_t entry, PendingSource pending,
                         bool within_limit, ReadBuffer *buffer, Message *message) {
  if (!within_limit)
    return manifest_set_problem(walker->manifest, entry, "limit", true, message,
                                "it is larger than %" PRIu64
                                " bytes; --max-file-size raises the limit",
                                walker->quota->options->max_file_size);
  pending.entry = entry;
  pending.path = walker->manifest->files[entry].path;
  pending.language = walker->manifest->files[entry].language;
  return read_buffer_add(buffer, pending, message);
}

static Status visit_link(MemberWalker *walker, const Member *member, PathKind kind,
                         Language language, Message *message) {
  TRY(set_path(walker, member->link_target, message));
  if (kind == PATH_SOURCE)
    return manifest_set_link(walker->manifest, get_path(walker), language, message);
  Language target_language;
  bool is_unpacked =
      path_classify(get_path(walker), walker->quota->options, &target_language) == kind;
  return manifest_set_problem(
      walker->manifest, walker->manifest->count - 1, "duplicate", !is_unpacked, message,
      "it is a hard link to %s, and is not unpacked under this name", get_path(walker));
}

// Returns the first bytes of the current member, or none unless it is a readable file.
static Status peek_member(MemberWalker *walker, const Member *member, StreamBlock *head,
                          Message *message) {
  *head = (StreamBlock){};
  if (member->type != MEMBER_FILE || member->unreadable_reason) return STATUS_OK;
  return stream_peek(&get_top_level(walker)->data, head, message);
}

static Status ignore_member(MemberWalker *walker, const Member *member, Message *message) {
  const IngestOptions *options = walker->quota->options;
  const char *path = get_path(walker), *name = path_get_basename(path);
  bool is_cache = path_is_excluded_by_default(path, options);
  walker->manifest->ignored_kinds
      .counts[is_cache ? IGNORED_CACHE : path_get_ignored_kind(path, options)]++;
  if (options->no_default_excludes || name == path || strcmp(name, CACHE_TAG_NAME) != 0)
    return STATUS_OK;
  StreamBlock head;
  TRY(peek_member(walker, member, &head, message));
  if (!BLOCK_HAS(head, 0, CACHE_TAG_SIGNATURE)) return STATUS_OK;
  return manifest_exclude_directory(walker->manifest, path, (size_t)(name - path), message);
}

// A manifest that cannot be read is recorded as invalid, so that no outer one applies instead.
static Status read_cargo_manifest(MemberWalker *walker, const Member *member, Message *message) {
  SCOPED(buffer_free) Buffer text = {};
  WalkerLevel *level = get_top_level(walker);
  bool is_read = member->type == MEMBER_FILE && !member->unreadable_reason &&
                 member->size <= MAX_CARGO_MANIFEST_BYTES;
  if (is_read) {
    Status status =
        stream_read_all(&level->data, MAX_CARGO_MANIFEST_BYTES, &text, &is_read, message);
    if (status == STATUS_IO && level->container->fetch)
      is_read = false;
    else
      TRY(status);
  }
  const char *path = get_path(walker);
  Text directory = {walker->path.bytes, (size_t)(path_get_basename(path) - path)};
  CargoManifest manifest =
      is_read ? cargo_manifest_parse(text_from_buffer(&text)) : (CargoManifest){};
  return edition_index_add(&walker->manifest->classifier.editions, directory, manifest)
             ? STATUS_OK
             : fail_no_memory(message);
}

static Status visit_member(MemberWalker *walker, const Member *member, ReadBuffer *buffer,
                           Message *message) {
  const IngestOptions *options = walker->quota->options;
  Manifest *manifest = walker->manifest;
  size_t entry = manifest->count;
  if (walker->is_archive && walker->depth == 1)
    classifier_add_archive_member(&manifest->classifier, get_path(walker));
  Language language;
  PathKind kind = path_classify(get_path(walker), options, &language);
  if (kind == PATH_OTHER && is_cargo_manifest(get_path(walker))) {
    TRY(read_cargo_manifest(walker, member, message));
    // A directory's listing has counted it as ignored.
    if (!walker->is_archive && get_top_level(walker)->container->fetch) return STATUS_OK;
  }
  TRY(manifest_add(manifest, get_path(walker), message));
  if (member->type == MEMBER_SPECIAL) {
    manifest->entries[entry].state = MEMBER_STATE_SPECIAL;
    manifest->ignored_kinds.counts[IGNORED_SPECIAL]++;
    return STATUS_OK;
  }
  if (member->type != MEMBER_INACCESSIBLE &&
      (kind == PATH_OTHER || path_is_excluded(get_path(walker), options) ||
       path_is_excluded_by_default(get_path(walker), options)))
    return ignore_member(walker, member, message);
  if (has_apple_double_name(get_path(walker)) && !get_top_level(walker)->container->fetch) {
    StreamBlock head;
    TRY(peek_member(walker, member, &head, message));
    if (is_apple_double(head)) return ignore_member(walker, member, message);
  }
  if (member->unreadable_reason)
    return manifest_set_problem(manifest, entry, "unreadable", true, message, "%s",
                                member->unreadable_reason);
  if (member->type == MEMBER_HARD_LINK) return visit_link(walker, member, kind, language, message);

  if (kind == PATH_SOURCE) {
    manifest->entries[entry].state = MEMBER_STATE_SOURCE;
    manifest->files[entry].language = language;
    PendingSource pending;
    bool within_limit;
    TRY(read_member(walker, member, buffer, &pending, &within_limit, message));
    return add_source(walker, entry, pending, within_limit, buffer, message);
  }
  if (walker->depth > options->max_nesting)
    return manifest_set_problem(
        manifest, entry, "limit", true, message,
        "archives are nested more than %u deep; --max-nesting raises the limit",
        options->max_nesting);
  manifest->entries[entry].state = MEMBER_STATE_ARCHIVE;
  return enter_archive(walker, entry, member, message);
}

static Status revisit_member(MemberWalker *walker, const Member *member, ReadBuffer *buffer,
                             Message *message) {
  Manifest *manifest = walker->manifest;
  size_t index = walker->next_entry++;
  if (index >= manifest->count || strcmp(manifest->files[index].path, get_path(walker)) != 0)
    return fail(message, STATUS_IO, "it changed while it was being read");
  pthread_mutex_lock(&manifest->lock);
  ManifestEntry entry = manifest->entries[index];
  pthread_mutex_unlock(&manifest->lock);
  if (entry.state == MEMBER_STATE_ARCHIVE) return enter_archive(walker, index, member, message);
  walker->next_entry += entry.member_count;
  if (member->type != MEMBER_FILE) return STATUS_OK; // the link is reported as a problem later

  PendingSource pending;
  bool is_read = false, within_limit = false;
  for (size_t language = 0; language < LANGUAGE_COUNT; language++) {
    if (!entry.required_by[language]) continue;
    if (!is_read) TRY(read_member(walker, member, buffer, &pending, &within_limit, message));
    is_read = true;
    TRY(add_source(walker, entry.required_by[language], pending, within_limit, buffer, message));
  }
  return STATUS_OK;
}

static Status visit_next_member(MemberWalker *walker, ReadBuffer *buffer, Message *message) {
  WalkerLevel *level = get_top_level(walker);
  Member member;
  if (level->container->locates_errors) walker->path.size = level->prefix_length;
  TRY(level->container->next(level->container, &member, message));
  if (member.type == MEMBER_RESTART) {
    if (!walker->revisiting) manifest_retract_entries(walker->manifest);
    return STATUS_OK;
  }
  if (member.type == MEMBER_END) {
    leave_level(walker);
    return STATUS_OK;
  }
  level->data = (ByteStream){.read = level_read};
  TRY(set_path(walker, member.name, message));
  TRY(quota_check(walker->quota, member.skip_cost, message));
  return walker->revisiting ? revisit_member(walker, &member, buffer, message)
                            : visit_member(walker, &member, buffer, message);
}

// Abandons the nested archive that caused the failure `status`. Fails if the root caused it.
static Status recover_from_error(MemberWalker *walker, Status status, Message *message) {
  if (status == STATUS_INTERRUPTED || status == STATUS_NO_MEMORY) return status;
  size_t failed_level = 0;
  while (failed_level < walker->depth - 1 && !walker->levels[failed_level].failed) failed_level++;
  while (walker->levels[failed_level].essential) failed_level--;
  Message cause = *message;
  const WalkerLevel *level = &walker->levels[failed_level];
  if (walker->path.size > level->prefix_length)
    message_set(message, "%s (reached %s)", cause.text, get_path(walker));
  if (failed_level == 0 || walker->quota->exhausted || walker->revisiting) return status;

  size_t entry = level->entry;
  while (walker->depth > failed_level) leave_level(walker);
  TRY(manifest_set_problem(walker->manifest, entry, get_problem_code(status),
                           status != STATUS_CORRUPT, message, "%s", message->text));
  if (status != STATUS_CORRUPT || get_top_level(walker)->container->fetch) return STATUS_OK;
  // The corruption may be in an enclosing zip, whose CRC follows the member's data.
  status = stream_drain(&get_top_level(walker)->data, message);
  return status == STATUS_OK ? status : recover_from_error(walker, status, message);
}

Status walker_fill(MemberWalker *walker, ReadBuffer *buffer, Message *message) {
  for (size_t overhead = 0; walker->depth > 0 && buffer->bytes.size + overhead < READ_BUFFER_BYTES;
       overhead += MEMBER_OVERHEAD_BYTES) {
    Status status = visit_next_member(walker, buffer, message);
    if (status != STATUS_OK) TRY(recover_from_error(walker, status, message));
  }
  return STATUS_OK;
}

Status walker_start(MemberWalker *walker, Container *root, Message *message) {
  if (!walker->levels)
    walker->levels = malloc((walker->quota->options->max_nesting + 1) * sizeof *walker->levels);
  if (!walker->levels) return fail_no_memory(message);
  walker->levels[0] = (WalkerLevel){.container = root, .quota = walker->quota};
  walker->depth = 1;
  return STATUS_OK;
}

void walker_free(MemberWalker *walker) {
  while (walker->depth > 0) leave_level(walker);
  free(walker->levels);
  buffer_free(&walker->path);
}
