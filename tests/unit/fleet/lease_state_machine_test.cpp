#include "fleet/lease_state_machine.hpp"

#include <doctest/doctest.h>

namespace herdgate::fleet {
namespace {

using LeaseAction = LeaseStateMachine::Action;

constexpr TimePoint requested_at = TimePoint{} + 1h;

LeaseStateMachine make_waiting_machine() {
  LeaseStateMachine machine{30s};
  REQUIRE(machine.on_held(requested_at) == LeaseAction::none);
  return machine;
}

}  // namespace

TEST_CASE("a holder fetches, and renews at each third of the lease until it releases") {
  LeaseStateMachine machine{30s};
  CHECK(machine.may_hold());
  CHECK(machine.on_granted(requested_at) == LeaseAction::fetch);
  CHECK(machine.on_notification() == LeaseAction::none);
  CHECK(machine.on_tick(requested_at + 9999ms) == LeaseAction::none);
  CHECK(machine.on_tick(requested_at + 10s) == LeaseAction::renew);
  CHECK(machine.on_tick(requested_at + 19s) == LeaseAction::none);
  CHECK(machine.on_tick(requested_at + 20s) == LeaseAction::renew);
  CHECK(machine.may_hold());
  machine.on_released();
  CHECK_FALSE(machine.may_hold());
  CHECK(machine.on_tick(requested_at + 30s) == LeaseAction::none);
}

TEST_CASE("a replica that runs standalone fetches, and holds nothing") {
  LeaseStateMachine machine{30s};
  CHECK(machine.on_fetch_without_lease() == LeaseAction::fetch);
  CHECK_FALSE(machine.may_hold());
  CHECK(machine.on_notification() == LeaseAction::none);
  CHECK(machine.on_tick(requested_at + 1h) == LeaseAction::none);
}

TEST_CASE("a waiting replica requests again at a notification or the next poll, one request at a time") {
  auto machine = make_waiting_machine();
  CHECK_FALSE(machine.may_hold());
  CHECK(machine.on_tick(requested_at + 199ms) == LeaseAction::none);
  CHECK(machine.on_tick(requested_at + 200ms) == LeaseAction::request);
  CHECK(machine.on_tick(requested_at + 1s) == LeaseAction::none);
  CHECK(machine.on_held(requested_at + 1s) == LeaseAction::none);
  CHECK(machine.on_notification() == LeaseAction::request);
  CHECK(machine.on_notification() == LeaseAction::none);
}

TEST_CASE("a notification that overtakes the `held` reply is not lost") {
  LeaseStateMachine machine{30s};
  CHECK(machine.on_notification() == LeaseAction::none);
  CHECK(machine.on_held(requested_at) == LeaseAction::request);
  CHECK(machine.on_held(requested_at) == LeaseAction::none);
}

TEST_CASE("on_timeout fetch ends the wait, after the reply to a pending request") {
  CHECK(make_waiting_machine().on_wait_timeout(policy::OnTimeout::fetch) == LeaseAction::fetch);

  LeaseStateMachine machine{30s};
  CHECK(machine.on_wait_timeout(policy::OnTimeout::fetch) == LeaseAction::none);
  CHECK(machine.on_held(requested_at) == LeaseAction::fetch);
  CHECK_FALSE(machine.may_hold());
  CHECK_FALSE(machine.take_promotion());
}

TEST_CASE("on_timeout promote requests the promoted fetch once, and keeps waiting if it is taken") {
  auto machine = make_waiting_machine();
  CHECK_FALSE(machine.take_promotion());
  CHECK(machine.on_wait_timeout(policy::OnTimeout::promote) == LeaseAction::request);
  CHECK(machine.take_promotion());
  CHECK(machine.on_held(requested_at + 10s) == LeaseAction::none);
  CHECK(machine.on_tick(requested_at + 11s) == LeaseAction::request);
  CHECK_FALSE(machine.take_promotion());
}

}  // namespace herdgate::fleet
