#include "support/topology.hpp"

#include <algorithm>
#include <stdexcept>

#include "support/load.hpp"
#include "support/purge.hpp"
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

constexpr long cluster_slots = 16384;

void await_condition(const std::string& what, const std::function<bool()>& condition) {
  if (!wait_until(condition)) throw std::runtime_error("timed out waiting until " + what);
}

void await_replication(const Redis& node) {
  await_condition("the replica follows", [&] {
    return node.call({"INFO", "replication"}).text == Containing{"master_link_status:up"};
  });
}

void await_cluster_state(const Redis& node) {
  await_condition("the Cluster is healthy",
                  [&] { return node.call({"CLUSTER", "INFO"}).text == Containing{"cluster_state:ok"}; });
}

// From a reply of names and values in turn.
std::string get_field(const RedisReply& reply, const std::string& name) {
  const auto found = std::ranges::find(reply.items, name);
  return found == reply.items.end() ? "" : *std::next(found);
}

RedisArguments cluster_arguments(const std::string& bus_port) {
  RedisArguments words{"--cluster-enabled", "yes", "--cluster-port", bus_port, "--user",
                       "herdgate",          "on",  ">secret"};
  words.insert(words.end(), {"~herdgate:shop:*",
                             "&herdgate:shop:*",
                             "+eval",
                             "+evalsha",
                             "+ping",
                             "+subscribe",
                             "+unsubscribe",
                             "+publish",
                             "+pubsub|numsub",
                             "+time",
                             "+get",
                             "+getrange",
                             "+strlen",
                             "+set",
                             "+del",
                             "+pttl",
                             "+pexpire",
                             "+sadd",
                             "+smembers",
                             "+xadd",
                             "+xrange",
                             "+xrevrange",
                             "+info",
                             "+cluster|slots",
                             "+asking"});
  return words;
}

bool all_respond_with(const Fleet& fleet, const std::string& target, const std::string& summary) {
  return std::ranges::all_of(fleet.replicas(), [&](const Proxy& each) {
    return each.get_response(get(target)).summary() == summary;
  });
}

}  // namespace

std::string format_yaml_list(const RedisArguments& addresses) {
  std::string text;
  for (const auto& address : addresses) text.append(text.empty() ? "'" : ", '").append(address).append("'");
  return "[" + text + "]";
}

Sentinels::Sentinels(std::chrono::milliseconds down_after)
    : primary{{.arguments = {"--repl-diskless-sync-delay", "0"}}},
      replica{{.arguments = {"--replicaof", "127.0.0.1", get_port(primary.address())}}} {
  await_replication(replica);
  const auto file = "sentinel monitor main 127.0.0.1 " + get_port(primary.address()) +
                    " 2\nsentinel down-after-milliseconds main " + std::to_string(down_after.count()) +
                    "\nsentinel failover-timeout main " + std::to_string(2 * down_after.count()) + "\n";
  for (int i = 0; i < 3; ++i) {
    servers.emplace_back(RedisOptions{.arguments = {"--sentinel"}, .password = "watch-secret", .file = file});
  }
}

RedisSettings Sentinels::settings(const std::string& master) const {
  RedisArguments nodes;
  for (const auto& sentinel : servers) nodes.push_back(sentinel.address());
  return {.more = "sentinel: {master: " + master +
                  ", password: watch-secret, nodes: " + format_yaml_list(nodes) + "}"};
}

void Sentinels::await_readiness() const {
  for (const auto& sentinel : servers) {
    await_condition("a Sentinel is ready", [&] {
      return get_field(sentinel.call({"SENTINEL", "MASTER", "main"}), "num-other-sentinels") == "2" &&
             get_field(sentinel.call({"SENTINEL", "REPLICAS", "main"}), "master-link-status") == "ok";
    });
  }
}

Cluster::Cluster() {
  for (long i = 0; i < 3; ++i) {
    const auto& node = add_node();
    const long end = cluster_slots * (i + 1) / 3;
    node.call({"CLUSTER", "ADDSLOTSRANGE", std::to_string(owners_.size()), std::to_string(end - 1)});
    node.call({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(i + 1)});
    owners_.resize(end, i);
    join_cluster();
  }
  for (const auto& node : nodes_) await_cluster_state(node);
}

const Redis& Cluster::add_node() {
  const auto& bus = bus_ports_.emplace_back(Socket::bind("127.0.0.1:0"));
  bus.duplicate();
  return nodes_.emplace_back(RedisOptions{.arguments = cluster_arguments(get_port(bus.address()))});
}

void Cluster::join_cluster() const {
  for (std::size_t i = 0; i + 1 < nodes_.size(); ++i) {
    nodes_.back().call(
        {"CLUSTER", "MEET", "127.0.0.1", get_port(nodes_[i].address()), get_port(bus_ports_[i].address())});
  }
}

const Redis& Cluster::add_replica(std::size_t primary) {
  const auto& node = add_node();
  join_cluster();
  await_cluster_state(node);
  nodes_[primary].call({"CONFIG", "SET", "repl-diskless-sync-delay", "0"});
  node.call({"CLUSTER", "REPLICATE", get_node_id(primary)});
  await_replication(node);
  return node;
}

RedisSettings Cluster::settings(const RedisArguments& first_nodes) const {
  auto nodes = first_nodes;
  nodes.push_back(nodes_[0].address());
  return {.more = "username: herdgate, password: secret, cluster: {nodes: " + format_yaml_list(nodes) + "}"};
}

