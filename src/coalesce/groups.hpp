// The requests that are waiting, by key and variant. All of it is guarded by the shard's lock.
#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/intrusive/list.hpp>
#include <map>
#include <memory>

#include "coalesce/waiter.hpp"
#include "store/key_table.hpp"

namespace herdgate::coalesce {

struct SelectorGroups;
using KeyGroups = store::KeyTable<SelectorGroups>::Item;

// Requests that are expected to share one response. That response's own selector is authoritative.
struct Group {
  Group() = default;
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  virtual ~Group() = default;

  virtual const WaitingGroup* as_waiting() const { return nullptr; }
  virtual const StreamingGroup* as_streaming() const { return nullptr; }

  KeyGroups* key_groups = nullptr;  // Null once no request can join.
  policy::SelectorPtr selector;
  policy::Variant variant{};
  store::PurgeSequence purge_sequence = 0;  // Of its latest flight.
};

// Requests that wait for response headers.
struct WaitingGroup final : Group {
  const WaitingGroup* as_waiting() const override { return this; }
  bool is_empty() const { return waiters.empty() && leaders.empty(); }

  store::EntryPtr stale_entry;
  store::PurgeSequence stale_sequence = 0;
  FleetState fleet_state;
  boost::intrusive::list<Waiter> waiters;
  // Separate from `waiters`: after `wait_timeout` there may be thousands, and each reports an outcome.
  boost::intrusive::list<Waiter> leaders;
  TimePoint started_at;
  unsigned flight_count = 0;
  unsigned failure_count = 0;
  unsigned client_error_count = 0;
  TimePoint promoted_at = TimePoint::min();
};

// A response whose body is still arriving. A request joins by opening a reader on `buffer`.
struct StreamingGroup final : Group {
  const StreamingGroup* as_streaming() const override { return this; }

  store::EntryPtr entry;
  std::shared_ptr<BroadcastBuffer> buffer;
  TimePoint open_until;
};

using GroupPtr = std::shared_ptr<Group>;

// `visit` may remove the waiter from the group.
void for_each_waiter(boost::intrusive::list<Waiter>& waiters, auto visit) {
  for (auto next = waiters.begin(); next != waiters.end();) visit(*next++);
}

struct SelectorGroups {
  struct BySelector {
    policy::SelectorPtr selector;
    std::map<policy::Variant, GroupPtr> groups;
  };

  boost::container::small_vector<BySelector, 1> selectors;
};

using GroupList = boost::container::small_vector<GroupPtr, 4>;

// The groups that requests can join.
class GroupTable {
 public:
  // Returns the groups that match `request`: at most one for each selector in use.
  GroupList find_matching(const policy::Request& request) const;
  // Closes any group that has the same key, selector and variant.
  template <std::derived_from<Group> GroupType>
  std::shared_ptr<GroupType> open(const policy::Key& key, policy::SelectorPtr selector,
                                  const policy::Variant& variant) {
    auto group = std::make_shared<GroupType>();
    group->selector = std::move(selector);
    group->variant = variant;
    insert(key, group);
    return group;
  }
  void close(Group& group);

  const store::KeyTable<SelectorGroups>& by_key() const { return keys_; }

 private:
  void insert(const policy::Key& key, GroupPtr group);

  store::KeyTable<SelectorGroups> keys_;
};

}  // namespace herdgate::coalesce
