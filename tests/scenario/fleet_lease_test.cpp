// Holders that are slow, killed, frozen or disconnected. Only the holder gets a short lease, so that no
// waiter's `wait_timeout` can end a test.
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

constexpr const char* short_lease = "single_flight: {wait_timeout: 2900ms, lease: 3s}";

}  // namespace

TEST_CASE("a lease lasts 30 s by default, has a new token each time, and ends with its fetch") {
  Origin origin{respond_with({})};
  const Redis redis;
  Fleet fleet{origin, redis, 1, "single_flight: {on_timeout: fetch}\ndefaults: {ttl: 0s}"};
  ResponseCounts tokens;
  for (int i = 0; i < 3; ++i) {
    auto leader = start_leader(fleet[0], origin, get("/"));
    const auto lease = redis.key("herdgate:shop:{*}:lease:*");
    CHECK(redis.number({"PTTL", lease}) > 20'000);
    CHECK(redis.number({"PTTL", lease}) <= 30'000);
    ++tokens[redis.call({"GET", lease}).text];
    origin.release();
    CHECK(leader.read().status == 200);
    fleet.await_idle();
    CHECK(redis.number({"EXISTS", lease}) == 0);
  }
  CHECK(tokens.size() == 3);
}

TEST_CASE("a fetch that outlasts the lease keeps it") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 1};
  auto leader = start_leader(fleet.add(redis.settings(), short_lease), origin, get("/"));
  sleep_past_ttl(3500ms);
  auto waiters = start_waiters(fleet[0], 5, get("/"));
  sleep_past_ttl(400ms);
  origin.release();
  CHECK(leader.read().summary() == "200 response 1");
  CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 1", 5}});
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("a killed lease holder is replaced exactly once, long before its lease would end") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 4};
  auto& holder = fleet.add();
  const auto leader = start_leader(holder, origin, get("/"));
  Herd waiters;
  for (int i = 0; i < 4; ++i) waiters.add(fleet[i].address(), 5, get("/"));
  fleet.await_waiters(20);
  REQUIRE(redis.number({"TTL", redis.key("*:lease:*")}) > wait_timeout.count());
  holder.kill();
  origin.await_fetches(2);
  fleet.await_waiters(19);
  origin.release();
  CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 2", 20}});
  CHECK(origin.get_fetch_count() == 2);
}

TEST_CASE("a frozen holder is replaced when its lease ends, and on waking does not overwrite its successor") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 1};
  auto& holder = fleet.add(redis.settings(), short_lease);
  auto leader = start_leader(holder, origin, get("/"));
  auto waiters = start_waiters(fleet[0], 3, get("/"));
  holder.freeze();
  origin.await_fetches(2);
  origin.release(2);
  CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 2", 3}});
  fleet[0].await_idle();

  holder.thaw();
  origin.release();
  CHECK(leader.read().status == 200);
  fleet.await_idle();
  CHECK(fleet[0].get_response(get("/")).summary() == "200 response 2");
  CHECK(fleet.add().get_response(get("/")).summary() == "200 response 2");
  CHECK(origin.get_fetch_count() == 2);
}

TEST_CASE("a holder that lost its lease neither renews nor releases its successor's") {
  Origin origin{switch_handler_after(1, respond_with({}, 500), respond_with(make_cacheable_headers()))};
  const Redis redis;
  Fleet fleet{origin, redis, 1};
  auto& holder = fleet.add(redis.settings(), short_lease);
  auto leader = start_leader(holder, origin, get("/"));
  holder.freeze();
  auto successor = start_leader(fleet[0], origin, get("/"));
  const auto lease = redis.key("*:lease:*");
  const auto token = redis.call({"GET", lease}).text;

  holder.thaw();
  origin.release(1);
  CHECK(leader.read().status == 500);
  holder.await_idle();
  CHECK(redis.call({"GET", lease}).text == token);
  CHECK(redis.number({"TTL", lease}) > 60);
  origin.release();
  CHECK(successor.read().summary() == "200 response 2");
  CHECK(origin.get_fetch_count() == 2);
}

TEST_CASE("a holder that is disconnected from Redis is replaced once, and still serves its own client") {
  for (const auto fault : {&FaultProxy::disconnect, &FaultProxy::drop_traffic}) {
    Origin origin;
    const Redis redis;
    FaultProxy fault_proxy{redis.address()};
    Fleet fleet{origin, redis, 1};
    auto leader = start_leader(fleet.add({.url = fault_proxy.redis_url()}, short_lease), origin, get("/"));
    auto waiters = start_waiters(fleet[0], 3, get("/"));
    (fault_proxy.*fault)();
    origin.await_fetches(2);
    origin.release();
    CHECK(leader.read().summary() == "200 response 1");
    CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 2", 3}});
    CHECK(origin.get_fetch_count() == 2);
    fault_proxy.restore();
  }
}

TEST_CASE("a waiting replica whose notification is lost finds the entry by polling") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 2};
  const auto leader = start_leader(fleet[0], origin, get("/"));
  auto waiters = start_waiters(fleet[1], 3, get("/"));
  // Removed from the notification list, and unable to register again.
  fleet[1].freeze();
  for (const auto& key : redis.keys("*:waiting:*")) redis.call({"DEL", key});
  origin.release();
  fleet[0].await_idle();
  fleet[1].thaw();
  CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 1", 3}});
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("past wait_timeout each request that waits for another replica fetches") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 3, "single_flight: {wait_timeout: 200ms, lease: 1m}"};
  const auto leader = start_leader(fleet[0], origin, get("/"));
  const long by_leader = fleet.get_metric("herdgate_wait_timeouts_total");  // If Redis replied slowly.
  auto waiters = fleet.start_requests(3, get("/"));
  origin.await_fetches(10);
  CHECK(fleet.get_metric("herdgate_wait_timeouts_total") - by_leader == 9);
  fleet.await_waiters(0);
  origin.release();
  for (const auto& response : waiters.read_responses()) CHECK(response.status == 200);
  CHECK(origin.get_fetch_count() == 10);
}

TEST_CASE("with on_timeout promote one more fetch serves the whole fleet") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 3, "single_flight: {wait_timeout: 3s, on_timeout: promote, lease: 1m}"};
  const auto leader = start_leader(fleet[0], origin, get("/"));
  auto waiters = fleet.start_requests(3, get("/"));
  origin.await_fetches(2);
  sleep_past_ttl(200ms);  // The other replicas' waits began a moment later.
  origin.release(2);
  CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 2", 9}});
  CHECK(origin.get_fetch_count() == 2);
  origin.release();
}

TEST_CASE("a shareable response from a fetch without the lease serves the fleet's waiters") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 2};
  const auto& short_timeout_replica = fleet.add(redis.settings(), "single_flight: {wait_timeout: 50ms}");
  const auto leader = start_leader(fleet[0], origin, get("/"));
  auto waiters = start_waiters(fleet[1], 3, get("/"));
  const auto timed_out = start_leader(short_timeout_replica, origin, get("/"));
  origin.release(2);
  CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 2", 3}});
  CHECK(origin.get_fetch_count() == 2);
  origin.release();
}

}  // namespace herdgate::test
