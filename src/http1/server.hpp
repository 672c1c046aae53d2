#pragma once

#include <atomic>
#include <boost/intrusive/list.hpp>
#include <functional>
#include <memory>
#include <vector>

#include "config/settings.hpp"
#include "http1/server_connection.hpp"

namespace herdgate::http1 {

// Owns one thread's client connections and their pool of handlers, and sheds load when limits are reached.
class Server final : private Waker {
 public:
  using HandlerFactory = std::move_only_function<std::unique_ptr<http::RequestHandler>()>;

  Server(net::Loop& loop, const config::Limits& limits, HandlerFactory make_handler)
      : loop_{loop}, limits_{limits}, make_handler_{std::move(make_handler)} {}
  ~Server() { close_all(); }

  // Any thread may call these three.
  void admit(net::AcceptedSocket accepted, const net::Loop& caller);
  // Closes the connections that have been idle or slow for longest.
  void shed_connections();
  std::size_t get_connection_count() const { return connection_count_; }

  // Before the first connection: sets how many servers share the memory for large requests.
  void set_server_count(std::size_t count) { server_count_ = count; }
  void set_limits(const config::Limits& limits);
  // Disables keep-alive and closes idle connections. Call it repeatedly until none is left.
  void drain(TimePoint now);
  bool is_draining() const { return is_draining_; }
  void close_all();

  // For connections.
  net::Loop& loop() { return loop_; }
  const config::Limits& limits() const { return limits_; }
  // Deletes `connection` after this turn of the loop.
  void remove_connection(Http1ServerConnection& connection);
  // Accounts for a waiting large request. Above the capacity, the oldest such requests are rejected.
  void update_buffered_bytes(std::size_t previous, std::size_t current);
  std::unique_ptr<StreamState> acquire_stream_state();
  void release_stream_state(std::unique_ptr<StreamState> state);

 private:
  using ConnectionList = boost::intrusive::list<Http1ServerConnection>;

  void wake() override {
    closed_connections_.clear_and_dispose(std::default_delete<Http1ServerConnection>{});
  }
  void add_connection(net::AcceptedSocket accepted);
  std::size_t get_buffer_capacity() const;
  void evict_to_fit();

  net::Loop& loop_;
  config::Limits limits_;
  HandlerFactory make_handler_;
  Notifier cleanup_notifier_{loop_.mailbox(), *this};
  std::vector<std::unique_ptr<StreamState>> idle_states_;
  ConnectionList connections_;
  ConnectionList closed_connections_;
  std::atomic<std::size_t> connection_count_ = 0;
  std::size_t server_count_ = 1;
  // An upper bound: a request that ends does not report, since that would add work to every hit.
  std::size_t buffered_bytes_ = 0;
  bool is_evicting_ = false;
  bool is_draining_ = false;
};

}  // namespace herdgate::http1
