// A member's path depends on whether its tarball has a single top directory, which is certain only
// at the tarball's end. To decompress once, the container speculates that it has, and that no
// patched file is a hard link to an earlier member. On a misspeculation it scans every tarball,
// reports MEMBER_RESTART and starts again.
#include "ingest/debian/source_package.h"

#include "ingest/debian/layout.h"
#include "ingest/debian/parts.h"
#include "ingest/debian/series.h"

typedef struct {
  Container container;
  UnpackQuota *quota;
  PackageLayout layout;
  PatchSeries series;
  MemoryTree tree;
  bool is_scanned, is_patched;
  size_t tarball_index;
  TarballReader reader;                    // of that tarball, once it is open
  size_t file_index;                       // in `tree`, after the last tarball
  StreamBlock unread;                      // of the current file of `tree`
  Buffer path, link_path, name, link_name; // of the current member; names include the layout's root
} SourcePackage;

static const char *get_string(const Buffer *buffer) { return (const char *)buffer->bytes; }

// Determines the top directory of `tarball`, and adds the targets of its hard links to the tree.
static Status scan_tarball(SourcePackage *self, LayoutTarball *tarball, Message *message) {
  SCOPED(buffer_free) Buffer targets = {};
  TRY(tarball_open(&self->reader, tarball->part, self->quota, message));
  for (Member member;;) {
    TRY(tarball_next(&self->reader, &member, message));
    if (member.type == MEMBER_END) break;
    TRY(layout_add_member(&self->layout, tarball, member.name, &(bool){}, message));
    if (member.type == MEMBER_HARD_LINK)
      buffer_append(&targets, member.link_target, strlen(member.link_target) + 1);
  }
  if (targets.failed) return fail_no_memory(message);
  for (size_t offset = 0; offset < targets.size;
       offset += strlen(get_string(&targets) + offset) + 1) {
    TRY(layout_get_path(&self->layout, tarball, get_string(&targets) + offset, &self->path,
                        message));
    TRY(memory_tree_add(&self->tree, get_string(&self->path), message));
  }
  return STATUS_OK;
}

static void reset_usage(SourcePackage *self) {
  tarball_close(&self->reader);
  self->quota->decompressed = self->quota->extracted = 0;
}

static Status restart_after_scan(SourcePackage *self, Member *member, Message *message) {
  *member = (Member){.type = MEMBER_RESTART};
  reset_usage(self);
  for (self->tarball_index = 0; self->tarball_index < self->layout.tarball_count;
       self->tarball_index++)
    TRY(scan_tarball(self, &self->layout.tarballs[self->tarball_index], message));
  reset_usage(self);
  memory_tree_unload(&self->tree);
  self->is_scanned = true;
  self->tarball_index = 0;
  return STATUS_OK;
}

static Status prepend_root(const SourcePackage *self, const char **path, Buffer *name,
                           Message *message) {
  name->size = 0;
  buffer_printf(name, "%s%s", self->layout.root, *path);
  *path = get_string(name);
  return name->failed ? fail_no_memory(message) : STATUS_OK;
}

// Reads one member of the current tarball. Sets `is_visible` if `member` is to be reported now.
static Status read_tarball_member(SourcePackage *self, Member *member, bool *is_visible,
                                  Message *message) {
  LayoutTarball *tarball = &self->layout.tarballs[self->tarball_index];
  if (!self->reader.archive) TRY(tarball_open(&self->reader, tarball->part, self->quota, message));
  TRY(tarball_next(&self->reader, member, message));
  if (member->type == MEMBER_END) {
    tarball_close(&self->reader);
    self->tarball_index++;
    return STATUS_OK;
  }
  bool is_misspeculated;
  TRY(layout_add_member(&self->layout, tarball, member->name, &is_misspeculated, message));
  TRY(layout_get_path(&self->layout, tarball, member->name, &self->path, message));
  member->name = get_string(&self->path);
  bool is_held = memory_tree_find(&self->tree, member->name), is_discarded = *member->name == '/';
  if (member->type == MEMBER_HARD_LINK && (is_held || !is_discarded)) {
    TRY(layout_get_path(&self->layout, tarball, member->link_target, &self->link_path, message));
    member->link_target = get_string(&self->link_path);
    bool is_target_held = memory_tree_find(&self->tree, member->link_target);
    is_misspeculated |= !is_target_held && (is_held || *member->link_target == '/');
    is_held |= is_target_held;
  }
  *is_visible = is_misspeculated || (!is_held && !is_discarded);
  if (is_misspeculated && self->is_scanned)
    return fail(message, STATUS_IO, "it changed while it was being read");
  if (is_misspeculated) return restart_after_scan(self, member, message);
  if (is_held)
    return memory_tree_load(&self->tree, member->name, self->reader.archive, member, message);
  if (is_discarded) return STATUS_OK;
  if (member->type == MEMBER_HARD_LINK)
    TRY(prepend_root(self, &member->link_target, &self->link_name, message));
  return prepend_root(self, &member->name, &self->name, message);
}

