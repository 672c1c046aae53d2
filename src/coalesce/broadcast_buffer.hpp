// Streams a body from one fetch to many clients, on any threads. Its lock may be taken under a shard's.
#pragma once

#include <boost/intrusive/list.hpp>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "base/notifier.hpp"
#include "base/time.hpp"
#include "http/body.hpp"
#include "http/head.hpp"
#include "store/entry.hpp"

namespace herdgate::coalesce {

class BroadcastReader;

enum class Recipient : char { waiter, leader };

// A response's trailer fields, for each kind of recipient.
struct BroadcastTrailers {
  http::Head for_leader;
  http::Head for_waiters;
};

// One reader's state. The buffer's lock guards it.
struct ReadCursor : boost::intrusive::list_base_hook<> {
  SignalPtr signal;
  store::BlockPtr pinned_block;  // Keeps the last peeked chunk alive.
  std::size_t offset = 0;
  bool is_starved = false;
  bool is_disconnected = false;
};

// While the buffer retains the whole body, no reader slows the fetch. Afterwards it holds only a window.
class BroadcastBuffer : public std::enable_shared_from_this<BroadcastBuffer> {
 public:
  struct Extent {
    std::optional<std::size_t> length;  // Known from the headers, or once the body is complete.
    bool is_retained = false;           // Whether the whole body is fetched regardless of its readers.
    bool has_trailers = false;  // Then `length` stays unknown, since only chunked framing carries trailers.
  };

  // How long a reader may block readers that have consumed everything.
  static constexpr Duration slow_reader_timeout = 4s;

  BroadcastBuffer(store::MemoryBudget& budget, std::optional<std::size_t> length, SignalPtr producer)
      : budget_{budget}, length_{length}, producer_{std::move(producer)} {}

  // Null once the fetch has ended, or the start of the body is no longer retained.
  std::unique_ptr<BroadcastReader> open_reader(SignalPtr signal, Recipient recipient = Recipient::waiter);

  // Allocates a body of known length now, so that other fills see it in the memory budget.
  void reserve();
  void stop_retaining();
  // The last bytes reach no reader before `finish`.
  void append(std::string_view bytes, bool is_last);
  // After the last bytes: the body in one block, if it was retained.
  store::BlockPtr take_complete_body();
  void finish(std::unique_ptr<const BroadcastTrailers> trailers = nullptr) {
    end(http::BodyChunk::State::complete, std::move(trailers));
  }
  void fail() { end(http::BodyChunk::State::failed, nullptr); }

  struct Demand {
    enum class Kind { more, pause, none } kind = Kind::more;
    TimePoint poll_at = never;  // The producer polls state, and whenever it is woken.
  };
  // Disconnects readers that block others for `slow_reader_timeout`. Without readers, a retained body is read
  // only until `read_deadline`, since it may be a stream that never ends.
  Demand get_demand(TimePoint now, TimePoint read_deadline);

  // For BroadcastReader.
  http::BodyChunk peek(ReadCursor& reader);
  void consume(ReadCursor& reader, std::size_t size);
  const http::Head* get_trailers(Recipient recipient);
  Extent get_extent(ReadCursor& reader);
  void close_reader(ReadCursor& reader);

 private:
  struct Part {
    std::size_t offset;
    store::Block::MutablePtr block;
  };

  void end(http::BodyChunk::State state, std::unique_ptr<const BroadcastTrailers> trailers);
  void wake_starved_readers(Wakeups& wakeups);
  bool is_blocking(const ReadCursor& reader) const {
    return !reader.is_disconnected && size_ - reader.offset > window_ / 2;
  }

  store::MemoryBudget& budget_;
  std::mutex mutex_;
  std::optional<std::size_t> length_;
  SignalPtr producer_;
  std::deque<Part> parts_;
  std::size_t size_ = 0;  // The bytes that are visible to readers.
  std::size_t appended_ = 0;
  http::BodyChunk::State state_ = http::BodyChunk::State::incomplete;
  std::unique_ptr<const BroadcastTrailers> trailers_;
  boost::intrusive::list<ReadCursor> readers_;
  bool is_retaining_ = true;
  std::size_t window_ = 0;
  bool is_paused_ = false;
  TimePoint disconnect_at_ = never;
};

// One client's view of a BroadcastBuffer. See BroadcastBuffer::open_reader.
class BroadcastReader final : public http::BodySource {
 public:
  using Extent = BroadcastBuffer::Extent;

  BroadcastReader(std::shared_ptr<BroadcastBuffer> buffer, Recipient recipient)
      : buffer_{std::move(buffer)}, recipient_{recipient} {}
  BroadcastReader(const BroadcastReader&) = delete;
  BroadcastReader& operator=(const BroadcastReader&) = delete;
  ~BroadcastReader() { buffer_->close_reader(cursor_); }

  http::BodyChunk peek() override { return buffer_->peek(cursor_); }
  void consume(std::size_t size) override { buffer_->consume(cursor_, size); }
  const http::Head* get_trailers() override { return buffer_->get_trailers(recipient_); }
  // While a retained body's length is unknown, the reader's signal is raised when that may have changed.
  Extent get_extent() { return buffer_->get_extent(cursor_); }
  ReadCursor& cursor() { return cursor_; }

 private:
  std::shared_ptr<BroadcastBuffer> buffer_;
  Recipient recipient_;
  ReadCursor cursor_;
};

}  // namespace herdgate::coalesce
