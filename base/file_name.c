#include "base/file_name.h"

#include <string.h>
#include <strings.h>

// The last two cannot be unpacked. They are listed so that they are reported, not ignored.
const char *const ARCHIVE_EXTENSIONS[] = {
    "tar",      "tar.gz",  "tar.bz2",  "tar.xz", "tar.zst", "tar.zstd", "tar.lz", "tar.lzma",
    "tar.lz4",  "tgz",     "tbz",      "tbz2",   "txz",     "tzst",     "tlz",    "crate",
    "zip",      "7z",      "deb",      "udeb",   "src.rpm", "rpm",      "cpio",   "cpio.gz",
    "cpio.bz2", "cpio.xz", "cpio.zst", "tar.z",  "tar.lzo", nullptr};
const char *const COMPRESSION_EXTENSIONS[] = {"gz", "bz2",  "xz",  "zst",
                                              "lz", "lzma", "lz4", nullptr};
const char *const CXX_EXTENSIONS[] = {"cc", "cpp", "cxx", "c++", "hh", "hpp", "hxx", nullptr};

bool has_extension(const char *name, size_t length, const char *extension, size_t size) {
  return length > size && name[length - size - 1] == '.' &&
         strncasecmp(name + length - size, extension, size) == 0;
}

size_t get_suffix_length(const char *name, size_t length, const char *const *extensions) {
  for (; *extensions; extensions++) {
    size_t size = strlen(*extensions);
    if (has_extension(name, length, *extensions, size)) return size + 1;
  }
  return 0;
}

static const char *const JSON_LINES_EXTENSIONS[] = {"jsonl", "ndjson", nullptr};

bool path_is_json_lines(const char *path) {
  size_t length = strlen(path);
  length -= get_suffix_length(path, length, COMPRESSION_EXTENSIONS);
  return get_suffix_length(path, length, JSON_LINES_EXTENSIONS) > 0;
}

size_t path_get_stem_length(const char *name) {
  size_t length = strlen(name);
  size_t suffix = get_suffix_length(name, length, ARCHIVE_EXTENSIONS);
  if (!suffix) suffix = get_suffix_length(name, length, COMPRESSION_EXTENSIONS);
  if (!suffix) suffix = get_suffix_length(name, length, (const char *[]){"dsc", nullptr});
  if (path_is_json_lines(name))
    suffix += get_suffix_length(name, length - suffix, JSON_LINES_EXTENSIONS);
  return suffix < length ? length - suffix : length;
}

const char *path_get_basename(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}
