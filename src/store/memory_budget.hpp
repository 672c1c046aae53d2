#pragma once

#include <atomic>
#include <cstddef>
#include <string>

namespace herdgate::store {

// The bytes that malloc uses for an allocation of `size` bytes.
constexpr std::size_t get_allocation_size(std::size_t size) {
  return (size + 23) / 16 * 16;
}

inline std::size_t get_heap_size(const std::string& text) {
  return text.capacity() > std::string{}.capacity() ? get_allocation_size(text.capacity() + 1) : 0;
}

// The bytes that count against `max_memory`.
struct MemoryBudget {
  std::atomic<std::size_t> stored = 0;         // All bytes in the store, which eviction can free.
  std::atomic<std::size_t> bodies = 0;         // All allocated bodies.
  std::atomic<std::size_t> bodies_stored = 0;  // The bodies that `stored` also counts.

  // Fills, and evicted bodies that are still being sent.
  std::size_t get_bytes_in_transit() const {
    const std::size_t counted = bodies_stored;
    const std::size_t alive = bodies;
    return alive > counted ? alive - counted : 0;
  }
  std::size_t get_used_bytes() const { return stored + get_bytes_in_transit(); }
};

}  // namespace herdgate::store
