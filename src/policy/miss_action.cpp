#include "policy/miss_action.hpp"

namespace herdgate::policy {

MissAction select_miss_action(const Request& request, const MissState& state) {
  using Marker = MissState::Marker;
  const RouteSettings& route = request.route->settings;
  // It must not reach the origin. Its fill ends after the Redis look-up.
  if (request.request_cache_control.only_if_cached) return MissAction::fill_uncoalesced;
  if (request.is_partial() && (request.may_be_signed() || state.marker == Marker::too_large)) {
    return MissAction::pass;
  }
  if (state.marker == Marker::unshareable) {
    // A response that will not be shared need not be fetched whole.
    const bool is_client_specific = request.is_partial() || request.head.has(http::client_conditions);
    return is_client_specific && !state.can_revalidate ? MissAction::pass : MissAction::fill_uncoalesced;
  }
  // A fill is a GET, which can consume a single-use URL or start an expensive export.
  if (request.head.method == "HEAD" && !route.ttl && !state.is_known_cacheable) {
    if (state.may_be_in_redis) return MissAction::join_or_look_up;
    return route.single_flight.enabled ? MissAction::join_or_pass : MissAction::pass;
  }
  return route.single_flight.enabled ? MissAction::join_or_fill : MissAction::fill_uncoalesced;
}

}  // namespace herdgate::policy
