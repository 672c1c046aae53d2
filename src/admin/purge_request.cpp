#include "admin/purge_request.hpp"

#include <spdlog/fmt/fmt.h>

#include <boost/json/parse.hpp>

#include "base/text.hpp"
#include "fleet/purger.hpp"
#include "http/target.hpp"

namespace herdgate::admin {
namespace {

namespace json = boost::json;
using ErrorMessage = std::optional<std::string>;

constexpr std::size_t max_tags = 1000;

// Empty unless the value is a string.
std::string_view get_string_or_empty(const json::value& value) {
  return value.is_string() ? std::string_view{value.get_string()} : std::string_view{};
}

// The parser keeps only the last of a repeated key. In valid JSON, each colon outside a string follows a key.
std::size_t count_keys(std::string_view text) {
  std::size_t keys = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == '"') is_in_string = !is_in_string;
    if (text[at] == ':' && !is_in_string) ++keys;
  }
  return keys;
}

ErrorMessage read_location(store::Purge& purge, std::string_view key, std::string_view text,
                           const policy::Router& router) {
  if (text.empty()) return fmt::format("{} must be a string that is not empty", key);
  if (text.contains(' ') || escape_control_characters(text) != text) {
    return fmt::format("{} has white space or a control character; percent-encode it", key);
  }
  const auto url = http::split_url(text);
  if (!url) return fmt::format("{} must be a path that starts with /, or an http or https URL", key);
  const auto host = to_lower(url->authority);
  if (url->target.ends_with('*')) {
    return fmt::format(
        "{} is plain text, not a pattern; use a prefix without the final *, or write it as %2A", key);
  }
  if (key == "url") {
    fleet::add_url_to_purge(purge, router, host, url->target);
  } else {
    purge.add_prefix(host, url->target);
  }
  return std::nullopt;
}

ErrorMessage read_tags(store::Purge& purge, const json::array* tags) {
  if (tags == nullptr || tags->empty() || tags->size() > max_tags) {
    return fmt::format("tags must be a list of 1 to {} strings", max_tags);
  }
  for (const json::value& tag : *tags) {
    if (get_string_or_empty(tag).empty()) return "each of tags must be a string that is not empty";
    purge.add_tag(get_string_or_empty(tag));
  }
  return std::nullopt;
}

ErrorMessage read_member(store::Purge& purge, std::string_view key, const json::value& value,
                         const policy::Router& router) {
  if (key == "url" || key == "prefix") return read_location(purge, key, get_string_or_empty(value), router);
  if (key == "tags") return read_tags(purge, value.if_array());
  if (key == "all") {
    if (!value.is_bool() || !value.get_bool()) return "all must be true";
    purge.keys.push_back(store::Purge::all_key);
  } else if (key == "soft") {
    if (!value.is_bool()) return "soft must be true or false";
    purge.is_soft = value.get_bool();
  } else {
    const bool is_quotable = key.size() <= 64 && http::is_token(key);
    return fmt::format("unknown key{}{}; the keys are url, prefix, tags, all and soft",
                       is_quotable ? " " : "", is_quotable ? key : "");
  }
  return std::nullopt;
}

}  // namespace

std::expected<store::Purge, std::string> parse_purge(std::string_view body, const policy::Router& router) {
  boost::system::error_code error;
  const json::value document = json::parse(body, error);
  if (error) return std::unexpected{"the body is not valid JSON: " + error.message()};
  const json::object* members = document.if_object();
  if (members == nullptr) return std::unexpected{"the body must be a JSON object"};

  store::Purge purge;
  for (const auto& member : *members) {
    auto cause = read_member(purge, member.key(), member.value(), router);
    if (cause) return std::unexpected{std::move(*cause)};
  }
  if (count_keys(body) != members->size()) return std::unexpected{"a key is repeated"};
  if (members->size() - members->count("soft") != 1) {
    return std::unexpected{"give exactly one of url, prefix, tags and all"};
  }
  return purge;
}

}  // namespace herdgate::admin
