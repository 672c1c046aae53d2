#include "coalesce/flight_completer.hpp"

#include <algorithm>

#include "base/assert.hpp"
#include "policy/body_retention.hpp"
#include "policy/coalescing.hpp"

namespace herdgate::coalesce {

void FlightCompleter::complete(const ShareableOutcome& outcome) {
  using enum ShareableOutcome::Storage;
  const store::Entry& entry = *outcome.entry;
  const policy::RouteSettings& route = request_.route->settings;
  const auto variant = entry.selector->compute_variant(request_);
  if (outcome.storage == stored && !outcome.buffer)
    shard_.store.put(request_, outcome.entry, flight_.purge_sequence);
  shard_.store.clear_marker(request_);

  const bool is_purged = is_entry_purged(entry);
  if (group_) shard_.groups.close(*group_);
  serve_waiters(outcome, variant, is_purged);
  if (!is_purged) close_empty_groups(*entry.selector);
  if (outcome.buffer && outcome.storage != too_large && route.single_flight.enabled && !is_purged) {
    flight_.streaming_group = shard_.groups.open<StreamingGroup>(request_.key, entry.selector, variant);
    StreamingGroup& streaming = *flight_.streaming_group;
    streaming.purge_sequence = flight_.purge_sequence;
    streaming.entry = outcome.entry;
    streaming.buffer = outcome.buffer;
    streaming.open_until = policy::get_join_deadline(entry.freshness, route, now_);
  }
  if (!group_ || group_->waiters.empty()) return;
  const auto digests = entry.selector->compute_header_digests(request_);
  for (Waiter& waiter : group_->waiters) {
    auto header =
        policy::find_splitting_header(digests, entry.selector->compute_header_digests(*waiter.request));
    if (!header.empty()) waiter.miss = {MissDetail::Kind::vary, {}, std::move(header)};
  }
  regroup_by_response(entry, is_purged);
}

void FlightCompleter::complete(UnshareableOutcome& outcome) {
  if (!group_) return set_marker(outcome);
  WaitingGroup& group = *group_;
  const bool is_failure = outcome.response_class == policy::ResponseClass::origin_failure;
  if (is_failure) {
    // Not at every failure, which would be quadratic. Each leader checks again when its own fetch fails.
    if (group.failure_count < 2) dispatcher_.serve_stale(group.leaders, policy::Reuse::if_error, wakeups_);
    dispatcher_.serve_stale(group.waiters, policy::Reuse::if_error, wakeups_);
  }
  if (outcome.response_class != policy::ResponseClass::unshareable) {
    unsigned& attempt_count = is_failure ? group.failure_count : group.client_error_count;
    outcome.attempt_count = attempt_count = std::max(attempt_count + 1, outcome.attempt_count);
    group.fleet_state = flight_.fleet_state;
    if (policy::should_retry_flight(attempt_count)) return dispatcher_.ensure_flight(group, wakeups_);
  }
  set_marker(outcome);
  const auto selector = request_.route->get_selector(policy::get_outcome_scope(outcome.response_class));
  if (is_failure) {
    for_each_waiter(group.waiters, [&](Waiter& waiter) {
      if (selector->compute_variant(*waiter.request) != outcome.leader_variant) return;
      shard_.waiters.complete(waiter, outcome.error, wakeups_);
    });
  }
  // The remaining waiters have waited twice, so their next failure is final.
  dispatcher_.regroup(group, {selector, is_failure ? 1U : 0U, std::min(group.client_error_count, 1U)},
                      wakeups_);
}

void FlightCompleter::complete(const OtherVariantOutcome& outcome) {
  HERDGATE_ASSERT(group_);
  const bool is_purged = is_entry_purged(*outcome.entry);
  serve_waiters({outcome.entry}, outcome.variant, is_purged);
  regroup_by_response(*outcome.entry, is_purged);
}

void FlightCompleter::complete(SelectorsChangedOutcome /*outcome*/) {
  HERDGATE_ASSERT(group_);
  const FleetState state{.selectors = flight_.fleet_state.selectors,
                         .correction_count = flight_.fleet_state.correction_count};
  dispatcher_.regroup(
      *group_, {state.selectors.front(), group_->failure_count, group_->client_error_count, state}, wakeups_);
}

void FlightCompleter::complete(RedisMissOutcome /*outcome*/) {
  HERDGATE_ASSERT(group_);
  WaitingGroup& group = *group_;
  if (flight_.is_cacheable_in_redis) shard_.store.record_cacheable(request_.key);
  for (Waiter& waiter : group.waiters) waiter.has_looked_in_redis = true;
  dispatcher_.regroup(
      group, {group.selector, group.failure_count, group.client_error_count, group.fleet_state}, wakeups_);
}

// Serves the matching waiters of the flight's group and of every open group.
void FlightCompleter::serve_waiters(const ShareableOutcome& outcome, const policy::Variant& variant,
                                    bool is_purged) {
  for (Waiter* waiter : shard_.waiters.find_matches(request_.key, outcome.entry->selector, variant)) {
    if (waiter->group != group_ && waiter->group->key_groups == nullptr) continue;
    if (is_purged && !policy::may_receive_purged_response(waiter->arrival_sequence, flight_.purge_sequence))
      continue;
    if (outcome.entry->find_narrower_selector(*waiter->request)) continue;
    auto reader = outcome.buffer ? outcome.buffer->open_reader(waiter->signal) : nullptr;
    if (outcome.buffer && !reader) continue;
    shard_.waiters.complete(*waiter, CachedResponse{outcome.entry, std::move(reader), outcome.source},
                            wakeups_);
  }
}

// These groups' flights are slower than the completed one, so no new request should wait for them.
void FlightCompleter::close_empty_groups(const policy::Selector& selector) {
  for (const GroupPtr& group : shard_.groups.find_matching(request_)) {
    const WaitingGroup* waiting = group->as_waiting();
    if (waiting != nullptr && waiting->is_empty() && group->selector->refines(selector))
      shard_.groups.close(*group);
  }
}

void FlightCompleter::regroup_by_response(const store::Entry& entry, bool is_purged) {
  const bool restarts_lookup =
      is_purged && *entry.selector != *group_->selector &&
      policy::should_restart_lookup(now_ - group_->started_at, request_.route->settings.single_flight);
  dispatcher_.regroup(*group_,
                      {.selector = entry.selector, .restarts_lookup = restarts_lookup, .response = &entry},
                      wakeups_);
}

void FlightCompleter::set_marker(UnshareableOutcome& outcome) {
  if (!outcome.should_set_marker() || !request_.route->settings.single_flight.enabled) return;
  const bool is_active = policy::should_activate_marker(outcome.attempt_count, group_ && !group_->is_empty(),
                                                        flight_.kind() == Flight::Kind::hit_for_miss);
  outcome.is_marker_active = shard_.store.set_marker(
      request_.key, outcome.leader_variant, {now_ + marker_lifetime, outcome.reason, is_active}, now_);
}

}  // namespace herdgate::coalesce
