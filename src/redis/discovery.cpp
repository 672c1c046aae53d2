#include "redis/discovery.hpp"

#include <algorithm>

namespace herdgate::redis {

std::string describe_deployment(const config::RedisSettings& settings) {
  if (settings.sentinel) return "Sentinel's primary " + settings.sentinel->master;
  return settings.cluster ? "the Cluster of " + settings.cluster->nodes.front().to_string()
                          : settings.address.to_string();
}

Discovery::Discovery(net::Loop& loop, const config::RedisSettings& settings, ConnectionOptions options,
                     SharedTopology& topology, Listener listener)
    : loop_{loop},
      settings_{settings},
      options_{std::move(options)},
      topology_{topology},
      listener_{std::move(listener)} {
  options_.timeout = std::max<Duration>(options_.timeout, 500ms);  // No request waits for a query.
  if (settings.sentinel) {
    seed_nodes_ = settings.sentinel->nodes;
    options_.username = settings.sentinel->username;
    options_.password = settings.sentinel->password;
    options_.database = 0;
  } else if (settings.cluster) {
    seed_nodes_ = settings.cluster->nodes;
  } else {
    topology_.set({{settings.address}});
  }
}

void Discovery::refresh() {
  if (!seed_nodes_.empty() && !std::exchange(is_querying_, true)) query_seed_node(seed_nodes_.size() - 1);
}

void Discovery::rotate_seed_node() {
  if (!seed_nodes_.empty()) std::ranges::rotate(seed_nodes_, seed_nodes_.begin() + 1);
}

void Discovery::query_seed_node(std::size_t remaining_attempts) {
  constexpr std::size_t max_topology_reply_size = std::size_t{16} << 20U;
  const Address node = seed_nodes_.front();
  if (!connection_ || connection_->address() != node) {
    connection_ = std::make_unique<Connection>(loop_, node, options_, max_topology_reply_size);
  }
  Command query{nullptr, {"CLUSTER", "SLOTS"}};
  if (settings_.sentinel)
    query.arguments = {"SENTINEL", "get-master-addr-by-name", settings_.sentinel->master};
  connection_->call(std::move(query), [this, node, remaining_attempts](const Result& reply) {
    if (auto topology = reply ? parse_topology(*reply, node) : std::nullopt) {
      is_querying_ = false;
      return apply_topology(std::move(*topology));
    }
    rotate_seed_node();
    // Deferred, because querying another node destroys the connection that runs this callback.
    if (remaining_attempts > 0)
      return loop_.post([this, remaining_attempts] { query_seed_node(remaining_attempts - 1); });
    is_querying_ = false;
    const std::string reason =
        settings_.sentinel ? "the Sentinel knows no primary of that name" : "not every slot has a primary";
    listener_.on_failure(
        {Error::Kind::unreachable, node.to_string() + ": " + (reply ? reason : reply.error().message)});
  });
}

std::optional<Topology> Discovery::parse_topology(const Reply& reply, const Address& node) const {
  if (settings_.cluster) return Topology::parse_cluster_slots(reply, node);
  if (reply.items.size() != 2) return std::nullopt;
  const auto primary = parse_node_address(reply.items[0].text, reply.items[1].text, node);
  return primary ? std::optional{Topology{{*primary}}} : std::nullopt;
}

void Discovery::apply_topology(Topology topology) {
  const auto known = topology_.get();
  if (known && *known == topology) return;
  const bool has_new_primaries = !known || known->primaries != topology.primaries;
  if (settings_.cluster) {
    // The primaries become seed nodes too, because every configured node may be decommissioned.
    std::erase_if(seed_nodes_, [this, sender = seed_nodes_.front()](const Address& address) {
      return address != sender && !std::ranges::contains(settings_.cluster->nodes, address);
    });
    std::ranges::copy_if(topology.primaries, std::back_inserter(seed_nodes_), [this](const Address& address) {
      return !std::ranges::contains(seed_nodes_, address);
    });
  }
  topology_.set(std::move(topology));
  if (has_new_primaries) listener_.on_new_primaries();
}

}  // namespace herdgate::redis
