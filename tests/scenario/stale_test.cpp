// Stale responses: while a refresh runs, and when the origin fails.
#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {

TEST_CASE("under stale-while-revalidate a herd is served at once, and one background fetch runs") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas};
    deployment.prime(get("/"), make_expired_headers("stale-while-revalidate=300").with("ETag: \"a\""));
    deployment.origin().hold();
    for (const auto& response : deployment.start_requests(5, get("/")).read_responses())
      check_stale(response, "stale-while-revalidate");
    deployment.origin().await_fetches(2);
    CHECK(deployment.origin().get_last_request().headers["If-None-Match"] == "\"a\"");
    CHECK(deployment[1].get_metric("herdgate_requests_total", "result=\"stale\"") == 15 / replicas);
    deployment.origin().release();
    CHECK(wait_until([&] {
      return deployment.start_requests(1, get("/")).read_summaries() == ResponseCounts{{"200 new", 3}};
    }));
    CHECK(deployment.count_new_fetches() == 1);
  }
}

TEST_CASE("each stale window comes from the origin, or else from the route where the origin allows it") {
  struct Case {
    std::string route;
    Headers response;
    std::string reason;  // Empty: no stale response.
  };
  const std::string revalidating = "stale-while-revalidate";
  const std::string failing = "stale-if-error";
  std::vector<Case> rows{
      {"/none", make_expired_headers(), ""},
      {"/none", make_expired_headers("stale-while-revalidate=300"), revalidating},
      {"/none", make_expired_headers("stale-if-error=300"), failing},
      {"/none", make_expired_headers("stale-while-revalidate=50, stale-if-error=300"), failing},
      {"/none", make_expired_headers("stale-while-revalidate=300, stale-if-error=50"), revalidating},
      {"/none", make_expired_headers("stale-while-revalidate=80, stale-if-error=80"), ""},
      {"/none", make_expired_headers("stale-while-revalidate=soon, stale-if-error=-1"), ""},
      {"/none", make_expired_headers("s-maxage=100, stale-while-revalidate=300"), revalidating},
      {"/none", make_expired_headers("s-maxage=100, stale-if-error=300"), failing},
      {"/none", {"Cache-Control: max-age=0, stale-while-revalidate=300", "Age: 5"}, revalidating},
      {"/both", make_expired_headers(), revalidating},
      {"/both", make_expired_headers("stale-while-revalidate=0"), failing},
      {"/both", make_expired_headers("stale-while-revalidate=50, stale-if-error=50"), ""},
      {"/both", make_expired_headers("s-maxage=100"), ""},
      {"/both", {"Cache-Control: public, max-age=0", "ETag: \"a\""}, ""},
      {"/error", make_expired_headers(), failing},
      {"/short", make_expired_headers(), ""},
      {"/solo", make_expired_headers("stale-while-revalidate=300"), ""},
  };
  for (const std::string ban : {"must-revalidate", "proxy-revalidate", "no-cache"}) {
    rows.push_back({"/both", make_expired_headers(ban).with("ETag: \"a\""), ""});
    rows.push_back(
        {"/none", make_expired_headers(ban + ", stale-while-revalidate=300, stale-if-error=300"), ""});
  }
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas, R"(routes:
  - {path: /both/*, stale_while_revalidate: 5m, stale_if_error: 5m}
  - {path: /error/*, stale_if_error: 5m}
  - {path: /short/*, stale_while_revalidate: 50s, stale_if_error: 50s}
  - {path: /solo/*, single_flight: false})"};
    for (const auto& row : rows) {
      INFO(replicas, " replicas, ", row.route, "\n", row.response.text());
      const auto request = get(make_unique_target(row.route));
      deployment.prime(request, row.response, {.status = 503});
      const auto response = deployment.get_response(1, request);
      CHECK(response.status == (row.reason.empty() ? 503 : 200));
      if (!row.reason.empty()) check_stale(response, row.reason);
      CHECK(deployment.count_new_fetches() == 1);
    }
  }
}

TEST_CASE("stale-if-error by itself serves nothing stale while the origin is healthy") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas};
    deployment.prime(get("/"), make_expired_headers("stale-if-error=300"));
    CHECK(deployment.start_requests(3, get("/")).read_summaries() == ResponseCounts{{"200 new", 9}});
    CHECK(deployment.count_new_fetches() == 1);
  }
}

TEST_CASE("no kind of failure reaches a herd or displaces the stale entry") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas};
    for (const auto& failure :
         std::vector<Response>{{0}, {429}, {500}, {502}, {504}, {503, make_cacheable_headers()}}) {
      INFO(replicas, " replicas, status ", failure.status);
      const auto request = get(make_unique_target());
      deployment.prime(request, make_expired_headers("stale-if-error=300"), failure);
      deployment.check_fetches_once_a_second([&] {
        for (const auto& response : deployment.start_requests(3, request).read_responses())
          check_stale(response, "stale-if-error");
        check_stale(deployment.get_response(2, request), "stale-if-error");
      });
    }
  }
}

TEST_CASE("a failing origin gets one request a second through both windows, until it recovers") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas};
    deployment.prime(get("/"), {"Cache-Control: max-age=1, stale-while-revalidate=1, stale-if-error=300"},
                     {.status = 503});
    for (int second = 1; second <= 2; ++second) {
      sleep_past_ttl(1s);
      deployment.check_fetches_once_a_second([&] {
        for (std::size_t index = 0; index < 6; ++index)
          CHECK(deployment.get_response(index, get("/")).summary() == "200 old");
      });
    }
    deployment.set_response(TestDeployment::make_renewed_response());
    sleep_past_ttl(1s);
    CHECK(deployment.start_requests(2, get("/")).read_summaries() == ResponseCounts{{"200 new", 6}});
    CHECK(deployment.count_new_fetches() == 1);
  }
}

TEST_CASE("a refresh that is rejected, gone or not to be stored drops the entry") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas};
    for (const auto& refusal :
         std::vector<Response>{{401}, {403}, {404}, {410}, {200, {"Cache-Control: no-store"}}}) {
      INFO(replicas, " replicas, status ", refusal.status);
      const auto request = get(make_unique_target());
      deployment.prime(request, make_expired_headers("stale-while-revalidate=300, stale-if-error=300"),
                       refusal);
      check_stale(deployment.get_response(0, request), "stale-while-revalidate");
      deployment.set_response({.status = 503});
      CHECK(deployment.get_response(1, request).status == 503);
      CHECK(deployment.get_response(0, request).status == 503);
      CHECK(deployment.count_new_fetches() == 3);
    }
  }
}

TEST_CASE("a waiter that reaches wait_timeout gets the stale entry under stale-if-error") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas, "single_flight: {wait_timeout: 2s}"};
    deployment.prime(get("/"), make_expired_headers("stale-if-error=300"));
    const auto leader = start_leader(deployment[0], deployment.origin(), get("/"));
    for (const auto& response : deployment.start_requests(2, get("/")).read_responses())
      check_stale(response, "stale-if-error");
    deployment.origin().release();
    CHECK(deployment.count_new_fetches() == 1);
  }
}

TEST_CASE("a stale entry goes only to requests that could have used it while fresh") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas};
    deployment.prime(get("/", {"Cookie: id=ann"}),
                     make_expired_headers("stale-while-revalidate=300, stale-if-error=300"), {.status = 503});
    CHECK(deployment.get_response(1, get("/", {"Cookie: id=bob"})).status == 503);
    CHECK(deployment.get_response(0, get("/")).status == 503);
    CHECK(deployment.get_response(1, get("/", {"Cookie: id=ann"})).summary() == "200 old");
    CHECK(deployment.origin().get_last_request().headers["Cookie"] == "id=ann");
    CHECK(deployment.count_new_fetches() == 3);
  }
}

}  // namespace herdgate::test
