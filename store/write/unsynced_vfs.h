// A SQLite VFS that never waits for the disk, for a process whose databases are all temporary.
// The syncs would take a fifth of the time of a direct search of 40 MB.
#pragma once

// Makes it the default for every connection that is opened later. Not thread-safe.
void unsynced_vfs_install();
