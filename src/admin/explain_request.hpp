// The JSON body of `POST /explain`.
#pragma once

#include <expected>
#include <string>

#include "http/head.hpp"
#include "http/problem.hpp"

namespace herdgate::admin {

// A request as a client would send it. Without a Host, it applies to every host.
struct ExplainRequest {
  http::Head head;
  std::string body;
};

// An error never quotes `text`, which may hold credentials.
std::expected<ExplainRequest, http::Problem> parse_explain_request(std::string_view text);

}  // namespace herdgate::admin
