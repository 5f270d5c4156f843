// OpenSSL 3 recommends EVP, which loads its providers on first use and allocates on every call. The
// deprecated functions run the same assembly without either cost.
#define OPENSSL_SUPPRESS_DEPRECATED

#include "ingest/sha256.h"

#include "base/memory.h"

#include <ctype.h>
#include <endian.h>

constexpr char HEX_DIGITS[] = "0123456789abcdef";

Sha256 sha256_begin() {
  Sha256 hash;
  SHA256_Init(&hash);
  return hash;
}

void sha256_add(Sha256 *hash, const void *bytes, size_t size) { SHA256_Update(hash, bytes, size); }

void sha256_add_number(Sha256 *hash, uint64_t number) {
  uint64_t bytes = htole64(number);
  sha256_add(hash, &bytes, sizeof bytes);
}

void sha256_add_field(Sha256 *hash, const void *bytes, size_t size) {
  sha256_add_number(hash, size);
  sha256_add(hash, bytes, size);
}

Digest sha256_end(Sha256 *hash) {
  Digest digest;
  SHA256_Final(digest.bytes, hash);
  return digest;
}

Digest sha256(const void *bytes, size_t size) {
  Sha256 hash = sha256_begin();
  sha256_add(&hash, bytes, size);
  return sha256_end(&hash);
}

Digest sha256_tuple(const HashField *fields, size_t count) {
  Sha256 hash = sha256_begin();
  sha256_add_number(&hash, count);
  for (size_t i = 0; i < count; i++) sha256_add_field(&hash, fields[i].bytes, fields[i].size);
  return sha256_end(&hash);
}

Digest compute_cache_key(uint32_t lexer_version, Language language, const char *encoding,
                         const Digest *content) {
  uint32_t version = htole32(lexer_version);
  const HashField fields[] = {
      {&version, sizeof version},
      {LANGUAGE_NAMES[language], strlen(LANGUAGE_NAMES[language])},
      {encoding, strlen(encoding)},
      {content, sizeof *content},
  };
  return sha256_tuple(fields, COUNT_OF(fields));
}

DigestText digest_to_hex(const Digest *digest) {
  DigestText hex = {};
  for (size_t i = 0; i < DIGEST_BYTES; i++) {
    hex.text[2 * i] = HEX_DIGITS[digest->bytes[i] >> 4];
    hex.text[2 * i + 1] = HEX_DIGITS[digest->bytes[i] & 15];
  }
  return hex;
}

bool digest_from_hex(const char *text, Digest *digest) {
  Digest value = {};
  for (size_t i = 0; i < 2 * DIGEST_BYTES; i++) {
    if (!isxdigit((unsigned char)text[i])) return false;
    ptrdiff_t digit = strchr(HEX_DIGITS, tolower((unsigned char)text[i])) - HEX_DIGITS;
    value.bytes[i / 2] |= (uint8_t)(i % 2 ? digit : digit << 4);
  }
  *digest = value;
  return true;
}
