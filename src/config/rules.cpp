#include "config/rules.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>

#include "base/units.hpp"
#include "config/routes.hpp"
#include "policy/route_index.hpp"

namespace herdgate::config {
namespace {

void check_origin(const Settings& settings, const Node& root, Reader& reader) {
  const auto* origin = root.find("origin");
  const auto* other = root.find("defaults.origin");
  if (other != nullptr && (other->kind == Node::Kind::scalar || other->find("url") != nullptr)) {
    reader.report(*other, "would replace the top origin for every request; give the URL there instead");
  }
  if (settings.defaults.origin.address != Address{} || reader.has_problem_at("origin")) return;
  reader.report(origin != nullptr ? *origin : Node{.key = "origin", .location = root.location},
                "the API's URL is required, as in \"origin: http://127.0.0.1:3000\" or --origin URL");
}

void check_listeners(const Settings& settings, const Node& root, Reader& reader) {
  if (reader.has_problem_at("listen") || reader.has_problem_at("admin")) return;
  const auto* listen = root.find("listen");
  const auto* admin = root.find("admin.listen") != nullptr ? root.find("admin.listen") : root.find("admin");
  for (const auto* node : {listen, root.find("admin.listen")}) {
    if (node == nullptr) continue;
    for (const auto& item : node->items()) {
      if (item.kind != Node::Kind::scalar && item.find("address") == nullptr) {
        reader.report(item, "needs an address");
      }
    }
  }
  if (settings.listen.empty()) reader.report(*listen, "needs at least one address");
  std::vector<Address> taken;
  const auto is_taken = [&](const Address& address) {
    return (address.is_unix() || address.port != 0) && std::ranges::contains(taken, address);
  };
  for (const auto& each : settings.listen) {
    if (is_taken(each.address)) reader.report(*listen, each.address.to_string() + " is listed twice");
    taken.push_back(each.address);
  }
  if (settings.admin.listen && is_taken(settings.admin.listen->address)) {
    reader.report(admin != nullptr ? *admin : *listen, "listen and admin.listen are both " +
                                                           settings.admin.listen->address.to_string() +
                                                           "; move one, or set admin.listen to off");
  }
}

void check_limits(const Limits& limits, const Node& root, Reader& reader) {
  const auto* max_target = root.find("limits.max_target");
  if (max_target == nullptr || limits.max_target <= std::max(limits.max_head, Limits{}.max_target) ||
      reader.has_problem_at("limits"))
    return;
  reader.report(*max_target, std::format("{} could never be reached: the target counts towards the header "
                                         "section, so raise limits.max_head ({}) too",
                                         format_size(limits.max_target), format_size(limits.max_head)));
}

void resolve_cache(CacheSettings& cache, const Node& root, std::optional<std::size_t> memory_limit,
                   Reader& reader) {
  if (memory_limit && root.find("cache.max_memory") == nullptr) {
    cache.max_memory = std::min(cache.max_memory, *memory_limit / 2);
  }
  const auto* max_object = root.find("cache.max_object");
  if (max_object == nullptr) {
    cache.max_object = std::min(cache.max_object, cache.max_memory / 4);
  } else if (cache.max_object > cache.max_memory && !reader.has_problem_at("cache")) {
    reader.report(*max_object, std::format("{} could never be stored: it is above cache.max_memory ({})",
                                           format_size(cache.max_object), format_size(cache.max_memory)));
  }
}

void resolve_lease(Settings& settings, const Node& root, Reader& reader) {
  auto longest = settings.defaults.single_flight.wait_timeout;
  std::string timeout_name = "wait_timeout";
  for (const auto& route : settings.routes) {
    if (route.single_flight.wait_timeout <= longest) continue;
    longest = route.single_flight.wait_timeout;
    timeout_name = "the wait_timeout of route " + route.name;
  }
  const auto* lease = root.find("single_flight.lease");
  if (lease == nullptr) {
    settings.lease = std::max(settings.lease, 3 * longest);
  } else if (settings.lease <= longest && !reader.has_problem_at(lease->key) &&
             !reader.has_problem_at("single_flight.wait_timeout")) {
    reader.report(*lease, format_duration(settings.lease) + " must be longer than " + timeout_name + " (" +
                              format_duration(longest) +
                              "), or the lock could expire while requests still wait for its fetch");
  }
  if (settings.distributed == Distributed::on && !settings.redis) {
    reader.report(*root.find("single_flight.distributed"),
                  "true needs redis, through which replicas share a fetch, and none is configured; set "
                  "redis, or use auto or false");
  }
}

void check_defaults(const Settings& settings, const Node& root, Reader& reader) {
  if (reader.has_problem_at("defaults") || reader.has_problem_at("routes")) return;
  for (const auto& ineffective : find_ineffective_defaults(settings)) {
    const auto* node = root.find("defaults." + ineffective.key);
    if (node != nullptr && !node->merged) reader.report(*node, ineffective.no_effect_reason);
  }
}

// These two may be inherited where they could not be set.
void resolve_lifetime(policy::RouteSettings& route) {
  if (!route.ttl) route.override_origin = false;
  if (route.override_origin) route.heuristic_freshness = false;
}

struct ReachableRoute {
  policy::PathPattern path;
  policy::HostPattern host;
  std::string description;
  policy::PathPattern loose_path = path.normalize();
};

// The indexes of the routes in `index` that may cover `route`, in ascending order.
std::vector<std::size_t> find_shadow_candidates(const policy::RouteIndex& index,
                                                const ReachableRoute& route) {
  std::vector<std::string_view> segments;
  for (const auto& segment : route.loose_path.segments()) {
    // Only a parameter covers a parameter, and no literal in the index is empty.
    segments.push_back(segment.is_parameter ? std::string_view{} : segment.text);
  }
  std::vector<std::size_t> candidates;
  index.for_each_table(segments, [&](const policy::HostTable& table) {
    table.for_each_list(route.host.get_name(), [&](const auto& list) { candidates.append_range(list); });
  });
  std::ranges::sort(candidates);
  return candidates;
}

// The first loose match wins, unless the two paths differ in nothing else: then the exact one does.
const ReachableRoute* find_shadow(const std::vector<ReachableRoute>& earlier, const policy::RouteIndex& index,
                                  const ReachableRoute& route) {
  bool has_exact_match = false;
  for (const auto candidate : find_shadow_candidates(index, route)) {
    const ReachableRoute& other = earlier[candidate];
    if (!other.host.covers(route.host) || !other.loose_path.covers(route.loose_path)) continue;
    has_exact_match = has_exact_match || route.loose_path.covers(other.loose_path);
    if (!has_exact_match || other.path.covers(route.path)) return &other;
  }
  return nullptr;
}

void resolve_routes(Settings& settings, const Node& root, Reader& reader) {
  settings.defaults.name = "default";
  const auto* routes = root.find("routes");
  if (routes == nullptr) return;
  std::map<std::string, std::string> names{{settings.defaults.name, "requests that match no route"}};
  std::vector<ReachableRoute> earlier;
  policy::RouteIndex index;
  for (auto&& [node, route] : std::views::zip(routes->items(), settings.routes)) {
    const auto pattern = route.host + route.path;
    if (route.name.empty()) route.name = pattern;
    const auto unreadable = [&](std::string_view key, const std::string& value) {
      return node.find(key) != nullptr && value.empty();
    };
    if (unreadable("path", route.path) || unreadable("host", route.host)) continue;
    if (pattern.empty()) {
      if (!reader.has_problem_at(node.key)) {
        reader.report(node, "needs a path or a host; settings for every request go under defaults");
      }
      continue;
    }
    ReachableRoute current{policy::PathPattern{route.path}, policy::HostPattern{route.host},
                           pattern + " on line " + std::to_string(node.location.line)};
    if (const ReachableRoute* shadow = find_shadow(earlier, index, current)) {
      reader.report(node, pattern + " can never match: the first match wins, and " + shadow->description +
                              " takes all of its requests; put the narrower route first");
    } else if (const auto [owner, is_new] = names.emplace(route.name, "the route " + current.description);
               !is_new) {
      reader.report(node,
                    "the name " + route.name + " is already that of " + owner->second + "; set another name");
    }
    index.add(current.path, current.host, earlier.size());
    earlier.push_back(std::move(current));
  }
}

}  // namespace

void apply_rules(Settings& settings, const Node& root, std::optional<std::size_t> memory_limit,
                 Reader& reader) {
  check_origin(settings, root, reader);
  check_listeners(settings, root, reader);
  check_defaults(settings, root, reader);
  check_limits(settings.limits, root, reader);
  resolve_cache(settings.cache, root, memory_limit, reader);
  resolve_routes(settings, root, reader);
  resolve_lease(settings, root, reader);
  resolve_lifetime(settings.defaults);
  std::ranges::for_each(settings.routes, resolve_lifetime);
}

}  // namespace herdgate::config
