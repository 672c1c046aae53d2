// Waiters behind a fetch that is too slow.
#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("past wait_timeout each waiter goes to the origin rather than fail") {
  for (const std::string yaml : {"single_flight: {wait_timeout: 100ms}",
                                 "routes: [{path: /, single_flight: {wait_timeout: 100ms}}]"}) {
    CAPTURE(yaml);
    Origin origin;
    const Proxy proxy{origin, yaml};
    const auto leader = start_leader(proxy, origin, get("/"));
    auto waiters = proxy.start_requests(5, get("/"));
    origin.await_fetches(6);
    CHECK(proxy.get_metric("herdgate_wait_timeouts_total") == 5);
    CHECK(proxy.get_metric("herdgate_waiters") == 0);
    origin.release();
    for (const auto& response : waiters.read_responses()) CHECK(response.status == 200);
    CHECK(origin.get_fetch_count() == 6);
  }
}

TEST_CASE("with on_timeout promote one more fetch serves all waiters") {
  Origin origin;
  const Proxy proxy{origin, "single_flight: {wait_timeout: 3s, on_timeout: promote}"};
  const auto leader = start_leader(proxy, origin, get("/"));
  auto waiters = proxy.start_requests(10, get("/"));
  origin.await_fetches(2);
  origin.release(2);
  CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 2", 10}});
  CHECK(origin.get_fetch_count() == 2);
  origin.release();
}

TEST_CASE("the first shareable response from any fetch serves the remaining waiters") {
  for (const int winner : {1, 2}) {
    CAPTURE(winner);
    Origin origin;
    const Proxy proxy{origin, "single_flight: {wait_timeout: 2s}"};
    const auto leader = start_leader(proxy, origin, get("/"));
    const auto timed_out = start_leader(proxy, origin, get("/"));
    auto waiters = start_waiters(proxy, 5, get("/"));
    origin.release(winner);
    CHECK(waiters.read_summaries() == ResponseCounts{{"200 response " + std::to_string(winner), 5}});
    CHECK(origin.get_fetch_count() == 2);
    origin.release();
  }
}

TEST_CASE("an older fetch never replaces a newer entry") {
  for (const std::string yaml : {"single_flight: {wait_timeout: 50ms}", "defaults: {single_flight: false}"}) {
    CAPTURE(yaml);
    Origin origin;
    const Proxy proxy{origin, yaml};
    auto older = start_leader(proxy, origin, get("/"));
    auto newer = start_leader(proxy, origin, get("/"));
    origin.release(2);
    CHECK(newer.read().summary() == "200 response 2");
    proxy.await_metric("herdgate_store_entries", 1);
    origin.release();
    CHECK(older.read().status == 200);
    proxy.await_metric("herdgate_flights", 0);
    CHECK(proxy.get_response(get("/")).summary() == "200 response 2");
  }
}

TEST_CASE("an origin that never responds gets two fetches, and every client a 504") {
  Origin origin;
  const Proxy proxy{origin.yaml("response_timeout: 3s")};
  for (const auto& response : start_herd(proxy, origin, 20, get("/")).read_responses())
    CHECK(response.status == 504);
  CHECK(origin.get_fetch_count() == 2);
  proxy.await_metric("herdgate_flights", 0);
}

TEST_CASE("while the origin hangs and requests keep arriving, waits and connections stay bounded") {
  Origin origin{respond_with({})};
  const Proxy proxy{origin.yaml("max_connections: 4, max_queue: 6, connect_timeout: 1m") +
                    "single_flight: {wait_timeout: 50ms}"};
  origin.hold();
  auto first = proxy.start_requests(4 + 6 + 2, get("/"));
  origin.await_fetches(4);
  REQUIRE(wait_until([&] { return proxy.get_metric("herdgate_requests_total", "result=\"error\"") == 2; }));

  for (int wave = 0; wave < 3; ++wave) {
    for (const auto& response : proxy.start_requests(30, get("/")).read_responses())
      CHECK(response.status == 503);
  }
  proxy.await_waiters(0);
  CHECK(origin.get_connection_count() == 4);
  origin.release();
  int served = 0;
  for (const auto& response : first.read_responses()) served += response.status == 200 ? 1 : 0;
  CHECK(served == 10);
  CHECK(origin.get_fetch_count() == 10);
}

}  // namespace herdgate::test
