// Decides when one flight requests, waits for and renews its lease, and when it fetches. It does no I/O: the
// driver performs each action and reports the result.
#pragma once

#include <utility>

#include "base/assert.hpp"
#include "base/time.hpp"
#include "policy/route_settings.hpp"

namespace herdgate::fleet {

class LeaseStateMachine {
 public:
  enum class Action { none, request, fetch, renew };

  // A notification can be lost, and a holder that dies sends none.
  static constexpr Duration poll_interval = 200ms;

  explicit LeaseStateMachine(Duration lease) : lease_duration_{lease} {}

  Action on_granted(TimePoint now) {
    HERDGATE_ASSERT(state_ == State::requesting);
    due_at_ = now + lease_duration_ / 3;
    return start_fetch(State::holding);
  }

  // Redis is unavailable, or the fetch needs no lease. A failure is never treated as a held lease.
  Action on_fetch_without_lease() { return start_fetch(State::standalone); }

  Action on_held(TimePoint now) {
    HERDGATE_ASSERT(state_ == State::requesting);
    if (has_timed_out_) return on_fetch_without_lease();
    if (std::exchange(must_request_again_, false)) return Action::request;
    state_ = State::waiting;
    due_at_ = now + poll_interval;
    return Action::none;
  }

  Action on_notification() {
    // The notification overtook the `held` reply.
    if (state_ == State::requesting) must_request_again_ = true;
    return state_ == State::waiting ? request_lease() : Action::none;
  }

  Action on_tick(TimePoint now) {
    if (now < due_at_) return Action::none;
    if (state_ == State::waiting) return request_lease();
    due_at_ = now + lease_duration_ / 3;
    return state_ == State::holding ? Action::renew : Action::none;
  }

  Action on_wait_timeout(policy::OnTimeout on_timeout) {
    if (on_timeout == policy::OnTimeout::promote) {
      requests_promotion_ = true;
      return on_notification();
    }
    has_timed_out_ = true;
    return state_ == State::waiting ? on_fetch_without_lease() : Action::none;
  }

  // The lease was released, or is no longer needed.
  void on_released() { state_ = State::standalone; }

  // Whether the next request asks for the fleet's one promoted fetch. True once for each wait timeout.
  bool take_promotion() { return std::exchange(requests_promotion_, false); }
  bool is_holding() const { return state_ == State::holding; }
  // A pending request may already have been granted.
  bool may_hold() const { return state_ == State::requesting || state_ == State::holding; }

 private:
  enum class State { requesting, waiting, holding, standalone };

  Action request_lease() {
    state_ = State::requesting;
    return Action::request;
  }

  Action start_fetch(State state) {
    HERDGATE_ASSERT(state_ == State::requesting || state_ == State::waiting);
    state_ = state;
    return Action::fetch;
  }

  Duration lease_duration_;
  State state_ = State::requesting;
  TimePoint due_at_ = never;
  bool must_request_again_ = false;
  bool requests_promotion_ = false;
  bool has_timed_out_ = false;
};

}  // namespace herdgate::fleet
