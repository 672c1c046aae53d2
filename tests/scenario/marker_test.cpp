// When an unshareable response sets a hit-for-miss marker.
#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {

TEST_CASE("one unshareable response without waiters does not disable coalescing") {
  for (const int replica_count : replica_counts) {
    for (const auto& headers : {Headers{"Cache-Control: no-store"}, Headers{"Cache-Control: private"},
                                Headers{"Cache-Control: no-cache", "ETag: \"a\""}}) {
      CAPTURE(replica_count);
      INFO(headers.text());
      TestDeployment deployment{replica_count};
      deployment.prime(get("/"), headers, {200, {"Cache-Control: public, max-age=60"}, "new"});
      deployment.origin().hold();
      auto herd = deployment.start_requests(10, get("/"));
      CHECK(wait_until([&] {
        return deployment.get_metric("herdgate_waiters") + deployment.origin().get_fetch_count() == 31;
      }));
      deployment.origin().release();
      CHECK(herd.read_summaries() == ResponseCounts{{"200 new", 30}});
      CHECK(deployment.count_new_fetches() == 1);
    }
  }
}

TEST_CASE("a second unshareable response in a row sets a marker on every replica") {
  for (const int replica_count : replica_counts) {
    CAPTURE(replica_count);
    TestDeployment deployment{replica_count, "", respond_with({"Cache-Control: no-store"})};
    deployment.get_response(0, get("/"));
    deployment.get_response(0, get("/"));
    deployment.origin().hold();
    auto herd = deployment.start_requests(3, get("/"));
    deployment.origin().await_fetches(11);
    deployment.origin().release();
    CHECK(herd.read_summaries().size() == 9);
  }
}

TEST_CASE("Redis gets a marker for a waiter on another replica, or for a second response from one") {
  Origin origin{respond_with({"Cache-Control: no-store"})};
  const Redis redis;
  Fleet fleet{origin, redis, 2};
  fleet.fill(0, get("/repeated"));
  CHECK(redis.keys("*:mark:*").empty());
  // Keeps the outcome however slowly the test runs.
  for (const auto& key : redis.keys("*:outcome:*")) redis.call({"PERSIST", key});
  fleet.fill(1, get("/repeated"));
  CHECK(redis.keys("*:mark:*").size() == 1);

  auto leader = start_leader(fleet[0], origin, get("/awaited"));
  auto waiter = start_waiters(fleet[1], 1, get("/awaited"));
  origin.release();
  CHECK(leader.read().status == 200);
  CHECK(waiter.read_summaries() == ResponseCounts{{"200 response 4", 1}});
  fleet.await_idle();
  CHECK(redis.keys("*:mark:*").size() == 2);
}

}  // namespace herdgate::test
