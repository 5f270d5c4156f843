#include "ingest/unpack/decompress.h"

#include "ingest/unpack/read_ahead.h"

#include <bzlib.h>
#include <endian.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
  ZSTD_MAX_WINDOW_LOG = 31,
  XZ_MEMORY_PER_THREAD = 64 << 20, // xz -6 in 24 MB blocks, plus buffered output
  XZ_MIN_MEMORY_LIMIT = 512 << 20,
  // With fewer threads, lexing is the bottleneck and a decoder thread gains nothing.
  READ_AHEAD_MIN_THREADS = 3,
  READ_AHEAD_MIN_BYTES = 256 << 10,
  // Limits for inflate_whole_file. Larger buffers would leave the cache.
  MAX_WHOLE_INPUT_BYTES = 512 << 10,
  MAX_WHOLE_OUTPUT_BYTES = 2 << 20,
};

typedef struct {
  ByteStream stream;
  const StreamCodec *codec;
  ByteStream *compressed;
  UnpackQuota *quota;
  unsigned thread_count;
  StreamBlock input;
  bool input_ended;
  bool in_frame; // a gzip member, a zstd frame, or a bzip2 or xz stream
  uint8_t *output;
  size_t output_size;
  ReadAhead *read_ahead; // if set, only its thread uses the decoder
  bool is_small_gzip;    // cleared by inflate_whole_file
  Buffer whole_input, whole_output;
  union {
    struct {
      struct inflate_state *state;
      struct isal_gzip_header header;
    } gzip;
    bz_stream bzip2;
    lzma_stream xz;
    ZSTD_DCtx *zstd;
    LZ4F_dctx *lz4;
  };
  uint8_t buffer[];
} Decompressor;

struct StreamCodec {
  const char *name;
  bool (*begin_frame)(Decompressor *decoder); // false when out of memory
  // Decodes as much input as possible, and clears `in_frame` at the verified end of a frame.
  Status (*decode)(Decompressor *decoder, Message *message);
  void (*release)(Decompressor *decoder);
};

static Status fail_corrupt(const Decompressor *decoder, const char *cause, Message *message) {
  return fail(message, STATUS_CORRUPT, "the %s data is corrupt: %s", decoder->codec->name, cause);
}

static bool gzip_begin_frame(Decompressor *decoder) {
  if (!decoder->gzip.state) decoder->gzip.state = malloc(sizeof *decoder->gzip.state);
  if (!decoder->gzip.state) return false;
  isal_inflate_init(decoder->gzip.state);
  isal_gzip_header_init(&decoder->gzip.header);
  return true;
}

static Status gzip_decode(Decompressor *decoder, Message *message) {
  struct inflate_state *state = decoder->gzip.state;
  state->next_in = (uint8_t *)decoder->input.bytes;
  state->avail_in = (uint32_t)decoder->input.size;
  state->next_out = decoder->output;
  state->avail_out = STREAM_BLOCK_BYTES;
  int result = ISAL_DECOMP_OK;
  // isal_inflate can parse the header itself, but loses its flags if it spans two blocks.
  if (state->crc_flag == ISAL_DEFLATE) result = isal_read_gzip_header(state, &decoder->gzip.header);
  if (result == ISAL_DECOMP_OK) {
    state->crc_flag = ISAL_GZIP_NO_HDR_VER;
    result = isal_inflate(state);
  }
  decoder->input = (StreamBlock){state->next_in, state->avail_in};
  decoder->output_size = STREAM_BLOCK_BYTES - state->avail_out;
  decoder->in_frame = state->block_state != ISAL_BLOCK_FINISH;
  switch (result) {
  case ISAL_DECOMP_OK:
  case ISAL_END_INPUT: return STATUS_OK;
  case ISAL_INCORRECT_CHECKSUM: return fail_corrupt(decoder, "wrong checksum or length", message);
  case ISAL_INVALID_WRAPPER: return fail_corrupt(decoder, "other bytes follow it", message);
  default: return fail_corrupt(decoder, "invalid deflate block", message);
  }
}

static void gzip_release(Decompressor *decoder) { free(decoder->gzip.state); }

static void bzip2_release(Decompressor *decoder) { BZ2_bzDecompressEnd(&decoder->bzip2); }

