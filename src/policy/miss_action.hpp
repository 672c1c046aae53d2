// How a read reaches the origin when the local store cannot serve it.
#pragma once

#include "policy/request.hpp"

namespace herdgate::policy {

// What the cache knows about the request's key and credentials.
struct MissState {
  enum class Marker { none, unshareable, too_large };

  Marker marker = Marker::none;     // The active hit-for-miss marker.
  bool can_revalidate = false;      // An entry matches that must be revalidated for every request.
  bool is_known_cacheable = false;  // The key has entries, or recently had a shareable response.
  bool may_be_in_redis = false;     // Redis is configured, and this request has not looked there yet.
};

enum class MissAction {
  pass,              // Forward the request unchanged.
  fill_uncoalesced,  // Fetch the whole response, without waiting and without waiters.
  join_or_fill,      // Wait for a flight in progress, or else lead one.
  join_or_look_up,   // Wait for a flight in progress, or else look in Redis and select again.
  join_or_pass,      // Wait for a flight in progress, or else forward the request unchanged.
};

MissAction select_miss_action(const Request& request, const MissState& state);

}  // namespace herdgate::policy
