#include "fleet/redis_circuit_breaker.hpp"

namespace herdgate::fleet {

RedisCircuitBreaker::Actions RedisCircuitBreaker::handle_event(Event event, TimePoint now) {
  const State previous = state_;
  const Actions actions = select_actions(event, now);
  HERDGATE_ASSERT(state_ != State::closed || (previous != State::open && is_subscribed()));
  HERDGATE_ASSERT(state_ != State::half_open || previous != State::closed);
  return actions;
}

RedisCircuitBreaker::Actions RedisCircuitBreaker::select_actions(Event event, TimePoint now) {
  constexpr unsigned queries_per_seed_node = 8;
  switch (event) {
    case Event::discovery_due:
      // A seed node that is partitioned from its peers keeps naming a primary that they have replaced.
      disconnected_query_count_ = state_ == State::closed ? 0 : disconnected_query_count_ + 1;
      return {.rotate_seed_node =
                  state_ != State::closed && disconnected_query_count_ % queries_per_seed_node == 0};
    case Event::primaries_changed: return handle_primaries_changed(now);
    case Event::heartbeat: return handle_heartbeat(now);
    case Event::subscribe_succeeded: return handle_subscribe_result(true, now);
    case Event::subscribe_failed: return handle_subscribe_result(false, now);
    case Event::subscriber_disconnected: drop_subscription(); return open(now);
    case Event::ping_completed: complete(ping_); return {};
    case Event::probe_failed: complete(probe_); return open(now);
    case Event::probe_succeeded:
      complete(probe_);
      if (state_ == State::open) state_ = State::half_open;
      return {.sync = true};
    case Event::sync_progressed: sync_failure_count_ = 0; return {};
    case Event::sync_completed:
      sync_failure_count_ = 0;
      if (state_ != State::half_open || !is_subscribed()) return {};
      state_ = State::closed;
      return {.report_recovery = true};
    case Event::sync_unreachable:
      if (state_ != State::closed || ++sync_failure_count_ >= max_consecutive_failures) return open(now);
      return {.count_failure = true};
    case Event::sync_rejected:
    case Event::discovery_failed: return open(now);
    case Event::worker_calls_failed: return open(now, false);  // The worker has counted the failure.
  }
  std::unreachable();
}

RedisCircuitBreaker::Actions RedisCircuitBreaker::handle_heartbeat(TimePoint now) {
  if (is_subscribed()) {
    const bool is_probe_due = state_ == State::open && now >= probe_after_;
    return {.ping = try_start(ping_), .probe = is_probe_due && try_start(probe_), .sync = true};
  }
  const bool must_subscribe = subscription_ == Subscription::none;
  if (must_subscribe) subscription_ = Subscription::pending;
  // In a Cluster, the unreachable primary may not be the one that has the purge log.
  return {.subscribe = must_subscribe, .sync = is_cluster_};
}

// A new primary has no subscription that shows this replica to be alive.
RedisCircuitBreaker::Actions RedisCircuitBreaker::handle_primaries_changed(TimePoint now) {
  drop_subscription();
  Actions actions = state_ == State::closed ? open(now, false) : Actions{};
  actions.subscribe = subscription_ == Subscription::none;
  subscription_ = actions.subscribe ? Subscription::pending : Subscription::outdated;
  return actions;
}

RedisCircuitBreaker::Actions RedisCircuitBreaker::handle_subscribe_result(bool has_succeeded, TimePoint now) {
  const auto previous =
      std::exchange(subscription_, has_succeeded ? Subscription::active : Subscription::none);
  HERDGATE_ASSERT(previous != Subscription::none && previous != Subscription::active);
  if (previous == Subscription::outdated) {
    subscription_ = Subscription::pending;
    return {.subscribe = true};
  }
  return has_succeeded ? Actions{.probe = previous == Subscription::pending && try_start(probe_)} : open(now);
}

// A breaker that was closed renames the replica, so that other replicas can take over its leases.
RedisCircuitBreaker::Actions RedisCircuitBreaker::open(TimePoint now, bool count_failure) {
  constexpr Duration outage_backoff = 500ms;
  const bool was_closed = std::exchange(state_, State::open) == State::closed;
  const bool must_rename = was_closed && subscription_ == Subscription::active;
  if (was_closed) probe_after_ = now + outage_backoff;
  if (must_rename) subscription_ = Subscription::renaming;
  return {.subscribe = must_rename, .count_failure = count_failure, .report_outage = true};
}

void RedisCircuitBreaker::drop_subscription() {
  if (subscription_ == Subscription::active) subscription_ = Subscription::none;
  if (subscription_ == Subscription::renaming) subscription_ = Subscription::pending;
}

}  // namespace herdgate::fleet
