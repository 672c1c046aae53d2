#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "http/head.hpp"

namespace herdgate::http {

// The longest time that HTTP's delta-seconds can state (RFC 9111 section 1.2.2).
inline constexpr std::chrono::seconds max_delta_seconds{2147483648};

// Returns nullopt unless `text` is all digits.
std::optional<std::chrono::seconds> parse_delta_seconds(std::string_view text);

// The directives of a request or a response (RFC 9111 section 5.2). Ambiguity prevents reuse: a malformed
// time is zero, the shorter of two wins, and `private="a"` or `no-cache="a"` applies to all fields.
struct CacheControl {
  std::optional<std::chrono::seconds> max_age;
  std::optional<std::chrono::seconds> s_maxage;
  std::optional<std::chrono::seconds> stale_while_revalidate;
  std::optional<std::chrono::seconds> stale_if_error;
  std::optional<std::chrono::seconds> max_stale;
  std::optional<std::chrono::seconds> min_fresh;
  bool no_store = false;
  bool no_cache = false;
  bool is_private = false;
  bool is_public = false;
  bool must_revalidate = false;  // Or `proxy-revalidate`.
  bool must_understand = false;
  bool only_if_cached = false;

  // For a request: whether it may reject a fresh response.
  bool limits_age() const { return no_cache || max_age || min_fresh; }

  static CacheControl parse(const Head& head);
  // Parses CDN-Cache-Control (RFC 9213). Returns nullopt if it is absent or malformed.
  static std::optional<CacheControl> parse_targeted(const Head& response);
};

}  // namespace herdgate::http
