// Rules for keeping a shareable body, in the store and while it streams.
#pragma once

#include "policy/freshness.hpp"

namespace herdgate::policy {

// Whether an entry from Redis is stored locally too.
inline bool should_store_remote_entry(const Freshness& freshness, std::size_t size, std::size_t max_object) {
  return !freshness.is_always_revalidated() && size <= max_object;
}

// Until when a new request may join a streaming response. `now` is when its headers arrived.
inline TimePoint get_join_deadline(const Freshness& freshness, const RouteSettings& route, TimePoint now) {
  return now + std::max(freshness.get_remaining_ttl(now), route.single_flight.wait_timeout);
}

// Until when a body without readers is still fetched for the store. It may be an endless stream.
inline TimePoint get_read_deadline(const Freshness& freshness, const RouteSettings& route, TimePoint now) {
  return now + std::min(freshness.get_remaining_ttl(now) + freshness.get_max_stale_window(),
                        route.origin.response_timeout);
}

}  // namespace herdgate::policy
