#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "http/head.hpp"
#include "policy/cacheability.hpp"

namespace herdgate::fuzz {

inline constexpr policy::Timing timing{TimePoint{1000s}, TimePoint{1001s}, WallTime{1'800'000'000s}};

inline void require(bool condition, const char* property) {
  if (!condition) throw std::runtime_error{std::string{"does not hold: "} + property};
}

inline bool has_control(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; });
}

// Consumes `Name: value` lines up to an empty line, skipping those that a parser would reject. The result is
// usable as a GET request and as a 200 response.
inline http::Head consume_headers(std::string_view& input) {
  http::Head head;
  head.method = "GET";
  head.target = "/";
  head.status = 200;
  for (auto line = take_until(input, '\n'); !line.empty(); line = take_until(input, '\n')) {
    const auto [name, value] = split_once(line, ':');
    if (http::is_token(name) && !has_control(value)) head.add(name, trim(value));
  }
  return head;
}

// Checks that every parser would find the same lines in `head`, and no empty line.
inline void require_clean_head(std::string_view head) {
  require(head.ends_with("\r\n"), "a header section ends with CRLF");
  for (bool is_first = true; !head.empty(); is_first = false) {
    const auto line = head.substr(0, head.find("\r\n"));
    head.remove_prefix(line.size() + 2);
    require(!has_control(line), "no control character is in a header section");
    require(is_first || (line.contains(":") && http::is_token(split_once(line, ':').first)),
            "a field has a name");
  }
}

inline policy::Request make_read_request(http::Head head, const policy::Router& router) {
  policy::Request request{std::move(head)};
  request.select_route(router, false, false);
  request.prepare_read();
  return request;
}

}  // namespace herdgate::fuzz
