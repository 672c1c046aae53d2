#pragma once

#include <deque>
#include <list>

#include "redis/connection.hpp"
#include "redis/topology.hpp"

namespace herdgate::redis {

// One thread's connections to the primaries of a single server, a Sentinel deployment or a Cluster.
class Client final : private Waker {
 public:
  Client(net::Loop& loop, ConnectionOptions options, const SharedTopology& topology,
         std::size_t max_reply_size);

  // Sends a script to the primary of its keys, and follows Cluster redirects. The topology must be known.
  void call(Command command, Callback callback);
  // Sends `commands` to every primary. `callback` gets the first error, or else the last reply.
  void call_all(const std::vector<std::vector<std::string>>& commands, Callback callback);
  // Connects now, so that the first calls need not wait for a connection.
  void open();

  // For a subscriber. A Cluster broadcasts messages to all nodes, so only the first primary's are forwarded.
  std::function<void(std::string_view channel, std::string_view message)> on_message;
  std::function<void(const Error& cause)> on_disconnect;

 private:
  struct Retry {
    TimePoint due_at;
    Command command;
    Callback callback;
    unsigned redirect_count;
  };

  void wake() override;
  const Topology& get_topology();
  Connection& get_connection(const Address& address);
  void send(const Address& address, Command command, Callback callback, unsigned redirect_count);
  void follow_redirect(const Address& sender, Error error, Callback callback, unsigned redirect_count);

  net::Loop& loop_;
  ConnectionOptions options_;
  const SharedTopology& shared_topology_;
  std::size_t max_reply_size_;
  std::shared_ptr<const Topology> topology_;
  unsigned version_ = 0;
  std::list<Connection> connections_;
  std::deque<Retry> retries_;
  Notifier notifier_;
  net::Timer timer_;
};

}  // namespace herdgate::redis
