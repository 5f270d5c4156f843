#include "query/sql/export.h"
#include "base/atomic_file.h"
#include "cli/file_export.h"
#include "cli/flags.h"
#include "cli/query_common.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "query/sql/statement.h"
#include "store/catalog/user_objects.h"

#include <endian.h>
#include <signal.h>
#include <sys/stat.h>

enum { EXPORT_SQLITE, EXPORT_CSV, EXPORT_JSONL, EXPORT_TAR };
static const char *const EXPORT_FORMAT_NAMES[] = {"sqlite", "csv", "jsonl", "tar"};

static int format = -1;
static const char *output_path, *where_clause;
static bool exports_files;
static FileExport file_export;

static const Flag FLAGS[] = {
    {"out", "FILE", "The file to write; - is stdout", .text = &output_path, .required = true},
    {"format", "NAME", "Output format, to override the file name extension", .choice = &format,
     CHOICES(EXPORT_FORMAT_NAMES)},
    {"files", nullptr, "Write whole files instead of tokens", .boolean = &exports_files},
    {"where", "SQL", "A condition on the columns of tokens, or of files", .text = &where_clause},
    {0},
};

static bool has_extension(size_t stem_length, const char *extension) {
  size_t length = strlen(extension);
  return stem_length > length && output_path[stem_length - length - 1] == '.' &&
         strncasecmp(output_path + stem_length - length, extension, length) == 0;
}

static Status infer_format(Message *message) {
  size_t stem_length = strlen(output_path);
  bool is_tar = false;
  if (exports_files) file_export.codec = find_export_codec(output_path, &stem_length, &is_tar);
  if (format < 0 && is_tar) format = EXPORT_TAR;
  if (format < 0 && has_extension(stem_length, "ndjson")) format = EXPORT_JSONL;
  if (format < 0 && has_extension(stem_length, "db")) format = EXPORT_SQLITE;
  for (int i = 0; format < 0 && i < (int)COUNT_OF(EXPORT_FORMAT_NAMES); i++)
    if (has_extension(stem_length, EXPORT_FORMAT_NAMES[i])) format = i;
  file_export.is_tar = format == EXPORT_TAR;
  if (exports_files && format != EXPORT_JSONL && format != EXPORT_TAR)
    return fail(message, STATUS_USAGE,
                "%s: --files writes .jsonl or .tar, as the name or --format selects; for Parquet, "
                "see lexmill.files in Python",
                output_path);
  if (!exports_files && format == EXPORT_TAR)
    return fail(message, STATUS_USAGE, "%s: a tar requires --files", output_path);
  if (format >= 0) return STATUS_OK;
  return fail(message, STATUS_USAGE, "%s: give --format sqlite, csv or jsonl", output_path);
}

static Status check_export_unmodified(sqlite3_stmt *rows, const char *path, Message *message) {
  SCOPED(buffer_free) Buffer schema = {};
  buffer_printf(&schema, "CREATE TABLE tokens ");
  for (int i = 0; i < sqlite3_column_count(rows); i++)
    buffer_printf(&schema, "%c\"%s\"", i ? ',' : '(', sqlite3_column_name(rows, i));
  buffer_printf(&schema, ")");
  if (schema.failed) return fail_no_memory(message);
  // Write access lets SQLite recover a journal, which would otherwise be applied to the new file.
  SCOPED(store_close) Database export = {};
  int code = sqlite3_open_v2(path, &export.connection, SQLITE_OPEN_READWRITE, nullptr);
  TRY(database_check_result(&export, code, message));
  return reject_user_objects(&export, (const char *)schema.bytes, message);
}

// Rejects a database that is not an export, or to which a user has added data.
static Status check_replaceable(sqlite3_stmt *rows, const char *path, Message *message) {
  static constexpr char MAGIC[] = "SQLite format 3";
  enum { APPLICATION_ID_WORD = 17 };
  uint32_t header[APPLICATION_ID_WORD + 1];
  FILE *file = fopen(path, "rbe");
  if (!file) return errno == ENOENT ? STATUS_OK : fail_errno(message, output_path);
  bool is_database =
      fread(header, sizeof header, 1, file) && memcmp(header, MAGIC, sizeof MAGIC) == 0;
  fclose(file);
  if (!is_database) return STATUS_OK;
  if (exports_files)
    return fail(message, STATUS_USAGE, "%s: a database; it was not modified", output_path);
  if (be32toh(header[APPLICATION_ID_WORD]) != EXPORT_APPLICATION_ID)
    return fail(message, STATUS_USAGE, "%s: a database that is not an export; it was not modified",
                output_path);
  TRY_WITH_PREFIX(check_export_unmodified(rows, path, message), message, "%s", output_path);
  return STATUS_OK;
}

static int is_stopped(void *stop) { return *(const atomic_bool *)stop; }

