// The cache that all threads share: its shards, its memory and its purges.
#pragma once

#include <memory>
#include <vector>

#include "coalesce/eviction_scheduler.hpp"
#include "coalesce/shard.hpp"

namespace herdgate::coalesce {

class Coalescer final : private Evictor {
 public:
  explicit Coalescer(std::size_t max_memory);

  Shard& get_shard(const policy::Key& key) { return *shards_[(key.hash >> 32U) % shards_.size()]; }
  store::MemoryBudget& budget() { return budget_; }
  std::size_t max_memory() const { return max_memory_; }
  store::PurgeTable& purges() { return purges_; }

  // Tells the shards that a key without a local entry may have one in Redis.
  void enable_redis_lookups();

  // Evicts until `bytes` more would fit. False if a fill of that size must not be retained.
  // Never call it under a shard's lock.
  bool evict_to_fit(std::size_t bytes) override;
  // Call it every `sweep_interval`, from one thread.
  void sweep(TimePoint now);
  static constexpr Duration sweep_interval = 100ms;

  CacheStats get_stats();
  // Sorted by descending waiter count or hit count.
  std::vector<FlightSummary> list_flights(std::size_t max_count);
  std::vector<store::HotKey> list_hot_keys(std::size_t max_count);
  // Scans the whole store for a normalised `target`, under any host and route.
  std::vector<store::EntryInfo> find_entries_by_target(std::string_view target, TimePoint now,
                                                       std::size_t max_count);

 private:
  std::size_t max_memory_;
  store::MemoryBudget budget_;
  store::PurgeTable purges_;
  std::vector<std::unique_ptr<Shard>> shards_;
  EvictionScheduler eviction_scheduler_;
  std::size_t sweep_count_ = 0;
  store::PurgeSequence swept_sequence_ = 0;
};

}  // namespace herdgate::coalesce
