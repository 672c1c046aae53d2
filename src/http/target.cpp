#include "http/target.hpp"

#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>

#include "base/text.hpp"

namespace herdgate::http {
namespace {

constexpr CharacterSet lower_authority{"abcdefghijklmnopqrstuvwxyz0123456789.:-_[]%~"};

bool is_authority(std::string_view text) {
  return lower_authority.has_all(to_lower(text));
}

}  // namespace

std::optional<Url> split_url(std::string_view url) {
  url = split_once(url, '#').first;
  if (url.starts_with('/')) return Url{{}, std::string{url}};
  if (!istarts_with(url, "http://") && !istarts_with(url, "https://")) return std::nullopt;
  url.remove_prefix(url.find("//") + 2);
  const auto authority = url.substr(0, url.find_first_of("/?"));
  if (authority.empty() || !is_authority(authority)) return std::nullopt;
  url.remove_prefix(authority.size());
  return Url{std::string{authority}, std::string{url.starts_with('/') ? "" : "/"}.append(url)};
}

std::optional<Url> resolve_reference(std::string_view target, std::string_view reference) {
  if (reference.starts_with("//")) return split_url("http:" + std::string{reference});
  // Paths and http URLs are accepted verbatim, even if a strict parser would reject them.
  if (auto url = split_url(reference)) return url;
  const auto base_text = "http://base" + std::string{get_path(target)};
  const auto base = boost::urls::parse_uri(base_text);
  const auto relative = boost::urls::parse_relative_ref({reference.data(), reference.size()});
  boost::urls::url resolved;
  if (!base || !relative || !boost::urls::resolve(*base, *relative, resolved)) return std::nullopt;
  const auto resolved_target = resolved.encoded_target();
  return Url{{}, {resolved_target.data(), resolved_target.size()}};
}

void append_masked_target(std::string& out, std::string_view target) {
  out += take_until(target, '?');
  for (char separator = '?'; !target.empty(); separator = '&') {
    const auto parameter = take_until(target, '&');
    // A parameter without a value may be a token, including its `=` padding.
    const auto [name, value] = split_once(parameter, '=');
    out += separator;
    if (value.find_first_not_of('=') != std::string_view::npos) out.append(name) += '=';
    out += '*';
  }
}

std::optional<Problem> normalise_target(Head& request) {
  if (request.method == "CONNECT") return Problem::bad_request("herdgate is not a forward proxy", 405);
  if (request.has(Name::host) || !request.is_http_1_0) {
    const auto host = request.get_single(Name::host);
    if (!host) return Problem::bad_request("the request needs exactly one Host header");
    if (!lower_authority.has_all(*host)) {
      if (!is_authority(*host)) return Problem::bad_request("the Host header is malformed");
      request.set(Name::host, to_lower(*host));
    }
  }
  // Origins disagree on the text after a `#`, so the cache key could not identify the resource.
  if (request.target.contains('#')) return Problem::bad_request("the target has a fragment");
  if (request.target.starts_with('/') || (request.target == "*" && request.method == "OPTIONS")) return {};
  auto url = split_url(request.target);
  if (!url) return Problem::bad_request("the target is neither a path nor an http URL");
  request.set(Name::host, to_lower(url->authority));
  request.target = std::move(url->target);
  return std::nullopt;
}

}  // namespace herdgate::http
