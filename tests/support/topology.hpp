// Real Sentinels and a real Cluster, and what a fleet must do while they change.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>

#include "support/fleet.hpp"

namespace herdgate::test {

// `['a:1', 'b:2']`
std::string format_yaml_list(const RedisArguments& addresses);

// A primary named `main`, its replica, and three Sentinels with the password `watch-secret`.
class Sentinels {
 public:
  // They consider a primary down after `down_after` without a reply.
  explicit Sentinels(std::chrono::milliseconds down_after = std::chrono::minutes{1});

  RedisSettings settings(const std::string& master = "main") const;
  // Returns once every Sentinel could promote the replica, and knows the others.
  void await_readiness() const;

  Redis primary;
  Redis replica;
  std::deque<Redis> servers;
};

// Three primaries, each with a third of the slots, and the user `herdgate` with the documented ACL.
class Cluster {
 public:
  Cluster();

  Redis& operator[](std::size_t index) { return nodes_.at(index); }
  RedisSettings settings(const RedisArguments& first_nodes = {}) const;
  long get_slot(const std::string& key) const { return nodes_[0].number({"CLUSTER", "KEYSLOT", key}); }
  std::size_t get_owner(long slot) const { return owners_.at(slot); }
  // The keys on all nodes.
  RedisArguments keys(const std::string& pattern) const;
  // How often the nodes have replied with this error.
  long errors(const std::string& name) const;

  // Returns once the new node has caught up with that primary. Slots cannot be moved afterwards.
  const Redis& add_replica(std::size_t primary);

  // The steps of moving a slot to the next node, as `redis-cli --cluster reshard` takes them.
  void begin_move(long slot) const;
  void move_keys(long slot) const;
  void end_move(long slot);
  void move(long slot);

 private:
  const Redis& add_node();
  void join_cluster() const;
  std::size_t get_replica_of(long slot) const { return (get_owner(slot) + 1) % nodes_.size(); }
  std::string get_node_id(std::size_t index) const { return nodes_[index].call({"CLUSTER", "MYID"}).text; }

  std::deque<Socket> bus_ports_;
  std::deque<Redis> nodes_;
  std::vector<std::size_t> owners_;
};

// A replica's own channel is on each server that it considers a primary.
bool has_subscribers(const Redis& redis, std::size_t count);
// Returns once every replica uses Redis, and has had its purges read by the others.
void await_fleet_connected(const Fleet& fleet);
// Checks that a purge at each replica in turn reaches all, and costs one fetch.
void check_purges_propagate(const Fleet& fleet, Origin& origin, const std::string& target);
// Checks that three replicas under load fail no request and lose no purge while `change` runs, and then
// fetch each key once. `change` is given a step to call any number of times, which purges one more target.
using Step = std::function<void()>;
void check_survives_faults(const RedisSettings& redis, const std::function<void(const Step&)>& change);

}  // namespace herdgate::test
