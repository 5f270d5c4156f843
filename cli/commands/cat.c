#include "base/cleanup.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "ingest/paths.h"
#include "store/catalog/open.h"
#include "store/catalog/reader.h"

// Finds the file named `package/path`. Either part may contain slashes.
static Status find_joined_path(Database *database, char *name, int64_t *file_id, Message *message) {
  Status status =
      fail(message, STATUS_NOT_FOUND, "%s does not start with a package's name and /", name);
  for (char *slash = strchr(name, '/'); slash && status == STATUS_NOT_FOUND;
       slash = strchr(slash + 1, '/')) {
    int64_t package_id;
    *slash = '\0';
    TRY(QUERY_INTEGER(database, &package_id, message, SQL_PACKAGE_ID, sql_text(name)));
    if (package_id) status = store_find_file(database, name, slash + 1, file_id, message);
    *slash = '/';
  }
  return status;
}

static Status read_stored_file(StringList operands, Buffer *bytes, Message *message) {
  SCOPED(store_close) Database database = {};
  TRY(store_open(database_path, &database, message));
  SCOPED(buffer_free) Buffer package = {}, path = {};
  path_escape(&package, operands.items[0]);
  if (operands.count > 1) path_escape(&path, operands.items[1]);
  if (package.failed || path.failed) return fail_no_memory(message);
  TRY(database_execute_script(&database, "BEGIN", message));
  int64_t file_id = 0;
  TRY(operands.count > 1
          ? store_find_file(&database, (char *)package.bytes, (char *)path.bytes, &file_id, message)
          : find_joined_path(&database, (char *)package.bytes, &file_id, message));
  SCOPED(segment_free) Segment segment = {};
  return store_read_file(&database, file_id, &segment, bytes, message);
}

// Prints `file` with all control characters escaped, except tabs and line terminators.
static void print_for_terminal(const Buffer *file) {
  size_t start = 0;
  for (size_t offset = 0; offset < file->size; offset++) {
    uint8_t byte = file->bytes[offset];
    bool before_newline = offset + 1 < file->size && file->bytes[offset + 1] == '\n';
    if (byte != '\t' && byte != '\n' && !(byte == '\r' && before_newline)) continue;
    print_escaped(stdout, file->bytes + start, offset - start);
    putchar(byte);
    start = offset + 1;
  }
  print_escaped(stdout, file->bytes + start, file->size - start);
}

static Status run_command(CommandContext *context, Message *message) {
  SCOPED(buffer_free) Buffer file = {};
  TRY(read_stored_file(context->operands, &file, message));
  if (file.size && isatty(STDOUT_FILENO))
    print_for_terminal(&file);
  else if (file.size)
    fwrite(file.bytes, 1, file.size, stdout);
  return STATUS_OK;
}

const Command CAT_COMMAND = {
    .name = "cat",
    .operands = {"PACKAGE[/PATH] [PATH]", .min_count = 1, .max_count = 2},
    .summary = "Prints a stored file, byte for byte",
    .description =
        "PACKAGE and PATH are as in the table `files`, either as two arguments or joined by a "
        "slash, as `search` prints them. Control characters are escaped "
        "on a terminal; a pipe or a file receives the exact bytes.",
    .flags = {DATABASE_FLAGS},
    .examples = {{"A file of an archive", "lexmill cat zlib-1.3.1 zlib-1.3.1/inflate.c | less"}},
    .run = run_command,
};
