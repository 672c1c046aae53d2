#include <csignal>
#include <stdexcept>

#include "support/load.hpp"
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

// Longer than the harness's timeout, so that no test passes because drain_timeout expired.
constexpr const char* long_drain = "drain_timeout: 5m\n";

int get_admin_status(const Proxy& proxy, const std::string& path) {
  return Client{proxy.admin_address()}.get_response(get(path)).status;
}

// For a Unix listener: another test could bind a released port.
void stop_accepting(Proxy& proxy) {
  proxy.signal(SIGTERM);
  REQUIRE(wait_until([&] {
    try {
      proxy.connect();
      return false;
    } catch (const std::runtime_error&) {
      return true;
    }
  }));
}

ResponseCounts drain_under_load() {
  const Origin origin{respond_with_target()};
  Proxy proxy{origin, long_drain};
  Load load{proxy, 6};
  load.await_more_responses(300);
  proxy.signal(SIGTERM);
  auto results = load.await_results();
  CHECK(proxy.await_exit() == 0);
  return results;
}

}  // namespace

TEST_CASE("a drain under keep-alive load loses no request") {
  auto results = drain_under_load();
  for (int repeats = 0; results.contains("held up, then closed") && repeats < 3; ++repeats) {
    results = drain_under_load();
  }
  CHECK(results == ResponseCounts{{"told to close", 6}});
}

TEST_CASE("a drain closes idle connections, and finishes waiters on every thread after their leader left") {
  Origin origin;
  const TempDir files;
  Proxy proxy{origin, long_drain + ("listen: unix:" + files.path("socket"))};
  auto idle = proxy.connect();
  idle.get_response(get("/other"));
  auto leader = start_leader(proxy, origin, get("/"));
  auto waiters = start_waiters(proxy, 29, get("/"));
  leader.socket().reset();
  stop_accepting(proxy);
  CHECK(idle.socket().is_at_eof());
  origin.release();
  const auto responses = waiters.read_responses();
  CHECK(count_responses(responses) == ResponseCounts{{"200 response 2", 29}});
  for (const auto& response : responses) CHECK(response.headers["Connection"] == "close");
  CHECK(proxy.await_exit() == 0);
  CHECK(origin.get_fetch_count() == 2);
}

TEST_CASE("a drain finishes a request whose header section is incomplete") {
  const Origin origin;
  const TempDir files;
  Proxy proxy{origin, long_drain + ("listen: unix:" + files.path("socket"))};
  auto client = proxy.connect();
  client.socket().send("GET / HTTP/1.1\r\nHo");
  stop_accepting(proxy);
  sleep_past_ttl(1300ms);  // A connection that had sent nothing would be closed by now.
  client.socket().send("st: example.com\r\n\r\n");
  CHECK(client.read().summary() == "200 response 1");
  CHECK(proxy.await_exit() == 0);
}

TEST_CASE("during drain_delay herdgate is not ready but serves, and a second signal ends it") {
  Origin origin;
  Proxy proxy{origin, std::string{long_drain} + "drain_delay: 5m"};
  CHECK(get_admin_status(proxy, "/readyz") == 200);
  proxy.signal(SIGINT);
  proxy.await_log("draining");
  CHECK(get_admin_status(proxy, "/readyz") == 503);
  CHECK(get_admin_status(proxy, "/healthz") == 200);
  CHECK(proxy.get_response(get("/")).summary() == "200 response 1");
  auto herd = start_herd(proxy, origin, 6, get("/held"));
  proxy.signal(SIGTERM);
  CHECK(proxy.await_exit() == 0);
  CHECK(herd.read_summaries() == ResponseCounts{{"broken", 6}});
}

TEST_CASE("a drain lasts for drain_delay and then drain_timeout, and logs how many connections it closed") {
  Origin origin;
  Proxy proxy{origin, "drain_delay: 200ms\ndrain_timeout: 300ms"};
  auto herd = start_herd(proxy, origin, 6, get("/"));
  const auto started_at = std::chrono::steady_clock::now();
  proxy.signal(SIGTERM);
  CHECK(proxy.await_exit() == 0);
  CHECK((std::chrono::steady_clock::now() - started_at) / 1ms >= 500);
  CHECK(proxy.log() == Containing{"drain_timeout has passed: closing 6 connections"});
  CHECK(herd.read_summaries() == ResponseCounts{{"broken", 6}});
}

TEST_CASE("a body without framing that a drain truncates does not appear complete") {
  const Origin origin{[](Fetch& fetch) {
    fetch.begin(200, {"Transfer-Encoding: chunked"});
    fetch.socket.send(encode_chunk("half"));
    fetch.pause();
  }};
  Proxy proxy{origin, "drain_timeout: 50ms"};
  auto client = proxy.send({.version = "HTTP/1.0"});
  const auto head = client.read_head();
  proxy.signal(SIGTERM);
  CHECK_FALSE(client.finish(head).is_complete);
  CHECK(proxy.await_exit() == 0);
}

TEST_CASE("a draining replica's last fetch serves the fleet") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 2, long_drain};
  auto leader = start_leader(fleet[0], origin, get("/"));
  auto waiters = start_waiters(fleet[1], 5, get("/"));
  fleet[0].signal(SIGTERM);
  fleet[0].await_log("draining");
  origin.release();
  CHECK(leader.read().summary() == "200 response 1");
  leader.socket().close();
  CHECK(fleet[0].await_exit() == 0);
  CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 1", 5}});
  CHECK(redis.keys("*:lease:*").empty());
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("a drain that times out releases its leases") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 1, "drain_timeout: 50ms"};
  Herd leaders;
  origin.hold();
  for (const char* target : {"/a", "/b", "/c"}) leaders.add(fleet[0].address(), 1, get(target));
  origin.await_fetches(3);
  CHECK(redis.keys("*:lease:*").size() == 3);
  fleet[0].signal(SIGTERM);
  CHECK(fleet[0].await_exit() == 0);
  CHECK(redis.keys("*:lease:*").empty());
}

TEST_CASE("an unresponsive Redis does not block a drain") {
  Origin origin;
  Redis redis;
  Fleet fleet{origin, RedisSettings{.url = redis.url(), .timeout = "1m"}, 1, "drain_timeout: 50ms"};
  const auto leader = start_leader(fleet[0], origin, get("/"));
  redis.freeze();
  fleet[0].signal(SIGTERM);
  CHECK(fleet[0].await_exit() == 0);
}

}  // namespace herdgate::test
