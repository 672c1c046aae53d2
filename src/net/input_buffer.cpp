#include "net/input_buffer.hpp"

#include <atomic>
#include <utility>

namespace herdgate::net {
namespace {

std::atomic<std::size_t> total_retained_bytes = 0;

}  // namespace

std::size_t InputBuffer::get_bulk_read_size() {
  constexpr std::size_t max_total = std::size_t{16} * 1024 * 1024;
  return total_retained_bytes.load(std::memory_order_relaxed) < max_total ? Loop::Scratch::size
                                                                          : small_read_size;
}

IoResult::Status InputBuffer::fill(std::size_t max_size) {
  HERDGATE_ASSERT(max_size <= Loop::Scratch::size);
  if (!stream_.is_readable()) return IoResult::Status::blocked;
  if (InputBuffer* owner = scratch_.owner) owner->replace(std::string{owner->bytes_});
  const IoResult io = stream_.read({scratch_.bytes.get(), max_size});
  if (io.status != IoResult::Status::ok) return io.status;
  bytes_received_ += io.size;
  if (bytes_.empty()) {
    bytes_ = {scratch_.bytes.get(), io.size};
    scratch_.owner = this;
  } else {
    std::string joined = std::exchange(storage_, {});
    joined.erase(0, joined.size() - bytes_.size()).append(scratch_.bytes.get(), io.size);
    replace(std::move(joined));
  }
  return IoResult::Status::ok;
}

void InputBuffer::replace(std::string bytes) {
  storage_.swap(bytes);
  bytes_ = storage_;
  if (scratch_.owner == this) scratch_.owner = nullptr;
  total_retained_bytes.fetch_add(storage_.size() - std::exchange(retained_bytes_, storage_.size()),
                                 std::memory_order_relaxed);
}

void InputBuffer::clear() {
  bytes_ = {};
  if (scratch_.owner == this) scratch_.owner = nullptr;
  if (!storage_.empty()) replace({});
}

}  // namespace herdgate::net
