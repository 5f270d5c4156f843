// The tables of a lexmill database, and how their ids relate. schema.c contains the SQL of
// format 1, and migration.c the changes since.
//
// A content is one distinct source, stored once regardless of how many files reference it. Content
// ids ascend in storage order. A segment contains consecutive contents and has the id of the first.
// A file id is derived from its content id, so a scan of files by id visits each segment once, and
// the files of a content or a segment form one id range. Segment and content ids are never reused,
// and the data that they identify is immutable.
#pragma once

#include "store/catalog/database.h"

#define STORE_APPLICATION_ID 0x6C786D6C // "lxml"
#define STORE_FORMAT_VERSION 2

// The maximum number of files per content. It is prime, so that `file_id % 100 = 0` is an unbiased
// sample, and small enough that ids are exact in JSON for up to half a billion contents.
#define FILE_ID_STRIDE 16777213

// For use inside SQL text.
#define SQL_STRIDE SQL_NUMBER(FILE_ID_STRIDE)
#define SQL_NUMBER(number) SQL_QUOTE(number)
#define SQL_QUOTE(text) #text

static inline int64_t get_content_id(int64_t file_id) { return file_id / FILE_ID_STRIDE; }
static inline int64_t get_first_file_id(int64_t content) { return content * FILE_ID_STRIDE; }

// Creates the tables in an empty database.
Status schema_create(Database *database, Message *message);

// Fails with STATUS_CORRUPT unless `application_id` and `version` identify a supported format.
Status schema_check_format(int64_t application_id, int64_t version, Message *message);

// Calls schema_check_format for the main database of an open connection.
Status schema_check(Database *database, Message *message);

// The problem of a package that `remove` deletes in several transactions, until the last one.
#define CODE_PARTLY_REMOVED "partly_removed"
// Like schema_check, and fails if a package is partly removed, since it would read as a whole one.
Status schema_check_readable(Database *database, Message *message);
