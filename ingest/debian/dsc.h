// Parses a Debian source control file (.dsc), which lists the parts of a source package with their
// checksums. An OpenPGP signature is skipped, not verified.
//
//   SCOPED(dsc_free) Dsc dsc = {};
//   TRY(dsc_read("zlib_1.3-1.dsc", options, &dsc, message));
//   for (size_t i = 0; i < dsc.part_count; i++) ... dsc.parts[i].path ...
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "ingest/options.h"

typedef enum { CHECKSUM_SHA256, CHECKSUM_SHA1, CHECKSUM_MD5, CHECKSUM_KIND_COUNT } ChecksumKind;

typedef struct {
  const char *name; // has no slash
  const char *path; // in the directory of the .dsc
  uint64_t size;
  const char *checksums[CHECKSUM_KIND_COUNT]; // hexadecimal; at least one is not null
} DscPart;

typedef struct {
  const char *format, *source, *version;
  DscPart *parts;
  size_t part_count, part_capacity;
  Map part_indexes; // by name
  Arena strings;
} Dsc;

// Parses `text`, the content of the file at `path`, into the zeroed `dsc`. After a failure, `dsc`
// has the parts that precede the error, and must still be freed.
Status dsc_parse(const char *text, const char *path, Dsc *dsc, Message *message);
Status dsc_read(const char *path, const IngestOptions *options, Dsc *dsc, Message *message);
void dsc_free(Dsc *dsc);

// Returns true if `head`, the first bytes of a file, starts a .dsc.
bool has_dsc_header(Text head);

// Returns true if `path` ends in .dsc, and either its name has the form SOURCE_VERSION.dsc or its
// content is a .dsc. Other tools, such as EDK II, use the same suffix.
bool is_dsc_file(const char *path);
