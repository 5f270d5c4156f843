#include "base/memory.h"
#include "base/random.h"
#include "ingest/sha256.h"
#include "tests/support/test.h"

enum { CASE_COUNT = 5000, MAX_SIZE = 200 };

static bool digests_differ(Digest a, Digest b) { return !digest_equal(&a, &b); }

// Fills `bytes` and returns the size. Most values are 0 or 1, which could alias a length prefix.
static size_t generate_bytes(Random *random, uint8_t bytes[MAX_SIZE]) {
  size_t size = 1 + random_below(random, MAX_SIZE);
  for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)random_below(random, i % 5 ? 2 : 256);
  return size;
}

static Digest compute_key(uint32_t version, Language language, const char *encoding,
                          const uint8_t *bytes, size_t size) {
  Digest content = sha256(bytes, size);
  return compute_cache_key(version, language, encoding, &content);
}

START_TEST(sha256_matches_test_vector) {
  const char *hex = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  Digest digest = sha256("abc", 3), parsed;
  DigestText text = digest_to_hex(&digest);
  ck_assert_str_eq(text.text, hex);
  ck_assert(digest_from_hex(hex, &parsed) && digest_equal(&parsed, &digest));
  ck_assert(!digest_from_hex(hex + 1, &parsed));
}
END_TEST

// Keys are stored in databases, so their derivation must not change.
START_TEST(cache_key_is_stable) {
  Digest key = compute_key(1, LANGUAGE_RUST, "", (const uint8_t *)"abc", 3);
  DigestText text = digest_to_hex(&key);
  ck_assert_str_eq(text.text, "85d59df74d8fbde95e3ac312f840b61c919f44561b99dc7cb73e775806ced928");
}
END_TEST

START_TEST(tuples_do_not_alias) {
  Random random = {1};
  uint8_t bytes[MAX_SIZE];
  for (int i = 0; i < CASE_COUNT; i++) {
    size_t size = generate_bytes(&random, bytes), split = random_below(&random, size);
    HashField a = {bytes, split}, b = {bytes + split, size - split}, empty = {"", 0};
    const Digest digests[] = {
        sha256_tuple((HashField[]){a, b}, 2),
        sha256_tuple((HashField[]){{bytes, size}}, 1),
        sha256_tuple((HashField[]){a, empty, b}, 3),
        sha256_tuple((HashField[]){a, b, empty}, 3),
        sha256_tuple((HashField[]){{bytes, split + 1}, {bytes + split + 1, size - split - 1}}, 2),
    };
    for (size_t x = 0; x < COUNT_OF(digests); x++)
      for (size_t y = 0; y < x; y++)
        if (!digests_differ(digests[x], digests[y]))
          ck_abort_msg("case %d: forms %zu and %zu", i, x, y);
  }
}
END_TEST

START_TEST(cache_key_depends_on_every_input) {
  Random random = {2};
  uint8_t bytes[MAX_SIZE];
  for (int i = 0; i < CASE_COUNT; i++) {
    size_t size = generate_bytes(&random, bytes);
    Digest key = compute_key(LEXER_VERSION, LANGUAGE_C, "", bytes, size);
    ck_assert(!digests_differ(key, compute_key(LEXER_VERSION, LANGUAGE_C, "", bytes, size)) &&
              digests_differ(key, compute_key(LEXER_VERSION + 1, LANGUAGE_C, "", bytes, size)) &&
              digests_differ(key, compute_key(LEXER_VERSION, LANGUAGE_RUST, "", bytes, size)) &&
              digests_differ(key, compute_key(LEXER_VERSION, LANGUAGE_C, "latin1", bytes, size)) &&
              digests_differ(key, compute_key(LEXER_VERSION, LANGUAGE_C, "", bytes, size - 1)));
    bytes[random_below(&random, size)] ^= (uint8_t)(1 + random_below(&random, UINT8_MAX));
    ck_assert(digests_differ(key, compute_key(LEXER_VERSION, LANGUAGE_C, "", bytes, size)));
  }
}
END_TEST

void test_register(TCase *tests) {
  tcase_add_test(tests, sha256_matches_test_vector);
  tcase_add_test(tests, cache_key_is_stable);
  tcase_add_test(tests, tuples_do_not_alias);
  tcase_add_test(tests, cache_key_depends_on_every_input);
}
