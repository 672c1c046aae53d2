// A fleet on a real Cluster of three primaries.
#include <set>

#include "support/purge.hpp"
#include "support/scenario.hpp"
#include "support/topology.hpp"

namespace herdgate::test {
namespace {

// The slot of the only lease.
long get_lease_slot(const Cluster& cluster) {
  const auto leases = cluster.keys("*:lease:*");
  REQUIRE(leases.size() == 1);
  return cluster.get_slot(leases.front());
}

// Tries new targets until `attempt` has named every primary.
void on_every_primary(const std::function<std::size_t(const std::string& target)>& attempt) {
  std::set<std::size_t> seen;
  for (int i = 0; i < 60 && seen.size() < 3; ++i) seen.insert(attempt("/" + std::to_string(i)));
  CHECK(seen.size() == 3);
}

}  // namespace

TEST_CASE(
    "a fleet finds a Cluster past a dead node, and shares fetches, notifications and purges on every "
    "primary") {
  Origin origin;
  Cluster cluster;
  const Redis dead{{.started = false}};
  const auto settings = cluster.settings({dead.address()});
  CHECK(check_connection(origin.yaml() + settings.yaml()).exit_code == 0);
  const Fleet fleet{origin, settings, 3};
  on_every_primary([&](const std::string& target) {
    const int next = origin.get_fetch_count() + 1;
    auto herd = start_herd(fleet, origin, 3, get(target));
    const auto owner = cluster.get_owner(get_lease_slot(cluster));
    // Replicas listen to one primary, so a notification must propagate from the key's primary to the others.
    const auto waiter = cluster[owner].call({"SMEMBERS", cluster[owner].key("*:waiting:*")}).items.at(0);
    auto listener = cluster[(owner + 1) % 3].connect();
    listener.call({"SUBSCRIBE", "herdgate:shop:replica:" + waiter.substr(0, waiter.find(':'))});
    origin.release();
    // The empty message of a replica's probe may still be crossing between the nodes.
    std::string notification;
    while (notification.empty()) notification = listener.read().items.at(2);
    CHECK(notification == waiter);
    CHECK(herd.read_summaries() == ResponseCounts{{"200 response " + std::to_string(next), 9}});
    fleet.await_idle();
    CHECK(origin.get_fetch_count() == next);
    return owner;
  });
  check_purges_propagate(fleet, origin, "/purged");
  CHECK(cluster.errors("MOVED") == 0);
  CHECK(fleet.get_metric("herdgate_redis_failures_total") == 0);

  const Redis plain;
  const RedisSettings misconfigured{.more = "cluster: {nodes: " + format_yaml_list({plain.address()}) + "}"};
  const auto check = check_connection(origin.yaml() + misconfigured.yaml());
  CHECK(check.exit_code == 1);
  CHECK(check.output == Containing{"cluster support disabled"});
}

TEST_CASE(
    "a killed lease holder is replaced once on every primary, and purges outlast another primary's death") {
  Origin origin;
  Cluster cluster;
  Fleet fleet{origin, cluster.settings(), 2};
  on_every_primary([&](const std::string& target) {
    const int next = origin.get_fetch_count() + 2;
    auto& holder = fleet.add();
    const auto leader = start_leader(holder, origin, get(target));
    Herd waiters{fleet[0].address(), 3, get(target)};
    waiters.add(fleet[1].address(), 3, get(target));
    fleet.await_waiters(6);
    const auto owner = cluster.get_owner(get_lease_slot(cluster));
    holder.kill();
    origin.await_fetches(next);
    origin.release();
    CHECK(waiters.read_summaries() == ResponseCounts{{"200 response " + std::to_string(next), 6}});
    fleet.await_idle();
    CHECK(origin.get_fetch_count() == next);
    return owner;
  });

  cluster[(cluster.get_owner(cluster.get_slot("{log}")) + 1) % 3].stop();
  await_value("the replicas that use Redis", [&] { return fleet.get_metric("herdgate_redis_up"); }, 0);
  const auto old = fleet.fill(1, get("/alone"));
  CHECK(old.status == 200);
  CHECK(send_purge(fleet[0], make_url_purge("/alone")).status == 200);
  CHECK(wait_until([&] { return fleet[1].get_response(get("/alone")).body != old.body; }));
}

TEST_CASE("calls follow ASK and MOVED, and a lease is released once its slot has moved") {
  Origin origin;
  Cluster cluster;
  Fleet fleet{origin, cluster.settings(), 2};
  const long log_slot = cluster.get_slot("{log}");
  cluster.begin_move(log_slot);
  cluster.move_keys(log_slot);
  check_purges_propagate(fleet, origin, "/purged");
  CHECK(cluster.errors("ASK") > 0);
  cluster.end_move(log_slot);

  auto leader = start_leader(fleet[0], origin, get("/"));
  const int fetches = origin.get_fetch_count();
  const long slot = get_lease_slot(cluster);
  cluster.begin_move(slot);
  cluster.move_keys(slot);
  origin.release();
  const auto response = leader.read().summary();
  REQUIRE(wait_until([&] { return cluster.errors("TRYAGAIN") > 12; }));
  cluster.end_move(slot);
  fleet.await_idle();
  CHECK(cluster.keys("*:lease:*").empty());
  CHECK(fleet[1].get_response(get("/")).summary() == response);
  CHECK(origin.get_fetch_count() == fetches);
  CHECK(fleet.get_metric("herdgate_redis_failures_total") == 0);
}

TEST_CASE("a full primary that does not hold the log is one outage, until it has free memory") {
  const Origin origin;
  Cluster cluster;
  Fleet fleet{origin, cluster.settings(), 1};
  const Redis& full = cluster[(cluster.get_owner(cluster.get_slot("{log}")) + 1) % 3];
  full.call({"CONFIG", "SET", "maxmemory", "1"});
  int key = 0;
  const auto miss = [&] { CHECK(fleet.fill(0, get("/" + std::to_string(++key))).status == 200); };
  REQUIRE(wait_until([&] {
    miss();
    return fleet.get_metric("herdgate_redis_up") == 0;
  }));
  const long refusals = cluster.errors("OOM");
  await_value(
      "whether it has probed again", [&] { return cluster.errors("OOM") >= refusals + 4 ? 1 : 0; }, 1);
  CHECK(fleet[0].count_log_lines("Redis is available") == 1);
  full.call({"CONFIG", "SET", "maxmemory", "0"});
  fleet[0].await_log("Redis is available", 2);
}

}  // namespace herdgate::test
