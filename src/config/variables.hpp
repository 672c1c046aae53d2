// Environment variables, and `${VAR}` inside values.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace herdgate::config {

using Variables = std::map<std::string, std::string, std::less<>>;

Variables read_process_variables();

// Replaces `${VAR}` and `${VAR:-default}`, once; `$${` is an escaped `${`.
// Throws std::invalid_argument for a malformed reference, or an unset variable without a default.
std::string expand_variables(std::string_view text, const Variables& variables);

// The text that expands to `text`.
std::string escape_variables(std::string_view text);

}  // namespace herdgate::config
