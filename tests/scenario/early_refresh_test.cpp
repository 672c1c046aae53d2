// Entries in use are fetched again just before they expire.
#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {
namespace {

// Fills each target with a fetch of 3 s, so that hits in about its last six seconds refresh it.
void fill_slowly(TestDeployment& deployment, const std::vector<std::pair<std::string, Headers>>& entries) {
  std::vector<Client> leaders;
  leaders.reserve(entries.size());
  const int before = deployment.origin().get_fetch_count();
  for (const auto& entry : entries)
    leaders.push_back(start_leader(deployment[0], deployment.origin(), get(entry.first)));
  sleep_past_ttl(2900ms);
  for (std::size_t index = 0; index < entries.size(); ++index) {
    deployment.set_response({200, entries[index].second, "old"});
    deployment.origin().release(before + 1 + static_cast<int>(index));
    REQUIRE(leaders[index].read().summary() == "200 old");
  }
  deployment.origin().release();
  deployment.set_response(TestDeployment::make_renewed_response());
  REQUIRE(deployment.count_new_fetches() == entries.size());
}

Headers nearly_expired() {
  return make_cacheable_headers().with("Age: 51");
}

}  // namespace

TEST_CASE("hits just before expiry start one fetch, with a hit's headers, and none of them waits") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas};
    fill_slowly(deployment, {{"/", nearly_expired()}});
    deployment.origin().hold();
    for (const auto& response :
         deployment.start_requests(5, get("/", {"X-Request-Id: hit"})).read_responses()) {
      CHECK(response.summary() == "200 old");
      CHECK_MESSAGE(is_fresh_hit(response), response.cache_status());
    }
    deployment.origin().await_fetches(2);
    CHECK(deployment.origin().get_last_request().headers["X-Request-Id"] == "hit");
    deployment.origin().release();
    CHECK(wait_until([&] {
      return deployment.start_requests(1, get("/")).read_summaries() == ResponseCounts{{"200 new", 3}};
    }));
    CHECK(deployment.count_new_fetches() == 1);
  }
}

TEST_CASE("nothing is refreshed that is young, far from expiry, unused, or on a route that forbids it") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{
        replicas, "routes: [{path: /off, early_refresh: false}, {path: /solo, single_flight: false}]"};
    fill_slowly(deployment, {{"/unused", nearly_expired()},
                             {"/far", make_cacheable_headers().with("Age: 35")},
                             {"/off", nearly_expired()},
                             {"/solo", nearly_expired()},
                             {"/young", {"Cache-Control: max-age=9"}}});
    for (const std::string target : {"/young", "/off", "/solo", "/far"}) {
      CAPTURE(target);
      CHECK(deployment.start_requests(2, get(target)).read_summaries() == ResponseCounts{{"200 old", 6}});
      CHECK(deployment.count_new_fetches() == 0);
    }
  }
}

TEST_CASE("an early refresh that fails backs off, and one that is rejected drops the entry") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas};
    fill_slowly(deployment, {{"/failing", nearly_expired()}, {"/refused", nearly_expired()}});
    deployment.set_response({.status = 503});
    deployment.check_fetches_once_a_second([&] {
      for (std::size_t index = 0; index < 6; ++index)
        CHECK(is_fresh_hit(deployment.get_response(index, get("/failing"))));
    });

    deployment.set_response({.status = 403});
    CHECK(deployment.get_response(0, get("/refused")).summary() == "200 old");
    CHECK(deployment.get_response(1, get("/refused")).status == 403);
    CHECK(deployment.count_new_fetches() == 2);
  }
}

}  // namespace herdgate::test