static bool bzip2_begin_frame(Decompressor *decoder) {
  bzip2_release(decoder);
  return BZ2_bzDecompressInit(&decoder->bzip2, 0, 0) == BZ_OK;
}

static Status bzip2_decode(Decompressor *decoder, Message *message) {
  bz_stream *state = &decoder->bzip2;
  state->next_in = (char *)decoder->input.bytes;
  state->avail_in = (unsigned)decoder->input.size;
  state->next_out = (char *)decoder->output;
  state->avail_out = STREAM_BLOCK_BYTES;
  int result = BZ2_bzDecompress(state);
  decoder->input = (StreamBlock){(const uint8_t *)state->next_in, state->avail_in};
  decoder->output_size = STREAM_BLOCK_BYTES - state->avail_out;
  decoder->in_frame = result != BZ_STREAM_END;
  switch (result) {
  case BZ_OK:
  case BZ_STREAM_END: return STATUS_OK;
  case BZ_MEM_ERROR: return fail_no_memory(message);
  case BZ_DATA_ERROR_MAGIC: return fail_corrupt(decoder, "other bytes follow it", message);
  default: return fail_corrupt(decoder, "invalid block or wrong checksum", message);
  }
}

// liblzma 5.4 added the threaded decoder and lzip.
#define HAS_LZMA_5_4 (LZMA_VERSION >= 50040002)

static uint64_t get_dictionary_limit(const Decompressor *decoder) {
  return max_size(XZ_MIN_MEMORY_LIMIT, decoder->quota->options->max_file_size);
}

static bool lzma_begin_frame(Decompressor *decoder) {
  return lzma_alone_decoder(&decoder->xz, get_dictionary_limit(decoder)) == LZMA_OK;
}

#if HAS_LZMA_5_4
static bool lzip_begin_frame(Decompressor *decoder) {
  return lzma_lzip_decoder(&decoder->xz, get_dictionary_limit(decoder), 0) == LZMA_OK;
}
#endif

static bool xz_begin_frame(Decompressor *decoder) {
  uint64_t limit = get_dictionary_limit(decoder);
#if HAS_LZMA_5_4
  unsigned thread_count = decoder->thread_count;
  const lzma_mt settings = {.threads = thread_count,
                            .memlimit_threading = (uint64_t)thread_count * XZ_MEMORY_PER_THREAD,
                            .memlimit_stop = limit};
  if (thread_count > 1) return lzma_stream_decoder_mt(&decoder->xz, &settings) == LZMA_OK;
#endif
  return lzma_stream_decoder(&decoder->xz, limit, 0) == LZMA_OK;
}

static Status xz_decode(Decompressor *decoder, Message *message) {
  lzma_stream *state = &decoder->xz;
  state->next_in = decoder->input.bytes;
  state->avail_in = decoder->input.size;
  state->next_out = decoder->output;
  state->avail_out = STREAM_BLOCK_BYTES;
  lzma_ret result = lzma_code(state, decoder->input_ended ? LZMA_FINISH : LZMA_RUN);
  decoder->input = (StreamBlock){state->next_in, state->avail_in};
  decoder->output_size = STREAM_BLOCK_BYTES - state->avail_out;
  decoder->in_frame = result != LZMA_STREAM_END;
  switch (result) {
  case LZMA_OK:
  case LZMA_BUF_ERROR:
  case LZMA_STREAM_END: return STATUS_OK;
  case LZMA_MEM_ERROR: return fail_no_memory(message);
  case LZMA_MEMLIMIT_ERROR:
    return fail(message, STATUS_LIMIT,
                "its %s dictionary needs %zu MB of memory; --max-file-size raises the limit",
                decoder->codec->name, (size_t)(lzma_memusage(state) >> 20) + 1);
  case LZMA_FORMAT_ERROR: return fail_corrupt(decoder, "other bytes follow it", message);
  default: return fail_corrupt(decoder, "invalid block or wrong checksum", message);
  }
}

static void xz_release(Decompressor *decoder) { lzma_end(&decoder->xz); }

static bool zstd_begin_frame(Decompressor *decoder) {
  if (decoder->zstd) return true;
  decoder->zstd = ZSTD_createDCtx();
  if (decoder->zstd)
    ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax, ZSTD_MAX_WINDOW_LOG);
  return decoder->zstd;
}

