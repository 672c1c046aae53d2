#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstdint>
#include <string_view>

#include "base/assert.hpp"
#include "http/body.hpp"
#include "store/memory_budget.hpp"
#include "store/trailing_bytes.hpp"

namespace herdgate::store {

class Block;
using BlockPtr = boost::intrusive_ptr<const Block>;

// A body, or a part of one, of less than 4 GiB. Bytes that have been appended never change or move.
class Block final : public boost::intrusive_ref_counter<Block>, public WithTrailingBytes<Block> {
 public:
  using MutablePtr = boost::intrusive_ptr<Block>;

  static MutablePtr make(MemoryBudget& budget, std::size_t capacity);
  static BlockPtr copy_from(MemoryBudget& budget, std::string_view bytes);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  std::string_view bytes() const { return {is_in_file_ ? mapping().data : get_trailing_bytes(), size_}; }
  // The descriptor is negative unless the block is file-backed.
  http::FileLocation get_file_location() const;
  std::size_t get_free_capacity() const { return capacity_ - size_; }
  std::size_t get_memory_size() const;

  void append(std::string_view bytes) {
    HERDGATE_ASSERT(bytes.size() <= get_free_capacity());
    size_ += static_cast<std::uint32_t>(bytes.copy(get_trailing_bytes() + size_, bytes.size()));
  }

  // sendfile sends a large body from a memfd without copying. The move costs what a few hits save.
  bool should_move_to_file() const;
  // Returns null if the write or the mapping fails, or at the limit on mappings.
  BlockPtr copy_to_file() const;

 private:
  // The trailing bytes of a file-backed block.
  struct Mapping {
    char* data;
    std::int64_t offset;
  };

  Block(MemoryBudget& budget, std::size_t capacity, bool is_in_file);
  const Mapping& mapping() const { return *reinterpret_cast<const Mapping*>(get_trailing_bytes()); }

  std::uint32_t size_ = 0;
  std::uint32_t capacity_;
  bool is_in_file_;
  MemoryBudget& budget_;
};

}  // namespace herdgate::store
