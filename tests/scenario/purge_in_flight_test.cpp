// A purge and a fetch that is already in progress. The origin numbers its responses, so a later fetch
// represents a later version.
#include "support/purge.hpp"
#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {
namespace {

constexpr const char* item_routes = "routes: [{path: '/items/*', tags: [items]}]";

Headers red_and_cacheable() {
  return make_cacheable_headers().with("Surrogate-Key: red");
}

std::string numbered(int fetch) {
  return "200 response " + std::to_string(fetch);
}

struct Invalidation {
  std::string json;  // Empty: a write to the URL.
  std::string target;
  bool known_from_request = true;
};

std::vector<Invalidation> make_invalidations(const std::string& directory) {
  return {{make_url_purge(directory + "/url"), directory + "/url"},
          {make_soft(make_url_purge(directory + "/soft")), directory + "/soft"},
          {make_prefix_purge(directory), directory + "/prefix"},
          {make_tag_purge("items"), directory + "/route-tag"},
          {make_tag_purge("red"), directory + "/response-tag", false},
          {purge_all, directory + "/all"},
          {"", directory + "/write"}};
}

void apply_invalidation(TestDeployment& deployment, std::size_t index, const Invalidation& invalidation) {
  if (!invalidation.json.empty()) return deployment.purge(index, invalidation.json);
  deployment.run_and_await_purge([&] {
    auto writer = start_leader(deployment[index], deployment.origin(), {"DELETE", invalidation.target});
    deployment.origin().release(deployment.origin().get_fetch_count());
    REQUIRE(writer.read().status == 200);
  });
}

void await_deployment_waiters(const TestDeployment& deployment, long count) {
  await_value("the waiter count", [&] { return deployment.get_metric("herdgate_waiters"); }, count);
}

void check_all_serve(TestDeployment& deployment, const Request& read, int fetch) {
  deployment.count_new_fetches();
  for (const std::size_t index : {0, 1, 2})
    CHECK(deployment.get_response(index, read).summary() == numbered(fetch));
  CHECK(deployment.origin().get_fetch_count() == fetch);
}

// Where it can, the old response arrives last, so that it would replace the new one.
void check_late_herd(TestDeployment& deployment, std::size_t purger, const Invalidation& invalidation) {
  auto& origin = deployment.origin();
  auto leader = start_leader(deployment[0], origin, get(invalidation.target));
  const int old_fetch = origin.get_fetch_count();
  apply_invalidation(deployment, purger, invalidation);
  const int new_fetch = origin.get_fetch_count() + 1;
  auto herd = deployment.start_requests(2, get(invalidation.target));
  if (!invalidation.known_from_request) {
    await_deployment_waiters(deployment, 6);
    origin.release(old_fetch);
  }
  origin.await_fetches(new_fetch);
  origin.release(new_fetch);
  CHECK(herd.read_summaries() == ResponseCounts{{numbered(new_fetch), 6}});
  origin.release();
  CHECK(leader.read().summary() == numbered(old_fetch));
  check_all_serve(deployment, get(invalidation.target), new_fetch);
}

// Only a replica that did not fetch it can show whether the old response is in Redis.
void check_stored_nowhere(TestDeployment& deployment, std::size_t purger, const Invalidation& invalidation) {
  auto leader = start_leader(deployment[0], deployment.origin(), get(invalidation.target));
  apply_invalidation(deployment, purger, invalidation);
  deployment.origin().release();
  const auto response = leader.read();
  CHECK(response.status == 200);
  CHECK_FALSE(response.cache_status().contains("stored"));
  deployment.count_new_fetches();
  const int new_fetch = deployment.origin().get_fetch_count() + 1;
  CHECK(deployment.get_response(purger == 0 ? 2 : 0, get(invalidation.target)).summary() ==
        numbered(new_fetch));
  check_all_serve(deployment, get(invalidation.target), new_fetch);
}

void for_each_invalidation(void (*check)(TestDeployment&, std::size_t, const Invalidation&)) {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas, item_routes, respond_with(red_and_cacheable())};
    for (const std::size_t purger : {0, 1}) {
      for (const auto& invalidation : make_invalidations(make_unique_target("/items"))) {
        INFO(replicas, " replicas, purged on replica ", purger, ", ", invalidation.target);
        check(deployment, purger, invalidation);
      }
    }
  }
}

void stall_in_the_body(Fetch& fetch) {
  fetch.begin(200, red_and_cacheable().with("Transfer-Encoding: chunked"));
  fetch.socket.send(encode_chunk("old"));
  fetch.pause();
  fetch.socket.send(encode_chunk("er") + encode_chunk(""));
}

}  // namespace

TEST_CASE("a herd that arrives after a purge shares one new fetch, not the one in progress") {
  for_each_invalidation(check_late_herd);
}

TEST_CASE("the response to a fetch that a purge invalidated is stored nowhere") {
  for_each_invalidation(check_stored_nowhere);
}

TEST_CASE("an unrelated purge does not stop a fetch from being joined and stored") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas, item_routes, respond_with(red_and_cacheable())};
    for (const auto& json : {make_url_purge("/other"), make_prefix_purge("/other"), make_tag_purge("blue")}) {
      INFO(replicas, " replicas, ", json);
      const auto read = get(make_unique_target("/items"));
      auto leader = start_leader(deployment[0], deployment.origin(), read);
      const int fetch = deployment.origin().get_fetch_count();
      deployment.purge(1, json);
      auto herd = deployment.start_requests(2, read);
      await_deployment_waiters(deployment, 6);
      deployment.origin().release();
      CHECK(herd.read_summaries() == ResponseCounts{{numbered(fetch), 6}});
      check_all_serve(deployment, read, fetch);
    }
  }
}

