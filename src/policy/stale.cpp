#include "policy/stale.hpp"

namespace herdgate::policy {
namespace {

// A response for one user is no evidence about a public entry with the same status.
bool is_user_specific(const Request& request, const StaleEntryState& stale, const Replacement& response) {
  using enum Selector::Scope;
  if (stale.selector.scope() != none || (response.status != stale.status && response.status != 0))
    return false;
  if (response.selector != nullptr && response.selector->scope() == none) return false;
  return response.reason == UnshareableReason::set_cookie ||
         response.reason == UnshareableReason::credential || request.has_credential();
}

}  // namespace

bool should_start_refresh(const Request& request, const HitState& hit, TimePoint now) {
  if (now < hit.backoff_until || request.request_cache_control.only_if_cached) return false;
  if (hit.reuse != Reuse::fresh) return hit.reuse == Reuse::while_revalidating;
  const RouteSettings& route = request.route->settings;
  return route.early_refresh && route.single_flight.enabled &&
         is_refresh_due(hit.freshness, hit.fetched_at, hit.fetch_time, now);
}

ErrorAction select_error_action(const Request& request, bool has_fallback, bool has_stale_entry) {
  if (has_fallback) return ErrorAction::serve_stale;
  return has_stale_entry && request.request_cache_control.limits_age() ? ErrorAction::treat_as_failure
                                                                       : ErrorAction::keep_class;
}

bool should_evict_stale(const Request& request, const StaleEntryState& stale, const Replacement& response) {
  const unsigned status = response.status;
  // An entry under another selector only hides the stale one, which would reappear after its eviction.
  if (response.selector != nullptr) {
    return *response.selector != stale.selector && status < 500 &&
           !is_user_specific(request, stale, response);
  }
  if (response.response_class == ResponseClass::shareable) return true;
  if (response.response_class == ResponseClass::origin_failure || !response.has_same_credentials ||
      (stale.is_always_revalidated && response.is_revalidatable)) {
    return false;
  }
  if (response.response_class == ResponseClass::client_error) {
    return status == 401 || status == 403 || is_not_found(status);
  }
  return !is_user_specific(request, stale, response);
}

}  // namespace herdgate::policy