// Writes `rows` in the selected format. `stream` must be open on `path`.
static Status write_rows(sqlite3_stmt *rows, FILE *stream, const char *path,
                         const atomic_bool *stop, uint64_t *row_count, Message *message) {
  Status status;
  enum { STOP_POLL_STEPS = 1000 };
  if (stop && (exports_files || format == EXPORT_SQLITE))
    sqlite3_progress_handler(sqlite3_db_handle(rows), STOP_POLL_STEPS, is_stopped, (void *)stop);
  if (exports_files) {
    status = export_files(&file_export, stream, stop, message);
  } else if (format == EXPORT_SQLITE) {
    status = export_table(rows, path, "tokens", row_count, message);
  } else {
    RowStyle style = {stream, .format = format == EXPORT_CSV ? FORMAT_CSV : FORMAT_JSONL};
    status = print_statement(rows, style, stop, row_count, message);
  }
  if (status != STATUS_OK) message_prefix(message, "%s", output_path);
  return status;
}

static Status replace_file(sqlite3_stmt *rows, const char *path, uint64_t *row_count,
                           Message *message) {
  const atomic_bool *stop = signals_install_handlers();
  SCOPED(atomic_file_close) AtomicFile file = {};
  TRY(atomic_file_open(&file, path, message));
  TRY(write_rows(rows, file.stream, file.temporary_path, stop, row_count, message));
  TRY(check_replaceable(rows, path, message)); // it may have changed during the export
  return atomic_file_commit(&file, message);
}

static Status write_output(sqlite3_stmt *rows, uint64_t *row_count, Message *message) {
  bool to_stdout = strcmp(output_path, "-") == 0;
  struct stat existing;
  if (!to_stdout && stat(output_path, &existing) != 0)
    return replace_file(rows, output_path, row_count, message);

  if (!to_stdout && S_ISREG(existing.st_mode)) {
    SCOPED_FREE char *target = realpath(output_path, nullptr); // preserves a symbolic link
    if (!target) return fail_errno(message, output_path);
    TRY(check_replaceable(rows, target, message));
    return replace_file(rows, target, row_count, message);
  }
  if (format == EXPORT_SQLITE)
    return fail(message, STATUS_USAGE, "%s: SQLite needs a regular file", output_path);
  FILE *stream = to_stdout ? stdout : fopen(output_path, "wbe");
  if (!stream) return fail_errno(message, output_path);
  signal(SIGPIPE, SIG_DFL);
  Status status = write_rows(rows, stream, output_path, nullptr, row_count, message);
  if (!to_stdout && fclose(stream) != 0 && status == STATUS_OK)
    return fail_errno(message, output_path);
  return status;
}

static Status run_file_export(Database *database, Message *message) {
  SCOPED(file_rows_close) FileRows rows = {};
  TRY_WITH_PREFIX(file_rows_open(&rows, database, where_clause, message), message, "--where");
  file_export.rows = &rows;
  Status status = write_output(rows.statement, &(uint64_t){0}, message);
  file_export.rows = nullptr;
  TRY(status);
  print_line(stderr, "Exported %s", format_count(file_export.file_count, "file").text);
  if (file_export.base64_count)
    print_line(stderr, "Not UTF-8, and so in content_base64 instead of content: %s",
               format_count(file_export.base64_count, "file").text);
  if (file_export.renamed_count)
    print_line(stderr, "Renamed, since PACKAGE/PATH is not a unique, relative path: %s",
               format_count(file_export.renamed_count, "file").text);
  return STATUS_OK;
}

static Status run_command(CommandContext *, Message *message) {
  TRY(infer_format(message));
  SCOPED(store_close) Database database = {};
  TRY(open_query_database(database_path, &database, message));
  if (exports_files) return run_file_export(&database, message);
  SCOPED_POINTER(sqlite3_finalize) sqlite3_stmt *rows = nullptr;
  TRY_WITH_PREFIX(statement_select_where(database.connection, "tokens", where_clause,
                                         "file_id, seq", &rows, message),
                  message, "--where");
  uint64_t row_count = 0;
  TRY(write_output(rows, &row_count, message));
  print_line(stderr, "Exported %s", format_count(row_count, "token").text);
  return STATUS_OK;
}

const Command EXPORT_COMMAND = {
    .name = "export",
    .summary = "Writes tokens as ordinary rows, or whole files",
    .description =
        "Every column of tokens is written, in the order of file_id and seq: as a plain "
        "SQLite table named tokens, as CSV, or as JSON Lines. Expect about 100 bytes for "
        "each token.\n"
        "With --files, whole files are written, byte for byte: as JSON Lines with the columns of "
        "files and their content, or as a tar of PACKAGE/PATH. A suffix of .gz, .bz2, .xz or .zst "
        "compresses either.\n"
        "The file is written atomically. It replaces any file of that name, except "
        "a database that is not an earlier export, or that has tables of your own.",
    .flags = {FLAGS, DATABASE_FLAGS, JOBS_FLAGS},
    .examples = {{"Every token, for any SQLite client",
                  "lexmill export --format sqlite --out plain.db"},
                 {"The strings, for a spreadsheet",
                  "lexmill export --out strings.csv --where \"kind = 'string'\""},
                 {"The Rust files, as a data set",
                  "lexmill export --files --out rust.jsonl.zst --where \"lang = 'rust'\""}},
    .run = run_command,
};
