#include "pipeline/compare/compare.h"

#include "base/digest.h"
#include "pipeline/compare/path_mapping.h"
#include "store/catalog/queries.h"

#define AS_NAME(id, name) name,
const char *const CHANGE_NAMES[CHANGE_KIND_COUNT] = {CHANGE_KINDS(AS_NAME)};

typedef struct {
  const CompareRequest *request;
  CompareTotals *totals;
  Message *message;
  PackagePairs pairs;
  const PairedPackage *old, *new; // the current pair; one may be null
  const PathMapping *mapping;     // between them
  bool package_reported;          // it has been reported as added or changed
  bool has_digest_index;          // temp.file_digests exists in the old database
  bool filter_matched;            // the request's package and path matched a row
} Comparer;

static Status emit_change(Comparer *comparer, DatabaseChange change);

static bool is_renamed(const Comparer *comparer) {
  return strcmp(comparer->old->name, comparer->new->name) != 0;
}

static Status emit_package_change(Comparer *comparer) {
  return emit_change(
      comparer,
      (DatabaseChange){CHANGE_PACKAGE_CHANGED,
                       .old_package = is_renamed(comparer) ? comparer->old->name : nullptr,
                       .emptied = comparer->new->file_count == 0 && comparer->old->file_count > 0});
}

static Status emit_change(Comparer *comparer, DatabaseChange change) {
  if (change.path && !comparer->package_reported) TRY(emit_package_change(comparer));
  comparer->package_reported = true;
  comparer->totals->changes[change.kind]++;
  bool is_removal = change.kind == CHANGE_PACKAGE_REMOVED || change.kind == CHANGE_FILE_REMOVED;
  change.package = (is_removal ? comparer->old : comparer->new)->name;
  return comparer->request->visit(comparer->request->context, &change, comparer->message);
}

static Status emit_file_change(Comparer *comparer, ChangeKind kind, const Query *file) {
  return emit_change(comparer, (DatabaseChange){kind, .path = query_get_text(file, FILE_PATH)});
}

static bool is_column_equal(const Query *a, const Query *b, int column) {
  SqlValue x = query_get_blob(a, column), y = query_get_blob(b, column);
  return x.size == y.size && memcmp(x.bytes, y.bytes, x.size) == 0;
}

static AuditToken get_token_with_bytes(const StoredTokens *tokens, const Buffer *text,
                                       uint32_t seq) {
  if (seq >= tokens->count) return (AuditToken){};
  AuditToken token = stored_tokens_get(tokens, seq);
  token.bytes = text->bytes + token.start;
  return token;
}

// Compares two files with equal bytes. Under different encodings, even their token text can differ.
static Status compare_tokens(Comparer *comparer, const Query *old_file, const Query *new_file) {
  comparer->totals->files_compared++;
  bool same_language = is_column_equal(old_file, new_file, FILE_LANGUAGE);
  if (same_language && is_column_equal(old_file, new_file, FILE_DECODING) &&
      query_get_integer(old_file, FILE_TOKEN_DIGEST) ==
          query_get_integer(new_file, FILE_TOKEN_DIGEST))
    return STATUS_OK;

  Snapshot *old = comparer->request->old, *new = comparer->request->new;
  DatabaseChange change = {CHANGE_TOKENS, .path = query_get_text(new_file, FILE_PATH),
                           .file_id = query_get_integer(new_file, FILE_ID)};
  StoredTokens old_tokens, new_tokens;
  int64_t old_file_id = query_get_integer(old_file, FILE_ID);
  TRY(snapshot_get_tokens(old, old_file_id, &old_tokens, comparer->message));
  TRY(snapshot_get_tokens(new, change.file_id, &new_tokens, comparer->message));
  for (; change.seq < max_size(old_tokens.count, new_tokens.count); change.seq++) {
    AuditToken a = change.old_token = get_token_with_bytes(&old_tokens, &old->text, change.seq);
    AuditToken b = change.new_token = get_token_with_bytes(&new_tokens, &new->text, change.seq);
    if (!a.present || !b.present || !is_same_token(a, b) || memcmp(a.bytes, b.bytes, a.length) != 0)
      return emit_change(comparer, change);
  }
  return same_language ? STATUS_OK : emit_file_change(comparer, CHANGE_FILE_CHANGED, new_file);
}

