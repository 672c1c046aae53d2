// HTTP dates (RFC 9110 section 5.6.7).
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace herdgate::http {

using Date = std::chrono::sys_seconds;

// Any of the three forms, in any letter case. `now` gives a two-digit year its century.
std::optional<Date> parse_date(std::string_view text, WallTime now);
std::string format_date(WallTime time);

}  // namespace herdgate::http
