// One fetch for the whole fleet.
#include <future>
#include <random>
#include <thread>

#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

// Requests each key from each replica near the end of its fetch, and counts the correct responses.
int arrive_around_the_end(const Fleet& fleet, unsigned seed, int keys) {
  std::mt19937 random{seed};
  std::vector<Client> clients;
  for (const auto& replica : fleet.replicas()) clients.push_back(replica.connect());
  int right = 0;
  for (int key = 0; key < keys; ++key) {
    const auto target = "/" + std::to_string(seed) + "/" + std::to_string(key);
    for (std::size_t i = 0; i < clients.size(); ++i) {
      clients[(i + key) % clients.size()].send(get(target));
      std::this_thread::sleep_for(std::chrono::microseconds{random() % 2000});
    }
    for (auto& client : clients) right += client.read().summary() == "200 " + target ? 1 : 0;
  }
  return right;
}

}  // namespace

TEST_CASE("five replicas and a hundred clients make one fetch") {
  Origin origin;
  const Redis redis;
  const Fleet fleet{origin, redis, 5};
  auto herd = start_herd(fleet, origin, 20, get("/"));
  origin.release();
  const auto responses = herd.read_responses();
  CHECK(count_responses(responses) == ResponseCounts{{"200 response 1", 100}});
  int collapsed = 0;
  for (const auto& response : responses)
    collapsed += response.cache_status() == Containing{"collapsed"} ? 1 : 0;
  CHECK(collapsed == 99);

  fleet.await_idle();
  CHECK(fleet.start_requests(1, get("/")).read_summaries() == ResponseCounts{{"200 response 1", 5}});
  CHECK(origin.get_fetch_count() == 1);
  CHECK(fleet.get_metric("herdgate_redis_up") == 5);
  CHECK(fleet.get_metric("herdgate_redis_failures_total") == 0);
  CHECK(redis.keys("*:lease:*").empty());
}

TEST_CASE("five variants make five fetches for the fleet, in parallel") {
  Origin origin{echo_header("Accept-Language", make_cacheable_headers().with("Vary: Accept-Language"))};
  const Redis redis;
  Fleet fleet{origin, redis, 5};
  const RedisArguments languages{"de", "en", "fr", "it", "nl"};
  origin.hold();
  std::vector<Herd> herds;
  for (const auto& language : languages)
    herds.push_back(fleet.start_requests(2, get("/", {"Accept-Language: " + language})));
  origin.await_fetches(1);
  fleet.await_waiters(49);
  origin.release(1);
  origin.await_fetches(5);
  fleet.await_waiters(36);
  origin.release();

  for (int i = 0; i < 5; ++i)
    CHECK(herds[i].read_summaries() == ResponseCounts{{"200 [" + languages[i] + "]", 10}});
  fleet.await_idle();
  const auto& cold = fleet.add();
  for (const auto& language : languages) {
    CHECK(cold.get_response(get("/", {"Accept-Language: " + language})).body == "[" + language + "]");
  }
  CHECK(origin.get_fetch_count() == 5);
}

TEST_CASE("over hundreds of keys, arrivals around a fetch's end never cause a second fetch") {
  const Origin origin{[](Fetch& fetch) {
    std::this_thread::sleep_for(2ms);
    fetch.respond({200, make_cacheable_headers(), fetch.request.target});
  }};
  const Redis redis;
  const Fleet fleet{origin, redis, 4};
  std::vector<std::future<int>> runs;
  for (const unsigned seed : {1U, 2U, 3U, 4U}) {
    runs.push_back(std::async(std::launch::async, arrive_around_the_end, std::cref(fleet), seed, 100));
  }
  for (auto& run : runs) CHECK(run.get() == 400);
  CHECK(origin.get_fetch_count() == 400);
}

TEST_CASE("an entry's expiry costs the fleet one fetch") {
  Origin origin{switch_handler_after(1, respond_with({"Cache-Control: max-age=1"}),
                                     respond_with(make_cacheable_headers()))};
  const Redis redis;
  const Fleet fleet{origin, redis, 3, "defaults: {early_refresh: false}"};
  check_one_fetch(fleet, origin, "/");
  sleep_past_ttl(1s);
  check_one_fetch(fleet, origin, "/");
}

TEST_CASE("ttl 0s coalesces across replicas, and keeps nothing for later clients") {
  Origin origin{respond_with({})};
  const Redis redis;
  const Fleet fleet{origin, redis, 3, "defaults: {ttl: 0s}"};
  for (int wave = 0; wave < 3; ++wave) check_one_fetch(fleet, origin, "/");
  CHECK(redis.keys("*:entry:*").empty());
}

TEST_CASE("a response whose fetch used up its lifetime still serves the fleet's waiters") {
  Origin origin{respond_with({"Cache-Control: max-age=1"})};
  const Redis redis;
  const Fleet fleet{origin, redis, 3};
  auto herd = start_herd(fleet, origin, 3, get("/"));
  sleep_past_ttl(1s);
  origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"200 response 1", 9}});
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("a fetch continues for other replicas when its own client disconnects") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 2};
  auto leader = start_leader(fleet[0], origin, get("/"));
  auto waiters = start_waiters(fleet[1], 3, get("/"));
  leader.socket().close();
  origin.release();
  CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 1", 3}});
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("with single_flight false every miss in the fleet fetches, and the entry is still shared") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 2, "defaults: {single_flight: false}"};
  origin.hold();
  auto herd = fleet.start_requests(3, get("/"));
  origin.await_fetches(6);
  origin.release();
  CHECK(herd.read_summaries().size() == 6);
  fleet.await_idle();
  CHECK(fleet.add().get_response(get("/")).cache_status() == Containing{"detail=redis"});
  CHECK(origin.get_fetch_count() == 6);
}

TEST_CASE("with distributed false each replica fetches once, and the entry is still shared") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 3, "single_flight: {wait_timeout: 5m, distributed: false}"};
  origin.hold();
  auto herd = fleet.start_requests(4, get("/"));
  origin.await_fetches(3);
  fleet.await_waiters(9);
  CHECK(redis.keys("*:lease:*").empty());
  origin.release();
  CHECK(herd.read_summaries() ==
        ResponseCounts{{"200 response 1", 4}, {"200 response 2", 4}, {"200 response 3", 4}});
  fleet.await_idle();
  CHECK(fleet.add().get_response(get("/")).cache_status() == Containing{"detail=redis"});
  CHECK(origin.get_fetch_count() == 3);
}

TEST_CASE("replicas reached under different host names share a fetch only with preserve_host false") {
  for (const auto& [preserve, fetches] : {std::pair{"true", 2}, std::pair{"false", 1}}) {
    const Origin origin;
    const Redis redis;
    const auto yaml = origin.yaml(std::string{"preserve_host: "} + preserve) + redis.settings().yaml();
    for (const std::string host : {"Host: one.test", "Host: two.test"}) {
      const Proxy replica{yaml};
      CHECK(replica.get_response(get("/", {host})).status == 200);
      replica.await_idle();
    }
    CHECK(origin.get_fetch_count() == fetches);
  }
}

}  // namespace herdgate::test