RedisArguments Cluster::keys(const std::string& pattern) const {
  RedisArguments all;
  for (const auto& node : nodes_) std::ranges::copy(node.keys(pattern), std::back_inserter(all));
  return all;
}

long Cluster::errors(const std::string& name) const {
  const auto label = "errorstat_" + name + ":count=";
  long sum = 0;
  for (const auto& node : nodes_) {
    const auto text = node.call({"INFO", "errorstats"}).text;
    if (const auto at = text.find(label); at != std::string::npos)
      sum += std::stol(text.substr(at + label.size()));
  }
  return sum;
}

void Cluster::begin_move(long slot) const {
  nodes_[get_replica_of(slot)].call(
      {"CLUSTER", "SETSLOT", std::to_string(slot), "IMPORTING", get_node_id(get_owner(slot))});
  nodes_[get_owner(slot)].call(
      {"CLUSTER", "SETSLOT", std::to_string(slot), "MIGRATING", get_node_id(get_replica_of(slot))});
}

void Cluster::move_keys(long slot) const {
  const Redis& owner = nodes_[get_owner(slot)];
  for (const auto& key : owner.call({"CLUSTER", "GETKEYSINSLOT", std::to_string(slot), "10000"}).items) {
    owner.call({"MIGRATE", "127.0.0.1", get_port(nodes_[get_replica_of(slot)].address()), key, "0", "5000"});
  }
}

void Cluster::end_move(long slot) {
  const auto destination = get_replica_of(slot);
  for (const auto index : {destination, get_owner(slot), (destination + 1) % nodes_.size()}) {
    nodes_[index].call({"CLUSTER", "SETSLOT", std::to_string(slot), "NODE", get_node_id(destination)});
  }
  owners_[slot] = destination;
}

void Cluster::move(long slot) {
  begin_move(slot);
  move_keys(slot);
  end_move(slot);
}

bool has_subscribers(const Redis& redis, std::size_t count) {
  try {
    return redis.call({"PUBSUB", "CHANNELS", "herdgate:shop:replica:*"}).items.size() == count;
  } catch (const std::runtime_error&) {
    return false;  // A Sentinel disconnects every client of a server that it promotes, this one too.
  }
}

void await_fleet_connected(const Fleet& fleet) {
  for (const auto& replica : fleet.replicas()) replica.await_metric("herdgate_redis_up", 1);
  // A purge comes after all that its replica had queued, and before all that the log takes later.
  for (const auto& replica : fleet.replicas()) {
    await_condition("a purge reaches the log",
                    [&] { return send_purge(replica, make_url_purge("/none")).status == 200; });
  }
  for (const auto& replica : fleet.replicas()) {
    await_condition("a replica has read the log",
                    [&] { return send_purge(replica, make_url_purge("/none")).status == 200; });
    replica.await_metric("herdgate_redis_up", 1);
  }
}

void check_purges_propagate(const Fleet& fleet, Origin& origin, const std::string& target) {
  check_one_fetch(fleet, origin, target);
  for (const auto& purger : fleet.replicas()) {
    std::vector<long> before;
    for (const auto& replica : fleet.replicas()) before.push_back(get_purge_count(replica));
    CHECK(send_purge(purger, make_url_purge(target)).status == 200);
    for (std::size_t i = 0; i < before.size(); ++i) {
      await_condition("a purge arrives", [&] { return get_purge_count(fleet.replicas()[i]) > before[i]; });
    }
    check_one_fetch(fleet, origin, target);
  }
}

void check_survives_faults(const RedisSettings& redis, const std::function<void(const Step&)>& change) {
  constexpr int max_targets = 400;
  std::atomic<int> purged = 0;
  Origin origin{[&](Fetch& fetch) {
    const auto& target = fetch.request.target;
    if (target.starts_with("/after/")) return respond_with(make_cacheable_headers())(fetch);
    if (!target.starts_with("/item/")) return respond_with_target()(fetch);
    fetch.respond({200, make_cacheable_headers(), std::stoi(target.substr(6)) < purged ? "new" : "old"});
  }};
  const Fleet fleet{origin, redis, 3};
  std::deque<Load> loads;
  for (const auto& replica : fleet.replicas()) loads.emplace_back(replica, 2);
  const Step step = [&] {
    for (const auto& load : loads) load.await_more_responses(30);
    if (purged == max_targets) return;
    const auto target = "/item/" + std::to_string(purged);
    CHECK(all_respond_with(fleet, target, "200 old"));
    const int status = send_purge(fleet.replicas()[++purged % 3], make_url_purge(target)).status;
    CHECK((status == 200 || status == 503));  // 503 means that the purge will be published later.
  };
  step();
  change(step);
  step();
  for (auto& load : loads) CHECK(load.stop() == ResponseCounts{{"stopped", 2}});

  await_fleet_connected(fleet);
  for (int i = 0; i < purged; ++i) CHECK(all_respond_with(fleet, "/item/" + std::to_string(i), "200 new"));
  fleet.await_idle();
  for (int i = 0; i < 9; ++i) check_one_fetch(fleet, origin, "/after/" + std::to_string(i));
  check_purges_propagate(fleet, origin, "/after/purged");
}

}  // namespace herdgate::test
