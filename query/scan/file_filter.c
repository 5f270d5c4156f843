#include "query/scan/file_filter.h"

#include "base/cleanup.h"
#include "store/catalog/duplicates.h"
#include "store/catalog/reader.h"

// Above this many alternatives, probing the membership filters is as slow as reading dictionaries.
enum { MAX_PROBED_TEXTS = 64 };

const char *const SKIPPED_CLASS_NAMES[SKIP_CLASS_COUNT] = {"generated", "vendored", "test", "c++",
                                                           "duplicate"};

void file_filter_reset(FileFilter *filter) {
  filter->matches_relative_paths = false;
  filter->skipped_classes = 0;
  filter->ids = FULL_RANGE;
  filter->has_id_list = false;
  filter->id_list.count = 0;
  filter->languages = (1U << LANGUAGE_COUNT) - 1;
  text_predicates_clear(&filter->packages);
  text_predicates_clear(&filter->paths);
  text_predicates_clear(&filter->token_texts);
  text_predicates_clear(&filter->required_texts);
}

void file_filter_free(FileFilter *filter) {
  free(filter->id_list.ids);
  text_predicates_free(&filter->packages);
  text_predicates_free(&filter->paths);
  text_predicates_free(&filter->token_texts);
  text_predicates_free(&filter->required_texts);
}

static int compare_ids(const void *left, const void *right) {
  int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
  return (a > b) - (a < b);
}

static void sort_ids(IdList *list) {
  if (list->count) qsort(list->ids, list->count, sizeof *list->ids, compare_ids);
}

static bool overlaps_range(const IdList *sorted, IntRange range) {
  size_t low = 0;
  for (size_t high = sorted->count; low < high;) {
    size_t middle = (low + high) / 2;
    if (sorted->ids[middle] < range.min)
      low = middle + 1;
    else
      high = middle;
  }
  return low < sorted->count && sorted->ids[low] <= range.max;
}

bool file_filter_accepts(const FileFilter *filter, int64_t file_id) {
  return range_contains(filter->ids, file_id) &&
         (!filter->has_id_list || overlaps_range(&filter->id_list, (IntRange){file_id, file_id}));
}

bool file_filter_accepts_all(const FileFilter *filter) {
  return filter->ids.min == INT64_MIN && filter->ids.max == INT64_MAX && !filter->has_id_list &&
         filter->languages == (1U << LANGUAGE_COUNT) - 1 && !filter->packages.count &&
         !filter->paths.count;
}

// Appends to `ids` the id of each (id, name) row of `query` whose name satisfies `predicates`.
static Status add_matching_ids(Query query, const TextPredicates *predicates, IdList *ids,
                               Message *message) {
  SCOPED(predicate_scratch_free) PredicateScratch scratch = {};
  SCOPED_QUERY rows = query;
  while (query_next(&rows)) {
    if (predicates->count &&
        !text_predicates_match(predicates, text_from_string(query_get_text(&rows, 1)), &scratch))
      continue;
    if (!id_list_add(ids, query_get_integer(&rows, 0))) return fail_no_memory(message);
  }
  TRY(query_end(&rows, message));
  return predicate_scratch_check(&scratch, message);
}

