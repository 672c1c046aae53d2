// Rules for hit-for-miss markers, which stop requests from waiting for a response that they cannot share.
#pragma once

#include "policy/cacheability.hpp"

namespace herdgate::policy {

inline constexpr Duration marker_lifetime = 60s;

// Requests that are equal in this scope are expected to get the same unshareable response.
constexpr Selector::Scope get_outcome_scope(ResponseClass response_class) {
  return response_class == ResponseClass::origin_failure ? Selector::Scope::all_but_unkeyed
                                                         : Selector::Scope::credentials;
}

// `attempt_count` is the number of consecutive fetches that ended in `response_class`.
constexpr bool should_set_marker(ResponseClass response_class, unsigned attempt_count) {
  return response_class == ResponseClass::unshareable ||
         (response_class == ResponseClass::client_error && attempt_count > 1);
}

// A single response may be an error page, so its marker is inactive unless a request waited for it.
// `follows_marker`: the fetch skipped coalescing because of a marker.
constexpr bool should_activate_marker(unsigned attempt_count, bool has_waiters, bool follows_marker) {
  return has_waiters || follows_marker || attempt_count > 1;
}

// Whether an unexpired marker's `reason` makes the next unshareable response the second in a row.
constexpr bool confirms_next_marker(UnshareableReason reason) {
  return reason != UnshareableReason::too_large;
}

// For a fetch without waiters. A marker is renewed only in the second half of its life, which saves a lock.
constexpr bool should_renew_marker(ResponseClass response_class, TimePoint expires_at, TimePoint now) {
  return response_class == ResponseClass::unshareable && expires_at <= now + marker_lifetime / 2;
}

// For a body that outgrows the store while it streams. An entry that every request revalidates has a
// zero-lifetime marker, which must stay.
inline bool should_set_too_large_marker(const Freshness& freshness, bool is_storable) {
  return !freshness.is_always_revalidated() || !is_storable;
}

// Per-user responses are predicted only after two users have received unshareable ones.
constexpr bool is_predicted_per_user(std::size_t marker_count) {
  return marker_count > 1;
}

}  // namespace herdgate::policy
