#include "policy/router.hpp"

#include <algorithm>

namespace herdgate::policy {
namespace {

RouteSettings make_conservative(RouteSettings settings) {
  settings.ttl.reset();
  settings.not_found_ttl = 0s;
  settings.override_origin = settings.heuristic_freshness = false;
  settings.stale_while_revalidate = settings.stale_if_error = std::nullopt;
  settings.share = Share::automatic;
  settings.methods.clear();
  settings.key = {.headers = settings.key.headers,
                  .credentials = settings.key.credentials,
                  .version = settings.key.version};
  return settings;
}

bool matches_exactly(const PathPattern& pattern, const Segments& segments) {
  const auto& expected = pattern.segments();
  if (pattern.has_wildcard() ? segments.size() < expected.size() : segments.size() != expected.size())
    return false;
  const auto segment_matches = [](const PathPattern::Segment& own, std::string_view segment) {
    return own.is_parameter ? !segment.empty() : own.text == segment;
  };
  return std::equal(expected.begin(), expected.end(), segments.begin(), segment_matches);
}

bool is_stricter(const RouteSettings& route, const RouteSettings& other) {
  const auto has_more = [](const auto& names, const auto& others) {
    return std::ranges::any_of(names, [&](const auto& name) { return !std::ranges::contains(others, name); });
  };
  return !route.cache || has_more(route.key.headers, other.key.headers) ||
         has_more(route.key.credentials, other.key.credentials);
}

}  // namespace

Router::Router(const std::vector<RouteSettings>& routes, const RouteSettings& defaults, bool is_in_fleet) {
  // Each replica of a fleet may reach the same API at an address of its own, so that stays out of keys.
  const auto unkeyed_origin = is_in_fleet ? defaults.origin : OriginSettings{};
  routes_.reserve(routes.size() + 1);
  for (const auto& settings : routes) add(settings, unkeyed_origin);
  add(defaults, unkeyed_origin);
  is_uniform_ = routes.empty() && defaults == make_conservative(defaults);
}

void Router::add(const RouteSettings& settings, const OriginSettings& unkeyed_origin) {
  const auto index = routes_.size();
  Route& route = routes_.emplace_back(settings, index, unkeyed_origin);
  route.conservative = std::make_unique<const Route>(make_conservative(settings), index, unkeyed_origin);
  const auto has_same_query_rules = [&](const KeySettings* rule) {
    return rule->sort_query == settings.key.sort_query && rule->ignore_query == settings.key.ignore_query;
  };
  if (std::ranges::none_of(query_rules_, has_same_query_rules)) query_rules_.push_back(&route.settings.key);
  index_.add(route.path, route.host, index);
}

std::size_t Router::find_first(const HostTable& table, std::string_view host, std::size_t limit,
                               const auto& predicate) const {
  table.for_each_list(host, [&](const std::vector<std::size_t>& candidates) {
    for (const auto index : candidates) {
      if (index >= limit) return;
      if (predicate(routes_[index])) limit = index;
    }
  });
  return limit;
}

Router::Found Router::find_loosely(std::string_view host, const Segments& segments,
                                   const auto& predicate) const {
  std::span<const std::string_view> trimmed{segments.data(), segments.size()};
  if (!trimmed.empty() && trimmed.back().empty()) trimmed = trimmed.first(trimmed.size() - 1);
  Found found{routes_.size() - 1, &index_.get_root_table()};
  index_.for_each_table(trimmed, [&](const HostTable& table) {
    const auto index = find_first(table, host, found.first, predicate);
    if (index < found.first) found = {index, &table};
  });
  return found;
}

bool Router::has_stricter(const Route& chosen, std::string_view authority, const Segments& segments) const {
  const auto predicate = [&](const Route& route) {
    return route.host.matches(authority) && is_stricter(route.settings, chosen.settings);
  };
  return find_loosely(HostPattern::extract_host(authority), segments, predicate).first < routes_.size() - 1;
}

RouteMatch Router::match(std::string_view authority, std::string_view target) const {
  // With only the default route, the path need not be parsed.
  if (is_uniform_) return {&routes_.front()};
  const Path path{target};
  const auto host = HostPattern::extract_host(authority);
  const auto has_host = [&](const Route& route) { return route.host.matches(authority); };
  const auto is_exact = [&](const Route& route) {
    return has_host(route) && matches_exactly(route.path, path.segments());
  };
  const Found found = find_loosely(host, path.segments(), has_host);
  const Route* conservative = routes_[found.first].conservative.get();
  if (path.is_ambiguous()) {
    const Segments resolved = path.resolve_segments();
    const Route& alternate = routes_[find_loosely(host, resolved, has_host).first];
    const bool is_certain =
        alternate.index == found.first && is_exact(alternate) && matches_exactly(alternate.path, resolved);
    return {conservative, &alternate,
            is_stricter(alternate.settings, conservative->settings) ||
                (!is_certain && has_stricter(*conservative, authority, resolved))};
  }
  const auto exact_index = find_first(*found.table, host, routes_.size(), is_exact);
  if (exact_index < routes_.size()) return {&routes_[exact_index]};
  const Route& exact = routes_[find_loosely(host, path.segments(), is_exact).first];
  return {conservative, &exact == &routes_.back() ? nullptr : &exact,
          has_stricter(*conservative, authority, path.segments())};
}

}  // namespace herdgate::policy
