// Makes the shards' eviction queues act as one S3-FIFO. All variants of a key are in one shard, so shards can
// differ greatly in size. Each gets eviction steps in proportion to its queue's length, so that an item stays
// equally long in any of them. Thread-safe.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "coalesce/shard.hpp"

namespace herdgate::coalesce {

class EvictionScheduler {
 public:
  struct Step {
    Shard* shard;
    store::QueueId queue;
  };

  // Returns nothing if every shard is empty. `shards` must be the same in every call.
  std::optional<Step> take_step(std::span<const std::unique_ptr<Shard>> shards);

 private:
  // Adds one round's steps, which may be none. Returns false if every shard is empty.
  bool schedule_round(std::span<const std::unique_ptr<Shard>> shards);

  std::mutex mutex_;
  std::vector<Step> steps_;
  // By queue and shard: the fraction of a step that is carried into the next round.
  std::array<std::vector<double>, 2> credits_;
};

}  // namespace herdgate::coalesce
