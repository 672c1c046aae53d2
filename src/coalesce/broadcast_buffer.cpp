#include "coalesce/broadcast_buffer.hpp"

#include <algorithm>

namespace herdgate::coalesce {
namespace {

using BodyState = http::BodyChunk::State;

constexpr std::size_t min_block_size = std::size_t{4} * 1024;
constexpr std::size_t max_block_size = std::size_t{128} * 1024;
constexpr std::size_t min_window_size = std::size_t{512} * 1024;

}  // namespace

void BroadcastBuffer::close_reader(ReadCursor& reader) {
  Wakeups wakeups;
  const std::scoped_lock lock{mutex_};
  readers_.erase(readers_.iterator_to(reader));
  if (!is_retaining_ || readers_.empty()) wakeups.add(producer_);
}

http::BodyChunk BroadcastBuffer::peek(ReadCursor& reader) {
  Wakeups wakeups;
  const std::scoped_lock lock{mutex_};
  if (reader.is_disconnected || state_ == BodyState::failed) return {{}, BodyState::failed};
  if (reader.offset == size_) {
    // The producer starts `slow_reader_timeout` for the other readers now.
    if (!std::exchange(reader.is_starved, true) && is_paused_) wakeups.add(producer_);
    reader.pinned_block.reset();
    // In reverse, since the readers that were woken last are the likeliest to be behind.
    const auto is_caught_up = [&](const ReadCursor& other) { return other.offset == reader.offset; };
    if (!is_retaining_ && appended_ == reader.offset &&
        std::all_of(readers_.rbegin(), readers_.rend(), is_caught_up)) {
      parts_.clear();
    }
    return {{}, state_};
  }
  const auto& part = *std::prev(std::ranges::upper_bound(parts_, reader.offset, {}, &Part::offset));
  reader.pinned_block = part.block;
  const auto bytes = reader.pinned_block->bytes().substr(reader.offset - part.offset, size_ - reader.offset);
  return {bytes, reader.offset + bytes.size() == size_ ? state_ : BodyState::incomplete};
}

void BroadcastBuffer::consume(ReadCursor& reader, std::size_t size) {
  Wakeups wakeups;
  const std::scoped_lock lock{mutex_};
  const bool was_blocking = is_paused_ && is_blocking(reader);
  reader.offset += size;
  if (was_blocking && !is_blocking(reader)) wakeups.add(producer_);
}

const http::Head* BroadcastBuffer::get_trailers(Recipient recipient) {
  const std::scoped_lock lock{mutex_};
  if (!trailers_) return nullptr;
  return recipient == Recipient::leader ? &trailers_->for_leader : &trailers_->for_waiters;
}

BroadcastBuffer::Extent BroadcastBuffer::get_extent(ReadCursor& reader) {
  const std::scoped_lock lock{mutex_};
  const bool is_retained = is_retaining_ && state_ != BodyState::failed;
  if (is_retained && !length_) reader.is_starved = true;
  return {length_, is_retained, trailers_ != nullptr};
}

std::unique_ptr<BroadcastReader> BroadcastBuffer::open_reader(SignalPtr signal, Recipient recipient) {
  const std::scoped_lock lock{mutex_};
  if ((!is_retaining_ && size_ > 0) || state_ != BodyState::incomplete) return nullptr;
  auto reader = std::make_unique<BroadcastReader>(shared_from_this(), recipient);
  reader->cursor().signal = std::move(signal);
  readers_.push_back(reader->cursor());
  return reader;
}

void BroadcastBuffer::wake_starved_readers(Wakeups& wakeups) {
  for (ReadCursor& reader : readers_) {
    if (std::exchange(reader.is_starved, false)) wakeups.add(reader.signal);
  }
}

void BroadcastBuffer::reserve() {
  const std::scoped_lock lock{mutex_};
  if (length_) parts_.push_back({0, store::Block::make(budget_, *length_)});
}

void BroadcastBuffer::stop_retaining() {
  Wakeups wakeups;
  const std::scoped_lock lock{mutex_};
  is_retaining_ = false;
  // The window covers all bytes so far, so a reader near the start does not block the fetch yet.
  window_ = std::max(min_window_size, size_);
  wake_starved_readers(wakeups);
}

void BroadcastBuffer::append(std::string_view bytes, bool is_last) {
  Wakeups wakeups;
  const std::scoped_lock lock{mutex_};
  while (!bytes.empty()) {
    if (parts_.empty() || parts_.back().block->get_free_capacity() == 0) {
      const auto capacity = std::clamp(std::max(appended_, bytes.size()), min_block_size, max_block_size);
      parts_.push_back({appended_, store::Block::make(budget_, capacity)});
    }
    const auto part = bytes.substr(0, parts_.back().block->get_free_capacity());
    parts_.back().block->append(part);
    appended_ += part.size();
    bytes.remove_prefix(part.size());
  }
  if (is_last) return;
  size_ = appended_;
  wake_starved_readers(wakeups);
}

void BroadcastBuffer::end(BodyState state, std::unique_ptr<const BroadcastTrailers> trailers) {
  Wakeups wakeups;
  const std::scoped_lock lock{mutex_};
  state_ = state;
  trailers_ = std::move(trailers);
  if (state == BodyState::complete) size_ = appended_;
  if (state == BodyState::complete && !trailers_) length_ = size_;
  for (const ReadCursor& reader : readers_) wakeups.add(reader.signal);
}

store::BlockPtr BroadcastBuffer::take_complete_body() {
  // Only the producer writes these members while the body is retained, so it reads them without the lock.
  if (!is_retaining_) return nullptr;
  if (parts_.size() == 1 && parts_.front().block->get_free_capacity() == 0) return parts_.front().block;
  auto body = store::Block::make(budget_, appended_);
  for (const Part& part : parts_) body->append(part.block->bytes());
  const std::scoped_lock lock{mutex_};
  parts_.assign(1, {0, body});
  return body;
}

BroadcastBuffer::Demand BroadcastBuffer::get_demand(TimePoint now, TimePoint read_deadline) {
  Wakeups wakeups;
  const std::scoped_lock lock{mutex_};
  if (is_retaining_ && !readers_.empty()) return {};
  if (is_retaining_ && now < read_deadline) return {Demand::Kind::more, read_deadline};
  is_retaining_ = false;
  const bool has_timed_out = now >= disconnect_at_;
  std::optional<std::size_t> lag;
  bool has_starved_reader = false;
  for (ReadCursor& reader : readers_) {
    if (has_timed_out && is_blocking(reader)) {
      reader.is_disconnected = true;
      wakeups.add(reader.signal);
    }
    if (reader.is_disconnected) continue;
    lag = std::max(lag.value_or(0), size_ - reader.offset);
    has_starved_reader = has_starved_reader || reader.is_starved;
  }
  if (!lag) {
    state_ = BodyState::failed;  // So that `open_reader` fails.
    return {Demand::Kind::none};
  }
  // The window shrinks as the readers catch up. A single reader needs only one block.
  window_ = readers_.size() == 1 ? max_block_size : std::min(window_, std::max(min_window_size, 2 * *lag));
  while (parts_.size() > 1 && parts_[1].offset <= size_ - *lag) parts_.pop_front();

  // A pause lasts until half the window is free, so that minimal progress does not reset `disconnect_at_`.
  is_paused_ = *lag > (is_paused_ ? window_ / 2 : window_);
  disconnect_at_ =
      is_paused_ && has_starved_reader ? std::min(disconnect_at_, now + slow_reader_timeout) : never;
  return {is_paused_ ? Demand::Kind::pause : Demand::Kind::more, disconnect_at_};
}

}  // namespace herdgate::coalesce
