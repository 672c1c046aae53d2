#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace herdgate::http {

class Head;

struct FileLocation {
  int descriptor = -1;
  std::int64_t offset = 0;
};

// The available bytes of a body. If it is empty and `incomplete`, the source will wake its owner.
struct BodyChunk {
  enum class State { incomplete, complete, failed };

  std::string_view bytes;
  State state = State::incomplete;
  FileLocation file;  // Where the same bytes begin in a file, if they are in one.
};

// A body without its framing. It reads nothing ahead of demand, which provides the back-pressure.
class BodySource {
 public:
  // The bytes are valid until this thread next reads from any source.
  virtual BodyChunk peek() = 0;
  virtual void consume(std::size_t size) = 0;
  // The trailer fields, once `peek` has reported the end; null if the sender sent none. The result is empty
  // if all of them were filtered out, and is valid until the source is destroyed or reads its next message.
  virtual const Head* get_trailers() { return nullptr; }

 protected:
  ~BodySource() = default;
};

// The body of a client's request.
class RequestBody : public BodySource {
 public:
  // Whether the request has any body, even one that was already consumed.
  virtual bool has_content() const = 0;
  // The declared length. Empty if the request declares none.
  virtual std::optional<std::uint64_t> get_content_length() const = 0;
  // Whether every byte has been consumed.
  virtual bool is_complete() const = 0;
  // The memory that received and unconsumed bytes occupy.
  virtual std::size_t get_buffered_bytes() const = 0;
  // After a 101 response: makes everything that the client sends part of the body.
  virtual void start_tunnel() = 0;

 protected:
  ~RequestBody() = default;
};

enum class BufferingStatus { pending, complete, too_large, failed };

// Appends the available bytes of `source` to `buffer`, but no chunk that would take it above `max_size`.
inline BufferingStatus buffer_body(BodySource& source, std::string& buffer, std::size_t max_size) {
  for (;;) {
    const BodyChunk chunk = source.peek();
    if (chunk.state == BodyChunk::State::failed) return BufferingStatus::failed;
    if (buffer.size() + chunk.bytes.size() > max_size) return BufferingStatus::too_large;
    buffer += chunk.bytes;
    source.consume(chunk.bytes.size());
    if (chunk.state == BodyChunk::State::complete) return BufferingStatus::complete;
    if (chunk.bytes.empty()) return BufferingStatus::pending;
  }
}

// A complete body in memory. The caller keeps the bytes alive.
class BufferBody final : public BodySource {
 public:
  BufferBody() = default;
  explicit BufferBody(std::string_view bytes, FileLocation file = {})
      : remaining_{bytes, BodyChunk::State::complete, file} {}

  BodyChunk peek() override { return remaining_; }
  void consume(std::size_t size) override {
    remaining_.bytes.remove_prefix(size);
    remaining_.file.offset += static_cast<std::int64_t>(size);
  }

 private:
  BodyChunk remaining_{{}, BodyChunk::State::complete, {}};
};

// The buffered start of a body, followed by its remaining source, if there is one. It drops the
// trailers: an origin may merge a request's trailers into its headers, which bypasses every header rule.
class PrefixedBody final : public BodySource {
 public:
  PrefixedBody(std::string_view prefix, BodySource* source) : prefix_{prefix}, source_{source} {}

  BodyChunk peek() override {
    if (source_ == nullptr) return {prefix_, BodyChunk::State::complete};
    return prefix_.empty() ? source_->peek() : BodyChunk{prefix_};
  }

  void consume(std::size_t size) override {
    if (prefix_.empty() && source_ != nullptr) return source_->consume(size);
    prefix_.remove_prefix(size);
  }

 private:
  std::string_view prefix_;
  BodySource* source_;
};

// A range of another body.
class BodySlice final : public BodySource {
 public:
  BodySlice(BodySource& source, std::size_t offset, std::size_t size)
      : source_{&source}, skip_{offset}, remaining_{size} {}

  BodyChunk peek() override {
    while (remaining_ > 0) {
      const BodyChunk chunk = source_->peek();
      if (chunk.bytes.empty()) return chunk;
      if (skip_ == 0)
        return chunk.bytes.size() < remaining_
                   ? chunk
                   : BodyChunk{chunk.bytes.substr(0, remaining_), BodyChunk::State::complete, chunk.file};
      const auto skipped = skip_ < chunk.bytes.size() ? skip_ : chunk.bytes.size();
      source_->consume(skipped);
      skip_ -= skipped;
    }
    return {{}, BodyChunk::State::complete};
  }

  void consume(std::size_t size) override {
    source_->consume(size);
    remaining_ -= size;
  }

 private:
  BodySource* source_;
  std::size_t skip_;
  std::size_t remaining_;
};

}  // namespace herdgate::http
