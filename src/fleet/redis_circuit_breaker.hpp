// Decides whether workers may call Redis, and what a replica must do to recover from an outage. It does no
// I/O: the driver performs the actions and reports each result as an event.
#pragma once

#include <utility>

#include "base/assert.hpp"
#include "base/time.hpp"

namespace herdgate::fleet {

class RedisCircuitBreaker {
 public:
  enum class State {
    open,       // Workers run in standalone mode.
    half_open,  // A probe has succeeded. The subscription or the purge log is not ready yet.
    closed,     // Workers call Redis.
  };

  enum class Event {
    discovery_due,
    discovery_failed,  // While no topology is known.
    primaries_changed,
    heartbeat,  // Once a topology is known.
    subscribe_succeeded,
    subscribe_failed,
    subscriber_disconnected,
    ping_completed,
    probe_succeeded,
    probe_failed,
    sync_completed,   // Redis and the replica have each other's purges.
    sync_progressed,  // The call succeeded, but purges remain to be sent or read.
    sync_unreachable,
    sync_rejected,
    worker_calls_failed,  // One was rejected, or `max_consecutive_failures` got no reply.
  };

  struct Actions {
    bool rotate_seed_node = false;
    bool subscribe = false;
    bool ping = false;
    bool probe = false;
    bool sync = false;
    bool count_failure = false;
    bool report_outage = false;
    bool report_recovery = false;

    bool operator==(const Actions&) const = default;
  };

  static constexpr unsigned max_consecutive_failures = 3;

  explicit RedisCircuitBreaker(bool is_cluster) : is_cluster_{is_cluster} {}

  Actions handle_event(Event event, TimePoint now);
  State state() const { return state_; }

 private:
  enum class Subscription {
    none,
    pending,
    outdated,  // Pending, but sent to primaries that have changed since.
    active,
    renaming,  // Active, and pending under a new name.
  };
  enum class Call { idle, pending };

  // Returns false if the call is pending already.
  static bool try_start(Call& call) { return std::exchange(call, Call::pending) == Call::idle; }
  static void complete(Call& call) {
    HERDGATE_ASSERT(call == Call::pending);
    call = Call::idle;
  }

  Actions select_actions(Event event, TimePoint now);
  Actions handle_heartbeat(TimePoint now);
  Actions handle_primaries_changed(TimePoint now);
  Actions handle_subscribe_result(bool has_succeeded, TimePoint now);
  Actions open(TimePoint now, bool count_failure = true);
  void drop_subscription();
  bool is_subscribed() const { return subscription_ >= Subscription::active; }

  bool is_cluster_;
  State state_ = State::open;
  Subscription subscription_ = Subscription::none;
  Call ping_ = Call::idle;
  Call probe_ = Call::idle;
  TimePoint probe_after_;
  unsigned disconnected_query_count_ = 0;
  unsigned sync_failure_count_ = 0;
};

}  // namespace herdgate::fleet
