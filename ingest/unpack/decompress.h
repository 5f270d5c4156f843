// gzip, bzip2, xz, lzma, lzip, zstd and lz4 decompression as streams.
//
// libarchive has filters for these, but they ignore the gzip CRC, reject long zstd windows and
// decode xz on one thread, and ISA-L inflates more than twice as fast as zlib.
#pragma once

#include "ingest/unpack/quota.h"
#include "ingest/unpack/stream.h"

typedef struct StreamCodec StreamCodec;

// Returns the codec whose magic number starts `head`, or null.
const StreamCodec *detect_codec(StreamBlock head);

// Opens a stream that decodes all concatenated frames of `compressed` and verifies every checksum.
// `compressed` must outlive it.
Status decompress_open(const StreamCodec *codec, ByteStream *compressed, unsigned thread_count,
                       UnpackQuota *quota, ByteStream **stream, Message *message);
