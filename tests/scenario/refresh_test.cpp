// Responses to a refresh that must neither stop later refreshes nor leave a wrong entry in place.
#include "support/purge.hpp"
#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {

TEST_CASE("a key with two selectors is refreshed under each") {
  TestDeployment deployment{3};
  deployment.prime(get("/", {"Cookie: a"}), make_expired_headers("stale-while-revalidate=300"),
                   {200, make_cacheable_headers().with("Vary: Cookie"), "b"});
  CHECK(deployment.get_response(0, get("/", {"Cookie: b"})).summary() == "200 b");
  deployment.set_response(TestDeployment::make_renewed_response());
  check_stale(deployment.get_response(0, get("/", {"Cookie: a"})), "stale-while-revalidate");
  CHECK(deployment.get_response(0, get("/", {"Cookie: a"})).summary() == "200 new");
  CHECK(deployment.count_new_fetches() == 2);
}

TEST_CASE("one cookie on a public entry's refresh does not stop the next refresh") {
  TestDeployment deployment{3};
  deployment.prime(get("/"), make_expired_headers("public, stale-while-revalidate=300"),
                   {200, {"Set-Cookie: a=b"}, "greeting"});
  check_stale(deployment.get_response(0, get("/")), "stale-while-revalidate");
  deployment.set_response(TestDeployment::make_renewed_response());
  sleep_past_ttl(1s);
  check_stale(deployment.get_response(0, get("/")), "stale-while-revalidate");
  CHECK(deployment.get_response(0, get("/")).summary() == "200 new");
  CHECK(deployment.count_new_fetches() == 2);
}

TEST_CASE("a refresh that logs its user out, or forbids reuse, ends the entry on every replica") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas, "defaults: {share: per_user}"};
    for (const auto& later :
         std::vector<Response>{{302, {"Set-Cookie: s=; Max-Age=0"}, "login"},
                               {200, {"Cache-Control: no-cache", "ETag: \"b\""}, "checked"}}) {
      const auto request = get(make_unique_target(), {"Cookie: s=1"});
      deployment.prime(request, make_expired_headers("private, stale-while-revalidate=300"), later);
      check_stale(deployment.get_response(0, request), "stale-while-revalidate");
      CHECK(deployment.get_response(1, request).summary() == later.summary());
    }
  }
}

TEST_CASE(
    "a response that was replaced under another Vary is not served again when its successor is removed") {
  for (const int replicas : replica_counts) {
    for (const std::size_t size : {std::size_t{3}, mib}) {
      INFO(replicas, " replicas, ", size, " bytes");
      TestDeployment deployment{replicas};
      deployment.prime(get("/"), make_expired_headers("public, stale-while-revalidate=300"),
                       {200, make_cacheable_headers().with("Vary: Origin").with("Surrogate-Key: second"),
                        make_pattern_bytes(size)});
      check_stale(deployment.get_response(0, get("/")), "stale-while-revalidate");
      deployment.set_response(TestDeployment::make_renewed_response());
      deployment.purge(0, make_tag_purge("second"));
      for (const std::size_t index : {1, 0})
        CHECK(deployment.get_response(index, get("/")).summary() == "200 new");
      CHECK(deployment.count_new_fetches() == 2);
    }
  }
}

TEST_CASE("a public entry ends when a visitor with a cookie is rejected or sent to log in") {
  for (const auto& later :
       std::vector<Response>{{302, {"Location: /login"}}, {403, make_cacheable_headers()}}) {
    CAPTURE(later.status);
    TestDeployment deployment{1};
    deployment.prime(get("/"), make_expired_headers("public, stale-while-revalidate=300"), later);
    check_stale(deployment.get_response(0, get("/", {"Cookie: seen=1"})), "stale-while-revalidate");
    CHECK(deployment.get_response(0, get("/", {"Cookie: seen=2"})).status == later.status);
    CHECK(deployment.count_new_fetches() == 2);
  }
}

TEST_CASE("one client's 4xx with a lifetime leaves a public key one fetch for all others") {
  TestDeployment deployment{1};
  deployment.prime(get("/"), make_expired_headers("public, stale-while-revalidate=300"),
                   {401, make_cacheable_headers()});
  check_stale(deployment.get_response(0, get("/", {"Cookie: expired"})), "stale-while-revalidate");
  deployment.set_response({200, {"Cache-Control: public, max-age=60"}, "new"});
  auto leader = start_leader(deployment[0], deployment.origin(), get("/", {"Cookie: ann"}));
  auto waiters = start_waiters(deployment[0], 3, get("/", {"Cookie: bob"}));
  deployment.origin().release();
  CHECK(waiters.read_summaries() == ResponseCounts{{"200 new", 3}});
  CHECK(deployment.count_new_fetches() == 2);
}

TEST_CASE("plain and compressed responses without Vary are both stored") {
  TestDeployment deployment{1};
  const auto compressed = get("/", {"Accept-Encoding: gzip"});
  const Headers stale = make_expired_headers("stale-if-error=300");
  deployment.prime(compressed, stale.with("Content-Encoding: gzip"), {200, stale, "plain"});
  CHECK(deployment.get_response(0, get("/")).summary() == "200 plain");
  deployment.set_response({200, stale.with("Content-Encoding: gzip"), "packed"});
  CHECK(deployment.get_response(0, compressed).summary() == "200 packed");
  deployment.set_response({.status = 503});
  CHECK(deployment.get_response(0, get("/")).summary() == "200 plain");
  CHECK(deployment.get_response(0, compressed).summary() == "200 packed");
  CHECK(deployment.count_new_fetches() == 4);
}

TEST_CASE("an error with a lifetime and no Vary does not hide the other variants") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas};
    const auto english = get("/", {"Accept-Language: en"});
    const auto french = get("/", {"Accept-Language: fr"});
    deployment.prime(english, make_cacheable_headers().with("Vary: Accept-Language"),
                     {503, make_cacheable_headers(), "down"});
    for (const std::size_t index : {1, 0})
      CHECK(deployment.get_response(index, french).summary() == "503 down");
    for (const std::size_t index : {0, 1, 2})
      CHECK(deployment.get_response(index, english).summary() == "200 old");
    CHECK(deployment.count_new_fetches() == 1);
  }
}

TEST_CASE("one client's reload cannot replace an entry with an error") {
  TestDeployment deployment{1, "defaults: {obey_client: true}"};
  deployment.prime(get("/"), make_cacheable_headers(), {503, make_cacheable_headers(), "down"});
  CHECK(deployment.get_response(0, get("/", {"Cache-Control: max-age=0"})).summary() == "503 down");
  CHECK(deployment.get_response(0, get("/")).summary() == "200 old");
}

TEST_CASE("ttl: 0s stores nothing, whatever window the origin states") {
  TestDeployment deployment{1, "defaults: {ttl: 0s}"};
  deployment.prime(get("/"), {"Cache-Control: stale-while-revalidate=60"});
  CHECK(deployment.get_response(0, get("/")).summary() == "200 new");
}

}  // namespace herdgate::test