// Compares `file`, whose bytes are new at its path, with an old file of equal bytes, if any.
static Status compare_with_identical_file(Comparer *comparer, const Query *file) {
  Database *old = &comparer->request->old->database;
  if (!comparer->has_digest_index)
    TRY(database_execute_script(old, SQL_INDEX_DIGESTS, comparer->message));
  comparer->has_digest_index = true;
  // Among several old files with those bytes, prefer one with an equal token_digest.
  SCOPED_QUERY match = QUERY(old, SQL_FILE_RECORD_BY_DIGEST, query_get_blob(file, FILE_SHA256),
                             sql_text(query_get_text(file, FILE_LANGUAGE)),
                             sql_integer(query_get_integer(file, FILE_TOKEN_DIGEST)));
  if (query_next(&match)) TRY(compare_tokens(comparer, &match, file));
  return query_end(&match, comparer->message);
}

static Status end_query(Query *query, const Snapshot *snapshot, Status status, Message *message) {
  Status end_status = query_end_with_status(query, status, message);
  if (status == STATUS_OK && end_status != STATUS_OK) message_prefix(message, "%s", snapshot->path);
  return end_status;
}

static Status check_record(const Comparer *comparer, const Snapshot *snapshot,
                           const PairedPackage *package, const Query *file) {
  if (!file || query_get_blob(file, FILE_SHA256).size == DIGEST_BYTES) return STATUS_OK;
  return fail(comparer->message, STATUS_CORRUPT, "%s: the record of %s/%s is corrupt",
              snapshot->path, package->name, query_get_text(file, FILE_PATH));
}

// Either row may be null.
static Status compare_files(Comparer *comparer, const Query *old, const Query *new) {
  comparer->filter_matched = true;
  TRY(check_record(comparer, comparer->request->old, comparer->old, old));
  TRY(check_record(comparer, comparer->request->new, comparer->new, new));
  if (!new) return emit_file_change(comparer, CHANGE_FILE_REMOVED, old);
  if (old && is_column_equal(old, new, FILE_SHA256)) return compare_tokens(comparer, old, new);
  if (comparer->old)
    TRY(emit_file_change(comparer, old ? CHANGE_FILE_CHANGED : CHANGE_FILE_ADDED, new));
  return compare_with_identical_file(comparer, new);
}

static Status check_stop(const Comparer *comparer) {
  const atomic_bool *stop = comparer->request->stop;
  return stop && *stop ? fail(comparer->message, STATUS_INTERRUPTED, "interrupted") : STATUS_OK;
}

static const char *skip_prefix(const char *path, const char *prefix) {
  return strncmp(path, prefix, strlen(prefix)) == 0 ? path + strlen(prefix) : path;
}

static Query query_files(Snapshot *snapshot, const PairedPackage *package, const char *path) {
  SqlValue id = package ? sql_integer(package->id) : sql_text(nullptr);
  return path ? QUERY(&snapshot->database, SQL_FILE_RECORD_BY_PATH, id, sql_text(path))
              : QUERY(&snapshot->database, SQL_FILE_RECORDS, id);
}

// Compares a file that has no counterpart at its relative path, but may have one in a renamed
// directory. Such a pair is reported with its new file.
static Status compare_unpaired_file(Comparer *comparer, const Query *file, bool is_old) {
  const char *path = query_get_text(file, FILE_PATH);
  if (comparer->request->path || !path_mapping_is_renamed(comparer->mapping, path, is_old))
    return compare_files(comparer, is_old ? file : nullptr, is_old ? nullptr : file);
  SCOPED(arena_free) Arena strings = {};
  path = path_mapping_translate(comparer->mapping, path, is_old, &strings);
  if (!path) return fail_no_memory(comparer->message);
  Snapshot *snapshot = is_old ? comparer->request->new : comparer->request->old;
  Query other = query_files(snapshot, is_old ? comparer->new : comparer->old, path);
  bool exists = query_next(&other);
  Status status = STATUS_OK;
  if (!is_old)
    status = compare_files(comparer, exists ? &other : nullptr, file);
  else if (!exists)
    status = compare_files(comparer, file, nullptr);
  return end_query(&other, snapshot, status, comparer->message);
}

// Joins the files of two packages on their relative paths, and then ends the queries.
static Status join_files(Comparer *comparer, Query old, Query new) {
  Status status = STATUS_OK;
  bool has_old = query_next(&old), has_new = query_next(&new);
  while (status == STATUS_OK && (has_old || has_new)) {
    // A failed query is not at its end, so the other's remaining rows are not differences.
    if ((!has_old && old.code != SQLITE_DONE) || (!has_new && new.code != SQLITE_DONE)) break;
    int order =
        !has_old   ? 1
        : !has_new ? -1
        : comparer->request->path
            ? 0
            : strcmp(skip_prefix(query_get_text(&old, FILE_PATH), comparer->mapping->top.old),
                     skip_prefix(query_get_text(&new, FILE_PATH), comparer->mapping->top.new));
    status = check_stop(comparer);
    if (status == STATUS_OK)
      status = order == 0 ? compare_files(comparer, &old, &new)
                          : compare_unpaired_file(comparer, order < 0 ? &old : &new, order < 0);
    if (order <= 0) has_old = query_next(&old);
    if (order >= 0) has_new = query_next(&new);
  }
  status = end_query(&old, comparer->request->old, status, comparer->message);
  return end_query(&new, comparer->request->new, status, comparer->message);
}

