#include "app/acceptor.hpp"

namespace herdgate::app {

Acceptor::Acceptor(net::Loop& loop, std::vector<net::Listener> listeners, std::vector<http1::Server*> servers,
                   std::size_t limit)
    : loop_{loop},
      listeners_{std::move(listeners)},
      servers_{std::move(servers)},
      limit_{limit},
      timer_{loop, *this} {
  for (http1::Server* server : servers_) server->set_server_count(servers_.size());
  for (auto& listener : listeners_) listener.poll(*this);
}

void Acceptor::wake() {
  constexpr int max_accepts_per_turn = 64;
  for (auto& listener : listeners_) {
    if (!listener.poll(*this)) continue;
    if (is_full()) return pause_accepting("limits.max_connections is reached");
    std::error_code error;
    for (int count = 0; count < max_accepts_per_turn && !is_full(); ++count) {
      auto accepted = listener.accept(error);
      if (!accepted) break;
      admit(listener, std::move(*accepted));
    }
    if (error) return pause_accepting(error.message());
    listener.poll(*this);
  }
}

void Acceptor::close() {
  for (; !listeners_.empty(); listeners_.pop_back()) {
    if (listeners_.back().is_inherited()) continue;
    std::error_code error;
    while (auto accepted = is_full() ? std::nullopt : listeners_.back().accept(error))
      admit(listeners_.back(), std::move(*accepted));
  }
}

void Acceptor::admit(const net::Listener& listener, net::AcceptedSocket accepted) {
  if (listener.setting < tls_.size()) accepted.tls = tls_[listener.setting];
  servers_[next_server_index_++ % servers_.size()]->admit(std::move(accepted), loop_);
}

std::size_t Acceptor::count_connections() const {
  std::size_t connections = 0;
  for (const http1::Server* server : servers_) connections += server->get_connection_count();
  return connections;
}

// Pauses accepting for 20 ms at `max_connections`, or after an error.
void Acceptor::pause_accepting(std::string_view cause) {
  log_(observe::Level::warn, "new connections must wait, and idle or slow ones are being closed: {}", cause);
  for (http1::Server* server : servers_) server->shed_connections();
  timer_.set(Clock::now() + 20ms);
}

}  // namespace herdgate::app
