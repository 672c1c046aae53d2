// The entries and flights of a subset of the keys, under one lock, so that no request arrives between a
// flight's end and its entry's insertion. Every decision about a waiter is made under that lock, on any
// thread. The waiter is woken afterwards, on its own thread, and calls `take_result`.
#pragma once

#include <functional>

#include "coalesce/flight_completer.hpp"
#include "coalesce/shard_mutex.hpp"

namespace herdgate::coalesce {

struct CacheStats {
  std::size_t entry_count = 0;
  std::size_t eviction_count = 0;
  std::size_t waiter_count = 0;  // Not counting leaders.
};

struct FlightSummary {
  std::string key;
  std::size_t waiter_count = 0;
  TimePoint started_at;
  bool is_streaming = false;
};

// Keeps all shards together within `max_memory`.
class Evictor {
 public:
  virtual bool evict_to_fit(std::size_t bytes) = 0;

 protected:
  ~Evictor() = default;
};

class Shard {
 public:
  // Every call that adds to the store calls `evictor` after unlocking. Null means no memory limit.
  Shard(store::MemoryBudget& budget, const store::PurgeTable& purges, Evictor* evictor = nullptr)
      : state_{*this, purges, {budget, purges}}, evictor_{evictor} {}

  // From now on, a miss may start a `lookup` flight.
  void enable_redis_lookups();

  // After `Wait` or `Lead`, the waiter stays registered until it takes a final result or is removed.
  LookupResult look_up(Waiter& waiter, TimePoint now);
  LookupResult take_result(Waiter& waiter);
  // The waiter's `wait_timeout` has passed. `Wait` means: for one more `wait_timeout`.
  LookupResult handle_wait_timeout(Waiter& waiter, TimePoint now);
  void remove_waiter(Waiter& waiter);
  // Makes a leader an ordinary waiter, before an outcome that is not that of its own fetch.
  void demote_leader(Waiter& leader);

  // Call it once for each flight. `request` is that of the leader, which has been removed or demoted.
  void complete_flight(Flight& flight, const FlightOutcome& outcome, const policy::Request& request,
                       TimePoint now);
  // For Flight's destructor.
  void abandon_flight(Flight& flight);
  // Stores an entry whose body is complete and closes the flight's streaming group, atomically.
  void commit_entry(Flight& flight, const policy::Request& request, store::EntryPtr entry);
  // Closes the streaming group, and sets a marker so that HEAD and range requests are passed.
  void report_too_large(Flight& flight, const policy::Request& request, TimePoint now);
  // Stores the flight's new `stale_entry`, which is from Redis, and serves the waiters that accept it.
  void share_stale_entry(const Flight& flight, const policy::Request& request, TimePoint now);
  // The flight did not replace its stale entry, so hits on that start no refresh for a short time.
  void start_refresh_backoff(const Flight& flight, const policy::Request& request, bool is_failing,
                             TimePoint now);

  // A request that was passed on got a shareable response: clears its marker, and records its key as
  // cacheable.
  void clear_marker(const policy::Request& request);
  void record_vary(const policy::Key& key, const policy::SelectorPtr& vary);

  // Returns the entry that `request` accepts in place of an origin error.
  std::optional<CachedResponse> find_stale_if_error(const policy::Request& request, TimePoint now);
  void remove_entry(const policy::Key& key, const policy::Variant& variant, std::uint64_t id);
  void move_to_file(const policy::Request& request, const store::Entry& entry);
  // See Store::try_evict.
  bool try_evict(store::QueueId queue, bool is_forced);
  // Like `find_entries_by_target`, it releases the lock between batches of slots.
  void sweep(TimePoint now);
  void add_stats(CacheStats& stats);
  // These three append to their last parameter.
  void list_flights(std::vector<FlightSummary>& flights);
  void list_hot_keys(std::vector<store::HotKey>& keys);
  void find_entries_by_target(std::string_view target, TimePoint now, std::size_t max_count,
                              std::vector<store::EntryInfo>& entries);
  store::QueueSize get_queue_size(store::QueueId queue) const { return state_.store.get_queue_size(queue); }

 private:
  class WriteLock;

  void stop_streaming(Flight& flight);
  // Calls `process_batch` with a cursor, under the lock, until it returns false.
  void scan_in_batches(const std::function<bool(store::EvictionQueues::Cursor&)>& process_batch);

  ShardMutex mutex_;
  ShardState state_;
  Evictor* evictor_;
  TimePoint hits_decayed_at_;  // Only the thread that sweeps uses it.
};

}  // namespace herdgate::coalesce
