#include "http1/message_writer.hpp"

#include <array>

#include "base/text.hpp"
#include "http/head.hpp"

namespace herdgate::http1 {

void MessageWriter::start(http::BodySource* source, bool is_chunked,
                          std::optional<std::uint64_t> content_length) {
  if (content_length) {
    append_all(buffer_, "Content-Length: "sv, NumberText{*content_length}, "\r\n\r\n"sv);
  } else {
    buffer_ += is_chunked ? "Transfer-Encoding: chunked\r\n\r\n"sv : "\r\n"sv;
  }
  source_ = source;
  is_chunked_ = is_chunked;
  is_started_ = true;
}

void MessageWriter::start_tunnel(http::BodySource& source) {
  source_ = &source;
  is_chunked_ = false;
}

void MessageWriter::clear() {
  buffer_.clear();
  source_ = nullptr;
  bytes_written_ = chunk_remaining_ = skip_ = 0;
  is_started_ = false;
}

void MessageWriter::consume_body(std::size_t size) {
  source_->consume(size);
  if (!is_chunked_) return;
  chunk_remaining_ -= size;
  if (chunk_remaining_ == 0) buffer_ += "\r\n";
}

// Copies small chunks into the buffer, which is cheaper than one write for each or a vectored write.
// Returns a large chunk, which is written without a copy.
http::BodyChunk MessageWriter::gather() {
  constexpr std::size_t max_copied_size = std::size_t{4} * 1024;
  constexpr std::size_t max_buffer_size = std::size_t{32} * 1024;
  while (source_ != nullptr) {
    http::BodyChunk chunk = source_->peek();
    if (chunk.state == http::BodyChunk::State::failed) return {{}, chunk.state};
    if (chunk.bytes.empty()) {
      if (chunk.state == http::BodyChunk::State::incomplete) return chunk;
      if (is_chunked_) {
        buffer_ += "0\r\n";
        if (const http::Head* trailers = source_->get_trailers()) trailers->write_fields(buffer_);
        buffer_ += "\r\n";
      }
      source_ = nullptr;
      break;
    }
    if (is_chunked_) {
      if (chunk_remaining_ == 0) {
        chunk_remaining_ = chunk.bytes.size();
        append_number(buffer_, chunk_remaining_, 16);
        buffer_ += "\r\n";
      }
      chunk.bytes = chunk.bytes.substr(0, chunk_remaining_);
    }
    if (chunk.bytes.size() > max_copied_size || buffer_.size() > max_buffer_size) return chunk;
    buffer_ += chunk.bytes;
    consume_body(chunk.bytes.size());
  }
  return {{}, is_started_ ? http::BodyChunk::State::complete : http::BodyChunk::State::incomplete};
}

MessageWriter::Progress MessageWriter::run(net::Stream& stream, std::uint64_t max_bytes) {
  if (skip_ > 0 && !buffer_.empty()) buffer_.erase(0, std::exchange(skip_, 0));
  for (const auto written_before = bytes_written_;;) {
    const http::BodyChunk chunk = gather();
    if (!chunk.bytes.empty() && bytes_written_ - written_before >= max_bytes) return Progress::yielded;
    net::IoResult io;
    if (!buffer_.empty() || !chunk.bytes.empty()) {
      io = chunk.file.descriptor >= 0 && !stream.is_secure()
               ? stream.write_file(buffer_, chunk.file, chunk.bytes.size())
               : stream.write(std::to_array<std::string_view>({buffer_, chunk.bytes}));
      bytes_written_ += io.size;
      const auto buffered = std::min(io.size, buffer_.size());
      buffer_.erase(0, buffered);
      if (io.size > buffered) consume_body(io.size - buffered);
    }
    if (io.status == net::IoResult::Status::failed) return Progress::stream_failed;
    if (chunk.state == http::BodyChunk::State::failed) return Progress::source_failed;
    if (io.status == net::IoResult::Status::blocked) return Progress::blocked;
    if (chunk.bytes.empty())
      return chunk.state == http::BodyChunk::State::complete ? Progress::done : Progress::starved;
  }
}

}  // namespace herdgate::http1
