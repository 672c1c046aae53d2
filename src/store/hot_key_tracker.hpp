#pragma once

#include <algorithm>

#include "store/slot_table.hpp"

namespace herdgate::store {

struct HotKey {
  std::string key;
  std::uint32_t hits = 0;  // Halved about once a minute.
};

// Tracks a shard's ten most frequently hit slots for the status page. It does not affect eviction.
class HotKeyTracker {
 public:
  // A hit on a slot with no more than `min_hits_` hits costs one comparison.
  void count_hit(Slot& slot) {
    if (++slot.hits <= min_hits_ || slot.is_hot) return;
    if (slots_.size() == slots_.capacity()) {
      const auto least_hit = std::ranges::min_element(slots_, {}, &Slot::hits);
      min_hits_ = (*least_hit)->hits;
      if (slot.hits <= min_hits_) return;
      (*least_hit)->is_hot = false;
      slots_.erase(least_hit);
    }
    slot.is_hot = true;
    slots_.push_back(&slot);
  }

  void decay_hits(Slot& slot) {
    slot.hits /= 2;
    min_hits_ = 0;
  }

  void remove(const Slot& slot) {
    if (!slot.is_hot) return;
    slots_.erase(std::ranges::find(slots_, &slot));
    min_hits_ = 0;
  }

  void list_keys(std::vector<HotKey>& keys) const {
    for (const Slot* slot : slots_) {
      if (slot->hits > 0) keys.push_back({std::string{slot->key_record->key()}, slot->hits});
    }
  }

 private:
  boost::container::static_vector<Slot*, 10> slots_;
  std::uint32_t min_hits_ = 0;  // A lower bound of the hit counts in `slots_`; zero until it is full.
};

}  // namespace herdgate::store
