#pragma once

#include <vector>

#include "http1/server.hpp"
#include "net/listener.hpp"
#include "observe/log.hpp"

namespace herdgate::app {

// Accepts connections and distributes them round-robin over the servers, up to a limit.
class Acceptor final : private Waker {
 public:
  Acceptor(net::Loop& loop, std::vector<net::Listener> listeners, std::vector<http1::Server*> servers,
           std::size_t limit);

  // Sets the TLS contexts for new connections, indexed by `listen` setting.
  void set_tls(std::vector<net::TlsPtr> tls) { tls_ = std::move(tls); }
  void set_limit(std::size_t limit) { limit_ = limit; }
  std::size_t count_connections() const;  // Any thread may call it.
  // Accepts the pending connections, and then stops listening. The backlog of an inherited socket is left
  // for the next process.
  void close();

 private:
  void wake() override;
  void admit(const net::Listener& listener, net::AcceptedSocket accepted);
  bool is_full() const { return count_connections() >= limit_; }
  void pause_accepting(std::string_view cause);

  net::Loop& loop_;
  std::vector<net::Listener> listeners_;
  std::vector<http1::Server*> servers_;
  std::vector<net::TlsPtr> tls_;
  std::size_t limit_;
  std::size_t next_server_index_ = 0;
  net::Timer timer_;
  observe::RateLimitedLog log_;
};

}  // namespace herdgate::app
