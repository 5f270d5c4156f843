// A fast path for tar. libarchive takes microseconds for each header, which dominates the unpacking
// of small files.
//
// It reads only well-formed files, directories, symbolic links and GNU long names. At the first
// other header, valid or not, it passes the rest of the stream to archive_container_open.
#pragma once

#include "ingest/unpack/archive.h"

Status plain_tar_open(ArchiveSource source, UnpackQuota *quota, Container **container,
                      Message *message);
