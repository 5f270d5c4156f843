// SHA-256 of bytes and of tuples, and the cache key. All functions are thread-safe.
//
//   Sha256 hash = sha256_begin();
//   sha256_add(&hash, bytes, size);
//   Digest digest = sha256_end(&hash);
#pragma once

#include "base/digest.h"
#include "base/token.h"

#include <openssl/sha.h>

typedef SHA256_CTX Sha256;

Sha256 sha256_begin();
void sha256_add(Sha256 *hash, const void *bytes, size_t size);
// Adds `number` as eight little-endian bytes.
void sha256_add_number(Sha256 *hash, uint64_t number);
// Adds `size` and then `bytes`, so that field boundaries are unambiguous.
void sha256_add_field(Sha256 *hash, const void *bytes, size_t size);
Digest sha256_end(Sha256 *hash);

Digest sha256(const void *bytes, size_t size);

typedef struct {
  const void *bytes;
  size_t size;
} HashField;

// Hashes `count` and each length-prefixed field, so that distinct tuples have distinct encodings.
Digest sha256_tuple(const HashField *fields, size_t count);

// Sources with equal keys have equal bytes and tokens. `encoding` is empty for a source that is not
// transcoded; `content` is the SHA-256 of its original bytes.
Digest compute_cache_key(uint32_t lexer_version, Language language, const char *encoding,
                         const Digest *content);

typedef struct {
  char text[2 * DIGEST_BYTES + 1];
} DigestText;

DigestText digest_to_hex(const Digest *digest);
// Parses the first 64 characters of `text`. Returns false unless all are hexadecimal digits.
bool digest_from_hex(const char *text, Digest *digest);
