#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <list>
#include <map>
#include <vector>

#include "coalesce/groups.hpp"

namespace herdgate::coalesce {

// One key's waiters, by their variant under one selector.
struct VariantTable {
  using Waiters = std::multimap<policy::Variant, Waiter*>;

  policy::SelectorPtr selector;
  Waiters waiters;
  boost::unordered_flat_map<const Waiter*, Waiters::iterator> positions;
};

struct KeyWaiters {
  boost::intrusive::list<Waiter, boost::intrusive::base_hook<KeyWaitersHook>> waiters;
  std::list<VariantTable> tables;  // The most recently used first.
};

// Moves waiters into, within and out of their groups, and indexes them by key and variant. Without the index,
// N responses to N waiters with distinct variants cost N * N comparisons. The shard's lock guards it.
class WaiterRegistry {
 public:
  void add(Waiter& waiter, std::shared_ptr<WaitingGroup> group);
  // Does nothing if `waiter` is in no group.
  void remove(Waiter& waiter);
  // Removes `waiter`, sets its final result and schedules its wake-up.
  void complete(Waiter& waiter, LookupResult result, Wakeups& wakeups);
  void promote(Waiter& waiter);
  // Makes a leader its group's first waiter. Does nothing if `waiter` is not leading.
  void demote(Waiter& waiter);
  // Returns the flight's group, which may be null.
  static std::shared_ptr<WaitingGroup> detach_flight(Flight& flight);

  // Returns the waiters for `key` whose variant under `selector` is `variant`, in order of arrival.
  // The first call with a selector visits every waiter for `key`; later calls visit only the matches.
  std::vector<Waiter*> find_matches(const policy::Key& key, const policy::SelectorPtr& selector,
                                    const policy::Variant& variant);
  std::size_t waiter_count() const { return waiter_count_; }

 private:
  store::KeyTable<KeyWaiters> keys_;
  std::size_t waiter_count_ = 0;  // Excludes leaders.
};

}  // namespace herdgate::coalesce
