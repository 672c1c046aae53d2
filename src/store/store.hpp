// One shard's entries and hit-for-miss markers. The shard's lock protects it.
#pragma once

#include <optional>

#include "policy/cacheability.hpp"
#include "policy/request.hpp"
#include "policy/reuse.hpp"
#include "store/hot_key_tracker.hpp"
#include "store/key_history.hpp"
#include "store/slot_table.hpp"

namespace herdgate::store {

// Records that requests with one key and one set of credentials must not wait for a shared fetch.
struct HitForMissMarker {
  TimePoint expires_at;
  policy::UnshareableReason reason = policy::UnshareableReason::none;
  // An inactive marker stops no request from waiting. It records `reason` for `explain`.
  bool is_active = true;

  // The response is shareable but too large to store, which matters only to HEAD and range requests.
  bool is_too_large() const { return reason == policy::UnshareableReason::too_large; }
};

struct StoreLookup {
  EntryPtr entry;
  policy::Reuse reuse = policy::Reuse::none;
  TimePoint backoff_until;           // A hit starts no background refresh before this time.
  bool is_failing = false;           // An origin failure caused the backoff.
  bool should_move_to_file = false;  // Set once, for a large entry with enough hits.
  // The remaining members are set only if there is no fresh entry.
  std::optional<HitForMissMarker> marker;  // Only an active one.
  policy::SelectorPtr selector;            // The predicted selector of the next response.
  bool is_per_user = false;                // `selector` was predicted from several users' markers.
  std::string splitting_header;            // Why the request does not match the key's latest entry.
};

// Describes an entry or a marker for `explain`.
struct EntryInfo {
  std::string key;
  policy::Variant variant{};  // For a marker, the credential variant.
  EntryPtr entry;             // Null for a marker.
  policy::UnshareableReason reason = policy::UnshareableReason::none;  // Only for a marker.
  bool is_soft_purged = false;
  std::uint32_t hits = 0;
  policy::HeaderDigests header_digests;  // Of the request that fetched the key's latest entry.
};

class Store {
 public:
  Store(MemoryBudget& budget, const PurgeTable& purges) : budget_{budget}, purges_{purges} {}

  StoreLookup find(const policy::Request& request, TimePoint now);
  // `sequence` was read before the fetch started. Returns false, storing nothing, after a later matching
  // purge or if a newer entry exists. With `stale_from`, a soft purge only makes the entry stale.
  bool put(const policy::Request& request, EntryPtr entry, PurgeSequence sequence,
           std::optional<TimePoint> stale_from = {});
  void remove_entry(const policy::Key& key, const policy::Variant& variant, std::uint64_t id);
  // Replaces the body `old` with `body`, which has equal bytes. Does nothing if the entry was replaced.
  void swap_body(const policy::Key& key, const policy::Variant& variant, const Block& old, BlockPtr body);
  void start_refresh_backoff(const policy::Key& key, const policy::Variant& variant, TimePoint until,
                             bool is_failing);
  // The second unshareable response in a row activates an inactive `marker`. Returns whether it is active.
  bool set_marker(const policy::Key& key, const policy::Variant& credentials, HitForMissMarker marker,
                  TimePoint now);
  // `request` got a shareable response: erases its marker, and records its key as cacheable.
  void clear_marker(const policy::Request& request);
  void record_cacheable(const policy::Key& key) { history_.set_cacheable(key.hash, true); }
  // Records the Vary of a response that is not stored.
  void record_vary(const policy::Key& key, const policy::SelectorPtr& vary) {
    history_.add_vary(key.hash, vary);
  }
  // Whether `key` has entries, or recently had an entry or a shareable response and no marker since.
  bool is_known_cacheable(const policy::Key& key) const;

  // Examines the oldest slot of `queue`, and returns whether it was evicted. A slot that has been used is
  // requeued instead, unless `is_forced`.
  bool try_evict(QueueId queue, bool is_forced);

  // A scan visits every slot, in batches between which the store may change. The `_batch` functions visit up
  // to `scan_batch_size` slots, and return false once the scan is complete.
  static constexpr std::size_t scan_batch_size = 256;
  void start_scan(EvictionQueues::Cursor& cursor) { eviction_.start_scan(cursor); }
  void end_scan(EvictionQueues::Cursor& cursor) { eviction_.end_scan(cursor); }
  // Erases purged entries and expired markers. With `decays_hits`, halves each hit count.
  bool sweep_batch(EvictionQueues::Cursor& cursor, bool decays_hits, TimePoint now);
  // Appends the entries and markers of `target` to `entry_infos`, until that has `max_count` elements.
  bool find_entries_in_batch(EvictionQueues::Cursor& cursor, std::string_view target, TimePoint now,
                             std::size_t max_count, std::vector<EntryInfo>& entry_infos);

  void list_hot_keys(std::vector<HotKey>& keys) const { hot_keys_.list_keys(keys); }
  std::size_t get_eviction_count() const { return eviction_count_; }
  std::size_t get_entry_count() const { return entry_count_; }
  // The only member that may be read without the shard's lock.
  QueueSize get_queue_size(QueueId queue) const { return eviction_.get_size(queue); }

 private:
  Slot* find_entry(const policy::Key& key, const policy::Variant& variant) const;
  KeyRecord& find_or_add(const policy::Key& key);
  Slot& find_or_add(const SlotId& id);
  bool apply_purges(Slot& slot, TimePoint now) const;
  void complete_miss(KeyRecord& key_record, const policy::Request& request, TimePoint now,
                     StoreLookup& found);
  void set_entry(Slot& slot, EntryPtr entry);
  void erase(Slot& slot);
  void update_stored_bytes(std::size_t added, std::size_t removed) { budget_.stored += added - removed; }

  MemoryBudget& budget_;
  const PurgeTable& purges_;
  SlotTable slots_;
  EvictionQueues eviction_;
  KeyHistory history_;
  HotKeyTracker hot_keys_;
  std::size_t eviction_count_ = 0;
  std::size_t entry_count_ = 0;
};

}  // namespace herdgate::store
