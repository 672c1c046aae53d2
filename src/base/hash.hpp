#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace herdgate {

// Seeded per process, so that a client cannot choose keys that collide in a hash table.
std::uint64_t quick_hash(std::string_view bytes);

// The same on every replica and in every release.
std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed = 0);

std::uint64_t generate_random_number();
// Makes this thread's random numbers deterministic. The default seed comes from the system.
void seed_random(std::uint64_t seed);

// SHA-256: equal digests mean equal inputs, on every replica.
using Digest = std::array<char, 32>;

Digest sha256(std::string_view bytes);

inline std::string_view as_bytes(const Digest& digest) {
  return {digest.data(), digest.size()};
}

// A transparent hash, for looking up string keys by string_view.
struct TextHash {
  using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.
  std::size_t operator()(std::string_view text) const { return quick_hash(text); }
};

std::string to_hex(std::string_view bytes);
// Always 16 digits.
std::string to_hex(std::uint64_t number);
std::optional<Digest> parse_hex_digest(std::string_view hex);

}  // namespace herdgate
