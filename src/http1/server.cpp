#include "http1/server.hpp"

#include <algorithm>
#include <span>

#include "net/request_memory.hpp"
#include "observe/log.hpp"

namespace herdgate::http1 {

void Server::set_limits(const config::Limits& limits) {
  limits_ = limits;
  idle_states_.clear();  // Their handlers refer to the previous settings.
}

void Server::drain(TimePoint now) {
  // A recently used connection is about to send its next request, which a close would lose.
  constexpr Duration min_idle_time = 250ms;
  is_draining_ = true;
  for (auto next = connections_.begin(); next != connections_.end();) {
    Http1ServerConnection& connection = *next++;
    if (connection.is_idle_since(now - min_idle_time)) connection.close();
  }
}

void Server::close_all() {
  while (!connections_.empty()) connections_.front().close();
  wake();
}

void Server::admit(net::AcceptedSocket accepted, const net::Loop& caller) {
  ++connection_count_;
  if (&caller == &loop_) return add_connection(std::move(accepted));
  loop_.post([this, socket = std::move(accepted)] mutable { add_connection(std::move(socket)); });
}

void Server::add_connection(net::AcceptedSocket accepted) {
  connections_.push_back(*new Http1ServerConnection{*this, std::move(accepted)});
  connections_.back().wake();
}

void Server::remove_connection(Http1ServerConnection& connection) {
  closed_connections_.splice(closed_connections_.end(), connections_, connections_.iterator_to(connection));
  --connection_count_;
  cleanup_notifier_.notify();
}

void Server::shed_connections() {
  loop_.post([this] {
    const auto now = Clock::now();
    std::vector<Http1ServerConnection*> candidates;
    for (Http1ServerConnection& connection : connections_) {
      if (connection.get_sheddable_since() <= now) candidates.push_back(&connection);
    }
    const auto count = std::min(std::ssize(candidates), std::ssize(connections_) / 16 + 1);
    std::ranges::partial_sort(candidates, candidates.begin() + count, {},
                              &Http1ServerConnection::get_sheddable_since);
    for (Http1ServerConnection* connection : std::span{candidates}.first(count)) connection->shed();
  });
}

std::size_t Server::get_buffer_capacity() const {
  const auto max_request_size = limits_.max_head + limits_.max_key_body;
  return std::max(net::get_large_request_capacity(limits_) / server_count_, 4 * max_request_size);
}

void Server::update_buffered_bytes(std::size_t previous, std::size_t current) {
  buffered_bytes_ += current - previous;
  if (buffered_bytes_ > get_buffer_capacity() && !std::exchange(is_evicting_, true)) {
    loop_.post([this] { evict_to_fit(); });
  }
}

// The oldest requests are evicted first, so a request that completes quickly is served whatever its size.
void Server::evict_to_fit() {
  static observe::RateLimitedLog log_eviction;
  std::vector<Http1ServerConnection*> candidates;
  for (Http1ServerConnection& connection : connections_) {
    if (connection.update_buffered_bytes() > 0) candidates.push_back(&connection);
  }
  std::ranges::sort(candidates, {}, &Http1ServerConnection::state_started_at);
  for (Http1ServerConnection* connection : candidates) {
    // The margin keeps this scan from running for each new request.
    if (buffered_bytes_ <= get_buffer_capacity() / 8 * 7) break;
    log_eviction(observe::Level::warn,
                 "too many large requests are waiting, so the oldest are being refused");
    connection->evict();
  }
  is_evicting_ = false;
}

std::unique_ptr<StreamState> Server::acquire_stream_state() {
  if (idle_states_.empty()) return std::make_unique<StreamState>(make_handler_());
  auto state = std::move(idle_states_.back());
  idle_states_.pop_back();
  return state;
}

void Server::release_stream_state(std::unique_ptr<StreamState> state) {
  constexpr std::size_t max_idle_states = 256;
  if (idle_states_.size() < max_idle_states) idle_states_.push_back(std::move(state));
}

}  // namespace herdgate::http1
