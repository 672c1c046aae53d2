#include "policy/location.hpp"

#include <vector>

#include "base/text.hpp"

namespace herdgate::policy {
namespace {

using http::Name;

// Removes and returns the text before `index`, or all of it if `index` is npos.
std::string_view take_prefix(std::string_view& text, std::size_t index) {
  const auto prefix = text.substr(0, index);
  text.remove_prefix(prefix.size());
  return prefix;
}

std::string_view get_first_member(const http::Head& head, Name name) {
  return trim(split_once(head.get(name), ',').first);
}

// An origin builds URLs with its own scheme or with the client's. Any other scheme is a redirect from http
// to https, which would loop as a path.
bool is_origin_scheme(std::string_view scheme, const Request& request) {
  return scheme.empty() || iequals(scheme, request.route->settings.origin.tls ? "https" : "http") ||
         iequals(scheme, get_first_member(request.head, Name::x_forwarded_proto));
}

bool is_origin_authority(std::string_view authority, std::string_view scheme, const Route& route) {
  if (iequals(authority, route.settings.origin.address.to_string())) return true;
  const std::string_view default_port = iequals(scheme, "https") ? ":443" : ":80";
  if (authority.ends_with(default_port)) authority.remove_suffix(default_port.size());
  return iequals(authority, route.origin_host);
}

// X-Forwarded-Prefix without a final slash, or empty if it is not a path. It is part of the cache key.
std::string_view get_forwarded_prefix(const http::Head& request) {
  constexpr CharacterSet delimiters{"?#\\\"' \t"};
  const auto prefix = get_first_member(request, Name::x_forwarded_prefix);
  if (!prefix.starts_with('/') || delimiters.has_any(prefix)) return {};
  return prefix.substr(0, prefix.find_last_not_of('/') + 1);
}

// Returns `url` as a path-only reference if it names the origin, and otherwise unchanged.
std::string rewrite_url(std::string_view url, const Request& request) {
  auto tail = url;
  const auto scheme = url.starts_with("//") ? "" : take_until(tail, ':');
  if (take_prefix(tail, 2) != "//") return std::string{url};
  const auto authority = take_prefix(tail, tail.find_first_of("/?#"));
  if (!is_origin_scheme(scheme, request) || !is_origin_authority(authority, scheme, *request.route)) {
    return std::string{url};
  }
  std::string path{take_prefix(tail, tail.find_first_of("?#"))};
  if (path.empty()) path = "/";
  // An origin that reads X-Forwarded-Prefix has added it already.
  const std::string prefix{get_forwarded_prefix(request.head)};
  if (path != prefix && !path.starts_with(prefix + '/')) path.insert(0, prefix);
  // `//host` would name another site. Browsers also read `\` as `/`, and skip tabs.
  if (path.find_first_of("/\\\t", 1) == 1) path.insert(0, "/.");
  return path.append(tail);
}

// The syntax is `5; url=URL`, where `url=` and quotes around the URL are optional (HTML, declarative
// refresh).
std::string rewrite_refresh(std::string_view value, const Request& request) {
  auto tail = value;
  take_prefix(tail, tail.find_first_not_of("0123456789.;, \t"));
  if (iequals(trim(split_once(tail, '=').first), "url")) tail = trim(split_once(tail, '=').second);
  const bool is_quoted = tail.starts_with('"') || tail.starts_with('\'');
  const auto quote = take_prefix(tail, is_quoted ? 1 : 0);
  std::string rewritten{value.substr(0, value.size() - tail.size())};
  rewritten += rewrite_url(take_prefix(tail, is_quoted ? tail.find(quote) : tail.size()), request);
  return rewritten.append(tail);
}

}  // namespace

void rewrite_origin_urls(http::Head& response, const Request& request) {
  constexpr http::Names url_names{Name::location, Name::content_location, Name::refresh};
  if (request.route->settings.origin.preserve_host || !response.has(url_names)) return;
  std::vector<std::pair<Name, std::string>> fields;
  for (const http::Field field : response) {
    if (!url_names.has(field.id)) continue;
    fields.emplace_back(field.id, field.id == Name::refresh ? rewrite_refresh(field.value, request)
                                                            : rewrite_url(field.value, request));
  }
  response.remove(url_names);
  for (const auto& [name, value] : fields) response.add(name, value);
}

}  // namespace herdgate::policy
