#include "base/memory.h"
#include "base/random.h"
#include "ingest/sha256.h"
#include "ingest/sha256_lanes.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum { MAX_JOBS = 200 };

// Each message is a separate allocation, so that a sanitizer detects reads past its end.
static void compare_with_openssl(Random *random, const size_t *sizes, size_t count) {
  uint8_t *messages[MAX_JOBS];
  for (size_t i = 0; i < count; i++) {
    messages[i] = sizes[i] ? malloc(sizes[i]) : nullptr;
    for (size_t j = 0; j < sizes[i]; j++) messages[i][j] = (uint8_t)random_next(random);
  }
  for (size_t rank = 0; get_lane_hasher(rank); rank++) {
    Digest digests[MAX_JOBS] = {};
    HashJob jobs[MAX_JOBS];
    for (size_t i = 0; i < count; i++) jobs[i] = (HashJob){messages[i], sizes[i], &digests[i]};
    sha256_hash_jobs(get_lane_hasher(rank), jobs, count);
    for (size_t i = 0; i < count; i++) {
      Digest expected = sha256(messages[i], sizes[i]);
      ck_assert_msg(digest_equal(&digests[i], &expected), "%s: message %zu of %zu, of %zu bytes",
                    get_lane_hasher(rank)->name, i, count, sizes[i]);
    }
  }
  for (size_t i = 0; i < count; i++) free(messages[i]);
}

START_TEST(every_padding_length_matches_openssl) {
  size_t sizes[MAX_JOBS];
  for (size_t i = 0; i < MAX_JOBS; i++) sizes[i] = i;
  compare_with_openssl(&(Random){1}, sizes, MAX_JOBS);
}
END_TEST

START_TEST(skewed_sizes_match_openssl) {
  Random random = {2};
  for (size_t count = 0; count <= 5 * MAX_HASH_LANES; count++) {
    size_t sizes[MAX_JOBS];
    for (size_t i = 0; i < count; i++)
      sizes[i] = random_below(&random, 1U << random_below(&random, 16));
    compare_with_openssl(&random, sizes, count);
  }
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_test(tests, every_padding_length_matches_openssl);
  tcase_add_test(tests, skewed_sizes_match_openssl);
}
