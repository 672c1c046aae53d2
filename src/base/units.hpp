#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace herdgate {

// Ten years: a sum of several, added to a time point, is still far from overflowing.
inline constexpr Duration max_duration = std::chrono::days{3650};
inline constexpr std::size_t max_size = std::size_t{1} << 46;

// Parses `250ms`, `1.5s`, `1h30m` or `0` to the nearest millisecond. Throws std::invalid_argument.
Duration parse_duration(std::string_view text);
std::string format_duration(Duration duration);

// `512k`, `8MB`, `256Mi`, `1 GiB` or `0`. Every prefix is a power of 1024. Throws as parse_duration does.
std::size_t parse_size(std::string_view text);
std::string format_size(std::size_t size);

}  // namespace herdgate
