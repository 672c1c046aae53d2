#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "http/body.hpp"
#include "http1/parser.hpp"
#include "net/input_buffer.hpp"

namespace herdgate::http1 {

struct HeadResult {
  enum class Status {
    waiting,
    ready,
    closed,  // Or failed, before the end of the header section.
    malformed,
    too_large,
  };

  Status status = Status::waiting;
  std::string_view error;  // A literal, for `malformed`.
};

// Reads messages from a stream: a header section, and then its body.
class MessageReader final : public http::RequestBody {
 public:
  MessageReader(net::Loop& loop, net::Stream& stream) : input_{loop, stream} {}

  // `limit` bounds the header section, and then each chunk line and the trailers.
  HeadResult read_head(MessageType type, http::Head& head, std::size_t limit);
  const Framing& framing() const { return framing_; }

  http::BodyChunk peek() override;
  void consume(std::size_t size) override;
  const http::Head* get_trailers() override { return chunks_ ? chunks_->get_trailers() : nullptr; }
  bool has_content() const override { return framing_.kind != Framing::Kind::none; }
  std::optional<std::uint64_t> get_content_length() const override { return framing_.length; }
  bool is_complete() const override { return body_state_ == http::BodyChunk::State::complete && ready_ == 0; }
  // Whether the last `peek` found nothing.
  bool is_starved() const { return is_starved_; }

  void start_tunnel() override;
  // Reads a bounded amount beyond the current message, to detect that the peer has closed.
  net::IoResult::Status read_ahead();

  // The received bytes that are not consumed yet.
  std::string_view input() const { return input_.bytes(); }
  std::size_t get_buffered_bytes() const override { return input_.get_retained_bytes(); }
  void discard();
  std::uint64_t get_bytes_received() const { return input_.get_bytes_received(); }

 private:
  bool may_contain_headers(MessageType type);
  void find_body_bytes();

  net::InputBuffer input_;
  std::size_t limit_ = 0;
  std::size_t searched_ = 0;  // Bytes of an incomplete header section that contain no empty line.

  Framing framing_;
  std::uint64_t remaining_ = 0;    // Of a declared length, beyond what is ready.
  std::size_t ready_ = 0;          // Body bytes at the front of the input.
  std::size_t framing_bytes_ = 0;  // Bytes of chunk lines and trailers.
  std::unique_ptr<ChunkDecoder> chunks_;
  http::BodyChunk::State body_state_ = http::BodyChunk::State::complete;
  bool is_tunnel_ = false;
  bool is_starved_ = false;
};

}  // namespace herdgate::http1
