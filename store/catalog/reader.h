// Reads segments and stored files through any connection, including the extension host's.
//
// These calls must run on the connection's thread; decoding (segment.h) may run on any thread. The
// files of a segment are the `members` with ids in [get_first_file_id(segment.id),
// get_first_file_id(segment.id + segment.source_count)). A source or a segment may have none.
#pragma once

#include "base/digest.h"
#include "store/catalog/queries.h"
#include "store/format/segment.h"

// Copies only the frames that `flags` require. If `segment` already contains segment `id`, its
// fetched and decoded data is retained.
Status segment_fetch(Database *database, int64_t id, unsigned flags, Segment *segment,
                     Message *message);

// Finds the segment that contains `content`.
Status find_content_segment(Database *database, int64_t content, int64_t *segment_id,
                            Message *message);

// Lists, in ascending order, the segments with ids in [first, last] that may contain a token equal
// to `text`, ignoring ASCII case. There are no false negatives. The false positive rate is about
// 2%, or 100% if `text` could be a comment.
Status find_segments_with_text(Database *database, const uint8_t *text, size_t size, int64_t first,
                               int64_t last, IdList *segments, Message *message);

// Appends the rows of a fetched segment's filter to `filter`, and verifies their checksums.
Status segment_fetch_filter(Database *database, const Segment *segment, Buffer *filter,
                            Message *message);

// For audits: verifies that `filter` contains every name and literal of `segment`, which must be
// decoded. May run on any thread.
Status segment_check_filter(const Segment *segment, const Buffer *filter, Message *message);

// Appends the bytes of `content` before transcoding. If it was not transcoded, appends nothing and
// clears `*transcoded`; segment_rebuild_source then produces the file.
Status read_original_bytes(Database *database, int64_t content, Buffer *bytes, bool *transcoded,
                           Message *message);

#define SQL_FILE_EXISTS "SELECT 1 FROM main.members WHERE id = ?"

// Appends the file's exact bytes. `segment` is a cache that should be reused between calls.
Status store_read_file(Database *database, int64_t file_id, Segment *segment, Buffer *bytes,
                       Message *message);

// Counts the files that `package` would lose if `path` became unreadable: those inside the
// directory or archive `path`, and the file `path` itself unless its content has `sha256`.
Status store_count_files_at(Database *database, const char *package, const char *path,
                            const Digest *sha256, int64_t *count, Message *message);

// Fails with STATUS_NOT_FOUND and a message that names the unknown `package` or `path`.
Status store_find_file(Database *database, const char *package, const char *path, int64_t *file_id,
                       Message *message);
