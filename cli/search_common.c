#include "cli/search_common.h"

#include "base/directory_walk.h"
#include "cli/flags.h"
#include "cli/ingest_common.h"
#include "cli/maintenance_common.h"
#include "cli/signals.h"
#include "cli/similarity_common.h"
#include "cli/terminal.h"
#include "pipeline/dedup/dedup.h"
#include "store/catalog/open.h"
#include "store/write/unsynced_vfs.h"

static int language = -1;
static const char *package_glob, *path_glob;
static StringList skip_lists;

const Flag SELECTION_FLAGS[] = {
    {"lang", "NAME", "Search only this language", .choice = &language, CHOICES(LANGUAGE_NAMES)},
    {"package", "GLOB", "Search only these packages", .text = &package_glob},
    {"path", "GLOB", "Search only these paths; a * also matches /", .text = &path_glob},
    {"skip", "CLASSES", "Omit these files: generated,vendored,test,duplicate,c++",
     .list = &skip_lists},
    {0},
};

static Status remove_file(void *, const WalkEntry *entry, Message *message) {
  return unlink(entry->path) == 0 ? STATUS_OK : fail_errno(message, entry->path);
}

Status temporary_directory_create(Buffer *path, Message *message) {
  const char *parent = getenv("TMPDIR");
  if (!parent || !*parent) parent = "/tmp";
  buffer_printf(path, "%s/lexmill-XXXXXX", parent);
  if (!path->failed && mkdtemp((char *)path->bytes)) return STATUS_OK;
  path->size = 0;
  return path->failed ? fail_no_memory(message) : fail_errno(message, parent);
}

void temporary_directory_remove(Buffer *path) {
  const char *directory = (const char *)path->bytes;
  Message message;
  if (path->size && directory_walk(directory, 0, remove_file, nullptr, &message) != STATUS_OK)
    report_failure(&message);
  else if (path->size && rmdir(directory) != 0)
    report_error("%s: %s", directory, strerror(errno));
  buffer_free(path);
}

static Status open_in_transaction(const char *path, Database *database, Message *message) {
  TRY(store_open(path, database, message));
  return database_execute_script(database, "BEGIN; SELECT count(*) FROM sqlite_schema", message);
}

// Adds the classes of the comma-separated `list` to the mask `classes`.
static Status parse_skip_list(const char *list, unsigned *classes, Message *message) {
  do {
    Text name = {(const uint8_t *)list, strcspn(list, ",")};
    unsigned index = 0;
    while (index < SKIP_CLASS_COUNT &&
           !text_equal(name, text_from_string(SKIPPED_CLASS_NAMES[index])))
      index++;
    if (index == SKIP_CLASS_COUNT)
      return fail(message, STATUS_USAGE,
                  "--skip: '%.*s' is not one of generated, vendored, test, duplicate, c++",
                  (int)name.size, list);
    *classes |= 1U << index;
    list += name.size;
  } while (*list++ == ',');
  return STATUS_OK;
}

static Status parse_skipped_classes(unsigned *classes, Message *message) {
  *classes = 0;
  for (size_t i = 0; i < skip_lists.count; i++)
    TRY(parse_skip_list(skip_lists.items[i], classes, message));
  return STATUS_OK;
}

// The user cannot run dedup on a temporary database, so --skip duplicate does.
static Status deduplicate_if_skipped(const char *path, Message *message) {
  unsigned classes;
  TRY(parse_skipped_classes(&classes, message));
  if (!(classes >> SKIP_DUPLICATE & 1)) return STATUS_OK;
  WriterOptions writer_options = make_writer_options(true);
  SCOPED_POINTER(writer_close) Writer *writer = nullptr;
  TRY(writer_open(path, &writer_options, &writer, message));
  SimilarityJob job = make_similarity_job(path, writer_options.stop);
  DedupOptions options = {DEFAULT_DEDUP_THRESHOLD, DEFAULT_NGRAM_LENGTH};
  return deduplicate_files(writer, options, &job, &(DedupTotals){}, message);
}

static Status ingest_into(const char *directory, IngestRequest *request, Database *database,
                          bool *is_partial, Message *message) {
  SCOPED(buffer_free) Buffer path = {};
  buffer_printf(&path, "%s/inputs.db", directory);
  if (path.failed) return fail_no_memory(message);
  request->database = (const char *)path.bytes;
  IngestSummary summary = {};
  TRY(pipeline_run_once(selected_engine, get_job_count(), request, &summary, message));
  ExitStatus exit_status = get_ingest_exit_status(&summary);
  if (exit_status == EXIT_FAILED) {
    print_ingest_summary(&summary);
    return fail(message, STATUS_NOT_FOUND, "no source file could be read from the inputs");
  }
  *is_partial = exit_status == EXIT_PARTIAL;
  TRY(deduplicate_if_skipped(request->database, message));
  return open_in_transaction(request->database, database, message);
}

Status open_searched_database(StringList inputs, const SourceFilter *source_filter,
                              Database *database, bool *is_partial, Message *message) {
  *is_partial = false;
  if (!inputs.count) return open_in_transaction(database_path, database, message);
  if (is_database_specified)
    return fail(message, STATUS_USAGE, "give either --db or INPUT..., not both");
  IngestRequest request;
  TRY(build_ingest_request(inputs, &request, message));
  // The class of a file, and whether it is a duplicate, depend on the content of other files.
  if (source_filter && !skip_lists.count) {
    request.options.accepts_source = source_filter_accepts;
    request.options.accepts_source_context = source_filter;
  }
  unsynced_vfs_install();
  Buffer directory = {};
  Status status = temporary_directory_create(&directory, message);
  if (status == STATUS_OK)
    status = ingest_into((const char *)directory.bytes, &request, database, is_partial, message);
  temporary_directory_remove(&directory);
  progress_clear();
  signals_restore_defaults();
  return status;
}

Status build_file_filter(FileFilter *filter, Message *message) {
  file_filter_reset(filter);
  filter->matches_relative_paths = path_glob != nullptr;
  TRY(parse_skipped_classes(&filter->skipped_classes, message));
  if (language >= 0) filter->languages = 1U << language;
  if (package_glob)
    TRY(text_predicates_add(&filter->packages, PREDICATE_GLOB, text_from_string(package_glob),
                            message));
  if (path_glob)
    TRY(text_predicates_add(&filter->paths, PREDICATE_GLOB, text_from_string(path_glob), message));
  return STATUS_OK;
}

Status report_empty_selection(SegmentCache *corpus, Message *message) {
  if (!package_glob && !path_glob) return STATUS_OK;
  SCOPED(file_filter_free) FileFilter filter = {};
  TRY(build_file_filter(&filter, message));
  filter.skipped_classes = 0;
  IdList segments = {};
  Status status = file_filter_list_segments(&filter, corpus, &segments, message);
  if (status == STATUS_OK && !segments.count)
    report_error("hint: %s selected no file; a glob must match the whole %s, as in '*%s*'",
                 !path_glob      ? "--package"
                 : !package_glob ? "--path"
                                 : "--package with --path",
                 path_glob ? "path" : "name", path_glob ? path_glob : package_glob);
  id_list_free(&segments);
  return status;
}
