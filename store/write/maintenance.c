// Implements the `remove` and `compact` commands.
#include "store/write/maintenance.h"

#include "base/text_set.h"
#include "store/catalog/reader.h"
#include "store/encode/combiner.h"
#include "store/write/state.h"

typedef struct {
  const char *const *names;
  size_t count;
} PackageNames;

// A BatchStep whose `limit` counts files, and one more for each package.
static Status remove_files(Writer *writer, void *context, int64_t limit, bool *is_done,
                           Message *message) {
  const PackageNames *packages = context;
  Database *database = &writer->database;
  for (size_t i = 0; i < packages->count; i++) {
    if (limit <= 0) return STATUS_OK;
    const char *name = packages->names[i];
    int64_t id, file_count;
    TRY(QUERY_INTEGER(database, &id, message, SQL_PACKAGE_ID, sql_text(name)));
    TRY(QUERY_INTEGER(database, &file_count, message,
                      "SELECT count(*) FROM members WHERE package = ?", sql_integer(id)));
    if (file_count > limit) return truncate_package(writer, id, name, limit, message);
    TRY(delete_package(writer, name, message));
    limit -= file_count + (id != 0);
  }
  *is_done = true;
  return STATUS_OK;
}

static Status remove_packages(Writer *writer, const char *const *names, size_t count,
                              Message *message) {
  for (size_t i = 0; i < count; i++) {
    int64_t exists;
    TRY(QUERY_INTEGER(&writer->database, &exists, message,
                      "SELECT EXISTS (SELECT 1 FROM packages WHERE name = ?1) OR "
                      "EXISTS (SELECT 1 FROM input_problems WHERE package = ?1)",
                      sql_text(names[i])));
    if (!exists) return fail(message, STATUS_NOT_FOUND, "no package is named %s", names[i]);
  }
  return run_in_batches(writer, remove_files, &(PackageNames){names, count}, message);
}

Status store_remove(Writer *writer, const char *const *names, size_t count, Message *message) {
  return WITH_CONNECTION(writer, message, remove_packages(writer, names, count, message));
}

// The texts include their NULs.
static Status add_name(TextSet *names, const char *name, Message *message) {
  Text text = {(const uint8_t *)name, strlen(name) + 1};
  return text_set_add(names, text, text_set_hash(text)) == TEXT_ABSENT ? fail_no_memory(message)
                                                                       : STATUS_OK;
}

static Status add_matching_names(Database *database, const char *glob, TextSet *names,
                                 Message *message) {
  SCOPED_QUERY row = QUERY(database,
                           "SELECT name FROM packages WHERE name GLOB ?1"
                           " UNION SELECT package FROM input_problems WHERE package GLOB ?1",
                           sql_text(glob));
  bool has_match = false;
  for (; query_next(&row); has_match = true) TRY(add_name(names, query_get_text(&row, 0), message));
  TRY(query_end(&row, message));
  return has_match ? STATUS_OK : fail(message, STATUS_NOT_FOUND, "no package matches %s", glob);
}

Status store_remove_matching(Writer *writer, const char *const *names, size_t name_count,
                             const char *const *globs, size_t glob_count, size_t *removed_count,
                             Message *message) {
  SCOPED(text_set_free) TextSet set = {};
  Database *database;
  TRY(writer_get_database(writer, &database, message));
  for (size_t i = 0; i < name_count; i++) TRY(add_name(&set, names[i], message));
  for (size_t i = 0; i < glob_count; i++)
    TRY(add_matching_names(database, globs[i], &set, message));
  SCOPED_FREE const char **selected = calloc(set.count + 1, sizeof *selected);
  if (!selected) return fail_no_memory(message);
  for (size_t i = 0; i < set.count; i++) selected[i] = (const char *)text_set_get(&set, i).bytes;
  *removed_count = set.count;
  return store_remove(writer, selected, set.count, message);
}

typedef struct {
  IdList candidates;
  Segment segment;
  SegmentCombiner combiner;
  SerializedSegment serialized;
  Buffer used;
} Compaction;

static Status compact_segment(Writer *writer, Compaction *state, int64_t id, Message *message) {
  Database *database = &writer->database;
  Segment *segment = &state->segment;
  TRY(segment_fetch(database, id, 0, segment, message));
  TRY(segment_decode(segment, 0, message));
  bool *used = buffer_as_array(&state->used, segment->source_count, sizeof *used);
  if (!used) return fail_no_memory(message);
  TRY(find_used_sources(database, id, segment->source_count, used, message));
  for (uint32_t i = 0; i < segment->source_count; i++)
    if (!used[i]) TRY(delete_contents(writer, id + i, id + i + 1, message));
  if (count_pruned_bytes(segment, used) == 0) return STATUS_OK;

  TRY(segment_fetch(database, id, DECODE_SOURCES, segment, message));
  TRY(prune_segment(&state->combiner, segment, used, &state->serialized, message));
  TRY(replace_segment(writer, id, &state->serialized, message));
  return commit_if_due(writer, message);
}

static Status compact_database(Writer *writer, Compaction *state, Message *message) {
  Database *database = &writer->database;
  TRY(keys_flush(writer, message));
  TRY(collect_garbage(writer, message));
  TRY(begin_transaction(writer, message));
  TRY(QUERY_IDS(database, &state->candidates, message,
                "SELECT id FROM segments s WHERE content_count > "
                "(SELECT count(DISTINCT id / " SQL_STRIDE ") FROM members WHERE " IN_SEGMENT ")"));
  for (size_t i = 0; i < state->candidates.count; i++) {
    TRY(check_stop_requested(&writer->options, message));
    TRY(compact_segment(writer, state, state->candidates.ids[i], message));
  }
  TRY(move_interleaved_segments(writer, message));
  TRY(merge_small_segments(writer, message));
  TRY(commit_transaction(writer, message));
  return database_execute_script(database, "VACUUM", message);
}

static void compaction_free(Compaction *state) {
  id_list_free(&state->candidates);
  segment_free(&state->segment);
  segment_combiner_free(&state->combiner);
  serialized_segment_free(&state->serialized);
  buffer_free(&state->used);
  free(state);
}
DEFINE_POINTER_CLEANUP(Compaction, compaction_free)

Status store_compact(Writer *writer, Message *message) {
  SCOPED_POINTER(compaction_free) Compaction *state = calloc(1, sizeof *state);
  if (!state) return fail_no_memory(message);
  return WITH_CONNECTION(writer, message, compact_database(writer, state, message));
}
