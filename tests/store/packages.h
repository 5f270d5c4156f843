// Stores packages of C files through the writer, without the pipeline, and queries the result.
//
//   Writer *writer = open_writer("a.db");
//   ADD_PACKAGE(writer, "zlib", {"a.c", "int a;"}, {"b.c", "int b;"});
//   finish_writer(writer);
//   ASSERT_ROWS("a.db", "SELECT count(*) FROM files", "2");
#pragma once

#include "store/write/writer.h"
#include "tests/support/shell.h"

typedef struct {
  const char *path, *text;
} TestFile;

Writer *open_writer(const char *path);
void finish_writer(Writer *writer);

Digest compute_text_key(const char *text);

// `files` is terminated by an element with a null path. The new contents form one batch, and
// `*lexed_count` receives their number.
Status add_contents(Writer *writer, const TestFile *files, size_t *lexed_count);
Status publish_files(Writer *writer, const char *name, const TestFile *files);
// Calls add_contents and publish_files. Returns the number of files lexed.
size_t add_package(Writer *writer, const char *name, const TestFile *files);
#define FILES(...) ((const TestFile[]){__VA_ARGS__, {nullptr, nullptr}})
#define ADD_PACKAGE(writer, name, ...) add_package(writer, name, FILES(__VA_ARGS__))

// Returns `size` bytes of poorly compressible source text. The caller frees it.
char *generate_source_text(uint64_t seed, size_t size);

// Returns the result of `sql`, with columns separated by "|" and rows by " ". The text is valid
// until the next call.
const char *fetch_rows_as_text(const char *path, const char *sql);
#define ASSERT_ROWS(path, sql, expected) ck_assert_str_eq(fetch_rows_as_text(path, sql), expected)

// Executes `sql` directly on the database at `path`, bypassing the writer's invariants.
void execute_raw_sql(const char *path, const char *sql);

// Reads a stored file. `*text` is valid until the next call.
Status read_stored(const char *path, const char *package, const char *file, const char **text);
void assert_stored(const char *path, const char *package, const char *file, const char *expected);

size_t stat_file_size(const char *path);
