// Which requests may share a flight's response, and when a waiter stops waiting for it.
#pragma once

#include "policy/request.hpp"

namespace herdgate::policy {

// A request with `no-cache`, `max-age` or `min-fresh` must not get a response that is already streaming.
inline bool may_join_stream(const Request& request) {
  return !request.request_cache_control.limits_age();
}

// A purged response serves only requests that arrived before the purge.
constexpr bool may_receive_purged_response(std::uint64_t arrival_sequence, std::uint64_t fetch_sequence) {
  return arrival_sequence <= fetch_sequence;
}

// Whether one more waiter leads after `attempt_count` consecutive errors of one class.
constexpr bool should_retry_flight(unsigned attempt_count) {
  return attempt_count == 1;
}

// A fetch that has exceeded `wait_timeout` counts as an origin failure for stale-if-error.
inline bool is_flight_overdue(Duration elapsed, const SingleFlight& settings) {
  return elapsed >= settings.wait_timeout;
}

// A purged response is not stored, so requests that arrived after the purge still guess the selector, and may
// be fetching a variant that its waiters need. To share that fetch, the waiters restart their look-up. That
// can cost a third wait, so most of `wait_timeout` must remain.
inline bool should_restart_lookup(Duration elapsed, const SingleFlight& settings) {
  return 4 * elapsed < settings.wait_timeout;
}

// Whether a waiter whose `wait_timeout` has passed starts a flight.
inline bool should_lead_after_timeout(const SingleFlight& settings, TimePoint promoted_at, TimePoint now) {
  return settings.on_timeout == OnTimeout::fetch || promoted_at + settings.wait_timeout <= now;
}

}  // namespace herdgate::policy
