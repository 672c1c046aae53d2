// Locale-independent functions for ASCII protocol text.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace herdgate {

using namespace std::string_view_literals;

constexpr char lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c;
}

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr bool is_alnum(char c) {
  return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z');
}

class CharacterSet {
 public:
  explicit constexpr CharacterSet(std::string_view members) {
    for (const char c : members) members_[static_cast<unsigned char>(c)] = true;
  }

  constexpr bool has(char c) const { return members_[static_cast<unsigned char>(c)]; }
  constexpr bool has_all(std::string_view text) const {
    return std::ranges::all_of(text, [this](char c) { return has(c); });
  }
  constexpr bool has_any(std::string_view text) const {
    return std::ranges::any_of(text, [this](char c) { return has(c); });
  }

 private:
  std::array<bool, 256> members_{};
};

constexpr bool iequals(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (std::size_t index = 0; index < a.size(); ++index) {
    if (a[index] != b[index] && lower(a[index]) != lower(b[index])) return false;
  }
  return true;
}

constexpr bool istarts_with(std::string_view text, std::string_view prefix) {
  return iequals(text.substr(0, prefix.size()), prefix);
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

// Returns the text before and after the first `separator`. Without one, the second part is empty.
constexpr std::pair<std::string_view, std::string_view> split_once(std::string_view text, char separator) {
  const auto index = text.find(separator);
  if (index == std::string_view::npos) return {text, {}};
  return {text.substr(0, index), text.substr(index + 1)};
}

// Removes the text up to and including the first `separator`, and returns the part before it.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  const auto [first, remaining] = split_once(text, separator);
  text = remaining;
  return first;
}

// Returns nullopt unless all of `text` is a number.
template <class Number = std::uint64_t, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

// A number's digits, without an allocation.
class NumberText {
 public:
  template <class Number>
  explicit NumberText(Number number, int base = 10) {
    const char* end = std::to_chars(digits_.begin(), digits_.end(), number, base).ptr;
    size_ = static_cast<std::size_t>(end - digits_.data());
  }

  operator std::string_view() const { return {digits_.data(), size_}; }

 private:
  std::array<char, 24> digits_{};
  std::size_t size_ = 0;
};

// Appends several parts with one capacity check, which matters on a hit.
template <class... Parts>
void append_all(std::string& out, const Parts&... parts) {
  const auto start = out.size();
  const auto size = (start + ... + std::string_view{parts}.size());
  out.resize_and_overwrite(size, [&](char* buffer, std::size_t /*capacity*/) {
    char* next = buffer + start;
    ((next += std::string_view{parts}.copy(next, std::string_view::npos)), ...);
    return size;
  });
}

template <class Number>
void append_number(std::string& out, Number number, int base = 10) {
  append_all(out, NumberText{number, base});
}

void append_lower(std::string& out, std::string_view text);
std::string to_lower(std::string_view text);

// Replaces control characters with \xNN, so that untrusted text is safe in a terminal or log line.
std::string escape_control_characters(std::string_view text);

// Replaces each byte for which `must_encode` is true with %NN.
std::string percent_encode(std::string_view text, bool (*must_encode)(unsigned char byte));

}  // namespace herdgate