static Status zstd_decode(Decompressor *decoder, Message *message) {
  ZSTD_inBuffer input = {decoder->input.bytes, decoder->input.size, 0};
  ZSTD_outBuffer output = {decoder->output, STREAM_BLOCK_BYTES, 0};
  size_t result = ZSTD_decompressStream(decoder->zstd, &output, &input);
  decoder->input = block_skip(decoder->input, input.pos);
  decoder->output_size = output.pos;
  decoder->in_frame = result != 0;
  switch (ZSTD_getErrorCode(result)) {
  case ZSTD_error_no_error: return STATUS_OK;
  case ZSTD_error_memory_allocation: return fail_no_memory(message);
  case ZSTD_error_prefix_unknown: return fail_corrupt(decoder, "other bytes follow it", message);
  default: return fail_corrupt(decoder, ZSTD_getErrorName(result), message);
  }
}

static void zstd_release(Decompressor *decoder) { ZSTD_freeDCtx(decoder->zstd); }

static bool lz4_begin_frame(Decompressor *decoder) {
  return decoder->lz4 ||
         !LZ4F_isError(LZ4F_createDecompressionContext(&decoder->lz4, LZ4F_VERSION));
}

static Status lz4_decode(Decompressor *decoder, Message *message) {
  size_t input_size = decoder->input.size;
  decoder->output_size = STREAM_BLOCK_BYTES;
  size_t result = LZ4F_decompress(decoder->lz4, decoder->output, &decoder->output_size,
                                  decoder->input.bytes, &input_size, nullptr);
  decoder->input = block_skip(decoder->input, input_size);
  decoder->in_frame = result != 0;
  return LZ4F_isError(result) ? fail_corrupt(decoder, LZ4F_getErrorName(result), message)
                              : STATUS_OK;
}

static void lz4_release(Decompressor *decoder) { LZ4F_freeDecompressionContext(decoder->lz4); }

const StreamCodec *detect_codec(StreamBlock head) {
  static const StreamCodec GZIP = {"gzip", gzip_begin_frame, gzip_decode, gzip_release};
  static const StreamCodec BZIP2 = {"bzip2", bzip2_begin_frame, bzip2_decode, bzip2_release};
  static const StreamCodec XZ = {"xz", xz_begin_frame, xz_decode, xz_release};
  static const StreamCodec ZSTD = {"zstd", zstd_begin_frame, zstd_decode, zstd_release};
  static const StreamCodec LZMA = {"lzma", lzma_begin_frame, xz_decode, xz_release};
  static const StreamCodec LZ4 = {"lz4", lz4_begin_frame, lz4_decode, lz4_release};
#if HAS_LZMA_5_4
  static const StreamCodec LZIP = {"lzip", lzip_begin_frame, xz_decode, xz_release};
  if (BLOCK_HAS(head, 0, "LZIP\1")) return &LZIP;
#endif
  // lzma has no magic number. The dictionary size's low byte follows the properties, which are
  // either the default ones or followed by an unknown size.
  if (BLOCK_HAS(head, 0, "]\0") ||
      (BLOCK_HAS(head, 1, "\0") && BLOCK_HAS(head, 5, "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\0")))
    return &LZMA;
  if (BLOCK_HAS(head, 0, "\4\x22M\x18")) return &LZ4;
  if (BLOCK_HAS(head, 0, "\x1F\x8B\x08")) return &GZIP;
  // A source could start with "BZh", so also require the block or end-of-stream magic number.
  if (BLOCK_HAS(head, 0, "BZh") && (BLOCK_HAS(head, 4, "1AY&SY") || BLOCK_HAS(head, 4, "\x17rE8P")))
    return &BZIP2;
  if (BLOCK_HAS(head, 0, "\3757zXZ\0")) return &XZ;
  // pzstd begins with a skippable frame.
  if (BLOCK_HAS(head, 0, "\x28\xB5\x2F\xFD") || BLOCK_HAS(head, 1, "\x2A\x4D\x18")) return &ZSTD;
  return nullptr;
}

