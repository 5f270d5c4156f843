// An input is a package name, a newline and an origin. Their version must be a part of one of them.
// Read as a Debian version, the name must fall with a final tilde, and rise with a further
// component.
#include "base/cleanup.h"
#include "base/release.h"
#include "base/version.h"

static int compare_with_suffix(const char *version, const char *suffix, VersionScheme scheme) {
  SCOPED(buffer_free) Buffer extended = {}, key = {}, extended_key = {};
  buffer_printf(&extended, "%s%s", version, suffix);
  version_append_key(&key, version, scheme);
  version_append_key(&extended_key, (const char *)extended.bytes, scheme);
  return version_compare_keys(text_from_buffer(&extended_key), text_from_buffer(&key));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  SCOPED(arena_free) Arena strings = {};
  char *name = arena_copy(&strings, size ? (const char *)bytes : "", size);
  char *origin = strchrnul(name, '\n');
  if (*origin) *origin++ = '\0';
  Release release = release_parse(name, origin, false, &strings);
  if (!release.project) abort();
  if (release.version && !strstr(name, release.version) && !strstr(origin, release.version))
    abort();
  for (VersionScheme scheme = VERSION_GENERIC; scheme <= VERSION_SEMVER; scheme++)
    if (compare_with_suffix(name, "", scheme) != 0) abort();
  if (compare_with_suffix(name, "~", VERSION_DEBIAN) >= 0) abort();
  if (compare_with_suffix(name, ".1", VERSION_DEBIAN) <= 0) abort();
  return 0;
}
