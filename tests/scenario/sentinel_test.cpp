// A fleet on a primary that real Sentinels watch.
#include "support/purge.hpp"
#include "support/scenario.hpp"
#include "support/topology.hpp"

namespace herdgate::test {

TEST_CASE("a fleet finds its primary past a dead Sentinel, and continues without any") {
  Origin origin;
  Sentinels sentinels;
  sentinels.servers[0].stop();
  Fleet fleet{origin, sentinels.settings(), 3};
  check_purges_propagate(fleet, origin, "/");
  CHECK(sentinels.primary.keys("*:entry:*").size() == 1);
  CHECK(check_connection(origin.yaml() + sentinels.settings().yaml()).exit_code == 0);

  const auto unknown = check_connection(origin.yaml() + sentinels.settings("other").yaml());
  CHECK(unknown.exit_code == 1);
  CHECK(unknown.output == Containing{"knows no primary of that name"});

  for (auto& sentinel : sentinels.servers) sentinel.stop();
  fleet[0].await_log("a failover would go unnoticed");
  check_one_fetch(fleet, origin, "/later");
  CHECK(fleet.get_metric("herdgate_redis_failures_total") == 0);
}

TEST_CASE("a Sentinel that names a primary that is gone is not trusted indefinitely") {
  const Origin origin;
  const Sentinels sentinels;
  const Redis gone{{.started = false}};
  const Redis outdated{{.arguments = {"--sentinel"},
                        .password = "watch-secret",
                        .file = "sentinel monitor main 127.0.0.1 " + get_port(gone.address()) + " 2\n"}};
  const RedisSettings settings{
      .more = "sentinel: {master: main, password: watch-secret, nodes: " +
              format_yaml_list({outdated.address(), sentinels.servers[0].address()}) + "}"};
  const Proxy proxy{origin, settings.yaml()};
  proxy.await_metric("herdgate_redis_up", 1);
  CHECK(has_subscribers(sentinels.primary, 1));
}

TEST_CASE(
    "a primary's death under load fails no request, loses no purge, and ends in one fetch for each key") {
  Sentinels sentinels{1s};
  sentinels.await_readiness();
  check_survives_faults(sentinels.settings(), [&](const Step& step) {
    sentinels.primary.stop();
    REQUIRE(wait_until([&] {
      step();
      return has_subscribers(sentinels.replica, 3);
    }));
  });
}

TEST_CASE("a planned failover under load does the same, though the old primary still takes writes") {
  Sentinels sentinels;
  sentinels.await_readiness();
  check_survives_faults(sentinels.settings(), [&](const Step& step) {
    sentinels.servers[0].call({"SENTINEL", "FAILOVER", "main"});
    REQUIRE(wait_until([&] {
      step();
      return has_subscribers(sentinels.replica, 3);
    }));
  });
}

TEST_CASE("a purge that the old primary took after others had left it is not lost") {
  std::atomic<int> version = 1;
  const Origin origin{respond_with_version(version)};
  const Sentinels sentinels;
  const FaultProxy early_path{sentinels.servers[0].address()};
  FaultProxy late_path{sentinels.servers[0].address()};
  const auto through = [](const FaultProxy& path) {
    return RedisSettings{.more = "sentinel: {master: main, password: watch-secret, nodes: " +
                                 format_yaml_list({path.address()}) + "}"};
  };
  Fleet fleet{origin, through(early_path), 1};
  const Proxy& late = fleet.add(through(late_path), "");
  late_path.disconnect();
  REQUIRE(wait_until(
      [&] { return !sentinels.servers[0].connect().call({"SENTINEL", "FAILOVER", "main"}).error; }));
  fleet[0].await_log("Redis is available", 2);
  CHECK(fleet.fill(0, get("/")).summary() == "200 v1");

  version = 2;
  CHECK(send_purge(late, make_url_purge("/")).status == 200);
  late_path.restore();
  late.await_log("Redis is available", 2);
  await_fleet_connected(fleet);
  CHECK(fleet.start_requests(1, get("/")).read_summaries() == ResponseCounts{{"200 v2", 2}});
}

}  // namespace herdgate::test
