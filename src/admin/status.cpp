#include <boost/json/value.hpp>
#include <ranges>

#include "admin/endpoints.hpp"
#include "admin/snapshot.hpp"
#include "http/target.hpp"

namespace herdgate::admin {
namespace {

constexpr std::size_t max_listed_items = 10;

// A key's URL without its query values. A key may hold any bytes, and JSON must be UTF-8.
std::string format_display_url(std::string_view key) {
  const policy::KeyUrl url{key};
  std::string masked{url.forwarded_host.empty() ? url.host : url.forwarded_host};
  http::append_masked_target(masked, url.target);
  return percent_encode(masked, [](unsigned char byte) { return byte <= ' ' || byte > '~'; });
}

boost::json::array list_routes(const Snapshot& stats) {
  boost::json::array routes;
  for (const auto& [name, route] : stats.routes) {
    boost::json::object requests;
    for (const auto [result, count] : std::views::zip(observe::result_names, route.requests))
      requests[result] = count;
    boost::json::object unshared;
    for (const auto& [reason, count] : route.unshared) unshared[policy::get_reason_name(reason)] = count;
    const boost::json::object splits(route.splits.begin(), route.splits.end());
    const auto& times = route.request_time.buckets;
    routes.emplace_back(boost::json::object{{"name", name},
                                            {"requests", requests},
                                            {"times", boost::json::array(times.begin(), times.end())},
                                            {"unshared", unshared},
                                            {"splits", splits}});
  }
  return routes;
}

boost::json::array list_time_bounds() {
  boost::json::array bounds;
  for (const Duration bound : observe::Histogram::bounds) bounds.emplace_back(to_fractional_seconds(bound));
  return bounds;
}

boost::json::array list_flights(coalesce::Coalescer& cache) {
  boost::json::array flights;
  for (const auto& flight : cache.list_flights(max_listed_items)) {
    flights.emplace_back(
        boost::json::object{{"url", format_display_url(flight.key)},
                            {"waiters", flight.waiter_count},
                            {"seconds", to_fractional_seconds(Clock::now() - flight.started_at)},
                            {"streaming", flight.is_streaming}});
  }
  return flights;
}

boost::json::array list_hot_keys(coalesce::Coalescer& cache) {
  boost::json::array keys;
  for (const auto& hot : cache.list_hot_keys(max_listed_items)) {
    keys.emplace_back(boost::json::object{{"url", format_display_url(hot.key)}, {"hits", hot.hits}});
  }
  return keys;
}

const char* get_redis_state(const fleet::Fleet* fleet) {
  if (fleet == nullptr) return "off";
  return fleet->is_up() ? "up" : "down";
}

}  // namespace

void serve_health(const AdminCall& call) {
  boost::json::object health{{"status", "ok"}};
  if (call.daemon.fleet != nullptr) health["redis"] = get_redis_state(call.daemon.fleet);
  call.respond_json(health);
}

void serve_readiness(const AdminCall& call) {
  if (!call.daemon.is_draining) return serve_health(call);
  call.response.send(http::Problem{503, "proxy_internal_response", "herdgate is draining"});
}

void serve_status(const AdminCall& call) {
  const DaemonView& daemon = call.daemon;
  const Snapshot stats{daemon};
  call.respond_json({
      {"version", HERDGATE_VERSION},
      {"uptime", to_fractional_seconds(Clock::now() - daemon.started_at)},
      {"draining", daemon.is_draining},
      {"redis", get_redis_state(daemon.fleet)},
      {"connections", stats.connections},
      {"origin_fetches", stats.origin_fetches},
      {"waiters", stats.waiters},
      {"wait_timeouts", stats.wait_timeouts},
      {"bytes", daemon.coalescer.budget().get_used_bytes()},
      {"max_bytes", daemon.coalescer.max_memory()},
      {"entries", stats.entries},
      {"evictions", stats.evictions},
      {"time_bounds", list_time_bounds()},
      {"routes", list_routes(stats)},
      {"flights", list_flights(daemon.coalescer)},
      {"hottest", list_hot_keys(daemon.coalescer)},
  });
}

}  // namespace herdgate::admin
