// Which Redis servers accept writes, and for which keys.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/address.hpp"
#include "redis/command.hpp"

namespace herdgate::redis {

struct Topology {
  std::vector<Address> primaries;
  std::vector<std::uint16_t> owners;  // In a Cluster: the index of each slot's primary.

  // Parses the CLUSTER SLOTS reply of the node `sender`. Returns nullopt unless every slot has a primary.
  static std::optional<Topology> parse_cluster_slots(const Reply& slots, const Address& sender);

  const Address& get_primary(std::string_view key) const;
  bool operator==(const Topology&) const = default;
};

// The latest topology, shared by all threads.
class SharedTopology {
 public:
  // Null until one is known.
  std::shared_ptr<const Topology> get() const {
    const std::scoped_lock lock{mutex_};
    return topology_;
  }

  void set(Topology topology) {
    const std::scoped_lock lock{mutex_};
    topology_ = std::make_shared<const Topology>(std::move(topology));
    ++version_;
  }

  unsigned version() const { return version_; }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Topology> topology_;
  std::atomic<unsigned> version_ = 0;
};

// Parses a node address from a reply of `sender`. An empty `host` means the host of `sender`.
std::optional<Address> parse_node_address(std::string_view host, std::string_view port,
                                          const Address& sender);

}  // namespace herdgate::redis
