#include "pipeline/watch/dsc_dependencies.h"

#include "base/cleanup.h"
#include "ingest/debian/dsc.h"
#include "ingest/paths.h"
#include "store/write/maintenance.h"

typedef struct {
  bool is_part, is_ready;
} PartState;

static Status resolve_dsc(DirectoryPoller *poller, PolledFile *file, const IngestOptions *options,
                          PartState *states, Message *message) {
  SCOPED(dsc_free) Dsc dsc = {};
  Status status = dsc_read(file->path, options, &dsc, message);
  if (status == STATUS_NO_MEMORY || status == STATUS_INTERRUPTED) return status;
  for (size_t i = 0; i < dsc.part_count; i++) {
    PolledFile *part = poller_find_file(poller, dsc.parts[i].path);
    if (!part || is_dsc_file(part->path)) continue;
    PartState *state = &states[part - poller->files];
    if (!state->is_part) *state = (PartState){true, poller_is_file_ready(poller, part)};
    part->deferred = true;
    if (part->handled) continue;
    file->handled = false;
    file->deferred |= !state->is_ready;
  }
  return STATUS_OK;
}

Status poller_resolve_dsc_dependencies(DirectoryPoller *poller, const IngestOptions *options,
                                       Message *message) {
  bool has_unhandled_file = false;
  for (size_t i = 0; i < poller->count; i++) {
    poller->files[i].deferred = false;
    has_unhandled_file |= !poller->files[i].handled;
  }
  if (!has_unhandled_file) return STATUS_OK;
  // Several versions can share a part, so none is marked as handled until every .dsc has seen it.
  SCOPED_FREE PartState *states = calloc(poller->count, sizeof *states);
  if (!states) return fail_no_memory(message);
  for (PolledFile *file = poller->files; file < poller->files + poller->count; file++)
    if (file->is_regular && is_dsc_file(file->path) &&
        !path_is_excluded(file->path + file->relative_offset, options))
      TRY(resolve_dsc(poller, file, options, states, message));
  for (size_t i = 0; i < poller->count; i++) poller->files[i].handled |= states[i].is_ready;
  return STATUS_OK;
}

// Sets `name` to that of the package to remove, or to null. One stored as NAME=PATH has NAME as its
// project, and stays.
static Status find_part_package(Writer *writer, const Dsc *dsc, const DscPart *part, char **name,
                                Message *message) {
  SCOPED_FREE char *real_path = path_resolve(part->path);
  SCOPED(buffer_free) Buffer origin = {};
  if (real_path) path_escape(&origin, real_path);
  if (!real_path || origin.failed) return fail_no_memory(message);
  Database *database;
  TRY(writer_get_database(writer, &database, message));
  SCOPED_QUERY row =
      QUERY(database,
            "SELECT name FROM packages WHERE origin = ? AND project <> name AND EXISTS"
            " (SELECT 1 FROM packages WHERE project = ? AND origin LIKE '%.dsc')",
            sql_text((const char *)origin.bytes), sql_text(dsc->source));
  if (!query_next(&row)) return query_end(&row, message);
  *name = strdup(query_get_text(&row, 0));
  return *name ? STATUS_OK : fail_no_memory(message);
}

Status remove_part_packages(Writer *writer, const char *dsc_path, const IngestOptions *options,
                            PartRemovedCallback *on_removed, void *context, Message *message) {
  SCOPED(dsc_free) Dsc dsc = {};
  // Ingest has reported an invalid .dsc.
  if (dsc_read(dsc_path, options, &dsc, &(Message){}) != STATUS_OK) return STATUS_OK;
  for (const DscPart *part = dsc.parts; part < dsc.parts + dsc.part_count; part++) {
    if (is_dsc_file(part->path)) continue;
    SCOPED_FREE char *name = nullptr;
    TRY(find_part_package(writer, &dsc, part, &name, message));
    if (!name) continue;
    TRY(store_remove(writer, (const char *[]){name}, 1, message));
    on_removed(context, name, dsc_path);
  }
  return STATUS_OK;
}
