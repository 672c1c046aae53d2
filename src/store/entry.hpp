#pragma once

#include <span>
#include <string_view>

#include "policy/freshness.hpp"
#include "policy/implied_vary.hpp"
#include "policy/selector.hpp"
#include "store/block.hpp"
#include "store/purge.hpp"

namespace herdgate::store {

// A serialised response, immutable once stored. The member order avoids padding.
class Entry final : public boost::intrusive_ref_counter<Entry>, public WithTrailingBytes<Entry> {
  std::uint32_t tag_count_ = 0;

 public:
  using MutablePtr = boost::intrusive_ptr<Entry>;

  static MutablePtr make(std::string_view head, TagSpan tags);
  MutablePtr copy() const;

  // The status line and the fields, without framing or Age.
  std::string_view head() const { return {get_trailing_bytes() + tags().size_bytes(), head_size_}; }
  TagSpan tags() const { return {reinterpret_cast<const PurgeKey*>(get_trailing_bytes()), tag_count_}; }
  // Null if this entry may serve `request`, whose variant matches. See policy::find_narrower_selector.
  policy::SelectorPtr find_narrower_selector(
      const policy::Request& request, std::span<const policy::Selector* const> key_selectors = {}) const {
    return policy::find_narrower_selector(head(), *selector, request, key_selectors);
  }
  // Includes the body.
  std::size_t get_memory_size() const;

  BlockPtr body;  // Set when the body is complete. Until then, clients read a BroadcastBuffer.
  policy::SelectorPtr selector;
  TimePoint fetched_at;   // The start of the fetch. It determines which of two entries is newer.
  Duration fetch_time{};  // From sending the request to the end of the body.
  std::uint64_t id = 0;   // Random, and the same on every replica.
  [[no_unique_address]] policy::Freshness freshness;
  std::uint16_t status = 0;

 private:
  Entry() = default;
  Entry& operator=(const Entry&) = default;

  std::uint32_t head_size_ = 0;
};

using EntryPtr = boost::intrusive_ptr<const Entry>;

}  // namespace herdgate::store
