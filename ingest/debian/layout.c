#include "ingest/debian/layout.h"

#include "base/cleanup.h"

#include <fnmatch.h>

static bool matches_glob(const char *glob, const char *name) { return fnmatch(glob, name, 0) == 0; }

static Status add_component(PackageLayout *layout, const DscPart *part, const char *component,
                            Message *message) {
  const char *directory =
      arena_printf(&layout->strings, "%.*s/", (int)strcspn(component, "."), component);
  if (!directory) return fail_no_memory(message);
  if (*directory == '/' || map_get(&layout->components, directory) != MAP_ABSENT)
    return fail(message, STATUS_CORRUPT, "%s has an empty or duplicate component name", part->name);
  layout->tarballs[layout->tarball_count++] = (LayoutTarball){.part = part, .directory = directory};
  return map_put(&layout->components, directory, 0) ? STATUS_OK : fail_no_memory(message);
}

static Status assign_role(PackageLayout *layout, const Dsc *dsc, const DscPart *part,
                          Message *message) {
  const char *name = part->name;
  if (matches_glob("*.tar.*.asc", name)) return STATUS_OK;
  bool is_quilt = strcmp(dsc->format, "3.0 (quilt)") == 0;
  const DscPart **role = nullptr;
  if (strcmp(dsc->format, "1.0") == 0 && matches_glob("*.diff.gz", name))
    role = &layout->diff;
  else if (matches_glob(is_quilt ? "*.orig.tar.*" : "*.tar.*", name))
    role = &layout->tarballs[0].part;
  else if (is_quilt && matches_glob("*.debian.tar.*", name))
    role = &layout->debian_tarball;
  else if (is_quilt && matches_glob("*.orig-*.tar.*", name))
    return add_component(layout, part, strstr(name, ".orig-") + strlen(".orig-"), message);
  if (!role || *role)
    return fail(message, STATUS_CORRUPT, "%s is not a valid part of this package in format %s",
                name, dsc->format);
  *role = part;
  return STATUS_OK;
}

Status layout_create(const Dsc *dsc, PackageLayout *layout, Message *message) {
  bool is_quilt = strcmp(dsc->format, "3.0 (quilt)") == 0;
  bool is_native = strcmp(dsc->format, "3.0 (native)") == 0;
  if (!is_quilt && !is_native && strcmp(dsc->format, "1.0") != 0)
    return fail(message, STATUS_IO,
                "source format %s is not supported; unpack it with dpkg-source -x", dsc->format);
  const char *colon = strchr(dsc->version, ':'), *upstream = colon ? colon + 1 : dsc->version;
  const char *hyphen = strrchr(upstream, '-');
  layout->root = arena_printf(&layout->strings, "%s-%.*s/", dsc->source,
                              hyphen ? (int)(hyphen - upstream) : (int)strlen(upstream), upstream);
  layout->tarballs = calloc(dsc->part_count + 1, sizeof *layout->tarballs);
  if (!layout->root || !layout->tarballs) return fail_no_memory(message);
  layout->tarballs[layout->tarball_count++].directory = "";
  for (size_t i = 0; i < dsc->part_count; i++)
    TRY(assign_role(layout, dsc, &dsc->parts[i], message));
  if (!layout->tarballs[0].part || (is_quilt && !layout->debian_tarball))
    return fail(message, STATUS_CORRUPT, "the .dsc lists no %s tarball",
                layout->tarballs[0].part ? ".debian" : "main");
  if (is_quilt)
    layout->tarballs[layout->tarball_count++] = (LayoutTarball){layout->debian_tarball, "", ""};
  return STATUS_OK;
}

void layout_free(PackageLayout *layout) {
  free(layout->tarballs);
  map_free(&layout->debian_paths);
  map_free(&layout->components);
  arena_free(&layout->strings);
}

static bool has_prefix(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

// Returns the length of the first component of `path` with its slash, or 0 if it has no slash.
static size_t get_top_directory_length(const char *path) {
  size_t length = strcspn(path, "/");
  return path[length] ? length + 1 : 0;
}

static bool is_quilt_upstream(const PackageLayout *layout, const LayoutTarball *tarball) {
  return layout->debian_tarball && tarball == layout->tarballs;
}

Status layout_add_member(PackageLayout *layout, LayoutTarball *tarball, const char *name,
                         bool *has_changed, Message *message) {
  *has_changed = false;
  if (is_quilt_upstream(layout, tarball) && has_prefix(name, ".pc/")) return STATUS_OK;
  if (!tarball->top_directory)
    tarball->top_directory = arena_copy(&layout->strings, name, get_top_directory_length(name));
  if (!tarball->top_directory) return fail_no_memory(message);
  *has_changed = !has_prefix(name, tarball->top_directory);
  if (*has_changed) tarball->top_directory = "";
  return STATUS_OK;
}

static bool is_discarded(const PackageLayout *layout, const LayoutTarball *tarball, char *path) {
  if (!layout->debian_tarball || tarball->part == layout->debian_tarball) return false;
  if (has_prefix(path, "debian/") || map_get(&layout->debian_paths, path) != MAP_ABSENT)
    return true;
  if (!is_quilt_upstream(layout, tarball)) return false;
  size_t length = get_top_directory_length(path);
  char saved = path[length];
  path[length] = '\0';
  bool is_replaced = strcmp(path, ".pc/") == 0 || map_get(&layout->components, path) != MAP_ABSENT;
  path[length] = saved;
  return is_replaced;
}

Status layout_get_path(const PackageLayout *layout, const LayoutTarball *tarball, const char *name,
                       Buffer *path, Message *message) {
  const char *top_directory = tarball->top_directory ? tarball->top_directory : "";
  const char *suffix = name + (has_prefix(name, top_directory) ? strlen(top_directory) : 0);
  path->size = 0;
  buffer_printf(path, "%s%s", tarball->directory, suffix);
  if (!path->failed && is_discarded(layout, tarball, (char *)path->bytes)) {
    path->size = 0;
    buffer_printf(path, "/%s/%s", tarball->part->name, name);
  }
  return path->failed ? fail_no_memory(message) : STATUS_OK;
}
