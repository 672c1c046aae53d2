#include "base/hash.hpp"

// The EVP interface allocates for each digest, and a hit must not.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <xxhash.h>

#include <boost/algorithm/hex.hpp>
#include <format>
#include <random>

namespace herdgate {
namespace {

thread_local std::mt19937_64 generator{std::uint64_t{std::random_device{}()} << 32U | std::random_device{}()};

}  // namespace

std::uint64_t quick_hash(std::string_view bytes) {
  static const std::uint64_t seed = generate_random_number();
  return stable_hash(bytes, seed);
}

std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t generate_random_number() {
  return generator();
}

void seed_random(std::uint64_t seed) {
  generator.seed(seed);
}

Digest sha256(std::string_view bytes) {
  Digest digest;
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &context);
  return digest;
}

std::string to_hex(std::string_view bytes) {
  std::string hex(bytes.size() * 2, '0');
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), hex.begin());
  return hex;
}

std::string to_hex(std::uint64_t number) {
  return std::format("{:016x}", number);
}

std::optional<Digest> parse_hex_digest(std::string_view hex) {
  Digest digest;
  if (hex.size() != digest.size() * 2 ||
      hex.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return std::nullopt;
  }
  boost::algorithm::unhex(hex.begin(), hex.end(), digest.begin());
  return digest;
}

}  // namespace herdgate
