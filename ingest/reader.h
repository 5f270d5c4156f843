// Streams the sources of one input through ReadBuffers, without writing to disk.
//
//   TRY(reader_open(input, &options, thread_count, &reader, message));
//   for (bool has_more = true; has_more;) {
//     TRY(reader_next(reader, &buffer, &has_more, message)); // unpacks: one thread at a time
//     TRY(reader_load(reader, &buffer, message));            // any number concurrently
//     reader_hash_sources(reader, buffer.sources, buffer.source_count);
//     ... lex and store each of buffer.sources whose key is new ...
//   }
//   TRY(reader_finish(reader, &result, message));
//   ... publish result.files ...
//   reader_close(reader);
//
// To read one input on many cores, give each worker a ReadBuffer and serialize the calls to
// reader_next. Readers share no state, so any number can be open concurrently.
//
// A Source is only content. The ReadResult alone determines whether it belongs to the package, and
// under which paths, after hard links, duplicate members and corrupt nested archives are resolved.
//
// If any call fails, the entire input is unreadable: close the reader and publish nothing. The
// message gives the cause; the caller adds the input's name.
#pragma once

#include "base/cleanup.h"
#include "ingest/read_result.h"

typedef struct InputReader InputReader;

// `thread_count` limits the decompression threads, each of which uses about 50 MB for xz; 1 starts
// none. `input` and `options` must outlive the reader.
Status reader_open(const Input *input, const IngestOptions *options, unsigned thread_count,
                   InputReader **reader, Message *message);
void reader_close(InputReader *reader);
DEFINE_POINTER_CLEANUP(InputReader, reader_close)

// Fills `buffer`. `has_more` is false for the last buffer, which must still be loaded.
Status reader_next(InputReader *reader, ReadBuffer *buffer, bool *has_more, Message *message);

// Reads the files in `buffer` that are on disk, decodes all, and sets `sources`.
Status reader_load(InputReader *reader, ReadBuffer *buffer, Message *message);

// Sets each `sha256` that is unset. The sources may belong to different readers. Thread-safe.
void hash_source_contents(Source *sources, size_t count);

// Sets each source's `key`, and its `sha256` unless the caller has. Thread-safe. It must be called
// for every loaded source, or for a copy of it.
void reader_hash_sources(InputReader *reader, Source *sources, size_t count);

// Replaces a loaded source with a `limit` problem that makes the package incomplete. Thread-safe.
Status reader_reject_source(InputReader *reader, const Source *source, const char *reason,
                            Message *message);

// Lets the caller hash a small input file beside its sources. If it returns true, it has copied the
// file's `*size` bytes to `bytes`, and the caller must call reader_set_input_hash before
// reader_finish. Thread-safe, and true at most once. Call it before reader_close_input.
bool reader_defer_input_hash(InputReader *reader, uint8_t *bytes, size_t capacity, size_t *size);
// Returns the size of the input file if reader_defer_input_hash may succeed, or else 0.
size_t reader_get_deferrable_size(const InputReader *reader);
void reader_set_input_hash(InputReader *reader, const Digest *digest);

// Verifies Input.expected_sha256, and closes the input's file and decompressor. Call it after every
// buffer is loaded. reader_finish calls it if necessary.
Status reader_close_input(InputReader *reader, Message *message);

// Call after every source is hashed. The reader owns `result`.
Status reader_finish(InputReader *reader, const ReadResult **result, Message *message);

// Returns the number of bytes of Input.size unpacked so far. Thread-safe.
uint64_t reader_get_progress(const InputReader *reader);
