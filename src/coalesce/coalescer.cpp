#include "coalesce/coalescer.hpp"

#include <malloc.h>

#include <algorithm>

namespace herdgate::coalesce {
namespace {

void keep_top(auto& items, std::size_t max_count, auto measure) {
  std::ranges::sort(items, std::greater{}, measure);
  items.resize(std::min(items.size(), max_count));
}

}  // namespace

Coalescer::Coalescer(std::size_t max_memory) : max_memory_{max_memory} {
#ifdef M_MXFAST
  // glibc merges all of its fastbins in one later `free`. After a sweep has dropped 400,000 entries, that
  // call takes 40 ms under a shard's lock.
  mallopt(M_MXFAST, 0);  // NOLINT(concurrency-mt-unsafe): no worker has started yet.
#endif
  // Small enough that a shard's table of keys rehashes in about a millisecond.
  constexpr std::size_t shard_size = std::size_t{8} << 20U;
  shards_.resize(std::clamp<std::size_t>(max_memory / shard_size, 1, 1024));
  for (auto& shard : shards_) shard = std::make_unique<Shard>(budget_, purges_, static_cast<Evictor*>(this));
}

void Coalescer::enable_redis_lookups() {
  for (const auto& shard : shards_) shard->enable_redis_lookups();
}

bool Coalescer::evict_to_fit(std::size_t bytes) {
  // Slow fills and slow clients must not be able to empty the store.
  const auto in_transit = budget_.get_bytes_in_transit();
  const bool is_allowed = in_transit <= max_memory_ / 2 && in_transit + bytes <= max_memory_;
  const auto reserved = is_allowed ? in_transit + bytes : std::min(in_transit, max_memory_ / 4 * 3);
  // If every entry has been used, finding an unused one would take several passes over all of them.
  constexpr std::size_t max_requeues = 4096;
  for (std::size_t requeue_count = 0; budget_.stored + reserved > max_memory_;) {
    const auto step = eviction_scheduler_.take_step(shards_);
    if (!step) return false;
    const bool has_evicted = step->shard->try_evict(step->queue, requeue_count >= max_requeues);
    requeue_count = has_evicted ? 0 : requeue_count + 1;
  }
  return is_allowed;
}

void Coalescer::sweep(TimePoint now) {
  // Every entry must be checked against the old generation of purges before that is discarded.
  if (swept_sequence_ < purges_.get_next_floor()) {
    swept_sequence_ = purges_.get_sequence();
    for (const auto& shard : shards_) shard->sweep(now);
    return;
  }
  constexpr std::size_t calls_per_round = 60s / sweep_interval;
  const auto first = sweep_count_ * shards_.size() / calls_per_round;
  const auto last = ++sweep_count_ * shards_.size() / calls_per_round;
  for (auto index = first; index < last; ++index) shards_[index % shards_.size()]->sweep(now);
}

CacheStats Coalescer::get_stats() {
  CacheStats stats;
  for (const auto& shard : shards_) shard->add_stats(stats);
  return stats;
}

std::vector<FlightSummary> Coalescer::list_flights(std::size_t max_count) {
  std::vector<FlightSummary> flights;
  for (const auto& shard : shards_) shard->list_flights(flights);
  keep_top(flights, max_count, &FlightSummary::waiter_count);
  return flights;
}

std::vector<store::HotKey> Coalescer::list_hot_keys(std::size_t max_count) {
  std::vector<store::HotKey> keys;
  for (const auto& shard : shards_) shard->list_hot_keys(keys);
  keep_top(keys, max_count, &store::HotKey::hits);
  return keys;
}

std::vector<store::EntryInfo> Coalescer::find_entries_by_target(std::string_view target, TimePoint now,
                                                                std::size_t max_count) {
  std::vector<store::EntryInfo> entries;
  for (const auto& shard : shards_) shard->find_entries_by_target(target, now, max_count, entries);
  return entries;
}

}  // namespace herdgate::coalesce
