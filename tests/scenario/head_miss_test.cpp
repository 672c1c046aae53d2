// When a HEAD that misses becomes a GET.
#include <atomic>

#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {
namespace {

Request make_head_request() {
  return {.method = "HEAD"};
}

// Holds the origin while 9 HEADs arrive, and checks that they share one GET.
void check_heads_share_one_get(TestDeployment& deployment) {
  const int fetch_count = deployment.origin().get_fetch_count();
  deployment.origin().hold();
  std::vector<Client> clients;
  clients.reserve(9);
  for (std::size_t index = 0; index < 9; ++index)
    clients.push_back(deployment[index].send(make_head_request()));
  CHECK(wait_until([&] { return deployment.get_metric("herdgate_waiters") == 8; }));
  deployment.origin().release();
  for (Client& client : clients) CHECK(client.read_head().status == 200);
  CHECK(deployment.origin().get_fetch_count() == fetch_count + 1);
  CHECK(deployment.origin().get_last_request().method == "GET");
}

}  // namespace

TEST_CASE("a URL that gets only HEADs is cached once a response shows that it is cacheable") {
  TestDeployment deployment{1};
  for (int count = 0; count < 5; ++count)
    CHECK(deployment.get_response(0, make_head_request()).status == 200);
  CHECK(deployment.count_new_fetches() == 2);
  CHECK(deployment.origin().get_request(1).method == "HEAD");
  CHECK(deployment.origin().get_request(2).method == "GET");
}

TEST_CASE("a HEAD does not consume a single-use URL") {
  for (const int replica_count : replica_counts) {
    for (const std::string yaml : {"", "defaults: {single_flight: false}"}) {
      CAPTURE(replica_count);
      CAPTURE(yaml);
      std::atomic<int> get_count = 0;
      TestDeployment deployment{
          replica_count, yaml, [&](Fetch& fetch) {
            const bool is_consumed = fetch.request.method == "GET" && ++get_count > 1;
            fetch.respond({is_consumed ? 410 : 200, {"Cache-Control: no-store"}, "file"});
          }};
      CHECK(deployment.get_response(0, make_head_request()).status == 200);
      CHECK(deployment.get_response(0, get("/")).summary() == "200 file");
      CHECK(deployment.count_new_fetches() == 2);
    }
  }
}

TEST_CASE("HEADs share one GET on a route with a ttl") {
  for (const int replica_count : replica_counts) {
    TestDeployment deployment{replica_count, "defaults: {ttl: 1m}"};
    check_heads_share_one_get(deployment);
  }
}

TEST_CASE("HEADs share one GET for a key whose entry is stale or purged") {
  for (const int replica_count : replica_counts) {
    for (const bool is_purged : {false, true}) {
      CAPTURE(replica_count);
      CAPTURE(is_purged);
      TestDeployment deployment{replica_count};
      deployment.prime(get("/"),
                       is_purged ? make_cacheable_headers() : make_expired_headers("stale-if-error=300"));
      if (is_purged)
        deployment.run_and_await_purge([&] { deployment.get_response(0, {"PUT", "/", {}, "data"}); });
      check_heads_share_one_get(deployment);
    }
  }
}

TEST_CASE("a HEAD is served from an entry that only Redis has") {
  TestDeployment deployment{3};
  deployment.prime(get("/"), make_cacheable_headers());
  CHECK(deployment.get_response(1, make_head_request()).cache_status() == Containing{"detail=redis"});
  CHECK(deployment.count_new_fetches() == 0);
}

TEST_CASE("a HEAD joins a GET in progress, and stays a HEAD if that GET fails") {
  for (const int status : {200, 503}) {
    CAPTURE(status);
    Origin origin{switch_handler_after(
        1, respond_with(status == 200 ? make_cacheable_headers() : Headers{}, status), respond_with({}))};
    const Proxy proxy{origin};
    auto leader = start_leader(proxy, origin, get("/"));
    auto client = proxy.send(make_head_request());
    proxy.await_waiters(1);
    origin.release();
    CHECK(leader.read().status == status);
    CHECK(client.read_head().status == 200);
    CHECK(origin.get_fetch_count() == (status == 200 ? 1 : 2));
    CHECK(origin.get_last_request().method == (status == 200 ? "GET" : "HEAD"));
  }
}

TEST_CASE("a HEAD stays a HEAD after wait_timeout") {
  for (const std::string action : {"fetch", "promote"}) {
    Origin origin;
    const Proxy proxy{origin, "single_flight: {wait_timeout: 100ms, on_timeout: " + action + "}"};
    const auto leader = start_leader(proxy, origin, get("/"));
    const auto client = proxy.send(make_head_request());
    origin.await_fetches(2);
    CHECK(origin.get_request(2).method == "HEAD");
    origin.release();
  }
}

}  // namespace herdgate::test