static Status decode_block(void *context, uint8_t *output, size_t *size, Message *message) {
  Decompressor *decoder = context;
  decoder->output = output;
  decoder->output_size = 0;
  while (decoder->output_size == 0) {
    if (decoder->input.size == 0 && !decoder->input_ended) {
      TRY(stream_read(decoder->compressed, &decoder->input, message));
      decoder->input_ended = decoder->input.size == 0;
    }
    if (!decoder->in_frame) {
      if (decoder->input_ended) break;
      // Tapes and xz pad with zeros.
      while (decoder->input.size && decoder->input.bytes[0] == 0)
        decoder->input = block_skip(decoder->input, 1);
      if (decoder->input.size == 0) continue;
      if (!decoder->codec->begin_frame(decoder)) return fail_no_memory(message);
    }
    TRY(decoder->codec->decode(decoder, message));
    if (decoder->input_ended && decoder->in_frame && decoder->output_size == 0)
      return fail(message, STATUS_CORRUPT, "the %s data is truncated", decoder->codec->name);
  }
  *size = decoder->output_size;
  return STATUS_OK;
}

// libdeflate is a fifth faster than ISA-L on small files, but cannot stream. If the file is not one
// valid member, this leaves `block` empty, and ISA-L decodes the file or reports its defect.
static Status inflate_whole_file(Decompressor *decoder, StreamBlock *block, Message *message) {
  decoder->is_small_gzip = false;
  Buffer *input = &decoder->whole_input;
  buffer_reserve(input, decoder->compressed->size);
  TRY(stream_read_up_to(decoder->compressed, decoder->compressed->size, input, message));
  decoder->input = (StreamBlock){input->bytes, input->size};
  uint32_t size; // the last field of a member
  if (input->size < sizeof size) return STATUS_OK;
  memcpy(&size, input->bytes + input->size - sizeof size, sizeof size);
  size = le32toh(size);
  if (size > MAX_WHOLE_OUTPUT_BYTES) return STATUS_OK;
  uint8_t *output = buffer_reserve(&decoder->whole_output, size);
  struct libdeflate_decompressor *inflater = output ? libdeflate_alloc_decompressor() : nullptr;
  if (!inflater) return fail_no_memory(message);
  size_t consumed_size;
  if (libdeflate_gzip_decompress_ex(inflater, input->bytes, input->size, output, size,
                                    &consumed_size, nullptr) == LIBDEFLATE_SUCCESS &&
      consumed_size == input->size && size > 0) {
    *block = (StreamBlock){output, size};
    decoder->input.size = 0;
  }
  libdeflate_free_decompressor(inflater);
  return STATUS_OK;
}

static Status decoder_read(ByteStream *stream, StreamBlock *block, Message *message) {
  Decompressor *decoder = (Decompressor *)stream;
  *block = (StreamBlock){decoder->buffer, 0};
  if (decoder->is_small_gzip) TRY(inflate_whole_file(decoder, block, message));
  if (block->size == 0)
    TRY(decoder->read_ahead ? read_ahead_next(decoder->read_ahead, block, message)
                            : decode_block(decoder, decoder->buffer, &block->size, message));
  decoder->quota->decompressed += block->size;
  return quota_check(decoder->quota, 0, message);
}

static void decoder_close(ByteStream *stream) {
  Decompressor *decoder = (Decompressor *)stream;
  read_ahead_stop(decoder->read_ahead);
  decoder->codec->release(decoder);
  buffer_free(&decoder->whole_input);
  buffer_free(&decoder->whole_output);
  free(decoder);
}

Status decompress_open(const StreamCodec *codec, ByteStream *compressed, unsigned thread_count,
                       UnpackQuota *quota, ByteStream **stream, Message *message) {
  Decompressor *decoder = malloc(sizeof *decoder + STREAM_BLOCK_BYTES);
  if (!decoder) return fail_no_memory(message);
  memset(decoder, 0, sizeof *decoder); // including every member of the union
  decoder->stream = (ByteStream){.read = decoder_read, .close = decoder_close};
  decoder->codec = codec;
  decoder->compressed = compressed;
  decoder->quota = quota;
  decoder->thread_count = thread_count;
  // Only a file has a `size`, and only a file is safe to read from another thread.
  if (thread_count >= READ_AHEAD_MIN_THREADS && compressed->size >= READ_AHEAD_MIN_BYTES)
    decoder->read_ahead = read_ahead_start(decode_block, decoder);
  else
    decoder->is_small_gzip = codec->decode == gzip_decode && compressed->size > 0 &&
                             compressed->size <= MAX_WHOLE_INPUT_BYTES;
  *stream = &decoder->stream;
  return STATUS_OK;
}
