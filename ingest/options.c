#include "ingest/options.h"

#include "base/batch.h"
#include "ingest/classify/classifier.h"
#include "ingest/encoding.h"
#include "ingest/paths.h"
#include "ingest/sha256.h"

Status ingest_options_check(const IngestOptions *options, Message *message) {
  for (size_t i = 0; i < options->language_count; i++) {
    const char *extension;
    size_t length;
    Language language;
    if (!language_rule_parse(options->languages[i], &extension, &length, &language))
      return fail(message, STATUS_USAGE, "--lang %s: expected EXT=c or EXT=rust, such as inc=c",
                  options->languages[i]);
  }
  if (options->encoding && !encoding_exists(options->encoding))
    return fail(message, STATUS_USAGE, "--encoding %s: unknown; `iconv -l` lists the names",
                options->encoding);
  if (options->max_file_size > BATCH_MAX_SOURCE)
    return fail(message, STATUS_USAGE, "--max-file-size can be at most %d MB",
                BATCH_MAX_SOURCE >> 20);
  if (options->max_nesting > MAX_ARCHIVE_NESTING)
    return fail(message, STATUS_USAGE, "--max-nesting can be at most %d", MAX_ARCHIVE_NESTING);
  return STATUS_OK;
}

static void hash_strings(Sha256 *hash, const char *const *strings, size_t count) {
  sha256_add_number(hash, count);
  for (size_t i = 0; i < count; i++) sha256_add_field(hash, strings[i], strlen(strings[i]));
}

Digest ingest_options_hash(const IngestOptions *options) {
  Sha256 hash = sha256_begin();
  sha256_add_number(&hash, LEXER_VERSION);
  sha256_add_number(&hash, CLASSIFIER_VERSION);
  hash_strings(&hash, options->excludes, options->exclude_count);
  hash_strings(&hash, options->languages, options->language_count);
  hash_strings(&hash, &options->encoding, options->encoding ? 1 : 0);
  sha256_add_number(&hash, options->max_file_size);
  sha256_add_number(&hash, options->max_unpacked);
  sha256_add_number(&hash, options->max_nesting);
  sha256_add_number(&hash, options->no_default_excludes);
  const char *const columns[] = {options->content_column, options->path_column,
                                 options->package_column};
  for (size_t i = 0; i < COUNT_OF(columns); i++)
    hash_strings(&hash, &columns[i], columns[i] ? 1 : 0);
  return sha256_end(&hash);
}