TEST_CASE("waiters from before a purge are all served without a third fetch") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas, "", respond_with(make_cacheable_headers())};
    auto leader = start_leader(deployment[0], deployment.origin(), get("/a"));
    auto early = deployment.start_requests(2, get("/a"));
    await_deployment_waiters(deployment, 6);
    deployment.purge(1, make_url_purge("/a"));
    auto late = deployment.start_requests(2, get("/a"));
    deployment.origin().await_fetches(2);
    deployment.origin().release();
    CHECK(late.read_summaries() == ResponseCounts{{numbered(2), 6}});
    auto seen = early.read_summaries();
    CHECK(seen[numbered(1)] + seen[numbered(2)] == 6);
    check_all_serve(deployment, get("/a"), 2);
  }
}

TEST_CASE("a purge while Vary is still unknown costs a variant no second fetch") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas, "", respond_with(make_cacheable_headers().with("Vary: X-Shop"))};
    auto& origin = deployment.origin();
    auto leader = start_leader(deployment[0], origin, get("/a", {"X-Shop: north"}));
    auto early = start_waiters(deployment[0], 2, get("/a", {"X-Shop: south"}));
    deployment.purge(1, make_url_purge("/a"));
    auto late = start_leader(deployment[1], origin, get("/a", {"X-Shop: south"}));
    origin.release(1);
    CHECK(leader.read().summary() == numbered(1));
    await_deployment_waiters(deployment, 2);
    origin.release();
    CHECK(early.read_summaries() == ResponseCounts{{numbered(2), 2}});
    CHECK(deployment.count_new_fetches() == 2);
  }
}

TEST_CASE("after a slow response that a purge invalidated, the other variants are fetched in parallel") {
  Origin origin{respond_with(make_cacheable_headers().with("Vary: X-Shop"))};
  const Proxy proxy{origin, "single_flight: {wait_timeout: 8s}"};
  const auto leader = start_leader(proxy, origin, get("/a", {"X-Shop: north"}));
  auto south = start_waiters(proxy, 3, get("/a", {"X-Shop: south"}));
  auto west = start_waiters(proxy, 3, get("/a", {"X-Shop: west"}));
  REQUIRE(send_purge(proxy, make_url_purge("/a")).status == 200);
  sleep_past_ttl(2s);
  origin.release(1);
  origin.await_fetches(3);
  origin.release();
  CHECK(south.read_summaries().size() == 1);
  CHECK(west.read_summaries().size() == 1);
  CHECK(proxy.get_metric("herdgate_wait_timeouts_total") == 0);
  CHECK(origin.get_fetch_count() == 3);
}

TEST_CASE("a purge invalidates a response whose body is still arriving") {
  for (const int replicas : replica_counts) {
    for (const auto& json : {make_url_purge("/a"), make_tag_purge("red")}) {
      INFO(replicas, " replicas, ", json);
      TestDeployment deployment{
          replicas, "", switch_handler_after(1, stall_in_the_body, respond_with(red_and_cacheable()))};
      auto leader = deployment[0].send(get("/a"));
      REQUIRE(leader.read_head().status == 200);
      REQUIRE(leader.read_chunks(3) == "old");
      deployment.purge(1, json);
      auto herd = deployment.start_requests(2, get("/a"));
      CHECK(wait_until([&] {
        return deployment.origin().get_fetch_count() > 1 || deployment.get_metric("herdgate_waiters") == 6;
      }));
      deployment.origin().resume();
      CHECK(herd.read_summaries() == ResponseCounts{{numbered(2), 6}});
      CHECK(leader.read_chunks(2) == "er");
      check_all_serve(deployment, get("/a"), 2);
    }
  }
}

TEST_CASE("a purge invalidates a refresh in the background") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas};
    for (const auto& json : {make_prefix_purge("/"), make_tag_purge("red")}) {
      INFO(replicas, " replicas, ", json);
      const auto read = get(make_unique_target());
      deployment.prime(read, make_expired_headers("stale-while-revalidate=300").with("Surrogate-Key: red"),
                       {200, red_and_cacheable(), "read before the purge"});
      CHECK(start_leader(deployment[0], deployment.origin(), read).read().summary() == "200 old");
      deployment.purge(1, json);
      deployment.origin().release();
      CHECK(deployment.count_new_fetches() == 1);
      deployment.set_response(TestDeployment::make_renewed_response());
      for (const std::size_t index : {2, 1, 0})
        CHECK(deployment.get_response(index, read).summary() == "200 new");
      CHECK(deployment.count_new_fetches() == 1);
    }
  }
}

TEST_CASE("the herd after a purge of a stored response is one fetch") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas};
    for (const auto& json :
         {make_tag_purge("red"), make_soft(make_tag_purge("red")), std::string{purge_all}}) {
      INFO(replicas, " replicas, ", json);
      const auto read = get(make_unique_target());
      deployment.prime(read, red_and_cacheable());
      CHECK(deployment.start_requests(1, read).read_summaries() == ResponseCounts{{"200 old", 3}});
      deployment.purge(1, json);
      deployment.origin().hold();
      auto herd = deployment.start_requests(10, read);
      await_deployment_waiters(deployment, 29);
      deployment.origin().release();
      CHECK(herd.read_summaries() == ResponseCounts{{"200 new", 30}});
      CHECK(deployment.count_new_fetches() == 1);
    }
  }
}

}  // namespace herdgate::test
