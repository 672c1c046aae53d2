#pragma once

#include <cstdint>
#include <vector>

#include "policy/selector.hpp"

namespace herdgate::store {

// A fixed-size, direct-mapped table of per-key state that outlives entries. Adding a key may evict another.
class KeyHistory {
 public:
  struct Record {
    std::uint64_t key_hash = 0;
    policy::SelectorPtr vary;  // The union of the key's Vary names. Null if there are none.
    bool is_cacheable = false;
  };

  const Record* find(std::uint64_t key_hash) const {
    if (records_.empty()) return nullptr;
    const Record& record = records_[key_hash % capacity];
    return record.key_hash == key_hash ? &record : nullptr;
  }

  void set_cacheable(std::uint64_t key_hash, bool is_cacheable) {
    if (is_cacheable || find(key_hash) != nullptr) find_or_add(key_hash).is_cacheable = is_cacheable;
  }

  void add_vary(std::uint64_t key_hash, const policy::SelectorPtr& selector) {
    constexpr std::size_t max_selector_size = 256;
    if (selector->names().empty()) return;
    policy::SelectorPtr& vary = find_or_add(key_hash).vary;
    auto joined = vary ? selector->merge(policy::Selector::Scope::none, vary->names()) : selector;
    if (joined->text().size() <= max_selector_size) vary = std::move(joined);
  }

 private:
  static constexpr std::size_t capacity = 1024;

  Record& find_or_add(std::uint64_t key_hash) {
    records_.resize(capacity);
    Record& record = records_[key_hash % capacity];
    if (record.key_hash != key_hash) record = {key_hash};
    return record;
  }

  std::vector<Record> records_;  // Allocated by the first insertion.
};

}  // namespace herdgate::store
