#include "policy/freshness.hpp"

#include "http/date.hpp"

namespace herdgate::policy {
namespace {

using http::Name;

// Dates run to the year 9999, which a Duration cannot hold.
Duration clamp_delta(std::chrono::milliseconds time) {
  return std::clamp<std::chrono::milliseconds>(time, 0s, http::max_delta_seconds);
}

WallTime get_response_date(const http::Head& response, WallTime now) {
  // Memoised, since Date changes once a second.
  thread_local std::string last_text;
  thread_local std::optional<http::Date> date;
  if (const auto text = response.get(Name::date); text != last_text) {
    date = http::parse_date(last_text = text, now);
  }
  return date ? WallTime{*date} : now;
}

std::optional<Duration> get_legacy_lifetime(const http::Head& response, WallTime now) {
  if (response.has(Name::expires)) {
    const auto expires = http::parse_date(response.get_single(Name::expires).value_or(""), now);
    return expires ? clamp_delta(*expires - get_response_date(response, now)) : 0s;
  }
  if (!response.has(Name::cache_control) && response.has_member(Name::pragma, "no-cache")) return 0s;
  return std::nullopt;
}

// RFC 9111 section 4.2.2.
std::optional<Duration> get_heuristic_lifetime(const http::Head& response, bool is_public, WallTime now) {
  constexpr auto statuses = std::to_array<unsigned>({200, 203, 204, 300, 301, 308, 404, 405, 410, 414, 501});
  const auto modified = http::parse_date(response.get(Name::last_modified), now);
  if (!modified || (!is_public && !std::ranges::contains(statuses, response.status))) return std::nullopt;
  return std::min<Duration>(clamp_delta(get_response_date(response, now) - *modified) / 10, 24h);
}

OriginDirectives read_cache_control(const http::CacheControl& control) {
  if (control.no_cache) return {control, 0s};
  return {control, control.s_maxage ? control.s_maxage : control.max_age};
}

OriginDirectives read_untargeted_headers(const http::Head& response, WallTime now) {
  auto directives = read_cache_control(http::CacheControl::parse(response));
  if (!directives.lifetime) directives.lifetime = get_legacy_lifetime(response, now);
  return directives;
}

// CDN-Cache-Control without a lifetime does not permit what Cache-Control forbids.
void restrict_route_lifetime(OriginDirectives& targeted, const OriginDirectives& untargeted) {
  targeted.control.no_store = targeted.control.no_store || untargeted.control.no_store;
  targeted.control.is_private = targeted.control.is_private || untargeted.control.is_private;
  if (untargeted.lifetime == 0s) targeted.lifetime = 0s;
  targeted.max_route_lifetime = untargeted.lifetime.value_or(Duration::max());
}

Duration get_initial_age(const http::Head& response, const http::CacheControl& control,
                         const Timing& timing) {
  // Only a cache sends Age. From an application, the delay is the time to compute the response and an old
  // Date is a slow clock, and counting either could make every response arrive expired.
  if (!response.has(Name::age) && (control.s_maxage || control.max_age)) return 0s;
  const auto stated =
      http::parse_delta_seconds(trim(split_once(response.get(Name::age), ',').first)).value_or(0s);
  const Duration corrected = stated + (timing.received - timing.sent);
  // Date is truncated to seconds and servers cache it for another, so ignore less than 2 s.
  const Duration apparent = clamp_delta(timing.wall - get_response_date(response, timing.wall));
  return apparent < 2s ? corrected : std::max(corrected, apparent);
}

}  // namespace

std::optional<Duration> get_route_lifetime(const RouteSettings& route, unsigned status) {
  if (status == 200 || status == 203 || status == 204) return route.ttl;
  if (is_not_found(status) && route.ttl) return route.not_found_ttl;
  return std::nullopt;
}

OriginDirectives parse_origin_directives(const http::Head& response, const RouteSettings& route,
                                         WallTime now) {
  if (route.override_origin) return {};
  const auto targeted = http::CacheControl::parse_targeted(response);
  auto directives = targeted ? read_cache_control(*targeted) : read_untargeted_headers(response, now);
  if (directives.lifetime) return directives;
  const bool has_route_lifetime = get_route_lifetime(route, response.status).has_value();
  if (targeted && (has_route_lifetime || route.heuristic_freshness)) {
    restrict_route_lifetime(directives, read_untargeted_headers(response, now));
  }
  // A heuristic lifetime must not extend a configured one.
  if (!directives.lifetime && route.heuristic_freshness && !has_route_lifetime) {
    const auto heuristic = get_heuristic_lifetime(response, directives.control.is_public, now);
    if (heuristic) directives.lifetime = std::min(*heuristic, directives.max_route_lifetime);
  }
  return directives;
}

Freshness compute_freshness(const http::Head& response, const OriginDirectives& directives, Duration lifetime,
                            const RouteSettings& route, const Timing& timing) {
  const http::CacheControl& control = directives.control;
  // A route's `ttl` starts when the response arrives, regardless of the origin's latency.
  Freshness freshness{
      timing.received - (directives.lifetime ? get_initial_age(response, control, timing) : 0s),
      std::min(lifetime, directives.max_route_lifetime)};
  const bool forbids_stale = control.must_revalidate || control.no_cache;
  // `s-maxage` implies `proxy-revalidate`, but an explicit stale window takes precedence.
  freshness.must_revalidate = forbids_stale || control.s_maxage;
  const auto select_window = [&](std::optional<Duration> stated,
                                 std::optional<Duration> route_default) -> Duration {
    if (forbids_stale || (!directives.lifetime && lifetime == 0s)) return 0s;
    return stated.value_or(freshness.must_revalidate || lifetime == 0s ? 0s : route_default.value_or(0s));
  };
  freshness.stale_while_revalidate =
      select_window(control.stale_while_revalidate, route.stale_while_revalidate);
  freshness.stale_if_error = select_window(control.stale_if_error, route.stale_if_error);
  return freshness;
}

}  // namespace herdgate::policy
