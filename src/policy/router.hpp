#pragma once

#include <string_view>
#include <vector>

#include "policy/path.hpp"
#include "policy/route.hpp"
#include "policy/route_index.hpp"

namespace herdgate::policy {

struct RouteMatch {
  const Route* route = nullptr;
  // For an ambiguous or loosely matching path: the route of the path as an origin may normalise it.
  const Route* alternate_route = nullptr;
  // A route that the normalised path may match is uncached, or selects on more headers than `route`.
  bool must_bypass = false;
};

// Finds the first route that matches, in time that depends on the path and the host, and not on the number of
// routes.
class Router {
 public:
  Router(const std::vector<RouteSettings>& routes, const RouteSettings& defaults, bool is_in_fleet = false);

  // `authority` is in lower case.
  RouteMatch match(std::string_view authority, std::string_view target) const;
  // The defaults come last.
  const std::vector<Route>& routes() const { return routes_; }
  // The distinct query rewrite settings of all routes.
  const std::vector<const KeySettings*>& query_rules() const { return query_rules_; }

 private:
  struct Found {
    std::size_t first;
    const HostTable* table;  // The routes with the same pattern as the first, but for case and slash.
  };

  void add(const RouteSettings& settings, const OriginSettings& unkeyed_origin);
  bool has_stricter(const Route& chosen, std::string_view authority, const Segments& segments) const;
  // The first of the routes that satisfy `predicate`, if letter case and a final slash are ignored.
  Found find_loosely(std::string_view host, const Segments& segments, const auto& predicate) const;
  // The first route of `table` below index `limit` that satisfies `predicate`, or else `limit`.
  std::size_t find_first(const HostTable& table, std::string_view host, std::size_t limit,
                         const auto& predicate) const;

  std::vector<Route> routes_;
  std::vector<const KeySettings*> query_rules_;
  RouteIndex index_;
  bool is_uniform_ = false;
};

}  // namespace herdgate::policy
