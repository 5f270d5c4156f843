#include "ingest/unpack/format.h"

#include <stdlib.h>

enum { TAR_CHECKSUM_OFFSET = 148, TAR_CHECKSUM_BYTES = 8 };

static bool is_tar_header(StreamBlock head) {
  if (head.size < TAR_BLOCK_BYTES) return false;
  char field[TAR_CHECKSUM_BYTES + 1] = "";
  memcpy(field, head.bytes + TAR_CHECKSUM_OFFSET, TAR_CHECKSUM_BYTES);
  int sum = 0, signed_sum = 0; // some old tars summed signed bytes
  for (size_t i = 0; i < TAR_BLOCK_BYTES; i++) {
    sum += head.bytes[i];
    signed_sum += (int8_t)head.bytes[i];
  }
  for (size_t i = 0; i < TAR_CHECKSUM_BYTES; i++) { // the field counts as spaces
    sum += ' ' - (uint8_t)field[i];
    signed_sum += ' ' - (int8_t)field[i];
  }
  // One compressed file in a few thousand has a signed sum of 0, which strtol also returns for
  // non-numeric input, so the field must consist of three or more octal digits.
  const char *digits = field + strspn(field, " ");
  size_t digit_count = strspn(digits, "01234567");
  if (digit_count < 3 || (digits[digit_count] != '\0' && digits[digit_count] != ' ')) return false;
  long stored_sum = strtol(digits, nullptr, 8);
  return (stored_sum == sum || stored_sum == signed_sum) && memchr(head.bytes, 0, TAR_BLOCK_BYTES);
}

ArchiveFormat detect_archive_format(StreamBlock head) {
  if (is_tar_header(head)) return FORMAT_TAR;
  if (BLOCK_HAS(head, 0, "070701") || BLOCK_HAS(head, 0, "070702") ||
      BLOCK_HAS(head, 0, "070707") || BLOCK_HAS(head, 0, "\xC7\x71") ||
      BLOCK_HAS(head, 0, "\x71\xC7"))
    return FORMAT_CPIO;
  if (BLOCK_HAS(head, 0, "!<arch>\n")) return FORMAT_AR;
  if (BLOCK_HAS(head, 0, "PK\3\4") || BLOCK_HAS(head, 0, "PK\5\6") ||
      BLOCK_HAS(head, 0, "PK00PK") || BLOCK_HAS(head, 0, "PK\7\bPK"))
    return FORMAT_ZIP;
  return BLOCK_HAS(head, 0, "7z\xBC\xAF\x27\x1C") ? FORMAT_7Z : FORMAT_NONE;
}
