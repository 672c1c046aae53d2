// Lists in field values (RFC 9110 section 5.6.1).
#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

namespace herdgate::http {

// Calls `visit` with each member that is not empty, trimmed. A separator inside quotes is text.
template <class Visit>
void for_each_member(std::string_view list, Visit&& visit, char separator = ',') {
  while (!list.empty()) {
    std::size_t end = 0;
    for (bool quoted = false; end < list.size() && (quoted || list[end] != separator); ++end) {
      if (list[end] == '"') quoted = !quoted;
      if (quoted && list[end] == '\\') ++end;
    }
    if (const auto member = trim(list.substr(0, end)); !member.empty()) visit(member);
    list.remove_prefix(std::min(end + 1, list.size()));
  }
}

inline void append_member(std::string& list, std::string_view member, std::string_view separator = ", ") {
  if (!list.empty()) list += separator;
  list += member;
}

constexpr std::string_view unquote(std::string_view text) {
  return text.size() >= 2 && text.front() == '"' && text.back() == '"' ? text.substr(1, text.size() - 2)
                                                                       : text;
}

constexpr bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_alnum(c) || std::string_view{"!#$%&'*+-.^_`|~"}.contains(c);
  });
}

}  // namespace herdgate::http
