#include "ingest/unpack/revision.h"

#include "base/cleanup.h"
#include "ingest/sha256.h"

#include <dlfcn.h>
#include <git2.h>

// libgit2 links TLS, SSH and Kerberos, which would add milliseconds to the startup of every
// command, so it is loaded on first use.
#define GIT_FUNCTIONS(X)                                                                           \
  X(error_last);                                                                                   \
  X(libgit2_init);                                                                                 \
  X(libgit2_opts);                                                                                 \
  X(object_free);                                                                                  \
  X(object_id);                                                                                    \
  X(object_peel);                                                                                  \
  X(oid_tostr_s);                                                                                  \
  X(odb_free);                                                                                     \
  X(odb_object_data);                                                                              \
  X(odb_object_free);                                                                              \
  X(odb_object_size);                                                                              \
  X(odb_read);                                                                                     \
  X(odb_read_header);                                                                              \
  X(repository_free);                                                                              \
  X(repository_odb);                                                                               \
  X(repository_open_ext);                                                                          \
  X(revparse_single);                                                                              \
  X(tree_entry_byindex);                                                                           \
  X(tree_entry_filemode);                                                                          \
  X(tree_entry_id);                                                                                \
  X(tree_entry_name);                                                                              \
  X(tree_free);                                                                                    \
  X(tree_lookup)

#define POINTER_TO(function) typeof(&(function))
#define DECLARE(name) POINTER_TO(git_##name) name
static struct {
  GIT_FUNCTIONS(DECLARE);
  bool loaded;
} git;

#define LIBRARY_NAME "libgit2.so." LIBGIT2_SOVERSION

static bool load_symbol(void *library, const char *name, void *pointer) {
  void *address = dlsym(library, name);
  memcpy(pointer, &address, sizeof address);
  return address;
}

static void load_git() {
  void *library = dlopen(LIBRARY_NAME, RTLD_NOW);
  bool found = library;
#define LOAD_SYMBOL(name) found = found && load_symbol(library, "git_" #name, &git.name)
  GIT_FUNCTIONS(LOAD_SYMBOL);
  git.loaded = found && git.libgit2_init() > 0;
  // libgit2 refuses unknown extensions. These do not affect how objects and references are stored.
  static const char *const EXTENSIONS[] = {"noop-v1", "partialclone", "preciousobjects",
                                           "relativeworktrees", "worktreeconfig"};
  if (git.loaded) git.libgit2_opts(GIT_OPT_SET_EXTENSIONS, EXTENSIONS, COUNT_OF(EXTENSIONS));
}

typedef struct {
  git_tree *tree;
  size_t next_index;  // in `tree`
  size_t path_length; // including the final slash
} TreeFrame;

typedef struct {
  Container container;
  UnpackQuota *quota;
  git_repository *repository;
  git_odb *objects;
  TreeFrame *frames; // from the root down to the current member
  size_t depth, frame_capacity;
  Buffer path;
  const git_oid *blob_id;
  git_odb_object *blob; // once it has been read
} RevisionContainer;

static Status fail_git(Message *message, Status status) {
  const git_error *error = git.error_last();
  return fail(message, status, "%s", error ? error->message : "libgit2 failed");
}

static Status enter_tree(RevisionContainer *self, const git_oid *id, Message *message) {
  if (!ARRAY_RESERVE(self->frames, self->frame_capacity, self->depth + 1))
    return fail_no_memory(message);
  TreeFrame *frame = &self->frames[self->depth];
  *frame = (TreeFrame){.path_length = self->path.size};
  if (git.tree_lookup(&frame->tree, self->repository, id) < 0)
    return fail_git(message, STATUS_CORRUPT);
  self->depth++;
  return STATUS_OK;
}

static void describe_member(RevisionContainer *self, git_filemode_t mode, Member *member) {
  *member = (Member){.type = MEMBER_SPECIAL, .name = (const char *)self->path.bytes};
  if (mode != GIT_FILEMODE_BLOB && mode != GIT_FILEMODE_BLOB_EXECUTABLE) return;
  member->type = MEMBER_FILE;
  size_t size = 0;
  git_object_t type;
  if (git.odb_read_header(&size, &type, self->objects, self->blob_id) < 0)
    member->unreadable_reason = "its blob is not in the repository, which may be a partial clone";
  member->size = size;
}

static Status revision_next(Container *container, Member *member, Message *message) {
  RevisionContainer *self = (RevisionContainer *)container;
  git.odb_object_free(take_pointer(&self->blob));
  *member = (Member){.type = MEMBER_END};
  while (self->depth > 0) {
    TreeFrame *frame = &self->frames[self->depth - 1];
    const git_tree_entry *entry = git.tree_entry_byindex(frame->tree, frame->next_index++);
    if (!entry) {
      git.tree_free(self->frames[--self->depth].tree);
      continue;
    }
    git_filemode_t mode = git.tree_entry_filemode(entry);
    self->path.size = frame->path_length;
    buffer_printf(&self->path, mode == GIT_FILEMODE_TREE ? "%s/" : "%s",
                  git.tree_entry_name(entry));
    if (self->path.failed) return fail_no_memory(message);
    // Trees can share subtrees, so a few objects can expand to exponentially many paths. Count each
    // path as a tar header.
    self->quota->decompressed += STREAM_HEAD_BYTES + self->path.size;
    TRY(quota_check(self->quota, 0, message));
    if (mode != GIT_FILEMODE_TREE) {
      self->blob_id = git.tree_entry_id(entry);
      describe_member(self, mode, member);
      break;
    }
    TRY(enter_tree(self, git.tree_entry_id(entry), message));
  }
  return STATUS_OK;
}

