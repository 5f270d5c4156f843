#include "kernels/cuda/nvcomp.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

#define LIBRARY_NAME "libnvcomp.so.6"
#define WHEEL_PATH "/nvidia/libnvcomp/lib64/" LIBRARY_NAME
// Relative to a Python prefix: a virtual or conda environment, /usr/local, ~/.local or pyenv's
// root.
#define PREFIX_PATH "/{,versions/*/}lib/python3*/{site,dist}-packages" WHEEL_PATH

// Tries the glob `suffix` under each absolute directory of the colon-separated `directories`.
static void *open_under(const char *directories, const char *suffix) {
  SCOPED_FREE char *list = strdup(directories ? directories : "");
  void *library = nullptr;
  for (char *cursor = list; cursor && !library;) {
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s%s", strsep(&cursor, ":"), suffix);
    SCOPED(globfree) glob_t paths = {};
    if (pattern[0] != '/' || strcmp(pattern, suffix) == 0) continue;
    if (glob(pattern, GLOB_BRACE, nullptr, &paths) == 0)
      library = dlopen(paths.gl_pathv[0], RTLD_NOW);
  }
  return library;
}

static void *open_library() {
  const char *path = getenv("LEXMILL_NVCOMP");
  // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the user chooses the library
  if (path && *path) return strcmp(path, "none") == 0 ? nullptr : dlopen(path, RTLD_NOW);
  SCOPED_FREE char *program_directory = realpath("/proc/self/exe", nullptr);
  if (program_directory) *strrchr(program_directory, '/') = '\0';
  const char *const locations[][2] = {{program_directory, "/.." PREFIX_PATH},
                                      {program_directory, "/.." WHEEL_PATH}, // site-packages
                                      {getenv("PYTHONPATH"), WHEEL_PATH},
                                      {getenv("PATH"), "/.." PREFIX_PATH},
                                      {getenv("HOME"), "/.local" PREFIX_PATH}};
  void *library = dlopen(LIBRARY_NAME, RTLD_NOW);
  for (size_t i = 0; i < COUNT_OF(locations) && !library; i++)
    library = open_under(locations[i][0], locations[i][1]);
  return library;
}

static bool bind_function(void *library, const char *codec, const char *suffix, void *address) {
  char name[64];
  snprintf(name, sizeof name, "nvcompBatched%sCompress%s", codec, suffix);
  void *function = dlsym(library, name);
  memcpy(address, &function, sizeof function);
  return function;
}

static NvcompCodec codecs[CODEC_COUNT];
static bool is_loaded;

static void load_codecs() {
  static const char *const NAMES[CODEC_COUNT] = {[CODEC_ZSTD] = "Zstd", [CODEC_LZ4] = "LZ4"};
  void *library = open_library();
  is_loaded = library;
  for (CodecKind kind = 0; kind < CODEC_COUNT && is_loaded; kind++)
    is_loaded =
        bind_function(library, NAMES[kind], "GetTempSize", &codecs[kind].get_scratch_size) &&
        bind_function(library, NAMES[kind], "GetMaxOutputChunkSize",
                      &codecs[kind].get_max_output_size) &&
        bind_function(library, NAMES[kind], "Async", &codecs[kind].compress);
}

const NvcompCodec *nvcomp_load() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_codecs);
  return is_loaded ? codecs : nullptr;
}
