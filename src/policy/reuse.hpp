#pragma once

#include "policy/freshness.hpp"
#include "policy/request.hpp"

namespace herdgate::policy {

enum class Reuse {
  none,
  if_error,            // Only in place of a failure (RFC 5861).
  while_revalidating,  // Only with a background refresh.
  max_stale,           // Stale, but within the client's `max-stale`.
  fresh,
};

Reuse select_reuse(const Freshness& freshness, const Request& request, TimePoint now);

// Whether a hit on a fresh entry should start an early refresh.
bool is_refresh_due(const Freshness& freshness, TimePoint sent, Duration fetch_time, TimePoint now);

}  // namespace herdgate::policy