static Status revision_read(Container *container, StreamBlock *block, Message *message) {
  RevisionContainer *self = (RevisionContainer *)container;
  *block = (StreamBlock){};
  if (self->blob) return STATUS_OK;
  if (git.odb_read(&self->blob, self->objects, self->blob_id) < 0)
    return fail_git(message, STATUS_CORRUPT);
  *block = (StreamBlock){git.odb_object_data(self->blob), git.odb_object_size(self->blob)};
  return STATUS_OK;
}

static void revision_close(Container *container) {
  RevisionContainer *self = (RevisionContainer *)container;
  git.odb_object_free(self->blob);
  while (self->depth > 0) git.tree_free(self->frames[--self->depth].tree);
  git.odb_free(self->objects);
  git.repository_free(self->repository);
  free(self->frames);
  buffer_free(&self->path);
  free(self);
}

static void free_object(git_object **object) { git.object_free(*object); }

static Status fail_repository(Message *message) {
  Status status = fail_git(message, STATUS_NOT_FOUND);
  const char *kind = strstr(message->text, "extensions.objectformat") ? "SHA-256"
                     : strstr(message->text, "extensions.refstorage") ? "reftable"
                                                                      : nullptr;
  if (!kind) return status;
  return fail(message, STATUS_IO,
              "%s repositories are not supported; pipe `git archive` in as NAME=-", kind);
}

static Status fail_revision(const char *revision, Message *message) {
  Message cause;
  Status status = fail_git(&cause, STATUS_NOT_FOUND);
  bool has_operators = strpbrk(revision, "^~:@") || strstr(revision, "..");
  return fail(message, status, "--rev %s: %s%s", revision, cause.text,
              has_operators ? "; ranges, the index and some other syntax are not supported, so "
                              "pass the one object ID that `git rev-parse` prints"
                            : "");
}

// Returns libgit2's result. It lacks "@" for HEAD before an operator, and ignores `git replace`.
static int resolve_revision(git_repository *repository, const char *revision, git_object **object) {
  bool is_head = revision[0] == '@' && revision[1] && strchr("~^:@", revision[1]);
  SCOPED(buffer_free) Buffer name = {};
  buffer_printf(&name, "%s%s", is_head ? "HEAD" : "", revision + is_head);
  int result =
      name.failed ? GIT_ERROR : git.revparse_single(object, repository, (const char *)name.bytes);
  SCOPED(free_object) git_object *commit = nullptr, *replacement = nullptr;
  if (result < 0 || git.object_peel(&commit, *object, GIT_OBJECT_COMMIT) < 0) return result;
  name.size = 0;
  buffer_printf(&name, "refs/replace/%s", git.oid_tostr_s(git.object_id(commit)));
  if (name.failed) return GIT_ERROR;
  if (git.revparse_single(&replacement, repository, (const char *)name.bytes) == 0) {
    git.object_free(*object);
    *object = take_pointer(&replacement);
  }
  return result;
}

static Status enter_root(RevisionContainer *self, const char *path, Digest *digest,
                         Message *message) {
  unsigned flags = GIT_REPOSITORY_OPEN_NO_SEARCH;
  if (git.repository_open_ext(&self->repository, path, flags, nullptr) < 0 ||
      git.repository_odb(&self->objects, self->repository) < 0)
    return fail_repository(message);
  SCOPED(free_object) git_object *object = nullptr, *tree = nullptr;
  if (resolve_revision(self->repository, self->quota->options->revision, &object) < 0 ||
      git.object_peel(&tree, object, GIT_OBJECT_TREE) < 0)
    return fail_revision(self->quota->options->revision, message);
  *digest = sha256(git.object_id(tree), sizeof(git_oid));
  return enter_tree(self, git.object_id(tree), message);
}

Status revision_open(const char *path, UnpackQuota *quota, Container **container, Digest *tree,
                     Message *message) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_git);
  if (!git.loaded)
    return fail(message, STATUS_IO, "--rev needs " LIBRARY_NAME ", which cannot be loaded");
  RevisionContainer *self = malloc(sizeof *self);
  if (!self) return fail_no_memory(message);
  *self = (RevisionContainer){
      .container = {.next = revision_next, .read = revision_read, .close = revision_close},
      .quota = quota};
  return container_finish_open(&self->container, enter_root(self, path, tree, message), container);
}
