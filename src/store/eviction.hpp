// S3-FIFO (Yang et al., SOSP 2023). New items enter a small queue, and only those that are hit move to the
// main queue, so a scan of cold keys evicts no hot key. A hit increments a counter and reorders nothing.
#pragma once

#include <array>
#include <atomic>
#include <boost/intrusive/list.hpp>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace herdgate::store {

enum class QueueId : std::uint8_t { small, main };

struct QueueSize {
  std::size_t count = 0;
  std::size_t cost = 0;
};

QueueId select_queue(QueueSize small, QueueSize main);

struct Evictable
    : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  std::uint32_t cost = 0;
  std::uint32_t hash = 0;
  std::uint8_t uses = 0;
  QueueId queue = QueueId::small;

  void touch() {
    if (uses < 3) ++uses;
  }
};

class EvictionQueues {
 public:
  // A position in a scan of all items, which stays valid while items are added and removed. An item that is
  // requeued meanwhile may be visited twice. It must be passed to `end_scan` before it is destroyed.
  class Cursor {
    friend class EvictionQueues;

    Evictable* next_ = nullptr;  // Null at the end of `queue_`.
    QueueId queue_ = QueueId::small;
    std::size_t remaining_ = 0;  // Ends the scan of a queue that grows as fast as it is scanned.
  };

  void add(Evictable& item);
  void remove(Evictable& item);
  void set_cost(Evictable& item, std::size_t cost);
  // Examines the oldest item of queue `id`. Returns it, for the caller to remove, if it is unused or if
  // `is_forced`. Otherwise requeues it and returns null, as for an empty queue.
  Evictable* examine_oldest(QueueId id, bool is_forced);
  // The only member that may be called without the shard's lock.
  QueueSize get_size(QueueId id) const;

  void start_scan(Cursor& cursor);
  // Returns the next item, or null at the end.
  Evictable* advance_scan(Cursor& cursor);
  void end_scan(Cursor& cursor) { std::erase(cursors_, &cursor); }

 private:
  struct Queue {
    boost::intrusive::list<Evictable> items;
    std::atomic<std::size_t> count = 0;
    std::atomic<std::size_t> cost = 0;
  };

  Queue& get_queue(QueueId id) { return queues_[std::to_underlying(id)]; }
  void push(Evictable& item);
  void update_size(QueueId id, std::size_t added_cost, std::size_t removed_cost);
  void seek_to_front(Cursor& cursor, QueueId id);
  Evictable* get_successor(Evictable& item);
  std::uint32_t& get_ghost(const Evictable& item) { return ghosts_[item.hash % ghosts_.size()]; }

  std::array<Queue, 2> queues_;
  std::vector<Cursor*> cursors_;  // One for each scan in progress.
  // Hashes of items recently evicted from the small queue. Such an item is reinserted in the main queue.
  std::vector<std::uint32_t> ghosts_ = std::vector<std::uint32_t>(64);
};

}  // namespace herdgate::store
