#include "ingest/unpack/cpio_links.h"

#include <stdlib.h>

Status cpio_links_add(CpioLinks *links, const Member *member, Message *message) {
  const char *first_name = member->link_target ? member->link_target : member->name;
  CpioLink link = {arena_copy(&links->names, member->name, strlen(member->name)),
                   arena_copy(&links->names, first_name, strlen(first_name)), member->size > 0};
  if (!link.name || !link.first_name ||
      !ARRAY_RESERVE(links->links, links->capacity, links->count + 1) ||
      (link.has_data && !map_put(&links->data_links, link.first_name, links->count)))
    return fail_no_memory(message);
  links->links[links->count++] = link;
  return STATUS_OK;
}

Member cpio_links_next(CpioLinks *links) {
  while (links->next_index < links->count) {
    const CpioLink *link = &links->links[links->next_index++];
    if (link->has_data) continue;
    size_t target = map_get(&links->data_links, link->first_name);
    if (target == MAP_ABSENT) return (Member){.type = MEMBER_FILE, .name = link->name};
    return (Member){MEMBER_HARD_LINK, link->name, .link_target = links->links[target].name};
  }
  return (Member){.type = MEMBER_END};
}

void cpio_links_free(CpioLinks *links) {
  free(links->links);
  map_free(&links->data_links);
  arena_free(&links->names);
}
