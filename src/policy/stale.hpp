// Rules for a stale entry: when it is refreshed, served in place of an error, and evicted.
#pragma once

#include "policy/cacheability.hpp"
#include "policy/reuse.hpp"

namespace herdgate::policy {

struct HitState {
  Reuse reuse;
  const Freshness& freshness;
  TimePoint fetched_at;
  Duration fetch_time;
  TimePoint backoff_until;  // Set by a refresh that did not replace the entry.
};

// Whether a hit starts a background refresh, provided that no flight for its variant is in progress.
bool should_start_refresh(const Request& request, const HitState& hit, TimePoint now);

// Whether stale-if-error applies to a response. It does to a 5xx even if that has a lifetime.
inline bool is_origin_error(unsigned status, ResponseClass response_class) {
  return status >= 500 || response_class == ResponseClass::origin_failure;
}

enum class ErrorAction {
  keep_class,        // Use the response as it was classified.
  serve_stale,       // Serve the stale entry to the leader, and report a failure.
  treat_as_failure,  // The leader refuses the stale entry, but the error must not displace it for others.
};

// For an origin error. `has_fallback`: the store has an entry that `request` accepts in place of an error.
ErrorAction select_error_action(const Request& request, bool has_fallback, bool has_stale_entry);

struct StaleEntryState {
  const Selector& selector;
  unsigned status;
  bool is_always_revalidated;
};

// The origin's latest response for a stale entry's variant.
struct Replacement {
  ResponseClass response_class = ResponseClass::shareable;
  UnshareableReason reason = UnshareableReason::none;
  unsigned status = 0;                 // 0 if unknown.
  const Selector* selector = nullptr;  // Set if the response is being stored.
  bool is_revalidatable = false;       // Of an unshareable response: each request may revalidate it.
  bool has_same_credentials = true;    // Another replica's request may have had other credentials.
};

// Whether `stale`, which matches `request`, must be evicted because `response` does not overwrite it.
bool should_evict_stale(const Request& request, const StaleEntryState& stale, const Replacement& response);

// A 304 would restore a hard-purged entry, and an unchanged validator is often the reason for the purge. For
// a POST, a failed condition yields 412 and not 304.
inline bool may_revalidate(const Request& request, bool is_hard_purged) {
  return !is_hard_purged && !request.is_keyed_by_body();
}

}  // namespace herdgate::policy
