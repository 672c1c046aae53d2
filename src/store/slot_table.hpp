// A shard's entries and markers, by key and variant. Most keys have one slot, so the first slot is embedded
// in the key record.
#pragma once

#include <array>
#include <boost/container/static_vector.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <memory>

#include "policy/cacheability.hpp"
#include "store/entry.hpp"
#include "store/eviction.hpp"
#include "store/key_table.hpp"
#include "store/purge_table.hpp"

namespace herdgate::store {

class KeyVariants;
using KeyRecord = KeyTable<KeyVariants>::Item;

// An entry or a hit-for-miss marker.
struct Slot : Evictable {
  policy::UnshareableReason reason = policy::UnshareableReason::none;
  bool is_marker : 1 = false;
  bool is_marker_active : 1 = false;
  bool is_failing : 1 = false;
  bool is_hot : 1 = false;
  bool is_moved_to_file : 1 = false;
  std::uint32_t hits = 0;
  KeyRecord* key_record = nullptr;  // Null while the slot is unused.
  policy::Variant variant{};        // For a marker, the credential variant.
  EntryPtr entry;
  PurgeSequence checked_sequence = 0;  // Purges up to this sequence have been applied.
  TimePoint deadline;                  // A marker's expiry, or the end of an entry's refresh backoff.
};

// The state that all slots of a key share.
class KeyVariants {
 public:
  static constexpr std::size_t max_selectors = 4;
  using Selectors = boost::container::static_vector<const policy::Selector*, max_selectors + 1>;

  // The selectors of the key's entries, latest first. The result has capacity for one more.
  Selectors get_selectors() const;
  // Of the request that fetched the latest entry.
  std::string_view get_header_digests() const {
    return history_ ? history_->header_digests : std::string_view{};
  }
  void record_entry(const policy::SelectorPtr& selector, policy::HeaderDigests header_digests);

  std::size_t get_entry_count() const { return entry_count_; }
  std::size_t get_marker_count() const { return marker_count_; }
  std::size_t get_slot_count() const { return get_entry_count() + get_marker_count(); }

 private:
  friend class SlotTable;

  struct History {
    boost::container::static_vector<policy::SelectorPtr, max_selectors - 1> earlier_selectors;
    policy::HeaderDigests header_digests;
  };

  Slot first_;
  policy::SelectorPtr selector_;
  std::unique_ptr<History> history_;  // Allocated on first use.
  std::uint32_t entry_count_ = 0;
  std::uint32_t marker_count_ = 0;
};

struct SlotId {
  KeyRecord* key_record;
  policy::Variant variant;
  bool is_marker;

  std::size_t hash() const;
  bool operator==(const SlotId&) const = default;
};

class SlotTable {
 public:
  KeyRecord* find(const policy::Key& key) const { return key_records_.find(key); }
  Slot* find(const SlotId& id) const;
  // The caller must add a slot to a new record. Erasing its last slot erases the record.
  KeyRecord& find_or_add(const policy::Key& key) { return key_records_.find_or_add(key); }
  Slot& add(const SlotId& id);
  void erase(Slot& slot);

  // Whether `slot` is embedded in its key record.
  static bool is_first(const Slot& slot) { return &slot == &slot.key_record->first_; }
  // The size of the record or slot, excluding entries.
  static std::size_t get_memory_size(const KeyRecord& key_record);
  static std::size_t get_memory_size(const Slot& slot);

 private:
  static SlotId to_id(const SlotId& id) { return id; }
  static SlotId to_id(const Slot& slot) { return {slot.key_record, slot.variant, slot.is_marker}; }
  static SlotId to_id(const std::unique_ptr<Slot>& slot) { return to_id(*slot); }

  struct ById {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.

    std::size_t operator()(const auto& slot) const { return to_id(slot).hash(); }
    bool operator()(const auto& a, const auto& b) const { return to_id(a) == to_id(b); }
  };

  // One key may have millions of variants. A single table would rehash them all at once, under the lock.
  static constexpr std::size_t partition_count = 64;
  using Partition = boost::unordered_flat_set<std::unique_ptr<Slot>, ById, ById>;

  Partition& get_partition(const SlotId& id) const { return (*others_)[id.hash() % partition_count]; }

  KeyTable<KeyVariants> key_records_;
  std::unique_ptr<std::array<Partition, partition_count>> others_;  // Null until a key has a second slot.
};

}  // namespace herdgate::store