// The requested path may be that in either package, or the relative one.
static Status compare_package_files(Comparer *comparer) {
  const CompareRequest *request = comparer->request;
  const char *old_path = nullptr, *new_path = nullptr;
  SCOPED(arena_free) Arena strings = {};
  if (request->path) {
    const PathMapping *mapping = comparer->mapping;
    const char *relative = skip_prefix(request->path, mapping->top.new);
    if (relative == request->path) relative = skip_prefix(relative, mapping->top.old);
    old_path = arena_printf(&strings, "%s%s", mapping->top.old, relative);
    new_path = arena_printf(&strings, "%s%s", mapping->top.new, relative);
    if (!old_path || !new_path) return fail_no_memory(comparer->message);
    if (path_mapping_is_renamed(mapping, old_path, true))
      new_path = path_mapping_translate(mapping, old_path, true, &strings);
    else
      old_path = path_mapping_translate(mapping, new_path, false, &strings);
    if (!old_path || !new_path) return fail_no_memory(comparer->message);
  }
  return join_files(comparer, query_files(request->old, comparer->old, old_path),
                    query_files(request->new, comparer->new, new_path));
}

static bool has_name(const PairedPackage *package, const char *name) {
  return package && strcmp(package->name, name) == 0;
}

static Status compare_packages(Comparer *comparer, const PairedPackage *old,
                               const PairedPackage *new) {
  const CompareRequest *request = comparer->request;
  if (request->package && !has_name(old, request->package) && !has_name(new, request->package))
    return STATUS_OK;
  TRY(check_stop(comparer));
  comparer->old = old;
  comparer->new = new;
  comparer->package_reported = false;
  comparer->filter_matched |= !request->path || !new;
  if (!new)
    return emit_change(comparer,
                       (DatabaseChange){CHANGE_PACKAGE_REMOVED, .file_count = old->file_count});
  SCOPED(path_mapping_free) PathMapping mapping = {};
  comparer->mapping = &mapping;
  if (old) {
    TRY(path_mapping_load(&comparer->pairs, old, new, &mapping, comparer->message));
    if (!request->path && (is_renamed(comparer) ||
                           strcmp(comparer->mapping->top.old, comparer->mapping->top.new) != 0))
      TRY(emit_package_change(comparer));
  } else {
    mapping.top = (PathPrefixes){"", new->path_prefix};
    TRY(emit_change(comparer,
                    (DatabaseChange){CHANGE_PACKAGE_ADDED, .file_count = new->file_count}));
  }
  return compare_package_files(comparer);
}

// Merges the new packages and the unpaired old ones by name.
static Status compare_all_packages(Comparer *comparer) {
  const PairedPackageList *old = &comparer->pairs.old, *new = &comparer->pairs.new;
  for (size_t old_index = 0, new_index = 0; old_index < old->count || new_index < new->count;) {
    if (new_index == new->count ||
        (old_index < old->count &&
         strcmp(old->packages[old_index].name, new->packages[new_index].name) < 0)) {
      const PairedPackage *package = &old->packages[old_index++];
      if (!package->partner) TRY(compare_packages(comparer, package, nullptr));
    } else {
      const PairedPackage *package = &new->packages[new_index++];
      TRY(compare_packages(comparer, package->partner, package));
    }
  }
  return STATUS_OK;
}

static void free_comparer(Comparer *comparer) { package_pairs_free(&comparer->pairs); }

Status compare_run(const CompareRequest *comparison, CompareTotals *totals, Message *message) {
  *totals = (CompareTotals){};
  SCOPED(free_comparer) Comparer comparer = {comparison, totals, .message = message};
  const char *package = comparison->package, *path = comparison->path;
  TRY(package_pairs_load(comparison->old, comparison->new, &comparer.pairs, message));
  TRY(compare_all_packages(&comparer));
  if (comparer.filter_matched || !package) return STATUS_OK;
  return fail(message, STATUS_NOT_FOUND, "neither database has %s%s%s", package, path ? "/" : "",
              path ? path : "");
}
