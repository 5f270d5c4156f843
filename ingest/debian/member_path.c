#include "ingest/debian/member_path.h"

Status normalize_member_path(Text path, Buffer *normalized, Message *message) {
  normalized->size = 0;
  for (size_t start = 0, end = 0; start < path.size; start = ++end) {
    while (end < path.size && path.bytes[end] != '/') end++;
    Text component = {path.bytes + start, end - start};
    if (text_equal(component, text_from_string("..")))
      return fail(message, STATUS_CORRUPT, "the path %.*s has a '..' component", (int)path.size,
                  (const char *)path.bytes);
    if (component.size == 0 || text_equal(component, text_from_string("."))) continue;
    if (normalized->size) buffer_append_string(normalized, "/");
    buffer_append(normalized, component.bytes, component.size);
  }
  buffer_printf(normalized, "%s", "");
  return normalized->failed ? fail_no_memory(message) : STATUS_OK;
}