static Status package_next(Container *container, Member *member, Message *message) {
  SourcePackage *self = (SourcePackage *)container;
  while (self->tarball_index < self->layout.tarball_count) {
    bool is_visible = false;
    TRY_WITH_PREFIX(read_tarball_member(self, member, &is_visible, message), message, "%s",
                    self->layout.tarballs[self->tarball_index].part->name);
    if (is_visible) return STATUS_OK;
  }
  if (!self->is_patched)
    TRY(series_apply(&self->series, &self->tree, self->quota->options, message));
  self->is_patched = true;
  while (self->file_index < self->tree.count) {
    const MemoryFile *file = &self->tree.files[self->file_index++];
    if (!file->state.exists || *file->path == '/') continue;
    self->unread = (StreamBlock){file->state.content.bytes, file->state.content.size};
    *member = (Member){.type = file->state.is_special ? MEMBER_SPECIAL : MEMBER_FILE,
                       .name = file->path,
                       .size = self->unread.size};
    return prepend_root(self, &member->name, &self->name, message);
  }
  *member = (Member){.type = MEMBER_END};
  return STATUS_OK;
}

static Status package_read(Container *container, StreamBlock *block, Message *message) {
  SourcePackage *self = (SourcePackage *)container;
  if (!self->is_patched) return self->reader.archive->read(self->reader.archive, block, message);
  *block = (StreamBlock){self->unread.bytes, min_size(self->unread.size, STREAM_BLOCK_BYTES)};
  if (block->size) self->unread = block_skip(self->unread, block->size);
  return STATUS_OK;
}

static void package_close(Container *container) {
  SourcePackage *self = (SourcePackage *)container;
  tarball_close(&self->reader);
  memory_tree_free(&self->tree);
  series_free(&self->series);
  layout_free(&self->layout);
  buffer_free(&self->path);
  buffer_free(&self->link_path);
  buffer_free(&self->name);
  buffer_free(&self->link_name);
  free(self);
}

static Status prepare_package(SourcePackage *self, const Dsc *dsc, Message *message) {
  PackageLayout *layout = &self->layout;
  UnpackQuota *quota = self->quota;
  TRY(layout_create(dsc, layout, message));
  TRY(dsc_verify_parts(dsc, quota->options, message));
  for (size_t i = 0; i < dsc->part_count; i++) quota->input_size += dsc->parts[i].size;
  // A low --max-file-size must reject only the sources above it, as in any archive.
  uint64_t limit = max_size(quota->options->max_file_size, INGEST_DEFAULTS.max_file_size);
  self->tree.max_size = limit;
  if (layout->diff)
    TRY_WITH_PREFIX(series_read_diff(&self->series, layout->diff, limit, quota, message), message,
                    "%s", layout->diff->name);
  if (layout->debian_tarball) {
    TRY_WITH_PREFIX(series_read_quilt(&self->series, layout->debian_tarball, limit, quota,
                                      &layout->debian_paths, message),
                    message, "%s", layout->debian_tarball->name);
    reset_usage(self); // that tarball is read again
  }
  return series_add_targets(&self->series, &self->tree, message);
}

Status source_package_open(const Dsc *dsc, UnpackQuota *quota, Container **container,
                           Message *message) {
  SourcePackage *self = malloc(sizeof *self);
  if (!self) return fail_no_memory(message);
  *self = (SourcePackage){
      {package_next, package_read, .close = package_close, .locates_errors = true}, .quota = quota};
  return container_finish_open(&self->container, prepare_package(self, dsc, message), container);
}

Status detect_source_package(FileStream *file, const char *path, bool *is_package,
                             Message *message) {
  StreamBlock head;
  TRY(stream_peek(&file->stream, &head, message));
  *is_package =
      has_dsc_header((Text){head.bytes, head.size}) || (file->stream.seek && is_dsc_file(path));
  return STATUS_OK;
}
