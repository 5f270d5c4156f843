#include "ingest/unpack/quota.h"

#include <inttypes.h>

// Source code compresses 5 to 15 times, and a small archive may contain one huge file of zeros.
constexpr uint64_t DEFAULT_BASE_BYTES = (uint64_t)6 << 30;
constexpr uint64_t DEFAULT_RATIO = 100;

Status quota_check(UnpackQuota *quota, uint64_t pending_size, Message *message) {
  uint64_t limit = quota->options->max_unpacked;
  if (limit == 0) limit = DEFAULT_BASE_BYTES + DEFAULT_RATIO * quota->input_size;
  quota->exhausted = quota->extracted > limit || quota->decompressed > limit ||
                     pending_size > limit - quota->decompressed;
  if (quota->exhausted)
    return fail(message, STATUS_LIMIT,
                "the input expands past %" PRIu64 " bytes; --max-unpacked raises the limit", limit);
  return ingest_check_stop(quota->options, message);
}
