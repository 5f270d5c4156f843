#include "base/directory_walk.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <fcntl.h>

typedef struct {
  const char *root;
  int root_descriptor;
  unsigned flags;
  WalkVisitor *visit;
  void *context;
  Buffer path;          // of the current entry, NUL-terminated
  size_t prefix_length; // of the root and its '/' in `path`
} DirectoryWalk;

// The chain from an entry up to the root, for cycle detection.
typedef struct WalkNode {
  struct stat status;
  const struct WalkNode *parent;
} WalkNode;

static bool is_cycle(const WalkNode *node) {
  for (const WalkNode *ancestor = node->parent; ancestor; ancestor = ancestor->parent)
    if (ancestor->status.st_dev == node->status.st_dev &&
        ancestor->status.st_ino == node->status.st_ino)
      return true;
  return false;
}

static bool is_skipped(const char *name, unsigned flags) {
  return name[0] == '.' && (flags & WALK_SKIP_HIDDEN || !name[1] || strcmp(name, "..") == 0 ||
                            strcmp(name, ".git") == 0);
}

// alphasort would depend on the locale.
static int compare_names(const struct dirent **a, const struct dirent **b) {
  return strcmp((*a)->d_name, (*b)->d_name);
}

// Returns 0 or the errno. A link that cannot be followed is reported as a link.
static int stat_entry(const DirectoryWalk *walk, const char *path, struct stat *status) {
  if (walk->flags & WALK_FOLLOW_LINKS && !fstatat(walk->root_descriptor, path, status, 0)) return 0;
  return fstatat(walk->root_descriptor, path, status, AT_SYMLINK_NOFOLLOW) ? errno : 0;
}

static bool is_cache_directory(const DirectoryWalk *walk, const char *path,
                               struct dirent *const *children, int count) {
  const char *slash = strrchr(path, '/');
  if (strcmp(slash ? slash + 1 : path, ".pc") == 0) return true;
  int index = 0;
  while (index < count && strcmp(children[index]->d_name, CACHE_TAG_NAME) != 0) index++;
  if (index == count) return false;
  SCOPED_CLOSE int directory = openat(walk->root_descriptor, path, O_PATH | O_CLOEXEC);
  if (directory < 0) return false;
  SCOPED_CLOSE int tag = openat(directory, CACHE_TAG_NAME, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  char signature[sizeof CACHE_TAG_SIGNATURE] = "";
  return tag >= 0 && read(tag, signature, sizeof signature - 1) > 0 &&
         memcmp(signature, CACHE_TAG_SIGNATURE, sizeof signature) == 0;
}

// Visits walk->path, recursively if it is a directory. `parent` is null for the root.
static Status walk_path(DirectoryWalk *walk, unsigned type, const WalkNode *parent,
                        Message *message) {
  if (walk->path.failed) return fail_no_memory(message);
  const char *path = (const char *)walk->path.bytes;
  WalkNode node = {.parent = parent};
  WalkEntry entry = {path, parent ? path + walk->prefix_length : ".", type, 0, &node.status};
  bool needs_status = walk->flags & (WALK_STAT | WALK_FOLLOW_LINKS);
  if (needs_status || type == DT_UNKNOWN) {
    int error = stat_entry(walk, entry.relative_path, &node.status);
    entry.type = error ? DT_REG : IFTODT(node.status.st_mode);
    if (needs_status) entry.error = error;
  }
  struct dirent **children = nullptr;
  int count = -1;
  if (entry.type == DT_DIR) {
    if (walk->flags & WALK_FOLLOW_LINKS && is_cycle(&node)) return STATUS_OK;
    count =
        scandirat(walk->root_descriptor, entry.relative_path, &children, nullptr, compare_names);
    if (count < 0) entry.error = errno;
  }
  if (count < 0 && parent) return walk->visit(walk->context, &entry, message);
  if (count < 0) return fail(message, STATUS_IO, "%s: %s", walk->root, strerror(entry.error));

  size_t length = walk->path.size;
  bool is_cache = parent && walk->flags & WALK_SKIP_CACHES &&
                  is_cache_directory(walk, entry.relative_path, children, count);
  Status status = is_cache ? walk->visit(walk->context, &entry, message) : STATUS_OK;
  for (int i = 0; i < count; i++) {
    if (status == STATUS_OK && !is_cache && !is_skipped(children[i]->d_name, walk->flags)) {
      walk->path.size = length;
      if (parent) buffer_append(&walk->path, "/", 1);
      buffer_append(&walk->path, children[i]->d_name, strlen(children[i]->d_name) + 1);
      walk->path.size--;
      status = walk_path(walk, children[i]->d_type, &node, message);
    }
    free(children[i]);
  }
  free(children);
  return status;
}

Status directory_walk(const char *root, unsigned flags, WalkVisitor *visit, void *context,
                      Message *message) {
  SCOPED_CLOSE int descriptor = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return fail_errno(message, root);
  DirectoryWalk walk = {root, descriptor, flags, visit, context, {}, 0};
  buffer_printf(&walk.path, "%s%s", root, root[strlen(root) - 1] == '/' ? "" : "/");
  walk.prefix_length = walk.path.size;
  Status status = walk_path(&walk, DT_DIR, nullptr, message);
  buffer_free(&walk.path);
  return status;
}
