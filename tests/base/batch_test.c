#include "base/batch.h"
#include "tests/support/test.h"

#include <stdlib.h>

START_TEST(sources_are_aligned_and_padded_with_newlines) {
  static const uint8_t zeros[2 * BATCH_ALIGNMENT];
  Batch batch = {};
  for (size_t length = 0; length <= sizeof zeros; length++)
    ASSERT_OK(batch_add(&batch, zeros, length, &test_message));
  for (size_t i = 0; i < batch.source_count; i++) {
    Span source = batch.sources[i];
    size_t next_offset = i + 1 < batch.source_count ? batch.sources[i + 1].offset : batch.size;
    ck_assert_uint_eq(source.offset % BATCH_ALIGNMENT, 0);
    ck_assert_uint_eq(source.length, i);
    ck_assert_uint_gt(next_offset, source.offset + source.length);
    for (size_t offset = source.offset + source.length; offset < next_offset; offset++)
      ck_assert_uint_eq(batch.haystack[offset], '\n');
  }
  batch_free(&batch);
}
END_TEST

START_TEST(segment_ends_at_size_limit) {
  uint8_t *half_segment = calloc(SEGMENT_BYTES / 2, 1);
  Batch batch = {};
  for (int i = 0; i < 5; i++)
    ASSERT_OK(batch_add(&batch, half_segment, SEGMENT_BYTES / 2, &test_message));
  ck_assert_uint_eq(batch.segment_count, 3);
  ck_assert_uint_eq(batch.segment_ends[0], 2);
  ck_assert_uint_eq(batch.segment_ends[1], 4);
  ck_assert_uint_eq(batch.segment_ends[2], 5);
  batch_free(&batch);
  free(half_segment);
}
END_TEST

START_TEST(oversized_source_is_rejected) {
  Batch batch = {};
  ck_assert_int_eq(batch_add(&batch, "", BATCH_MAX_SOURCE + (size_t)1, &test_message),
                   STATUS_LIMIT);
  ck_assert_uint_eq(batch.source_count, 0);
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_test(tests, sources_are_aligned_and_padded_with_newlines);
  tcase_add_test(tests, segment_ends_at_size_limit);
  tcase_add_test(tests, oversized_source_is_rejected);
}
