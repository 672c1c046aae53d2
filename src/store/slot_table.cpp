#include "store/slot_table.hpp"

#include <algorithm>
#include <cstring>

namespace herdgate::store {
namespace {

constexpr std::size_t table_overhead = 24;  // Bytes per item in a hash table's arrays.

}  // namespace

KeyVariants::Selectors KeyVariants::get_selectors() const {
  Selectors all;
  if (selector_) all.push_back(selector_.get());
  if (!history_) return all;
  for (const auto& earlier : history_->earlier_selectors) all.push_back(earlier.get());
  return all;
}

void KeyVariants::record_entry(const policy::SelectorPtr& selector, policy::HeaderDigests header_digests) {
  const bool has_changed = selector_ && *selector_ != *selector;
  if (!history_ && (has_changed || !header_digests.empty())) history_ = std::make_unique<History>();
  if (history_) history_->header_digests = std::move(header_digests);
  if (has_changed) {
    auto& earlier = history_->earlier_selectors;
    const auto same = std::ranges::find_if(earlier, [&](const auto& known) { return *known == *selector; });
    if (same != earlier.end()) earlier.erase(same);
    if (earlier.size() == earlier.capacity()) earlier.pop_back();
    earlier.insert(earlier.begin(), std::move(selector_));
  }
  selector_ = selector;
}

std::size_t SlotId::hash() const {
  std::size_t bits = 0;
  std::memcpy(&bits, variant.data(), sizeof bits);
  return (key_record->hash() ^ bits) + (is_marker ? 1 : 0);
}

Slot* SlotTable::find(const SlotId& id) const {
  if (Slot& first = id.key_record->first_; to_id(first) == id) return &first;
  if (!others_) return nullptr;
  const Partition& partition = get_partition(id);
  const auto found = partition.find(id);
  return found == partition.end() ? nullptr : found->get();
}

Slot& SlotTable::add(const SlotId& id) {
  HERDGATE_ASSERT(find(id) == nullptr);
  KeyRecord& key_record = *id.key_record;
  ++(id.is_marker ? key_record.marker_count_ : key_record.entry_count_);
  auto other = key_record.first_.key_record == nullptr ? nullptr : std::make_unique<Slot>();
  Slot& slot = other ? *other : key_record.first_;
  slot.key_record = &key_record;
  slot.variant = id.variant;
  slot.is_marker = id.is_marker;
  slot.hash = static_cast<std::uint32_t>(id.hash());
  if (other && !others_) others_ = std::make_unique<std::array<Partition, partition_count>>();
  if (other) get_partition(id).insert(std::move(other));
  return slot;
}

void SlotTable::erase(Slot& slot) {
  HERDGATE_ASSERT(find(to_id(slot)) == &slot);
  KeyRecord& key_record = *slot.key_record;
  --(slot.is_marker ? key_record.marker_count_ : key_record.entry_count_);
  if (is_first(slot)) {
    slot = {};
  } else {
    Partition& partition = get_partition(to_id(slot));
    partition.erase(partition.find(to_id(slot)));
  }
  if (key_record.get_slot_count() == 0) key_records_.erase(key_record);
}

std::size_t SlotTable::get_memory_size(const KeyRecord& key_record) {
  const auto& history = key_record.history_;
  return get_allocation_size(sizeof key_record + key_record.key().size()) + table_overhead +
         (history ? get_allocation_size(sizeof *history) + get_heap_size(history->header_digests) : 0);
}

std::size_t SlotTable::get_memory_size(const Slot& slot) {
  return is_first(slot) ? 0 : get_allocation_size(sizeof slot) + table_overhead;
}

}  // namespace herdgate::store
