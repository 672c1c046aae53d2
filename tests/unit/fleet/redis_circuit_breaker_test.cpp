#include "fleet/redis_circuit_breaker.hpp"

#include <doctest/doctest.h>

#include <string>
#include <vector>

namespace herdgate::fleet {
namespace {

using BreakerEvent = RedisCircuitBreaker::Event;
using BreakerState = RedisCircuitBreaker::State;

struct BreakerStep {
  BreakerEvent event;
  RedisCircuitBreaker::Actions expected_actions;
  BreakerState expected_state = BreakerState::open;
  Duration delay{};  // Since the previous step.
};

struct BreakerCase {
  std::string name;
  BreakerState initial_state;
  std::vector<BreakerStep> steps;
  bool is_cluster = false;
};

RedisCircuitBreaker make_breaker(BreakerState state, bool is_cluster, TimePoint now) {
  using enum BreakerEvent;
  RedisCircuitBreaker breaker{is_cluster};
  for (const auto event : {heartbeat, subscribe_succeeded, probe_succeeded, sync_completed}) {
    if (breaker.state() != state) breaker.handle_event(event, now);
  }
  REQUIRE(breaker.state() == state);
  return breaker;
}

}  // namespace

TEST_CASE("the circuit breaker's actions and state after each event") {
  using enum BreakerEvent;
  constexpr auto open = BreakerState::open;
  constexpr auto half_open = BreakerState::half_open;
  constexpr auto closed = BreakerState::closed;
  constexpr RedisCircuitBreaker::Actions outage{.count_failure = true, .report_outage = true};
  constexpr RedisCircuitBreaker::Actions outage_and_rename{
      .subscribe = true, .count_failure = true, .report_outage = true};
  // clang-format off
  const std::vector<BreakerCase> cases{
      {"start-up needs a subscription, a probe and a complete sync", open, {
          {heartbeat, {.subscribe = true}},
          {heartbeat, {}},
          {sync_completed, {}},
          {subscribe_succeeded, {.probe = true}},
          {sync_completed, {}},
          {probe_succeeded, {.sync = true}, half_open},
          {sync_progressed, {}, half_open},
          {sync_completed, {.report_recovery = true}, closed},
          {sync_completed, {}, closed}}},
      {"a failed discovery, subscription or probe is retried", open, {
          {discovery_failed, outage},
          {heartbeat, {.subscribe = true}},
          {subscribe_failed, outage},
          {heartbeat, {.subscribe = true}},
          {subscribe_succeeded, {.probe = true}},
          {heartbeat, {.ping = true, .sync = true}},
          {probe_failed, outage},
          {heartbeat, {.probe = true, .sync = true}}}},
      {"a Cluster syncs without a subscription", open, {
          {heartbeat, {.subscribe = true, .sync = true}},
          {heartbeat, {.sync = true}}}, true},
      {"one ping is pending at a time", closed, {
          {heartbeat, {.ping = true, .sync = true}, closed},
          {heartbeat, {.sync = true}, closed},
          {ping_completed, {}, closed},
          {heartbeat, {.ping = true, .sync = true}, closed}}},
      {"failed worker calls rename the replica, which probes after the backoff", closed, {
          {worker_calls_failed, {.subscribe = true, .report_outage = true}},
          {subscribe_succeeded, {}},
          {heartbeat, {.ping = true, .sync = true}, open, 499ms},
          {heartbeat, {.probe = true, .sync = true}, open, 1ms}}},
      {"the third consecutive sync without a reply opens the breaker", closed, {
          {sync_unreachable, {.count_failure = true}, closed},
          {sync_unreachable, {.count_failure = true}, closed},
          {sync_progressed, {}, closed},
          {sync_unreachable, {.count_failure = true}, closed},
          {sync_unreachable, {.count_failure = true}, closed},
          {sync_unreachable, outage_and_rename}}},
      {"one rejected sync opens the breaker", closed, {{sync_rejected, outage_and_rename}}},
      {"one failure reopens a half-open breaker", half_open, {{sync_unreachable, outage}, {sync_completed, {}}}},
      {"a disconnected subscriber subscribes at the next heartbeat", closed, {
          {subscriber_disconnected, outage},
          {heartbeat, {.subscribe = true}},
          {subscribe_succeeded, {.probe = true}}}},
      {"a disconnect during a rename needs a probe", closed, {
          {sync_rejected, outage_and_rename},
          {subscriber_disconnected, outage},
          {heartbeat, {}},
          {subscribe_succeeded, {.probe = true}}}},
      {"a subscription to replaced primaries is repeated", closed, {
          {primaries_changed, {.subscribe = true, .report_outage = true}},
          {primaries_changed, {}},
          {subscribe_failed, {.subscribe = true}},
          {subscribe_succeeded, {.probe = true}}}},
      {"a half-open breaker does not close without a subscription", half_open, {
          {primaries_changed, {.subscribe = true}, half_open},
          {sync_completed, {}, half_open}}},
  };
  // clang-format on
  for (const BreakerCase& row : cases) {
    CAPTURE(row.name);
    TimePoint now = TimePoint{} + 1h;
    auto breaker = make_breaker(row.initial_state, row.is_cluster, now);
    for (std::size_t index = 0; index < row.steps.size(); ++index) {
      CAPTURE(index);
      const BreakerStep& step = row.steps[index];
      now += step.delay;
      CHECK((breaker.handle_event(step.event, now) == step.expected_actions));
      CHECK(breaker.state() == step.expected_state);
    }
  }
}

TEST_CASE("the seed node rotates at every eighth discovery query, and only while the breaker is not closed") {
  for (const auto state : {BreakerState::open, BreakerState::half_open, BreakerState::closed}) {
    auto breaker = make_breaker(state, true, {});
    for (int query = 1; query <= 24; ++query) {
      CAPTURE(query);
      CHECK(breaker.handle_event(BreakerEvent::discovery_due, {}).rotate_seed_node ==
            (state != BreakerState::closed && query % 8 == 0));
    }
  }
}

}  // namespace herdgate::fleet
