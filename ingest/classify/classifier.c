#include "ingest/classify/classifier.h"

#include "base/cleanup.h"
#include "ingest/classify/dialect.h"
#include "ingest/classify/path_classes.h"
#include "ingest/classify/preamble.h"
#include "ingest/classify/vendored_directories.h"
#include "ingest/paths.h"

void classifier_free(Classifier *classifier) {
  edition_index_free(&classifier->editions);
  pthread_mutex_destroy(&classifier->lock);
  text_set_free(&classifier->license_texts);
  free(classifier->licenses);
  arena_free(&classifier->strings);
  buffer_free(&classifier->top_directory);
}

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

void classifier_add_archive_member(Classifier *classifier, const char *path) {
  Buffer *top = &classifier->top_directory;
  if (classifier->has_members && (!top->size || starts_with(path, (const char *)top->bytes)))
    return;
  // Archivers add this metadata beside the top directory.
  if (starts_with(path, "._") || starts_with(path, "__MACOSX/") || strcmp(path, ".DS_Store") == 0 ||
      strcmp(path, "pax_global_header") == 0)
    return;
  const char *slash = classifier->has_members ? nullptr : strchr(path, '/');
  top->size = 0;
  if (slash) buffer_printf(top, "%.*s", (int)(slash + 1 - path), path);
  classifier->has_members = true;
}

void classifier_forget_members(Classifier *classifier) {
  text_set_clear(&classifier->editions.directories);
  classifier->top_directory.size = 0;
  classifier->has_members = false;
}

static Status set_license(Classifier *classifier, Text license, FileClasses *classes,
                          Message *message) {
  uint32_t hash = text_set_hash(license);
  SCOPED_LOCK(&classifier->lock);
  size_t index = text_set_add(&classifier->license_texts, license, hash);
  if (index == TEXT_ABSENT) return fail_no_memory(message);
  if (index >= MAX_LICENSE_INDEX)
    return fail(message, STATUS_LIMIT, "it has more than %d distinct licenses", MAX_LICENSE_INDEX);
  *classes = classes_set_license(*classes, (uint32_t)index + 1);
  return STATUS_OK;
}

Status classifier_classify_source(Classifier *classifier, Source *source, Message *message) {
  Text text = {source->text, source->text_size};
  Preamble preamble = preamble_parse(text);
  source->classes = preamble.is_generated ? FILE_GENERATED : 0;
  Text code = {text.bytes + preamble.code_offset, text.size - preamble.code_offset};
  if (source->language == LANGUAGE_C)
    source->classes |= (FileClasses)detect_dialect(source->path, code) << DIALECT_SHIFT;
  if (!preamble.license.size) return STATUS_OK;
  return set_license(classifier, preamble.license, &source->classes, message);
}

Status classifier_import_classes(Classifier *classifier, const Classifier *origin,
                                 FileClasses *classes, Message *message) {
  uint32_t index = classes_get_license(*classes);
  if (!index) return STATUS_OK;
  return set_license(classifier, text_set_get(&origin->license_texts, index - 1), classes, message);
}

static Status list_licenses(Classifier *classifier, ReadResult *result, Message *message) {
  size_t count = result->license_count = classifier->license_texts.count;
  result->licenses = classifier->licenses = calloc(count + 1, sizeof *classifier->licenses);
  if (!result->licenses) return fail_no_memory(message);
  for (size_t i = 0; i < count; i++) {
    Text license = text_set_get(&classifier->license_texts, i);
    classifier->licenses[i] = arena_copy(&classifier->strings, license.bytes, license.size);
    if (!classifier->licenses[i]) return fail_no_memory(message);
  }
  return STATUS_OK;
}

Status classifier_finish(Classifier *classifier, ReadResult *result, Message *message) {
  Buffer *top = &classifier->top_directory;
  if (top->failed) return fail_no_memory(message);
  // A source named like metadata may lie outside the top directory.
  for (size_t i = 0; i < result->file_count && top->size; i++)
    if (strncmp(result->files[i].path, (const char *)top->bytes, top->size) != 0) top->size = 0;
  result->path_prefix = top->size ? (const char *)top->bytes : "";

  SCOPED(vendored_directories_free) VendoredDirectories vendored = {};
  if (!vendored_directories_find(&vendored, result, &classifier->editions))
    return fail_no_memory(message);
  Text directory = {};
  FileClasses directory_classes = 0;
  unsigned edition = 0;
  for (size_t i = 0; i < result->file_count; i++) {
    PackageFile *file = &result->files[i];
    Text parent = get_directory(file->path);
    if (i == 0 || !text_equal(parent, directory)) {
      directory = parent;
      Text relative_directory = get_directory(file->path + top->size);
      directory_classes = classify_directory(relative_directory);
      if (vendored_directories_contain(&vendored, parent)) directory_classes |= FILE_VENDORED;
      edition = edition_index_find(&classifier->editions, parent);
    }
    file->classes |=
        directory_classes | classify_file_name(text_from_string(file->path + parent.size));
    if (file->language == LANGUAGE_RUST && edition)
      file->classes |= (edition - EDITION_BASE) << DIALECT_SHIFT;
  }
  return list_licenses(classifier, result, message);
}
