#include "coalesce/waiter_registry.hpp"

#include <algorithm>
#include <ranges>

#include "base/assert.hpp"

namespace herdgate::coalesce {
namespace {

constexpr std::size_t max_tables_per_key = 8;

void insert_waiter(VariantTable& table, Waiter& waiter) {
  const Group& group = *waiter.group;
  const auto variant =
      *group.selector == *table.selector ? group.variant : table.selector->compute_variant(*waiter.request);
  table.positions.emplace(&waiter, table.waiters.emplace(variant, &waiter));
}

const VariantTable& find_or_build_table(KeyWaiters& key_waiters, const policy::SelectorPtr& selector) {
  auto& tables = key_waiters.tables;
  const auto found =
      std::ranges::find_if(tables, [&](const VariantTable& table) { return *table.selector == *selector; });
  if (found != tables.end()) {
    tables.splice(tables.begin(), tables, found);
    return tables.front();
  }
  if (tables.size() == max_tables_per_key) tables.pop_back();
  VariantTable& table = tables.emplace_front(selector);
  for (Waiter& waiter : key_waiters.waiters) insert_waiter(table, waiter);
  return table;
}

}  // namespace

void WaiterRegistry::add(Waiter& waiter, std::shared_ptr<WaitingGroup> group) {
  HERDGATE_ASSERT(!waiter.group);
  group->waiters.push_back(waiter);
  waiter.group = std::move(group);
  ++waiter_count_;
  KeyWaiters& key_waiters = keys_.find_or_add(waiter.request->key);
  waiter.key_waiters = &key_waiters;
  key_waiters.waiters.push_back(waiter);
  for (VariantTable& table : key_waiters.tables) insert_waiter(table, waiter);
}

void WaiterRegistry::remove(Waiter& waiter) {
  const auto group = std::move(waiter.group);
  if (!group) return;
  auto& members = waiter.is_leading ? group->leaders : group->waiters;
  members.erase(members.iterator_to(waiter));
  if (!std::exchange(waiter.is_leading, false)) --waiter_count_;

  auto& key_waiters =
      static_cast<store::KeyTable<KeyWaiters>::Item&>(*std::exchange(waiter.key_waiters, nullptr));
  key_waiters.waiters.erase(key_waiters.waiters.iterator_to(waiter));
  if (key_waiters.waiters.empty()) return keys_.erase(key_waiters);
  for (VariantTable& table : key_waiters.tables) {
    const auto position = table.positions.find(&waiter);
    table.waiters.erase(position->second);
    table.positions.erase(position);
  }
}

void WaiterRegistry::complete(Waiter& waiter, LookupResult result, Wakeups& wakeups) {
  remove(waiter);
  waiter.result = std::move(result);
  wakeups.add(waiter.signal);
}

void WaiterRegistry::promote(Waiter& waiter) {
  HERDGATE_ASSERT(!waiter.is_leading);
  WaitingGroup& group = *waiter.group;
  group.leaders.splice(group.leaders.end(), group.waiters, group.waiters.iterator_to(waiter));
  waiter.is_leading = true;
  --waiter_count_;
}

void WaiterRegistry::demote(Waiter& waiter) {
  if (!std::exchange(waiter.is_leading, false)) return;
  WaitingGroup& group = *waiter.group;
  group.waiters.splice(group.waiters.begin(), group.leaders, group.leaders.iterator_to(waiter));
  ++waiter_count_;
}

std::shared_ptr<WaitingGroup> WaiterRegistry::detach_flight(Flight& flight) {
  if (flight.waiting_group) --flight.waiting_group->flight_count;
  return std::move(flight.waiting_group);
}

std::vector<Waiter*> WaiterRegistry::find_matches(const policy::Key& key, const policy::SelectorPtr& selector,
                                                  const policy::Variant& variant) {
  KeyWaiters* key_waiters = keys_.find(key);
  if (key_waiters == nullptr) return {};
  const auto [first, last] = find_or_build_table(*key_waiters, selector).waiters.equal_range(variant);
  return std::ranges::subrange{first, last} | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace herdgate::coalesce
