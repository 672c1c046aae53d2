#include "policy/health.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "http/target.hpp"

namespace herdgate::policy {
namespace {

constexpr auto probe_agent_prefixes = std::to_array<std::string_view>(
    {"kube-probe/", "elb-healthchecker/", "googlehc/", "amazon-route53-health-check", "envoy/hc",
     "consul health check", "edge health probe", "load balancer agent", "azure traffic manager",
     "healthcheck/", "readyforrequest/", "alwayson"});

// These name a health check as the last segment of any path.
constexpr auto health_segments = std::to_array<std::string_view>(
    {"health", "healthz", "healthy", "healthcheck", "health-check", "health_check", "readyz", "livez",
     "readiness", "liveness", "heartbeat", "lbheartbeat"});
// These also name ordinary resources, as in /streams/live, so they count only under a service prefix.
constexpr auto ambiguous_health_segments =
    std::to_array<std::string_view>({"ready", "live", "alive", "ping", "up", "startup", "started"});
constexpr auto service_segments =
    std::to_array<std::string_view>({"", "-", "api", "internal", "status", "actuator", "management", "q"});

bool contains_segment(const auto& table, std::string_view segment) {
  return std::ranges::any_of(table, [segment](std::string_view each) { return iequals(each, segment); });
}

// Removes and returns the last segment of `path`, without the underscores of `__heartbeat__` or `_health`.
std::string_view take_last_segment(std::string_view& path) {
  const auto slash = path.rfind('/');
  auto segment = path.substr(slash + 1);
  path = path.substr(0, slash == std::string_view::npos ? 0 : slash);
  while (segment.starts_with('_')) segment.remove_prefix(1);
  while (segment.ends_with('_')) segment.remove_suffix(1);
  return segment;
}

bool is_version_segment(std::string_view segment) {
  return segment.starts_with('v') && parse_number(segment.substr(1));
}

}  // namespace

bool is_probe_agent(const http::Head& request) {
  const auto agent = request.get(http::Name::user_agent);
  return !agent.empty() && std::ranges::any_of(probe_agent_prefixes, [agent](std::string_view prefix) {
    return istarts_with(agent, prefix);
  });
}

bool is_health_path(std::string_view target) {
  auto path = http::get_path(target);
  if (path.ends_with('/')) path.remove_suffix(1);
  const auto last = take_last_segment(path);
  if (contains_segment(health_segments, last)) return true;
  const auto parent = take_last_segment(path);
  // Spring's components, such as /actuator/health/db.
  if (contains_segment(health_segments, parent) && path.ends_with("/actuator")) return true;
  return contains_segment(ambiguous_health_segments, last) &&
         (contains_segment(service_segments, parent) || contains_segment(health_segments, parent) ||
          is_version_segment(parent));
}

}  // namespace herdgate::policy
