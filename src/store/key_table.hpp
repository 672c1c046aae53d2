#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <memory>

#include "policy/key.hpp"
#include "store/trailing_bytes.hpp"

namespace herdgate::store {

// A hash table from cache keys to values with stable addresses.
template <class Value>
class KeyTable {
 public:
  // A value, followed in memory by its key.
  class Item final : public Value, public WithTrailingBytes<Item> {
   public:
    std::string_view key() const { return {this->get_trailing_bytes(), key_size_}; }
    std::uint32_t hash() const { return hash_; }

   private:
    friend class KeyTable;

    std::uint32_t hash_ = 0;
    std::uint32_t key_size_ = 0;
  };

  Item* find(const policy::Key& key) const {
    const auto found = items_.find(to_view(key));
    return found == items_.end() ? nullptr : found->get();
  }

  Item& find_or_add(const policy::Key& key) {
    if (Item* known = find(key)) return *known;
    std::unique_ptr<Item> item{new (TrailingBytes{key.text.size()}) Item};
    item->hash_ = to_view(key).hash;
    item->key_size_ = static_cast<std::uint32_t>(key.text.copy(item->get_trailing_bytes(), key.text.size()));
    return **items_.insert(std::move(item)).first;
  }

  void erase(const Item& item) { items_.erase(items_.find(View{item.hash(), item.key()})); }

  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

 private:
  struct View {
    std::uint32_t hash;
    std::string_view text;

    bool operator==(const View&) const = default;
  };

  static View to_view(const View& view) { return view; }
  // The upper 32 bits of the hash select the shard.
  static View to_view(const policy::Key& key) { return {static_cast<std::uint32_t>(key.hash), key.text}; }
  static View to_view(const std::unique_ptr<Item>& item) { return {item->hash(), item->key()}; }

  struct ByKey {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.

    std::size_t operator()(const auto& item) const { return to_view(item).hash; }
    bool operator()(const auto& a, const auto& b) const { return to_view(a) == to_view(b); }
  };

  boost::unordered_flat_set<std::unique_ptr<Item>, ByKey, ByKey> items_;
};

}  // namespace herdgate::store
