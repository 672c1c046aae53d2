// What a write invalidates (RFC 9111 section 4.4).
#pragma once

#include <optional>
#include <vector>

#include "http/target.hpp"
#include "policy/request.hpp"

namespace herdgate::policy {

// The URLs of a write's purge. The purge also covers the route's `evicts` and the response's tags.
struct WritePurge {
  bool is_soft = false;
  std::vector<http::Url> urls;
};

// For a write that reached the origin. `response` is null if none arrived. Empty if nothing is purged.
std::optional<WritePurge> select_write_purge(const Request& write, const http::Head* response);

}  // namespace herdgate::policy
