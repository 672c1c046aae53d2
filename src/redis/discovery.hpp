#pragma once

#include <memory>

#include "config/settings.hpp"
#include "redis/connection.hpp"
#include "redis/topology.hpp"

namespace herdgate::redis {

// Keeps the topology up to date, by querying a Sentinel or a Cluster node. A single server needs no query.
class Discovery {
 public:
  struct Listener {
    std::function<void()> on_new_primaries;
    std::function<void(const Error& cause)> on_failure;  // No seed node returned a topology.
  };

  Discovery(net::Loop& loop, const config::RedisSettings& settings, ConnectionOptions options,
            SharedTopology& topology, Listener listener);

  // Does nothing while the previous query is pending.
  void refresh();
  // Sends the next query to another seed node.
  void rotate_seed_node();

 private:
  void query_seed_node(std::size_t remaining_attempts);
  std::optional<Topology> parse_topology(const Reply& reply, const Address& sender) const;
  void apply_topology(Topology topology);

  net::Loop& loop_;
  const config::RedisSettings& settings_;
  ConnectionOptions options_;
  SharedTopology& topology_;
  Listener listener_;
  std::vector<Address> seed_nodes_;  // The first is queried next.
  std::unique_ptr<Connection> connection_;
  bool is_querying_ = false;
};

// Names the deployment in log and error messages.
std::string describe_deployment(const config::RedisSettings& settings);

}  // namespace herdgate::redis
