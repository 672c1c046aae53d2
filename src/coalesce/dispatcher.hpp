#pragma once

#include "coalesce/waiter_registry.hpp"
#include "store/store.hpp"

namespace herdgate::coalesce {

// The data that a shard's lock guards.
struct ShardState {
  Shard& owner;
  const store::PurgeTable& purges;
  store::Store store;
  GroupTable groups;
  WaiterRegistry waiters;
  bool has_redis = false;
};

// The state that waiters carry from a closed group into their next one.
struct Regrouping {
  policy::SelectorPtr selector;
  unsigned failure_count = 0;
  unsigned client_error_count = 0;
  FleetState fleet_state{.is_selector_known = true};
  bool restarts_lookup = false;            // Each waiter is dispatched like a new request, at most once.
  const store::Entry* response = nullptr;  // The source of `selector`. It may narrow it for some waiters.
};

// Decides whether a request hits, waits, leads a flight or is passed. It lives under the shard's lock.
class Dispatcher {
 public:
  Dispatcher(ShardState& shard, TimePoint now) : shard_{shard}, now_{now} {}

  void dispatch(Waiter& waiter, const Regrouping& regrouping);
  void handle_wait_timeout(Waiter& waiter);
  // Closes `group` and dispatches its waiters again. Its leaders keep their flights.
  void regroup(WaitingGroup& group, const Regrouping& regrouping, Wakeups& wakeups);
  // Promotes a waiter if `group` has no flight, or closes `group` if it has no waiter either.
  void ensure_flight(WaitingGroup& group, Wakeups& wakeups);

  // Returns the stored entry for `request` if its reuse is at least `min_reuse`.
  std::optional<CachedResponse> find_fallback(const policy::Request& request, policy::Reuse min_reuse);
  void serve_stale(boost::intrusive::list<Waiter>& waiters, policy::Reuse min_reuse, Wakeups& wakeups);

 private:
  bool try_respond_from_store(Waiter& waiter, store::StoreLookup& found);
  bool is_origin_failing(const policy::Request& request, const store::StoreLookup& found);
  policy::MissState get_miss_state(const Waiter& waiter, const store::StoreLookup& found) const;
  GroupList find_joinable_groups(const policy::Request& request);
  bool try_join_group(Waiter& waiter, const Regrouping& regrouping, policy::SelectorPtr& selector);
  std::shared_ptr<WaitingGroup> open_group(const Waiter& waiter, policy::SelectorPtr selector,
                                           store::EntryPtr stale_entry);
  void promote_to_leader(Waiter& waiter, Flight::Kind kind);
  std::unique_ptr<Flight> start_flight(const std::shared_ptr<WaitingGroup>& group, Flight::Kind kind);
  void start_uncoalesced_flight(Waiter& waiter, store::StoreLookup& found);

  ShardState& shard_;
  TimePoint now_;
};

}  // namespace herdgate::coalesce
