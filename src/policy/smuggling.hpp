// Whether an origin connection is safe for a fill after it has carried a request body.
#pragma once

#include <string_view>

namespace herdgate::policy {

// Whether an origin that leaves `body` unread could parse it as the start of the next request.
// False only for an empty body, and for a JSON object or array, since no method begins with a bracket.
constexpr bool can_begin_request(std::string_view body) {
  if (body.empty()) return false;
  const auto start = body.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos || (body[start] != '{' && body[start] != '[')) return true;
  // Some servers accept any word as a method.
  return body.contains("HTTP/");
}

}  // namespace herdgate::policy
