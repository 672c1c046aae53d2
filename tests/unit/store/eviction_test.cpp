#include "store/eviction.hpp"

#include <doctest/doctest.h>

#include <map>

namespace herdgate::store {
namespace {

// Holds 100 items.
class SmallCache {
 public:
  // Asks for each key in turn, and returns the number of hits.
  int read(std::uint32_t first, std::uint32_t count) {
    int hits = 0;
    for (auto key = first; key < first + count; ++key) {
      const auto [position, is_new] = items_.try_emplace(key);
      if (is_new) {
        position->second.hash = key;
        position->second.cost = 1;
        eviction_.add(position->second);
      } else {
        position->second.touch();
        ++hits;
      }
      if (items_.size() <= 100) continue;
      Evictable& evicted = choose_victim();
      eviction_.remove(evicted);
      items_.erase(std::uint32_t{evicted.hash});
    }
    return hits;
  }

 private:
  Evictable& choose_victim() {
    for (;;) {
      const auto queue = select_queue(eviction_.get_size(QueueId::small), eviction_.get_size(QueueId::main));
      if (Evictable* victim = eviction_.examine_oldest(queue, false)) return *victim;
    }
  }

  std::map<std::uint32_t, Evictable> items_;
  EvictionQueues eviction_;
};

}  // namespace

TEST_CASE("a scan of cold keys evicts no hot one") {
  SmallCache cache;
  CHECK(cache.read(1, 80) == 0);
  CHECK(cache.read(1, 80) == 80);
  CHECK(cache.read(1000, 5000) == 0);
  CHECK(cache.read(1, 80) == 80);
}

TEST_CASE("a key that returns soon after its eviction survives the next scan") {
  SmallCache cache;
  cache.read(1, 101);
  CHECK(cache.read(1, 1) == 0);
  cache.read(1000, 5000);
  CHECK(cache.read(1, 1) == 1);
}

TEST_CASE("keys that are no longer hit are evicted for new hot keys") {
  SmallCache cache;
  for (int round = 0; round < 5; ++round) cache.read(1, 80);
  for (int round = 0; round < 5; ++round) cache.read(1000, 80);
  CHECK(cache.read(1000, 80) == 80);
}

TEST_CASE("a scan skips no item when the next one is removed or requeued") {
  std::array<Evictable, 5> items;
  EvictionQueues eviction;
  for (std::uint32_t hash = 1; Evictable& item : items) {
    item.hash = hash++;
    item.touch();
    eviction.add(item);
  }
  EvictionQueues::Cursor cursor;
  eviction.start_scan(cursor);
  CHECK(eviction.examine_oldest(QueueId::small, false) == nullptr);
  eviction.remove(items[1]);
  std::vector<std::uint32_t> visited;
  while (const Evictable* item = eviction.advance_scan(cursor)) visited.push_back(item->hash);
  eviction.end_scan(cursor);
  CHECK(visited == std::vector<std::uint32_t>{3, 4, 5, 1});
  CHECK(eviction.examine_oldest(QueueId::small, true) == &items[2]);
}

}  // namespace herdgate::store