// Appends the files of `package` that satisfy `paths` with either path, and are in no skipped
// class.
static Status add_classified_files(const FileFilter *filter, Database *database, SqlValue package,
                                   const IdList *duplicates, IdList *files, Message *message) {
  enum { ID, PATH, RELATIVE_PATH, PACKAGE, FIRST_CLASS };
  SCOPED(predicate_scratch_free) PredicateScratch scratch = {};
  SCOPED_QUERY row = QUERY(
      database,
      "SELECT id, path, relative_path, package, is_generated, is_vendored, is_test, dialect = 'c++'"
      " FROM files WHERE package = (SELECT name FROM main.packages WHERE id = ?)",
      package);
  while (query_next(&row)) {
    bool is_selected =
        text_predicates_match(&filter->paths, text_from_string(query_get_text(&row, PATH)),
                              &scratch) ||
        (filter->matches_relative_paths &&
         text_predicates_match(&filter->paths,
                               text_from_string(query_get_text(&row, RELATIVE_PATH)), &scratch));
    int64_t id = query_get_integer(&row, ID);
    if (!is_selected || overlaps_range(duplicates, (IntRange){id, id})) continue;
    if (filter->skipped_classes & ~(1U << SKIP_DUPLICATE) &&
        sqlite3_column_type(row.statement, FIRST_CLASS) == SQLITE_NULL)
      return fail(message, STATUS_USAGE,
                  "package %s was stored without file classes; ingest it again to use --skip",
                  query_get_text(&row, PACKAGE));
    for (int i = 0; i <= SKIP_CXX; i++)
      if (filter->skipped_classes >> i & 1 && query_get_integer(&row, FIRST_CLASS + i))
        is_selected = false;
    if (is_selected && !id_list_add(files, id)) return fail_no_memory(message);
  }
  TRY(query_end(&row, message));
  return predicate_scratch_check(&scratch, message);
}

static Status list_named_files(const FileFilter *filter, Database *database, IdList *files,
                               Message *message) {
  const char *name = (const char *)text_predicates_get_exact(&filter->packages).bytes;
  const char *path = (const char *)text_predicates_get_exact(&filter->paths).bytes;
  SCOPED(id_list_free) IdList duplicates = {};
  if (filter->skipped_classes >> SKIP_DUPLICATE & 1)
    TRY(duplicates_list_copies(database, &duplicates, message));
  SCOPED(id_list_free) IdList packages = {};
  TRY(add_matching_ids(
      name ? QUERY(database, "SELECT id, name FROM main.packages WHERE name = ?", sql_text(name))
           : QUERY(database, "SELECT id, name FROM main.packages"),
      &filter->packages, &packages, message));
  for (size_t i = 0; i < packages.count; i++) {
    SqlValue package = sql_integer(packages.ids[i]);
    if (filter->skipped_classes || filter->matches_relative_paths) {
      TRY(add_classified_files(filter, database, package, &duplicates, files, message));
      continue;
    }
    Query query = path ? QUERY(database, SQL_PACKAGE_FILE, package, sql_text(path))
                       : QUERY(database, SQL_PACKAGE_FILES, package);
    TRY(add_matching_ids(query, &filter->paths, files, message));
  }
  return STATUS_OK;
}

void file_filter_intersect(FileFilter *filter, IdList files) {
  size_t count = 0;
  for (size_t i = 0; i < files.count; i++)
    if (file_filter_accepts(filter, files.ids[i])) files.ids[count++] = files.ids[i];
  files.count = count;
  sort_ids(&files);
  free(filter->id_list.ids);
  filter->id_list = files;
  filter->has_id_list = true;
}

static Status list_segments(const FileFilter *filter, Database *database, IdList *segments,
                            Message *message) {
  SCOPED_QUERY query =
      QUERY(database, SQL_SEGMENTS_IN_RANGE, sql_integer(get_content_id(filter->ids.min)),
            sql_integer(get_content_id(filter->ids.max)));
  while (query_next(&query)) {
    int64_t id = query_get_integer(&query, 0), source_count = query_get_integer(&query, 1);
    IntRange files = {get_first_file_id(id), get_first_file_id(id + source_count) - 1};
    int language = find_name_index(LANGUAGE_NAMES, LANGUAGE_COUNT, query_get_text(&query, 2));
    if (language >= 0 && !(filter->languages >> language & 1)) continue;
    range_intersect(&files, filter->ids);
    if (files.min > files.max || (filter->has_id_list && !overlaps_range(&filter->id_list, files)))
      continue;
    if (!id_list_add(segments, id)) return fail_no_memory(message);
  }
  return query_end(&query, message);
}

