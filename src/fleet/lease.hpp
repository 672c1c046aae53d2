#pragma once

#include <optional>
#include <variant>

#include "coalesce/coalescer.hpp"
#include "fleet/lease_client.hpp"
#include "fleet/lease_state_machine.hpp"
#include "fleet/protocol.hpp"

namespace herdgate::fleet {

// The worker thread's objects that a lease uses.
struct LeaseServices {
  LeaseClient& client;
  coalesce::Coalescer& coalescer;
  observe::Counters& counters;
  const config::Settings& settings;
};

// Coordinates one flight with the fleet: queries Redis before the fetch, holds the lease during it, and
// reports the result afterwards. The destructor releases the lease.
class Lease {
 public:
  struct Undecided {};
  // The fetch may start, with or without the lease.
  struct FetchFromOrigin {};
  // A response that another replica fetched.
  struct RemoteEntry {
    store::EntryPtr entry;
    policy::Variant variant{};
    store::PurgeSequence purge_sequence = 0;
    bool is_soft_purged = false;
  };
  // The flight's `fleet_state` has the key's actual selectors, and its waiters must regroup.
  struct SelectorsChanged {};
  using Decision =
      std::variant<Undecided, FetchFromOrigin, RemoteEntry, coalesce::UnshareableOutcome, SelectorsChanged>;

  // The arguments must outlive the lease.
  Lease(const LeaseServices& services, const policy::Request& request, coalesce::Flight& flight,
        Waker& owner);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Before the fetch.
  Decision take_decision() { return std::exchange(decision_, Undecided{}); }
  // Returns the stale entry that Redis sent, if any.
  std::optional<RemoteEntry> take_stale() { return std::exchange(stale_, std::nullopt); }
  bool has_waited() const { return wait_state_ != WaitState::none; }
  void handle_wait_timeout();

  // Makes the next report delete the flight's stale entry from Redis.
  void schedule_eviction(const policy::Variant& variant) { claim_.evicted_variant = variant; }

  // Other replicas' waiters regroup by `selector`, even if they never get the response.
  void set_response_selector(policy::SelectorPtr selector) { response_selector_ = std::move(selector); }

  // After the fetch: at most one of these, and `finish` even after `abandon_lease`.
  void finish(const store::EntryPtr& entry, bool is_storable);
  void finish(const coalesce::UnshareableOutcome& outcome);
  // Tells waiting replicas to fetch for themselves, because the response is too large or too slow for Redis.
  void abandon_lease();
  void set_abandon_deadline(TimePoint deadline) { abandon_at_ = deadline; }

  // Called by LeaseClient. Both may wake the owner.
  void handle_notification() { perform_and_wake(machine_.on_notification()); }
  void tick(TimePoint now);

 private:
  using Action = LeaseStateMachine::Action;

  // Whether the flight has waited for another replica's lease.
  enum class WaitState { none, waiting, finished };
  // `unconfirmed` covers a fetch without the lease, and one whose lease request got no reply.
  enum class Grant { pending, confirmed, unconfirmed };

  void perform(Action action);
  void perform_and_wake(Action action);
  AcquireRequest make_acquire_request();
  void request_lease();
  Action handle_reply(const AcquireReply& reply);
  Action handle_failure();
  Action handle_outcome(const AcquireReply& reply);
  Action handle_selectors(std::string_view selectors);
  std::optional<RemoteEntry> decode_entry(std::string_view text, TimePoint encoded_at);
  std::optional<RemoteEntry> read_entry(const AcquireReply& reply, TimePoint now);
  Action decide(Decision decision);
  Action request_again();
  Action fall_back_to_standalone();
  void start_waiting();
  void stop_waiting();
  bool is_invalidated(store::TagSpan tags) const;
  void send_finish(FinishRequest finish, redis::Callback callback = nullptr);

  LeaseServices services_;
  LeaseClient& client_;
  const policy::Request& request_;
  coalesce::Flight& flight_;
  Waker& owner_;
  LeaseStateMachine machine_;
  std::uint64_t id_;
  LeaseParameters claim_;
  bool needs_lease_;
  Decision decision_;
  std::optional<RemoteEntry> stale_;
  policy::SelectorPtr response_selector_;
  TimePoint requested_at_;
  TimePoint abandon_at_ = never;
  unsigned rejection_count_ = 0;
  WaitState wait_state_ = WaitState::none;
  Grant grant_ = Grant::pending;
};

}  // namespace herdgate::fleet
