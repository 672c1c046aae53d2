#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "http/body.hpp"
#include "net/stream.hpp"

namespace herdgate::http1 {

// Writes header sections and then a body from any source, with new framing. Origin requests, client responses
// and tunnels all use it.
class MessageWriter {
 public:
  enum class Progress {
    done,
    starved,  // The source has no bytes, or there is no source yet.
    blocked,  // The socket is full.
    yielded,  // It has written `max_bytes`. No event wakes the owner for the remainder.
    source_failed,
    stream_failed,
  };

  // Append the start line and the fields here.
  std::string& buffer() { return buffer_; }
  // Ends the header section with the framing field, if any, and queues `source` (null without a body).
  void start(http::BodySource* source, bool is_chunked, std::optional<std::uint64_t> content_length);
  // Queues bytes that are written without framing.
  void start_tunnel(http::BodySource& source);
  bool is_started() const { return is_started_; }
  Progress run(net::Stream& stream, std::uint64_t max_bytes = std::numeric_limits<std::uint64_t>::max());
  // Resets the message and the byte count, but keeps the buffer's capacity.
  void clear();

  // Call it if the first byte of the next header section was sent separately.
  void skip_first_byte() { skip_ = 1; }
  std::uint64_t get_bytes_written() const { return bytes_written_; }

 private:
  http::BodyChunk gather();
  void consume_body(std::size_t size);

  std::string buffer_;
  http::BodySource* source_ = nullptr;
  std::uint64_t bytes_written_ = 0;
  std::size_t chunk_remaining_ = 0;
  std::size_t skip_ = 0;
  bool is_chunked_ = false;
  bool is_started_ = false;
};

}  // namespace herdgate::http1
