// The request target (RFC 9112 section 3.2).
#pragma once

#include <optional>
#include <string_view>

#include "http/head.hpp"
#include "http/problem.hpp"

namespace herdgate::http {

// Leaves a target that begins with `/` (or is OPTIONS' `*`) and at most one, well-formed, Host in lower case.
std::optional<Problem> normalise_target(Head& request);

struct Url {
  std::string authority;  // Empty for a bare path.
  std::string target;
};

// Splits an http or https URL, or a bare path, without changing how the target is spelt.
std::optional<Url> split_url(std::string_view url);

// Resolves a Location value against a request's target.
std::optional<Url> resolve_reference(std::string_view target, std::string_view reference);

inline std::string_view strip_default_port(std::string_view authority) {
  return authority.ends_with(":80") || authority.ends_with(":443") ? authority.substr(0, authority.rfind(':'))
                                                                   : authority;
}

// Appends a target with `*` for each value in its query, since those may be secrets.
void append_masked_target(std::string& out, std::string_view target);

inline std::string_view get_path(std::string_view target) {
  return split_once(target, '?').first;
}

inline bool is_safe_method(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE" || method == "QUERY";
}

}  // namespace herdgate::http