// Whether `text` matches [a-z0-9_]+. A token that is PREDICATE_SIMILAR to such a text differs from
// it only in case, since it cannot end in a space.
static bool is_identifier_like(Text text) {
  for (size_t i = 0; i < text.size; i++) {
    uint8_t byte = text.bytes[i];
    if (byte != '_' && (byte < '0' || byte > '9') && (byte < 'a' || byte > 'z')) return false;
  }
  return text.size > 0;
}

static bool has_only_identifiers(const TextPredicate *predicate) {
  if (predicate->kind != PREDICATE_SIMILAR || predicate->matches_numbers) return false;
  for (size_t i = 0; i < predicate->similar.count; i++)
    if (!is_identifier_like(text_set_get(&predicate->similar, i))) return false;
  return true;
}

unsigned predicates_get_text_flags(const TextPredicates *predicates) {
  unsigned flags = DECODE_TEXT;
  for (size_t i = 0; i < predicates->count; i++) {
    const TextPredicate *predicate = &predicates->items[i];
    if (predicate->kind == PREDICATE_EQUAL)
      flags &= get_text_decode_flags(predicate->operand.bytes, predicate->operand.size);
    if (has_only_identifiers(predicate)) flags &= DECODE_NAMES;
  }
  return flags;
}

static Status prune_segments(const TextPredicate *predicate, Database *database, IdList *segments,
                             Message *message) {
  bool is_exact = predicate->kind == PREDICATE_EQUAL;
  if (!is_exact &&
      (predicate->similar.count > MAX_PROBED_TEXTS || !has_only_identifiers(predicate)))
    return STATUS_OK;
  SCOPED(id_list_free) IdList found = {}, candidates = {};
  for (size_t i = 0; i < (is_exact ? 1 : predicate->similar.count); i++) {
    Text text =
        is_exact ? text_from_buffer(&predicate->operand) : text_set_get(&predicate->similar, i);
    TRY(find_segments_with_text(database, text.bytes, text.size, segments->ids[0],
                                segments->ids[segments->count - 1], &found, message));
    for (size_t j = 0; j < found.count; j++)
      if (!id_list_add(&candidates, found.ids[j])) return fail_no_memory(message);
  }
  sort_ids(&candidates);
  size_t count = 0;
  for (size_t i = 0; i < segments->count; i++) {
    int64_t id = segments->ids[i];
    if (overlaps_range(&candidates, (IntRange){id, id})) segments->ids[count++] = id;
  }
  segments->count = count;
  return STATUS_OK;
}

Status file_filter_list_segments(FileFilter *filter, SegmentCache *cache, IdList *segments,
                                 Message *message) {
  segments->count = 0;
  if (filter->ids.min > filter->ids.max || !filter->languages) return STATUS_OK;
  if (filter->packages.count || filter->paths.count || filter->skipped_classes) {
    IdList named_files = {};
    Status status = list_named_files(filter, &cache->database, &named_files, message);
    file_filter_intersect(filter, named_files);
    TRY(status);
  }
  if (filter->has_id_list) {
    IdList list = filter->id_list;
    if (list.count == 0) return STATUS_OK;
    range_intersect(&filter->ids, (IntRange){list.ids[0], list.ids[list.count - 1]});
  }
  int64_t segment_id;
  if (filter->ids.min == filter->ids.max &&
      segment_cache_find_file(cache, filter->ids.min, &segment_id))
    return id_list_add(segments, segment_id) ? STATUS_OK : fail_no_memory(message);

  TRY(list_segments(filter, &cache->database, segments, message));
  for (size_t i = 0; i < filter->token_texts.count && segments->count; i++)
    TRY(prune_segments(&filter->token_texts.items[i], &cache->database, segments, message));
  for (size_t i = 0; i < filter->required_texts.count && segments->count; i++)
    TRY(prune_segments(&filter->required_texts.items[i], &cache->database, segments, message));
  return STATUS_OK;
}
