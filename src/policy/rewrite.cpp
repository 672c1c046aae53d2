#include "policy/rewrite.hpp"

#include <fnmatch.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/url/pct_string_view.hpp>

#include "base/text.hpp"
#include "policy/request.hpp"

namespace herdgate::policy {
namespace {

std::string get_parameter_name(std::string_view parameter) {
  const auto name = split_once(parameter, '=').first;
  const auto encoded = boost::urls::make_pct_string_view({name.data(), name.size()});
  return encoded ? encoded->decode() : std::string{name};
}

// Brackets are a part of names such as `filter[tag]`.
bool matches_glob(const std::string& glob, const std::string& name) {
  const auto matches = [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
  };
  return glob.contains('[') ? matches(boost::replace_all_copy(glob, "[", "[[]")) : matches(glob);
}

std::string_view get_cookie_name(std::string_view cookie) {
  return trim(split_once(cookie, '=').first);
}

bool clears_cookie(std::string_view set_cookie) {
  return split_once(split_once(set_cookie, ';').first, '=').second.empty() ||
         to_lower(set_cookie).contains("max-age=0");
}

bool has_cookie(std::string_view cookies, std::string_view name) {
  while (!cookies.empty()) {
    if (get_cookie_name(take_until(cookies, ';')) == name) return true;
  }
  return false;
}

}  // namespace

void rewrite_query(std::string& target, const KeySettings& key) {
  if (!key.sort_query && key.ignore_query.empty()) return;
  auto [path, query] = split_once(target, '?');
  // The index preserves the order of a repeated name, which may be significant.
  boost::container::small_vector<std::tuple<std::string, std::size_t, std::string_view>, 8> kept;
  while (!query.empty()) {
    const auto parameter = take_until(query, '&');
    auto name = get_parameter_name(parameter);
    const auto ignores = [&](const std::string& glob) { return matches_glob(glob, name); };
    if (!parameter.empty() && std::ranges::none_of(key.ignore_query, ignores)) {
      kept.emplace_back(std::move(name), kept.size(), parameter);
    }
  }
  if (key.sort_query) std::ranges::sort(kept);
  std::string rewritten{path};
  for (const auto& each : kept) {
    (rewritten += &each == kept.data() ? '?' : '&') += std::get<std::string_view>(each);
  }
  target = rewritten;
}

void filter_cookies(http::Head& request, const KeySettings& key) {
  if (!key.cookies || !request.has(http::Name::cookie)) return;
  // Uses the order of the setting, so that a browser's cookie order creates no variants.
  std::string kept;
  for (const auto& allowed_name : *key.cookies) {
    for (const http::Field field : request) {
      for (auto remaining = field.id == http::Name::cookie ? field.value : ""; !remaining.empty();) {
        const auto cookie = trim(take_until(remaining, ';'));
        if (get_cookie_name(cookie) == allowed_name) http::append_member(kept, cookie, "; ");
      }
    }
  }
  request.remove(http::Name::cookie);
  if (!kept.empty()) request.add(http::Name::cookie, kept);
}

void strip_conflicting_set_cookie(http::Head& response, const Request& request) {
  if (request.original_cookies.empty() || !response.has(http::Name::set_cookie)) return;
  response.remove_if([&](const http::Field& field) {
    const auto name = get_cookie_name(field.value);
    return field.id == http::Name::set_cookie && !clears_cookie(field.value) &&
           has_cookie(request.original_cookies, name) &&
           !has_cookie(request.head.get(http::Name::cookie), name);
  });
}

}  // namespace herdgate::policy
