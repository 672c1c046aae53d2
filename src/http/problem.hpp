// Error responses that herdgate generates.
#pragma once

#include <string_view>

namespace herdgate::http {

// Both texts are literals: clients see them, so they never hold a client's text or an inner address.
struct Problem {
  unsigned status = 0;
  std::string_view error;   // For Proxy-Status (RFC 9209).
  std::string_view detail;  // The cause, and the setting behind a limit.

  static constexpr Problem bad_request(std::string_view detail, unsigned status = 400) {
    return {status, "http_request_error", detail};
  }
};

inline constexpr auto incomplete_request_body =
    Problem::bad_request("the request's body is malformed or incomplete");

std::string_view get_reason_phrase(unsigned status);

}  // namespace herdgate::http
