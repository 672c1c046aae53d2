// Response freshness (RFC 9111 section 4.2).
#pragma once

#include <optional>

#include "base/time.hpp"
#include "http/cache_control.hpp"
#include "http/head.hpp"
#include "policy/route_settings.hpp"

namespace herdgate::policy {

struct Timing {
  TimePoint sent;
  TimePoint received;  // When the response headers arrived.
  WallTime wall;       // The same moment as `received`.
};

struct Freshness {
  TimePoint generated_at;  // When its age was zero.
  Duration lifetime{};
  // How long past its lifetime it may be served (RFC 5861). Each is counted from there.
  Duration stale_while_revalidate{};
  Duration stale_if_error{};
  bool must_revalidate = false;  // Overrides a client's `max-stale`.
  // A timestamp cannot express this, since threads use their clock readings out of order.
  bool is_soft_purged = false;

  Duration get_age(TimePoint now) const { return std::max(now - generated_at, Duration{}); }
  Duration get_remaining_ttl(TimePoint now) const {
    const Duration remaining = lifetime - get_age(now);
    return is_soft_purged ? std::min<Duration>(remaining, -1ms) : remaining;
  }
  Duration get_max_stale_window() const { return std::max(stale_while_revalidate, stale_if_error); }
  // Whether each request must revalidate individually.
  bool is_always_revalidated() const { return lifetime == 0s && stale_while_revalidate == 0s; }
};

// The origin's caching directives, unless the route overrides them.
struct OriginDirectives {
  http::CacheControl control;
  std::optional<Duration> lifetime;  // Zero if malformed.
  // Without a lifetime: the bound that Cache-Control puts on the route's, beside CDN-Cache-Control.
  Duration max_route_lifetime = Duration::max();
};

inline bool is_not_found(unsigned status) {
  return status == 404 || status == 410;
}

// The route's lifetime for a response that has no explicit one.
std::optional<Duration> get_route_lifetime(const RouteSettings& route, unsigned status);

OriginDirectives parse_origin_directives(const http::Head& response, const RouteSettings& route,
                                         WallTime now);

// `lifetime` is that of `directives`, or else the route's.
Freshness compute_freshness(const http::Head& response, const OriginDirectives& directives, Duration lifetime,
                            const RouteSettings& route, const Timing& timing);

}  // namespace herdgate::policy
