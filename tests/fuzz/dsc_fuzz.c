// A .dsc must be rejected as corrupt, or name only files in its own directory and unpack to one.
#include "base/cleanup.h"
#include "ingest/debian/layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  (void)has_dsc_header((Text){bytes, size});
  SCOPED_FREE char *text = strndup((const char *)bytes, size);
  SCOPED(dsc_free) Dsc dsc = {};
  SCOPED(layout_free) PackageLayout layout = {};
  Message message;
  if (!text) return 0;
  Status status = dsc_parse(text, "pool/a.dsc", &dsc, &message);
  if (status != STATUS_OK && status != STATUS_CORRUPT) abort();
  for (size_t i = 0; i < dsc.part_count; i++)
    if (strrchr(dsc.parts[i].path, '/') != dsc.parts[i].path + strlen("pool")) abort();
  if (status != STATUS_OK || layout_create(&dsc, &layout, &message) != STATUS_OK) return 0;
  if (strcspn(layout.root, "/") != strlen(layout.root) - 1) abort();
  for (size_t i = 0; i < layout.tarball_count; i++)
    if (!layout.tarballs[i].part) abort();
  return 0;
}
