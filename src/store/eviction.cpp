#include "store/eviction.hpp"

namespace herdgate::store {

QueueId select_queue(QueueSize small, QueueSize main) {
  const bool is_small_full = small.count > 0 && small.cost * 9 > main.cost;
  return main.count == 0 || is_small_full ? QueueId::small : QueueId::main;
}

void EvictionQueues::add(Evictable& item) {
  if (queues_[0].items.size() + queues_[1].items.size() > ghosts_.size()) {
    ghosts_.assign(ghosts_.size() * 3 / 2, 0);
  }
  item.queue = get_ghost(item) == item.hash ? QueueId::main : QueueId::small;
  push(item);
}

void EvictionQueues::push(Evictable& item) {
  get_queue(item.queue).items.push_back(item);
  update_size(item.queue, item.cost, 0);
}

void EvictionQueues::remove(Evictable& item) {
  for (Cursor* cursor : cursors_) {
    if (cursor->next_ == &item) cursor->next_ = get_successor(item);
  }
  auto& items = get_queue(item.queue).items;
  items.erase(items.iterator_to(item));
  update_size(item.queue, 0, item.cost);
}

void EvictionQueues::set_cost(Evictable& item, std::size_t cost) {
  update_size(item.queue, cost, item.cost);
  item.cost = static_cast<std::uint32_t>(cost);
}

void EvictionQueues::update_size(QueueId id, std::size_t added_cost, std::size_t removed_cost) {
  Queue& queue = get_queue(id);
  queue.count.store(queue.items.size(), std::memory_order_relaxed);
  queue.cost.store(get_size(id).cost + added_cost - removed_cost, std::memory_order_relaxed);
}

QueueSize EvictionQueues::get_size(QueueId id) const {
  const Queue& queue = queues_[std::to_underlying(id)];
  return {queue.count.load(std::memory_order_relaxed), queue.cost.load(std::memory_order_relaxed)};
}

Evictable* EvictionQueues::examine_oldest(QueueId id, bool is_forced) {
  auto& items = get_queue(id).items;
  if (items.empty()) return nullptr;
  Evictable& oldest = items.front();
  if (oldest.uses == 0 || is_forced) {
    if (id == QueueId::small) get_ghost(oldest) = oldest.hash;
    return &oldest;
  }
  remove(oldest);
  oldest.uses = id == QueueId::small ? 0 : static_cast<std::uint8_t>(oldest.uses - 1);
  oldest.queue = QueueId::main;
  push(oldest);
  return nullptr;
}

Evictable* EvictionQueues::get_successor(Evictable& item) {
  auto& items = get_queue(item.queue).items;
  return &item == &items.back() ? nullptr : &*std::next(items.iterator_to(item));
}

void EvictionQueues::seek_to_front(Cursor& cursor, QueueId id) {
  auto& items = get_queue(id).items;
  cursor.queue_ = id;
  cursor.next_ = items.empty() ? nullptr : &items.front();
  cursor.remaining_ = 2 * items.size();
}

// Items move only from the small queue to the main one, so this order skips none.
void EvictionQueues::start_scan(Cursor& cursor) {
  cursors_.push_back(&cursor);
  seek_to_front(cursor, QueueId::small);
}

Evictable* EvictionQueues::advance_scan(Cursor& cursor) {
  const auto is_at_end = [&] { return cursor.next_ == nullptr || cursor.remaining_ == 0; };
  if (is_at_end() && cursor.queue_ == QueueId::small) seek_to_front(cursor, QueueId::main);
  if (is_at_end()) return nullptr;
  --cursor.remaining_;
  return std::exchange(cursor.next_, get_successor(*cursor.next_));
}

}  // namespace herdgate::store
