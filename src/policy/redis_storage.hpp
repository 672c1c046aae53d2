// Which responses are stored in Redis, for how long, and how an entry from Redis is dated.
#pragma once

#include <algorithm>

#include "policy/freshness.hpp"

namespace herdgate::policy {

// How long waiting replicas can read the outcome of a fetch.
inline constexpr Duration redis_outcome_lifetime = 3s;

// Redis keeps an entry for `fresh_for`, and then for `stale_for`.
struct RedisRetention {
  Duration fresh_for{};
  Duration stale_for{};
};

// A response that is not storable is still sent if other replicas may be waiting for it.
inline bool should_send_to_redis(bool is_purged, bool is_storable, bool may_have_remote_waiters) {
  return !is_purged && (is_storable || may_have_remote_waiters);
}

inline RedisRetention compute_redis_retention(const Freshness& freshness, bool has_validator, TimePoint now) {
  constexpr Duration max_retention = 24h;
  const Duration remaining_ttl = freshness.get_remaining_ttl(now);
  const Duration stale_window = freshness.get_max_stale_window() + std::min(remaining_ttl, Duration{});
  return {std::clamp(remaining_ttl, Duration{}, max_retention),
          std::clamp<Duration>(stale_window, has_validator ? 5min : 0min, max_retention)};
}

// Whether the entry is also stored as the fetch's outcome, because it may be stale before waiters read it.
inline bool should_copy_to_outcome(RedisRetention retention) {
  return retention.fresh_for < 1s;
}

inline std::size_t get_max_redis_entry_size(std::size_t max_object, std::size_t max_head) {
  return std::min(max_object + 2 * max_head, std::size_t{256} << 20U);
}

// Redis reads a value at an unknown time between `requested_at` and the reply. Returns the earliest time at
// which a value with this `ttl` can have been written, so that a late reply does not make an entry seem
// newer.
inline TimePoint get_earliest_write_time(TimePoint requested_at, Duration ttl, Duration remaining_ttl) {
  return requested_at - std::max(ttl - remaining_ttl, Duration{});
}

// Whether an entry dated that way is no newer than the local one, even if Redis read it `round_trip` later.
inline bool is_superseded_locally(TimePoint fetched_at, Duration round_trip, TimePoint local_fetched_at) {
  return fetched_at + round_trip <= local_fetched_at;
}

}  // namespace herdgate::policy
