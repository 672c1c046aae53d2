// Matching of header names. CGI-style servers map `-`, `_` and other punctuation to one character, so here
// they all match each other, in any letter case.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace herdgate::policy {

inline constexpr auto folded_name_characters = [] {
  std::array<char, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) {
    const auto c = static_cast<char>(byte);
    table[byte] = is_alnum(c) ? lower(c) : '-';
  }
  return table;
}();

constexpr char fold_name_character(char c) {
  return folded_name_characters[static_cast<unsigned char>(c)];
}

inline std::string fold_header_name(std::string_view name) {
  std::string folded{name};
  std::ranges::transform(folded, folded.begin(), fold_name_character);
  return folded;
}

constexpr bool is_same_header(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, fold_name_character, fold_name_character);
}

inline bool contains_header(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::any_of(names, [name](const auto& each) { return is_same_header(each, name); });
}

// A header name in which a `*` at either end matches any text. It refers to the text that it was made from.
class HeaderPattern {
 public:
  explicit constexpr HeaderPattern(std::string_view pattern)
      : has_any_prefix_{pattern.starts_with('*')},
        has_any_suffix_{pattern.ends_with('*')},
        literal_{pattern.substr(has_any_prefix_ ? 1 : 0)} {
    if (literal_.ends_with('*')) literal_.remove_suffix(1);
  }

  constexpr bool matches(std::string_view name) const {
    if (name.size() < literal_.size()) return false;
    const auto max_offset = name.size() - literal_.size();
    const auto last_offset = has_any_prefix_ ? max_offset : 0;
    for (auto offset = has_any_suffix_ ? 0 : max_offset; offset <= last_offset; ++offset) {
      if (is_same_header(name.substr(offset, literal_.size()), literal_)) return true;
    }
    return false;
  }

 private:
  bool has_any_prefix_;
  bool has_any_suffix_;
  std::string_view literal_;
};

inline bool matches_any_pattern(const std::vector<std::string>& patterns, std::string_view name) {
  return std::ranges::any_of(patterns,
                             [name](const auto& each) { return HeaderPattern{each}.matches(name); });
}

}  // namespace herdgate::policy
