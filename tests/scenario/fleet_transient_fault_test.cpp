// Transient Redis faults that must not cause duplicate fetches.
#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("a malformed selector is replaced, not applied") {
  Origin origin{respond_with({"Cache-Control: max-age=1"})};
  Redis redis;
  const Fleet fleet{origin, redis, 2, "defaults: {early_refresh: false}"};
  fleet.fill(0, get("/"));
  redis.call({"SET", redis.key("*:selectors"), "garbage"});
  sleep_past_ttl(1s);
  auto herd = start_herd(fleet, origin, 3, get("/"));
  origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"200 response 2", 6}});
}

TEST_CASE("the selector that a lease is taken under lasts as long as the lease") {
  Origin origin{respond_with({})};
  Redis redis;
  const Fleet fleet{origin, redis, 1, "defaults: {ttl: 0s}"};
  fleet.fill(0, get("/"));
  auto leader = start_leader(fleet.replicas().front(), origin, get("/"));
  const auto left = [&](const std::string& pattern) { return redis.number({"PTTL", redis.key(pattern)}); };
  CHECK(left("*:selectors") > left("*:lease:*") - 1000);
  origin.release();
  CHECK(leader.read().status == 200);
}

TEST_CASE("a replica that is too busy to read a Redis reply does not report a timeout") {
  const Origin origin;
  Redis redis;
  Fleet fleet{origin, RedisSettings{.url = redis.url(), .timeout = "3s"}, 1, "threads: 1"};
  Proxy& replica = fleet[0];
  fleet.fill(0, get("/hot"));
  std::vector<Client> many_clients;
  many_clients.reserve(800);
  for (int index = 0; index < 800; ++index) many_clients.push_back(replica.connect());
  replica.await_metric("herdgate_connections", 800);
  redis.freeze();
  auto leader = replica.send(get("/new"));
  replica.await_metric("herdgate_redis_calls", 1);
  replica.freeze();
  for (const Client& client : many_clients) client.send(get("/hot"));
  redis.thaw();
  sleep_past_ttl(3s);
  replica.thaw();
  CHECK(leader.read().summary() == "200 response 2");
  fleet.await_idle();
  CHECK(fleet.get_metric("herdgate_redis_failures_total") == 0);
}

}  // namespace herdgate::test
