// Queues packages until their contents are stored, and then inserts their rows.
#include "store/catalog/duplicates.h"
#include "store/catalog/metric_catalog.h"
#include "store/write/member_rows.h"
#include "store/write/state.h"

Status queue_package(Writer *writer, const PackageRecord *record, size_t *queued_files,
                     Message *message) {
  QueuedPackage *package = queued_package_create(record);
  if (!package) return fail_no_memory(message);
  SCOPED_LOCK(&writer->memory_lock);
  package_list_append(&writer->queued, package);
  *queued_files = writer->queued_file_count += record->file_count + FILES_PER_PACKAGE;
  return STATUS_OK;
}

// Chooses the id after the content's highest file id or, if replacements have exhausted the range,
// the first free id.
static Status choose_file_id(MemberRows *members, const KeyEntry *entry, int64_t *id,
                             Message *message) {
  int64_t first = get_first_file_id(entry->content), end = first + FILE_ID_STRIDE;
  *id = first + entry->copy_count;
  if (*id < end) return STATUS_OK;
  Database *database = members->database;
  TRY(member_rows_flush(members, message));
  TRY(QUERY_INTEGER(database, id, message,
                    "SELECT coalesce(max(id) + 1, ?1) FROM members WHERE id >= ?1 AND id < ?2",
                    sql_integer(first), sql_integer(end)));
  if (*id < end) return STATUS_OK;
  TRY(QUERY_INTEGER(database, id, message,
                    "SELECT id - 1 FROM members m WHERE id > ? AND id < ? AND "
                    "NOT EXISTS (SELECT 1 FROM members WHERE id = m.id - 1)",
                    sql_integer(first), sql_integer(end)));
  if (*id) return STATUS_OK;
  return fail(message, STATUS_LIMIT, "more than %d files have the same content", FILE_ID_STRIDE);
}

// Sets `ids[i]` to the row of the package's license with index `i`, which counts from 1.
static Status intern_licenses(Database *database, const PackageRecord *package, uint32_t *ids,
                              Message *message) {
  for (size_t i = 0; i < package->license_count; i++) {
    SqlValue name = sql_text(package->licenses[i]);
    int64_t id;
    TRY(QUERY_INTEGER(database, &id, message, "SELECT id FROM lexmill_licenses WHERE name = ?",
                      name));
    if (!id) {
      TRY(EXECUTE(database, message, "INSERT INTO lexmill_licenses (name) VALUES (?)", name));
      id = sqlite3_last_insert_rowid(database->connection);
    }
    if (id > MAX_LICENSE_INDEX)
      return fail(message, STATUS_LIMIT, "more than %d distinct licenses", MAX_LICENSE_INDEX);
    ids[i + 1] = (uint32_t)id;
  }
  return STATUS_OK;
}

// `license_ids` is null if the files are not classified.
static Status insert_files(Writer *writer, MemberRows *members, int64_t package,
                           const uint32_t *license_ids, const FileRecord *files, size_t count,
                           PublishedPackage *totals, Message *message) {
  KeyEntry entries[MAX_KEY_BATCH];
  TRY(keys_resolve(writer, files, count, entries, message));
  for (size_t i = 0; i < count; i++) {
    int64_t id;
    TRY(choose_file_id(members, &entries[i], &id, message));
    totals->file_count++;
    totals->bytes += entries[i].summary.size;
    totals->token_count += entries[i].summary.token_count;
    totals->lexical_errors += entries[i].summary.has_lexical_error;
    totals->invalid_utf8 += entries[i].summary.has_invalid_utf8;
    FileClasses classes = files[i].classes;
    if (license_ids)
      classes = classes_set_license(classes, license_ids[classes_get_license(classes)]);
    MemberRow row = {id, package, files[i].path, license_ids ? (int64_t)classes : UNCLASSIFIED};
    TRY(member_rows_add(members, row, message));
  }
  return STATUS_OK;
}

// What one call of publish_ready_packages knows of the database, which saves statements.
typedef struct {
  int64_t next_package_id; // 0 until the state is loaded
  int64_t has_problems;    // whether `input_problems` may have rows
  MemberRows members;      // may have pending rows of any of the packages
  bool has_metrics;
} PublishState;

static Status load_publish_state(Database *database, PublishState *state, Message *message) {
  TRY(duplicates_invalidate(database, message));
  TRY(QUERY_INTEGER(database, &state->has_problems, message,
                    "SELECT EXISTS (SELECT 1 FROM input_problems)"));
  return QUERY_INTEGER(database, &state->next_package_id, message,
                       "SELECT coalesce(max(id), 0) + 1 FROM packages");
}

