// A sequence of members: an archive, a directory, a git revision, or a single source.
#pragma once

#include "ingest/unpack/quota.h"
#include "ingest/unpack/stream.h"

typedef enum {
  MEMBER_END, // no more members, and the container passed its integrity checks
  MEMBER_FILE,
  MEMBER_HARD_LINK,
  MEMBER_SPECIAL,      // a symbolic link, a device, a submodule
  MEMBER_INACCESSIBLE, // may contain sources, but cannot be accessed
  MEMBER_RESTART,      // retracts all earlier members; only from an input's root container
} MemberType;

// Directories are not reported. The strings are valid until the next call of `next`.
typedef struct {
  MemberType type;
  const char *name;
  const char *link_target;
  const char *unreadable_reason;    // why its data cannot be read, or null
  uint64_t size;                    // 0 if unknown
  uint64_t skip_cost;               // bytes that must be decompressed even to skip it
  bool essential;                   // a nested archive whose failure fails its container
  const char *symbolic_link_target; // of a MEMBER_SPECIAL in a tar, or null
} Member;

// The base struct: the first member of each container implementation.
typedef struct Container Container;
struct Container {
  Status (*next)(Container *container, Member *member, Message *message);
  // Reads the current member's next block, which is empty at the end of the member.
  Status (*read)(Container *container, StreamBlock *block, Message *message);
  // Optional, thread-safe random access to member `name`; `bytes` has capacity `size` + 1. If it is
  // set, member names are valid until the container is closed.
  Status (*fetch)(const Container *container, const char *name, uint8_t *bytes, size_t size,
                  Message *message);
  void (*close)(Container *container);
  bool locates_errors; // a failure of `next` names its cause, and not a position among the members
};

// Completes an open function: stores `self` in `container` if `status` is OK, or else closes it.
static inline Status container_finish_open(Container *self, Status status, Container **container) {
  if (status == STATUS_OK)
    *container = self;
  else
    self->close(self);
  return status;
}

// Detects the format of `stream` from its content, and opens it. `name` is used only if it is not
// an archive, and must then be the name of a source. `stream` must outlive the container.
Status container_open(ByteStream *stream, const char *name, UnpackQuota *quota,
                      Container **container, Message *message);

// Like container_open, but also accepts a data set. It then sets `rows` to the decompressed
// content, which the container owns, and the container has no members. Otherwise `rows` is null.
Status container_open_input(ByteStream *stream, const char *name, UnpackQuota *quota,
                            Container **container, ByteStream **rows, Message *message);
