// Assigns each part of a source package its role, and each tarball member its unpacked path.
#pragma once

#include "ingest/debian/dsc.h"

typedef struct {
  const DscPart *part;
  const char *directory; // into which it unpacks: "COMPONENT/", or empty
  // dpkg-source removes the top directory of a tarball whose members are all inside it. This is
  // that directory with its slash, or empty, according to the members seen so far; null before the
  // first.
  const char *top_directory;
} LayoutTarball;

typedef struct {
  const char *root;        // "SOURCE-UPSTREAM_VERSION/", which dpkg-source creates
  LayoutTarball *tarballs; // the main one, the components, and then any .debian.tar
  size_t tarball_count;
  const DscPart *debian_tarball, *diff; // may be null
  Map debian_paths;                     // the members of `debian_tarball`; set by the caller
  Map components;                       // by `directory`
  Arena strings;
} PackageLayout;

// `layout` must be zeroed, and freed even after a failure. `dsc` must outlive it.
Status layout_create(const Dsc *dsc, PackageLayout *layout, Message *message);
void layout_free(PackageLayout *layout);

// Updates tarball->top_directory for member `name`. Sets `has_changed` if that changes the paths of
// the earlier members.
Status layout_add_member(PackageLayout *layout, LayoutTarball *tarball, const char *name,
                         bool *has_changed, Message *message);

// Replaces the content of `path` with the path of member `name`, relative to `root`. A member that
// dpkg-source discards or overwrites gets a path that starts with a slash.
Status layout_get_path(const PackageLayout *layout, const LayoutTarball *tarball, const char *name,
                       Buffer *path, Message *message);
