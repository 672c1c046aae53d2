#include "policy/route.hpp"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"

namespace herdgate::policy {
namespace {

std::string get_origin_host(const OriginSettings& origin) {
  const Address& address = origin.address;
  if (address.is_unix()) return "localhost";
  const auto text = to_lower(address.to_string());
  return address.port == (origin.tls ? 443 : 80) ? text.substr(0, text.rfind(':')) : text;
}

std::string serialize_keyed_settings(const Route& route, const OriginSettings& unkeyed_origin) {
  const auto& settings = route.settings;
  const auto& origin = settings.origin;
  const auto& key = settings.key;
  const auto ticks = [](std::optional<Duration> time) { return time.value_or(-1s).count(); };
  const auto join = [](const std::vector<std::string>& items) {
    return fmt::format("{}:{}", items.size(), fmt::join(items, "\n"));
  };
  return fmt::format(
      "{}",
      fmt::join(std::tuple{settings.host, settings.path,
                           origin.address == unkeyed_origin.address ? "" : origin.address.to_string(),
                           origin.tls ? "https " + origin.tls->server_name + " " + origin.tls->cert : "",
                           origin.preserve_host ? "" : route.origin_host, ticks(settings.ttl),
                           ticks(settings.not_found_ttl), settings.override_origin,
                           settings.heuristic_freshness, ticks(settings.stale_while_revalidate),
                           ticks(settings.stale_if_error), static_cast<int>(settings.share),
                           join(key.headers), join(key.ignore_headers), join(key.credentials),
                           key.cookies ? join(*key.cookies) : "", key.version, join(settings.tags)},
                "\n"));
}

std::vector<std::string> get_key_headers(const RouteSettings& settings) {
  auto names = settings.key.headers;
  if (settings.share == Share::everyone && settings.key.cookies) names.emplace_back("cookie");
  return names;
}

}  // namespace

Route::Route(RouteSettings route_settings, std::size_t route_index, const OriginSettings& unkeyed_origin)
    : settings{std::move(route_settings)},
      index{route_index},
      path{settings.path},
      host{settings.host},
      origin_host{get_origin_host(settings.origin)},
      key_headers{get_key_headers(settings)},
      fingerprint{
          as_bytes(sha256(serialize_keyed_settings(*this, unkeyed_origin))).substr(0, fingerprint_size)} {
  using enum Selector::Scope;
  for (const auto scope : {none, credentials, all_but_unkeyed}) {
    plain_selectors_.emplace_back(new Selector{scope, key_headers});
  }
}

SelectorPtr Route::get_selector(Selector::Scope scope, std::vector<std::string> names) const {
  if (names.empty()) return *std::ranges::find(plain_selectors_, scope, &Selector::scope);
  names.insert(names.end(), key_headers.begin(), key_headers.end());
  return new Selector{scope, std::move(names)};
}

}  // namespace herdgate::policy
