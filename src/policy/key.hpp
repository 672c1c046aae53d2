#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "http/head.hpp"
#include "policy/route.hpp"

namespace herdgate::policy {

// A cache key, independent of the client: the route's fingerprint, then one line each for the target, the
// host and the other forwarded site headers. No header or target can contain a line break.
struct Key {
  std::string text;
  std::uint64_t hash = 0;

  // `request` is as the origin will see it.
  void assign(const Route& route, const http::Head& request);
  // Adds the body of a POST or QUERY read.
  void add_body(const http::Head& request, std::string_view body);
};

// The URL in a cache key. A host is empty if it is not sent to the origin.
struct KeyUrl {
  explicit KeyUrl(std::string_view key);

  std::string_view target;
  std::string_view host;
  std::string_view forwarded_host;  // Empty when it is the same as `host`.
  std::string_view prefix;          // X-Forwarded-Prefix without a final slash. Empty if that is no path.
};

// Reconstructs the request headers that `key` contains.
http::Head parse_key_headers(std::string_view key);

}  // namespace herdgate::policy