static Status publish_package(Writer *writer, PublishState *state, const PackageRecord *package,
                              PublishedPackage *totals, Message *message) {
  Database *database = &writer->database;
  *totals = (PublishedPackage){.name = package->name, .origin = package->origin};
  if (!state->next_package_id) TRY(metric_catalog_open(database, &state->has_metrics, message));
  if (state->has_metrics) TRY(metric_catalog_save_package(database, package->name, message));
  TRY(delete_package_rows(writer, package->name, &totals->replaced, message));
  if (!state->next_package_id || totals->replaced)
    TRY(load_publish_state(database, state, message));
  if (state->has_problems) {
    TRY(delete_problems(database, package->name, message));
    TRY(clear_failure(database, package->name, package->origin, message));
  }
  state->has_problems |= package->problem_count > 0;
  int64_t id = state->next_package_id++;
  SCOPED_FREE uint32_t *license_ids = calloc(package->license_count + 1, sizeof *license_ids);
  if (!license_ids) return fail_no_memory(message);
  TRY(intern_licenses(database, package, license_ids, message));
  for (size_t i = 0; i < package->file_count; i += MAX_KEY_BATCH)
    TRY(insert_files(writer, &state->members, id, package->is_classified ? license_ids : nullptr,
                     package->files + i, min_size(package->file_count - i, MAX_KEY_BATCH), totals,
                     message));
  writer->files_since_commit += package->file_count + FILES_PER_PACKAGE;
  if (state->has_metrics) {
    TRY(member_rows_flush(&state->members, message));
    TRY(metric_catalog_restore_package(database, package->name, id, message));
  }
  writer->run_bytes += totals->bytes;
  writer->run_tokens += totals->token_count;
  for (size_t i = 0; i < package->problem_count; i++)
    TRY(insert_problem(database, package->name, nullptr, &package->problems[i], message));
  TRY(EXECUTE(database, message, "INSERT INTO fingerprints VALUES (?, ?)", sql_integer(id),
              sql_blob(package->fingerprint, package->fingerprint_size)));
  return EXECUTE(
      database, message,
      "INSERT INTO packages (id, name, origin, file_count, bytes, token_count, ignored_count,"
      " project, version, path_prefix) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      sql_integer(id), sql_text(package->name), sql_text(package->origin),
      sql_count(totals->file_count), sql_count(totals->bytes), sql_count(totals->token_count),
      sql_count(package->ignored_count),
      sql_text(package->project ? package->project : package->name), sql_text(package->version),
      sql_text(package->path_prefix ? package->path_prefix : ""));
}

static bool is_package_ready(Writer *writer, QueuedPackage *package) {
  while (package->files_ready < package->record.file_count) {
    size_t count = min_size(package->record.file_count - package->files_ready, MAX_KEY_BATCH);
    size_t stored = keys_count_stored(writer, package->files + package->files_ready, count);
    package->files_ready += stored;
    if (stored < count) return false;
  }
  return true;
}

Status publish_ready_packages(Writer *writer, Message *message) {
  PackageList candidates = writer->waiting;
  writer->waiting = (PackageList){};
  pthread_mutex_lock(&writer->memory_lock);
  *(candidates.first ? &candidates.last->next : &candidates.first) = writer->queued.first;
  writer->queued = (PackageList){};
  writer->queued_file_count = 0;
  pthread_mutex_unlock(&writer->memory_lock);

  writer->bytes_at_publish = writer->bytes_since_commit;
  PublishState state = {.members.database = &writer->database};
  Status status = STATUS_OK;
  for (QueuedPackage *package = candidates.first, *next; package; package = next) {
    next = package->next;
    bool ready = status == STATUS_OK && is_package_ready(writer, package);
    if (ready)
      status = publish_package(writer, &state, &package->record, &package->totals, message);
    package_list_append(ready ? &writer->published : &writer->waiting, package);
  }
  if (status == STATUS_OK) status = member_rows_flush(&state.members, message);
  member_rows_free(&state.members);
  return status;
}

void notify_published_packages(Writer *writer) {
  if (writer->options.on_published)
    for (const QueuedPackage *package = writer->published.first; package; package = package->next)
      writer->options.on_published(writer->options.context, &package->totals);
  package_list_free(&writer->published);
}
