// The metrics of a herd of 30, exactly.
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

// The samples above zero, summed over the replicas, by the value of one label.
ResponseCounts counts_by(const std::vector<const Proxy*>& replicas, const std::string& name,
                         const std::vector<std::string>& values) {
  ResponseCounts counts;
  for (const Proxy* replica : replicas) {
    for (const auto& value : values) {
      if (const auto count = replica->get_metric(name, '"' + value + '"'))
        counts[value] += static_cast<int>(count);
    }
  }
  return counts;
}

ResponseCounts counted_results(const std::vector<const Proxy*>& replicas) {
  return counts_by(replicas, "herdgate_requests_total",
                   {"hit", "stale", "miss", "collapsed", "pass", "error"});
}

}  // namespace

TEST_CASE("a herd of 30 counts as one miss and 29 collapsed, and the next as 30 hits") {
  Origin origin;
  const Proxy proxy{origin, "routes: [{path: /trending, name: top}]"};
  auto herd = start_herd(proxy, origin, 30, get("/trending"));
  CHECK(proxy.get_metric("herdgate_flights") == 1);
  CHECK(proxy.get_metric("herdgate_connections") == 30);
  origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"200 response 1", 30}});
  proxy.await_metric("herdgate_flights", 0);
  CHECK(counted_results({&proxy}) == ResponseCounts{{"miss", 1}, {"collapsed", 29}});

  CHECK(proxy.start_requests(30, get("/trending")).read_summaries() ==
        ResponseCounts{{"200 response 1", 30}});
  CHECK(counted_results({&proxy}) == ResponseCounts{{"miss", 1}, {"collapsed", 29}, {"hit", 30}});
  CHECK(proxy.get_metric("herdgate_requests_total", R"(route="top")") == 60);
  CHECK(proxy.get_metric("herdgate_request_duration_seconds_count") == 60);
  CHECK(proxy.get_metric("herdgate_wait_duration_seconds_count") == 29);
  CHECK(proxy.get_metric("herdgate_origin_duration_seconds_count") == 1);
  CHECK(proxy.get_metric("herdgate_origin_fetches_total") == 1);
  CHECK(proxy.get_metric("herdgate_store_entries") == 1);
  CHECK(proxy.get_metric("herdgate_waiters") == 0);
  CHECK(proxy.get_metric("herdgate_wait_timeouts_total") == 0);
  CHECK(proxy.get_metric("herdgate_log_lines_dropped_total") == 0);
}

TEST_CASE("a herd of 30 over three replicas counts as one miss, 29 collapsed and one lease won") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 3};
  const std::vector<const Proxy*> replicas{&fleet[0], &fleet[1], &fleet[2]};
  auto herd = start_herd(fleet, origin, 10, get("/trending"));
  origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"200 response 1", 30}});
  fleet.await_idle();
  CHECK(counted_results(replicas) == ResponseCounts{{"miss", 1}, {"collapsed", 29}});
  CHECK(counts_by(replicas, "herdgate_leases_total", {"won", "waited", "taken_over"}) ==
        ResponseCounts{{"won", 1}, {"waited", 2}});
  CHECK(fleet.get_metric("herdgate_request_duration_seconds_count") == 30);
  CHECK(fleet.get_metric("herdgate_wait_duration_seconds_count") == 29);
  CHECK(fleet.get_metric("herdgate_origin_duration_seconds_count") == 1);
  CHECK(fleet.get_metric("herdgate_origin_fetches_total") == 1);
  CHECK(fleet.get_metric("herdgate_store_entries") == 3);
  CHECK(fleet.get_metric("herdgate_waiters") == 0);
}

TEST_CASE("a fetch that the queue refuses or times out is not counted as a request to the origin") {
  Origin origin;
  const Proxy proxy{origin.yaml("max_connections: 1, max_queue: 1") +
                    "routes: [{path: /queued/*, origin: {response_timeout: 200ms}}]"};
  auto first = start_leader(proxy, origin, get("/"));
  Herd herd;
  for (int key = 0; key < 3; ++key) herd.add(proxy.address(), 1, get("/queued/" + std::to_string(key)));
  for (const auto& response : herd.read_responses()) {
    CHECK(response.headers["Proxy-Status"] == Containing{"connection_limit_reached"});
  }
  origin.release();
  CHECK(first.read().status == 200);
  CHECK(origin.get_fetch_count() == 1);
  CHECK(proxy.get_metric("herdgate_origin_fetches_total") == 1);
  CHECK(proxy.get_metric("herdgate_origin_duration_seconds_count") == 1);
}

}  // namespace herdgate::test
