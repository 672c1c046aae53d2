// The types of single values.
#pragma once

#include <cstddef>
#include <format>
#include <string>

#include "base/address.hpp"
#include "base/units.hpp"
#include "config/settings.hpp"
#include "config/type.hpp"

namespace herdgate::config {

inline constexpr std::size_t max_connection_count = 10'000'000;

constexpr bool is_name_character(char c) {
  return is_alnum(c) || c == '.' || c == '-' || c == '_';
}

// These throw std::invalid_argument, for a `parse` of scalar().
[[noreturn]] void throw_with_value(const std::string& text, const std::string& reason);
// Omits `text` if it may be a URL with a secret in its query or its user part.
[[noreturn]] void throw_invalid_value(const std::string& text, const std::string& reason);

Type<bool> boolean();
Type<Duration> duration();
// `reason` describes the effect of zero.
Type<Duration> positive_duration(const std::string& reason, Duration maximum = max_duration);
Type<Duration> timeout();
Type<std::size_t> byte_size(std::size_t minimum, std::size_t maximum = max_size);
Type<std::string> label();
Type<unsigned> file_mode();
Type<Cidr> cidr();

template <class Number>
Type<Number> whole_number(Number minimum, Number maximum) {
  const auto parse = [=](const std::string& text) {
    const auto number = parse_number<Number>(text);
    if (number && *number >= minimum && *number <= maximum) return *number;
    throw_with_value(text, std::format("is not a whole number from {} to {}", minimum, maximum));
  };
  return scalar<Number>(parse, [](Number number) { return std::to_string(number); });
}

// Text that Pattern's constructor accepts.
template <class Pattern>
Type<std::string> pattern() {
  return scalar<std::string>([](const std::string& text) {
    [[maybe_unused]] const Pattern checked{text};
    return text;
  });
}

}  // namespace herdgate::config
