#include "store/entry.hpp"

#include <memory>

namespace herdgate::store {
namespace {

std::size_t get_selector_size(const policy::Selector& selector) {
  if (selector.names().empty()) return 0;  // The route owns such a selector.
  return get_allocation_size(sizeof selector) + 2 * get_heap_size(selector.text()) +
         get_allocation_size(selector.names().capacity() * sizeof(std::string));
}

}  // namespace

Entry::MutablePtr Entry::make(std::string_view head, TagSpan tags) {
  MutablePtr entry = new (TrailingBytes{tags.size_bytes() + head.size()}) Entry;
  entry->head_size_ = static_cast<std::uint32_t>(head.size());
  entry->tag_count_ = static_cast<std::uint32_t>(tags.size());
  std::uninitialized_copy(tags.begin(), tags.end(), reinterpret_cast<PurgeKey*>(entry->get_trailing_bytes()));
  head.copy(entry->get_trailing_bytes() + tags.size_bytes(), head.size());
  return entry;
}

Entry::MutablePtr Entry::copy() const {
  MutablePtr entry = make(head(), tags());
  *entry = *this;
  return entry;
}

std::size_t Entry::get_memory_size() const {
  return get_allocation_size(sizeof(Entry) + tags().size_bytes() + head_size_) +
         get_selector_size(*selector) + body->get_memory_size();
}

}  // namespace herdgate::store
