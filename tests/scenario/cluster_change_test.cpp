// A Cluster that changes under a busy fleet.
#include "support/scenario.hpp"
#include "support/topology.hpp"

namespace herdgate::test {

TEST_CASE("resharding under load fails no request, loses no purge, and ends in one fetch for each key") {
  Cluster cluster;
  check_survives_faults(cluster.settings(), [&](const Step& step) {
    const long log_slot = cluster.get_slot("{log}");
    for (int round = 0; round < 2; ++round) {
      cluster.begin_move(log_slot);
      step();
      cluster.move_keys(log_slot);
      step();
      cluster.end_move(log_slot);
      step();
      auto keys = cluster.keys("*:selectors");
      keys.resize(std::min<std::size_t>(keys.size(), 25));
      for (const auto& key : keys) cluster.move(cluster.get_slot(key));
      step();
    }
  });
  CHECK(cluster.errors("MOVED") > 0);
}

TEST_CASE("a failover of the purge log's primary under load does the same") {
  Cluster cluster;
  const auto primary = cluster.get_owner(cluster.get_slot("{log}"));
  const Redis& successor = cluster.add_replica(primary);
  check_survives_faults(cluster.settings(), [&](const Step& step) {
    cluster[primary].stop();
    step();
    successor.call({"CLUSTER", "FAILOVER", "TAKEOVER"});
    REQUIRE(wait_until([&] {
      step();
      return has_subscribers(successor, 3);
    }));
  });
}

}  // namespace herdgate::test
