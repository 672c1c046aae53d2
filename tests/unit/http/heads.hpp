#pragma once

#include <string_view>

#include "base/text.hpp"
#include "http/head.hpp"

namespace herdgate::http {

// Parses `Name: value` lines. The result is usable as a GET request and as a 200 response.
inline Head parse_headers(std::string_view lines) {
  Head head;
  head.method = "GET";
  head.target = "/";
  head.status = 200;
  while (!lines.empty()) {
    const auto [name, value] = split_once(take_until(lines, '\n'), ':');
    head.add(name, trim(value));
  }
  return head;
}

}  // namespace herdgate::http
