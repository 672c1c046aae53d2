#include "config/warnings.hpp"

#include <format>

#include "base/text.hpp"

namespace herdgate::config {
namespace {

// Whether `other` could share a response that `route` would not.
bool may_share_more(const policy::RouteSettings& other, const policy::RouteSettings& route) {
  return other.cache && (!route.cache || (other.ttl && !route.ttl) || other.key != route.key ||
                         (other.override_origin && !route.override_origin) ||
                         (other.share != route.share && other.share != policy::Share::automatic));
}

}  // namespace

// In nginx and most gateways, a path with a final slash is a prefix.
std::vector<std::string> find_route_warnings(const policy::Router& router) {
  std::vector<std::string> warnings;
  for (const policy::Route& route : router.routes()) {
    const auto& path = route.settings.path;
    if (path.size() < 2 || !path.ends_with('/')) continue;
    const auto& other = router.match(to_lower(route.settings.host), path + "~").route->settings;
    if (other.path.starts_with(path) || !may_share_more(other, route.settings)) continue;
    warnings.push_back(escape_control_characters(
        std::format("the route {0} matches only that exact path, so the paths under it are cached by the "
                    "route {1}; to cover them, write {0}*",
                    path, other.name)));
  }
  return warnings;
}

}  // namespace herdgate::config
