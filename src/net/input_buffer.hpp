#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/assert.hpp"
#include "net/loop.hpp"
#include "net/stream.hpp"

namespace herdgate::net {

// Bytes that were read from a stream and not yet consumed. They stay in the loop's scratch buffer until
// another stream needs it, so an idle connection holds no buffer.
class InputBuffer {
 public:
  static constexpr std::size_t small_read_size = std::size_t{16} * 1024;

  InputBuffer(Loop& loop, Stream& stream) : scratch_{loop.scratch()}, stream_{stream} {}
  InputBuffer(const InputBuffer&) = delete;
  InputBuffer& operator=(const InputBuffer&) = delete;
  ~InputBuffer() { clear(); }

  // Large reads are faster, until many stalled bodies each retain one.
  static std::size_t get_bulk_read_size();

  // Appends one read of at most `max_size` bytes.
  IoResult::Status fill(std::size_t max_size);
  // Valid until this thread next fills any input buffer.
  std::string_view bytes() const { return bytes_; }
  void consume(std::size_t size) {
    HERDGATE_ASSERT(size <= bytes_.size());
    bytes_.remove_prefix(size);
    if (bytes_.empty()) clear();
  }
  void replace(std::string bytes);
  void clear();

  // The memory that this holds outside the scratch buffer.
  std::size_t get_retained_bytes() const { return retained_bytes_; }
  std::uint64_t get_bytes_received() const { return bytes_received_; }
  const Stream& stream() const { return stream_; }

 private:
  Loop::Scratch& scratch_;
  Stream& stream_;
  std::string_view bytes_;  // In the scratch buffer, or the end of `storage_`.
  std::string storage_;
  std::size_t retained_bytes_ = 0;
  std::uint64_t bytes_received_ = 0;
};

}  // namespace herdgate::net
