#include "policy/reuse.hpp"

namespace herdgate::policy {

Reuse select_reuse(const Freshness& freshness, const Request& request, TimePoint now) {
  const http::CacheControl& control = request.request_cache_control;
  const auto remaining = freshness.get_remaining_ttl(now);
  if (control.no_cache || (control.max_age && freshness.get_age(now) >= *control.max_age) ||
      (control.min_fresh && remaining < *control.min_fresh)) {
    return Reuse::none;
  }
  if (remaining > 0s) return Reuse::fresh;

  const auto staleness = std::max(-remaining, Duration{});
  if (control.max_stale && !freshness.must_revalidate && staleness <= *control.max_stale) {
    return Reuse::max_stale;
  }
  // A request with `max-age` and no `max-stale` does not accept a stale response.
  if (control.max_age) return Reuse::none;
  if (staleness < freshness.stale_while_revalidate && request.route->settings.single_flight.enabled) {
    return Reuse::while_revalidating;
  }
  return staleness < freshness.stale_if_error ? Reuse::if_error : Reuse::none;
}

bool is_refresh_due(const Freshness& freshness, TimePoint sent, Duration fetch_time, TimePoint now) {
  constexpr Duration margin = 100ms;  // Keeps the window wide enough to get a hit when the origin is fast.
  const auto window = std::min(2 * fetch_time + margin, freshness.lifetime / 3);
  // Otherwise a response that always arrives nearly expired would be refreshed continuously.
  const auto ttl_on_arrival = freshness.get_remaining_ttl(sent + fetch_time);
  return freshness.get_remaining_ttl(now) <= window && ttl_on_arrival > std::min(window, fetch_time + margin);
}

}  // namespace herdgate::policy
