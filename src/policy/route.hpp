#pragma once

#include <memory>
#include <string>

#include "policy/pattern.hpp"
#include "policy/route_settings.hpp"
#include "policy/selector.hpp"

namespace herdgate::policy {

struct Route {
  Route(RouteSettings route_settings, std::size_t route_index, const OriginSettings& unkeyed_origin);

  // A selector of the given scope that holds `names`, and the headers that always select on this route.
  SelectorPtr get_selector(Selector::Scope scope, std::vector<std::string> names = {}) const;

  RouteSettings settings;
  std::size_t index;  // In the router. The defaults come last.
  PathPattern path;
  HostPattern host;
  std::string origin_host;               // The Host that names the origin itself.
  std::vector<std::string> key_headers;  // These headers always select, and are always forwarded.
  std::string fingerprint;               // A hash of the keyed settings. Every key begins with it.
  // This route without the settings that widen caching, for requests that they may not apply to.
  std::unique_ptr<const Route> conservative;

 private:
  std::vector<SelectorPtr> plain_selectors_;
};

inline constexpr std::size_t fingerprint_size = 8;

}  // namespace herdgate::policy
