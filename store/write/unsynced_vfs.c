#include "store/write/unsynced_vfs.h"

#include <sqlite3.h>

static sqlite3_vfs *base_vfs, unsynced_vfs;

static int skip_sync(sqlite3_file *, int) { return SQLITE_OK; }

// A file is that of the base VFS, followed by a modified copy of its methods.
static int open_file(sqlite3_vfs *, const char *name, sqlite3_file *file, int flags,
                     int *result_flags) {
  int code = base_vfs->xOpen(base_vfs, name, file, flags, result_flags);
  if (!file->pMethods) return code;
  sqlite3_io_methods *methods = (sqlite3_io_methods *)((char *)file + base_vfs->szOsFile);
  *methods = *file->pMethods;
  methods->xSync = skip_sync;
  file->pMethods = methods;
  return code;
}

void unsynced_vfs_install() {
  if (base_vfs) return;
  base_vfs = sqlite3_vfs_find(nullptr);
  if (!base_vfs) return;
  unsynced_vfs = *base_vfs;
  unsynced_vfs.zName = "lexmill-unsynced";
  unsynced_vfs.szOsFile += (int)sizeof(sqlite3_io_methods);
  unsynced_vfs.xOpen = open_file;
  sqlite3_vfs_register(&unsynced_vfs, true);
}
