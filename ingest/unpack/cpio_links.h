// Reorders the hard links of a cpio. The newc format stores a file's data with its last name and
// makes the earlier names empty, whereas a MEMBER_HARD_LINK follows its target. A zeroed CpioLinks
// is empty.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "ingest/unpack/container.h"

typedef struct {
  const char *name;
  const char *first_name; // of the same file, which identifies it
  bool has_data;
} CpioLink;

typedef struct {
  CpioLink *links;
  size_t count, capacity, next_index;
  Map data_links; // from `first_name` to the index of the link that has the data
  Arena names;
} CpioLinks;

// Records `member`, a file with several names. If it is empty, cpio_links_next returns it later.
Status cpio_links_add(CpioLinks *links, const Member *member, Message *message);
// Call after the archive's last member. Returns each empty member in turn, then MEMBER_END.
Member cpio_links_next(CpioLinks *links);
void cpio_links_free(CpioLinks *links);
