// Reads an input as a Cargo.toml, a source and a path. Every result must be within its range.
#include "base/cleanup.h"
#include "ingest/classify/dialect.h"
#include "ingest/classify/editions.h"
#include "ingest/classify/path_classes.h"
#include "ingest/classify/preamble.h"

static void check_slice(Text slice, Text text) {
  if (slice.size && (slice.bytes < text.bytes || slice.bytes + slice.size > text.bytes + text.size))
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  Text text = {bytes, size};
  CargoManifest manifest = cargo_manifest_parse(text);
  check_slice(manifest.workspace_path, text);
  SCOPED(edition_index_free) EditionIndex index = {};
  if (!edition_index_add(&index, text_from_string(""), manifest) ||
      !edition_index_add(&index, text_from_string("a/b/"), manifest))
    abort();
  unsigned edition = edition_index_find(&index, text_from_string("a/b/src/"));
  if (edition && (edition < FIRST_EDITION || edition > LAST_EDITION)) abort();

  check_slice(preamble_parse(text).license, text);
  if (detect_dialect("a.h", text) == DIALECT_NONE) abort();
  if ((classify_directory(text) | classify_file_name(text)) >> DIALECT_SHIFT) abort();
  if (is_in_release_directory(text) && size < strlen("a-1.2.3")) abort();
  return 0;
}
