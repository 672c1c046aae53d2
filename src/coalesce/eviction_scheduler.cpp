#include "coalesce/eviction_scheduler.hpp"

#include <algorithm>

namespace herdgate::coalesce {
namespace {

store::QueueSize sum_queue_sizes(std::span<const std::unique_ptr<Shard>> shards, store::QueueId queue) {
  store::QueueSize total;
  for (const auto& shard : shards) {
    const auto size = shard->get_queue_size(queue);
    total.count += size.count;
    total.cost += size.cost;
  }
  return total;
}

}  // namespace

std::optional<EvictionScheduler::Step> EvictionScheduler::take_step(
    std::span<const std::unique_ptr<Shard>> shards) {
  const std::scoped_lock lock{mutex_};
  while (steps_.empty()) {
    if (!schedule_round(shards)) return std::nullopt;
  }
  const Step step = steps_.back();
  steps_.pop_back();
  return step;
}

bool EvictionScheduler::schedule_round(std::span<const std::unique_ptr<Shard>> shards) {
  const auto small = sum_queue_sizes(shards, store::QueueId::small);
  const auto main = sum_queue_sizes(shards, store::QueueId::main);
  const auto queue = store::select_queue(small, main);
  const auto item_count = (queue == store::QueueId::small ? small : main).count;
  if (item_count == 0) return false;

  // Enough steps to amortise reading every shard, but too few to change the queue's size much.
  const auto step_count = std::clamp<std::size_t>(item_count / 16, 1, shards.size());
  const double steps_per_item = static_cast<double>(step_count) / static_cast<double>(item_count);
  auto& credits = credits_[std::to_underlying(queue)];
  credits.resize(shards.size());
  for (std::size_t index = 0; index < shards.size(); ++index) {
    const auto count = shards[index]->get_queue_size(queue).count;
    const double credit = count == 0 ? 0 : credits[index] + steps_per_item * static_cast<double>(count);
    const auto whole_steps = static_cast<std::size_t>(credit);
    steps_.insert(steps_.end(), whole_steps, {shards[index].get(), queue});
    credits[index] = credit - static_cast<double>(whole_steps);
  }
  return true;
}

}  // namespace herdgate::coalesce
