#include <doctest/doctest.h>

#include "coalesce/shard.hpp"
#include "unit/coalesce/wakeup_recorder.hpp"

namespace herdgate::coalesce {
namespace {

// Three requests for one key. The first leads.
struct ThreeWaiters {
  static constexpr TimePoint now{1h};

  policy::Route route{{}, 0, {}};
  policy::Request request{.route = &route};
  store::MemoryBudget budget;
  store::PurgeTable purges;
  Shard shard{budget, purges};
  std::array<WakeupRecorder, 3> owners;
  std::array<Waiter, 3> waiters;
  LookupResult first;

  ThreeWaiters() {
    request.key.assign(route, request.head);
    for (std::size_t index = 0; index < waiters.size(); ++index) {
      waiters[index].request = &request;
      waiters[index].signal = owners[index].signal();
      LookupResult result = shard.look_up(waiters[index], now);
      CHECK(std::holds_alternative<Wait>(result) == (index > 0));
      if (index == 0) first = std::move(result);
    }
  }
  ~ThreeWaiters() {
    for (Waiter& waiter : waiters) shard.remove_waiter(waiter);
  }

  void drop_first() {
    shard.remove_waiter(waiters[0]);
    first = Wait{};
  }

  store::EntryPtr make_fresh_entry() {
    auto entry = store::Entry::make("", {});
    entry->body = store::Block::copy_from(budget, "");
    entry->selector = route.get_selector(policy::Selector::Scope::none);
    entry->freshness = {now, 1s};
    return entry;
  }
};

}  // namespace

TEST_CASE_FIXTURE(ThreeWaiters, "a dropped flight elects one leader, whose response serves the rest") {
  drop_first();
  CHECK(owners[1].was_woken());
  CHECK_FALSE(owners[2].was_woken());
  const auto lead = std::get<Lead>(shard.take_result(waiters[1]));
  CHECK(std::holds_alternative<Wait>(shard.take_result(waiters[2])));

  const auto entry = make_fresh_entry();
  shard.remove_waiter(waiters[1]);
  shard.complete_flight(*lead.flight, ShareableOutcome{entry}, request, now);
  CHECK(owners[2].was_woken());
  CHECK(std::get<CachedResponse>(shard.take_result(waiters[2])).entry.get() == entry.get());
  CHECK(std::get<CachedResponse>(shard.look_up(waiters[0], now)).source == CachedResponse::Source::store);
}

TEST_CASE_FIXTURE(ThreeWaiters,
                  "a soft purge holds for a request that read the clock before the request that applied it") {
  for (Waiter& waiter : waiters) shard.remove_waiter(waiter);
  shard.complete_flight(*std::get<Lead>(first).flight, ShareableOutcome{make_fresh_entry()}, request, now);
  purges.apply({.is_soft = true, .keys = {store::Purge::all_key}});

  const LookupResult first_result = shard.look_up(waiters[0], now + 500ms);
  CHECK(std::holds_alternative<Lead>(first_result));
  CHECK(std::holds_alternative<Wait>(shard.look_up(waiters[1], now + 100ms)));
}

TEST_CASE_FIXTURE(ThreeWaiters,
                  "an elected leader that is removed before taking its flight promotes the next waiter") {
  drop_first();
  shard.remove_waiter(waiters[1]);
  CHECK(owners[2].was_woken());
  CHECK(std::holds_alternative<Lead>(shard.take_result(waiters[2])));
}

TEST_CASE_FIXTURE(ThreeWaiters, "a dropped flight without waiters leaves nothing to wait for") {
  shard.remove_waiter(waiters[1]);
  shard.remove_waiter(waiters[2]);
  drop_first();
  CacheStats stats;
  shard.add_stats(stats);
  CHECK(stats.waiter_count == 0);
  CHECK(std::holds_alternative<Lead>(shard.look_up(waiters[0], now)));
}

}  // namespace herdgate::coalesce
