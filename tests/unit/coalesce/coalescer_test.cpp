#include "coalesce/coalescer.hpp"

#include <doctest/doctest.h>

#include "unit/coalesce/wakeup_recorder.hpp"
#include "unit/http/heads.hpp"

namespace herdgate::coalesce {
namespace {

struct FourShards {
  static constexpr TimePoint now{1h};
  static constexpr std::size_t max_memory = std::size_t{32} << 20U;

  policy::Route route{{}, 0, {}};
  Coalescer coalescer{max_memory};
  WakeupRecorder owner;

  // Reads through the cache, filling it on a miss. Returns whether it was a hit.
  bool read_entry(const std::string& target, int user, std::size_t body_size) {
    policy::Request request{.head = http::parse_headers("Cookie: id=" + std::to_string(user)),
                            .route = &route};
    request.head.target = target;
    request.key.assign(route, request.head);
    Waiter waiter;
    waiter.request = &request;
    waiter.signal = owner.signal();
    Shard& shard = coalescer.get_shard(request.key);
    const LookupResult result = shard.look_up(waiter, now);
    if (std::holds_alternative<CachedResponse>(result)) return true;
    shard.remove_waiter(waiter);
    auto entry = store::Entry::make("", {});
    entry->body = store::Block::copy_from(coalescer.budget(), std::string(body_size, 'x'));
    entry->selector = route.get_selector(policy::Selector::Scope::credentials);
    entry->freshness = {now, 1min};
    shard.complete_flight(*std::get<Lead>(result).flight, ShareableOutcome{entry}, request, now);
    return false;
  }
};

}  // namespace

TEST_CASE_FIXTURE(FourShards, "hot variants of one URL may outgrow their shard's share of memory") {
  constexpr int user_count = 700;  // 21 MB.
  for (int key = 0; key < 1500; ++key) read_entry("/cold/" + std::to_string(key), 0, 30'000);
  int hit_count = 0;
  for (int round = 0; round < 4; ++round) {
    hit_count = 0;
    for (int user = 0; user < user_count; ++user) hit_count += read_entry("/me", user, 30'000) ? 1 : 0;
  }
  CHECK(hit_count == user_count);
}

TEST_CASE_FIXTURE(FourShards, "a sweep and a search by target cover a shard that takes several batches") {
  constexpr int user_count = 3 * store::Store::scan_batch_size + 1;
  for (int user = 0; user < user_count; ++user) read_entry("/me", user, 1);
  CHECK(coalescer.find_entries_by_target("/me", now, 10'000).size() == user_count);
  CHECK(coalescer.find_entries_by_target("/me", now, 10).size() == 10);
  coalescer.purges().apply({.keys = {store::Purge::all_key}});
  for (int call = 0; call < 60s / Coalescer::sweep_interval; ++call) coalescer.sweep(now);
  CHECK(coalescer.get_stats().entry_count == 0);
  CHECK(coalescer.budget().stored == 0);
}

}  // namespace herdgate::coalesce
