#include "http/cache_control.hpp"

#include "base/text.hpp"
#include "base/time.hpp"

namespace herdgate::http {
namespace {

using TimeDirective = std::pair<std::string_view, std::optional<std::chrono::seconds> CacheControl::*>;
using FlagDirective = std::pair<std::string_view, bool CacheControl::*>;

constexpr auto time_directives = std::to_array<TimeDirective>({
    {"max-age", &CacheControl::max_age},
    {"s-maxage", &CacheControl::s_maxage},
    {"stale-while-revalidate", &CacheControl::stale_while_revalidate},
    {"stale-if-error", &CacheControl::stale_if_error},
    {"max-stale", &CacheControl::max_stale},
    {"min-fresh", &CacheControl::min_fresh},
});

constexpr auto flag_directives = std::to_array<FlagDirective>({
    {"no-store", &CacheControl::no_store},
    {"no-cache", &CacheControl::no_cache},
    {"private", &CacheControl::is_private},
    {"public", &CacheControl::is_public},
    {"must-revalidate", &CacheControl::must_revalidate},
    {"proxy-revalidate", &CacheControl::must_revalidate},
    {"must-understand", &CacheControl::must_understand},
    {"only-if-cached", &CacheControl::only_if_cached},
});

void apply_directive(CacheControl& control, std::string_view directive) {
  const auto [spaced_name, value] = split_once(directive, '=');
  const auto name = trim(spaced_name);
  for (const auto& [known, member] : time_directives) {
    if (!iequals(name, known)) continue;
    auto time = name == spaced_name ? parse_delta_seconds(unquote(value)).value_or(0s) : 0s;
    if (iequals(directive, "max-stale")) time = max_delta_seconds;
    control.*member = std::min(time, (control.*member).value_or(time));
    return;
  }
  for (const auto& [known, member] : flag_directives) {
    if (iequals(name, known)) control.*member = true;
  }
}

// A member of a Structured Fields dictionary (RFC 8941 section 3.2), without its parameters.
bool is_dictionary_member(std::string_view member) {
  const auto [key, value] = split_once(member, '=');
  const bool is_key = !key.empty() && !is_digit(key.front()) && std::ranges::all_of(key, [](char c) {
    return (is_alnum(c) && c == lower(c)) || c == '_' || c == '-' || c == '.' || c == '*';
  });
  return is_key && (key == member || (!value.empty() && value.front() != ' '));
}

}  // namespace

std::optional<std::chrono::seconds> parse_delta_seconds(std::string_view text) {
  if (text.empty() || !std::ranges::all_of(text, is_digit)) return std::nullopt;
  return std::min(std::chrono::seconds{parse_number<std::int64_t>(text).value_or(max_delta_seconds.count())},
                  max_delta_seconds);
}

CacheControl CacheControl::parse(const Head& head) {
  CacheControl control;
  head.for_each_member(Name::cache_control, [&](std::string_view member) {
    // Some applications write `private; max-age=60`, and mean both.
    for_each_member(member, [&](std::string_view directive) { apply_directive(control, directive); }, ';');
  });
  return control;
}

std::optional<CacheControl> CacheControl::parse_targeted(const Head& response) {
  std::optional<CacheControl> control;
  bool is_valid = true;
  response.for_each_member(Name::cdn_cache_control, [&](std::string_view with_parameters) {
    auto member = with_parameters.find('"') < with_parameters.find(';')
                      ? with_parameters
                      : split_once(with_parameters, ';').first;
    is_valid = is_valid && is_dictionary_member(member);
    if (!control) control.emplace();
    // A quoted string is not a valid number here.
    if (split_once(member, '=').second.starts_with('"')) member = split_once(member, '=').first;
    if (!member.ends_with("=?0")) apply_directive(*control, member);
  });
  return is_valid ? control : std::nullopt;
}

}  // namespace herdgate::http
