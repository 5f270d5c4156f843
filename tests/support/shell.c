#include "tests/support/shell.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PRELUDE "set -o pipefail; PATH='" BINARY_DIR "':$PATH; SOURCE_DIR='" SOURCE_DIR "'; "

ShellResult shell;
static char *temporary_directory;

void enter_temporary_directory() {
  const char *parent = getenv("TMPDIR");
  ck_assert_int_gt(
      asprintf(&temporary_directory, "%s/lexmill-test-XXXXXX", parent ? parent : "/tmp"), 0);
  ck_assert_ptr_nonnull(mkdtemp(temporary_directory));
  ck_assert_int_eq(chdir(temporary_directory), 0);
}

// Removes the entry `name` of the directory `parent` recursively, whatever its permissions.
static bool remove_tree(int parent, const char *name) {
  if (unlinkat(parent, name, 0) == 0 || errno == ENOENT) return true;
  if (errno != EISDIR || fchmodat(parent, name, S_IRWXU, 0) != 0) return false;
  int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  DIR *directory = descriptor < 0 ? nullptr : fdopendir(descriptor);
  if (!directory) return false;
  bool is_empty = true;
  for (const struct dirent *entry; is_empty && (entry = readdir(directory));)
    if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
      is_empty = remove_tree(descriptor, entry->d_name);
  closedir(directory);
  return is_empty && unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

void leave_temporary_directory() {
  ck_assert_int_eq(chdir("/"), 0);
  ck_assert_msg(remove_tree(AT_FDCWD, temporary_directory), "cannot remove %s: %m",
                temporary_directory);
  free(temporary_directory);
}

void write_file(const char *path, const void *bytes, size_t size) {
  for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    char *directory = strndup(path, (size_t)(slash - path));
    mkdir(directory, 0777);
    free(directory);
  }
  FILE *file = fopen(path, "wb");
  ck_assert_msg(file, "cannot create %s", path);
  ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
  ck_assert_int_eq(fclose(file), 0);
}

void write_text(const char *path, const char *text) { write_file(path, text, strlen(text)); }

// Replaces `*text` with the content of `descriptor`, closes `descriptor`, and returns the size.
static size_t read_output(int descriptor, char **text) {
  off_t end = lseek(descriptor, 0, SEEK_END);
  ck_assert_int_ge(end, 0);
  size_t size = (size_t)end;
  free(*text);
  *text = calloc(size + 1, 1);
  ck_assert_int_eq(pread(descriptor, *text, size, 0), (ssize_t)size);
  close(descriptor);
  return size;
}

int shell_run(const char *format, ...) {
  char *command;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&command, format, arguments);
  va_end(arguments);
  ck_assert_int_ge(length, 0);
  free(shell.command);
  shell.command = command;

  char *script;
  ck_assert_int_gt(asprintf(&script, "%s%s", PRELUDE, command), 0);
  int stdout_descriptor = memfd_create("stdout", MFD_CLOEXEC);
  int stderr_descriptor = memfd_create("stderr", MFD_CLOEXEC);
  // Unlike a regular file's offset, a memfd's is not updated atomically by concurrent writers.
  fcntl(stdout_descriptor, F_SETFL, O_APPEND);
  fcntl(stderr_descriptor, F_SETFL, O_APPEND);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, stdout_descriptor, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, stderr_descriptor, STDERR_FILENO);
  pid_t child;
  char *argv[] = {"bash", "-c", script, nullptr};
  ck_assert_int_eq(posix_spawnp(&child, "bash", &actions, nullptr, argv, environ), 0);
  posix_spawn_file_actions_destroy(&actions);
  free(script);

  int wait_status;
  ck_assert_int_eq(waitpid(child, &wait_status, 0), child);
  shell.status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
  shell.out_size = read_output(stdout_descriptor, &shell.out);
  read_output(stderr_descriptor, &shell.err);
  return shell.status;
}
