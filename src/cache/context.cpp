#include "cache/context.hpp"

#include <algorithm>

namespace herdgate::cache {

RuntimeConfig::RuntimeConfig(config::Settings loaded, const RuntimeConfig* previous)
    : settings{std::move(loaded)}, router{settings.routes, settings.defaults, settings.redis.has_value()} {
  std::map<std::string, std::vector<std::shared_ptr<origin::OriginGroup>>> groups_by_address;
  if (previous != nullptr) {
    for (const auto& group : previous->origins) {
      auto& known = groups_by_address[group->settings().address.to_string()];
      if (!std::ranges::contains(known, group)) known.push_back(group);
    }
  }
  for (const policy::Route& route : router.routes()) {
    auto& known = groups_by_address[route.settings.origin.address.to_string()];
    const auto group = std::ranges::find_if(
        known, [&](const auto& each) { return each->matches_settings(route.settings.origin); });
    origins.push_back(group != known.end()
                          ? *group
                          : known.emplace_back(std::make_shared<origin::OriginGroup>(route.settings.origin)));
    if (!origin_tls.contains(origins.back().get())) {
      origin_tls[origins.back().get()] =
          net::TlsContext::load(net::TlsContext::Side::client, route.settings.origin.tls);
    }
  }
  for (const auto& each : settings.listen) {
    listener_tls.push_back(net::TlsContext::load(net::TlsContext::Side::server, each.tls));
  }
}

WorkerContext::WorkerContext(const WorkerServices& services, std::shared_ptr<const RuntimeConfig> config)
    : WorkerServices{services}, config_{std::move(config)} {
  if (lease_client != nullptr) coalescer.enable_redis_lookups();
  std::map<const origin::OriginGroup*, std::vector<std::shared_ptr<origin::ConnectionPool>>> pools_by_group;
  for (const policy::Route& route : router().routes()) {
    const policy::OriginSettings& origin_settings = route.settings.origin;
    const auto& group = config_->origins[route.index];
    auto& known = pools_by_group[group.get()];
    const auto matching = std::ranges::find(known, origin_settings, &origin::ConnectionPool::settings);
    pools_.push_back(matching != known.end() ? *matching
                                             : known.emplace_back(std::make_shared<origin::ConnectionPool>(
                                                   loop, origin_settings, group, settings().limits, counters,
                                                   config_->origin_tls.at(group.get()))));
    route_counters_.push_back(&counters.get_route_counters(route.settings.name));
  }
}

}  // namespace herdgate::cache
