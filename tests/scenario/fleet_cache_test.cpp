// The shared cache, and which data is sent to Redis.
#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("a cold replica is filled from Redis with the complete response and its true age") {
  const auto body = make_pattern_bytes(2 * mib);
  const Origin origin{[&](Fetch& fetch) {
    fetch.respond(
        {200, {"Cache-Control: max-age=600", "Age: 100", "ETag: \"v1\"", "X-A: 1", "X-A: 2"}, body});
  }};
  const Redis redis;
  Fleet fleet{origin, redis, 1};
  const auto start = std::chrono::steady_clock::now();
  fleet.fill(0, get("/"));
  sleep_past_ttl(1s);
  const auto& cold = fleet.add();
  const auto response = cold.get_response(get("/"));
  const long age = std::stol(response.headers["Age"]);
  CHECK(age >= 101);
  CHECK(age <= 101 + (std::chrono::steady_clock::now() - start) / 1s);
  CHECK(response.cache_status().starts_with("herdgate; hit; ttl=4"));
  CHECK(response.cache_status().ends_with("; detail=redis"));
  CHECK(response.headers["X-A"] == "1, 2");
  CHECK((response.body == body));

  cold.await_idle();
  CHECK(cold.get_response(get("/")).cache_status() != Containing{"redis"});
  CHECK(fleet.add().get_response(get("/", {"If-None-Match: \"v1\""})).status == 304);
  CHECK(fleet.add().get_response(get("/", {"Range: bytes=5-9"})).summary() == "206 " + body.substr(5, 5));
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("an entry taken from Redis expires when the original does") {
  const Origin origin{respond_with({"Cache-Control: max-age=4"})};
  const Redis redis;
  const Fleet fleet{origin, redis, 2, "defaults: {early_refresh: false}"};
  fleet.fill(0, get("/"));
  sleep_past_ttl(1200ms);
  CHECK(fleet.fill(1, get("/")).summary() == "200 response 1");
  sleep_past_ttl(2700ms);
  CHECK(fleet.fill(1, get("/")).summary() == "200 response 2");
}

TEST_CASE("entries that slow clients take from Redis count in max_memory") {
  const auto body = make_pattern_bytes(12 * mib);
  const Origin origin{[&](Fetch& fetch) { fetch.respond({200, make_cacheable_headers(), body}); }};
  const Redis redis;
  Fleet fleet{origin, redis, 1, "cache: {max_object: 13MiB}"};
  for (int key = 0; key < 5; ++key) fleet.fill(0, get("/" + std::to_string(key)));
  const Proxy& small = fleet.add(redis.settings(), "cache: {max_memory: 26MiB, max_object: 13MiB}");
  std::vector<std::pair<Client, Response>> clients;
  for (int key = 0; key < 5; ++key) {
    auto client = small.send(get("/" + std::to_string(key)));
    auto head = client.read_head();
    clients.emplace_back(std::move(client), std::move(head));
  }
  // By the third, the first two are evicted but still being sent.
  CHECK(origin.get_fetch_count() == 5 + 2);
  for (auto& [client, head] : clients) CHECK((client.finish(head).body == body));
}

TEST_CASE("entries queued for a slow Redis are bounded") {
  const auto body = make_pattern_bytes(mib);
  Origin origin{[&](Fetch& fetch) { fetch.respond({200, make_cacheable_headers(), body}); }};
  Redis redis;
  Fleet fleet{origin, RedisSettings{.url = redis.url(), .timeout = "1m"}, 1, "cache: {max_memory: 64MiB}"};
  std::vector<Client> leaders;
  leaders.reserve(12);
  for (int key = 0; key < 12; ++key)
    leaders.push_back(start_leader(fleet[0], origin, get("/" + std::to_string(key))));
  redis.freeze();
  origin.release();
  for (Client& leader : leaders) CHECK((leader.read().body == body));
  fleet[0].await_metric("herdgate_flights", 0);
  redis.thaw();
  fleet.await_idle();
  CHECK(redis.keys("*:entry:*").size() == 8);
  CHECK(redis.keys("*:lease:*").empty());
  CHECK(fleet.get_metric("herdgate_redis_failures_total") == 0);
}

TEST_CASE("an uncontended fetch costs one call before it and one after, and hits cost none") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 1};
  fleet.fill(0, get("/loads-the-scripts"));
  Monitor monitor{redis};
  auto herd = start_herd(fleet, origin, 30, get("/"));
  const auto before = monitor.calls();
  REQUIRE(before.size() == 1);
  CHECK(before.front() == Containing{"\"EVAL"});

  origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"200 response 2", 30}});
  fleet.await_idle();
  CHECK(monitor.calls().size() == 1);

  CHECK(fleet.start_requests(50, get("/")).read_summaries() == ResponseCounts{{"200 response 2", 50}});
  CHECK(monitor.calls().empty());
}

TEST_CASE("no cookie, token, target or selected value shows in Redis's MONITOR") {
  for (const auto& [status, headers] : std::vector<std::pair<int, Headers>>{
           {200, make_cacheable_headers().with("Vary: X-Shop")},
           {200, {"Cache-Control: private, max-age=60"}},
           {200, {"Cache-Control: no-store"}},
           {200, make_cacheable_headers().with("Set-Cookie: id=secret-new")},
           {503, {"Set-Cookie: id=secret-new", "Retry-After: 1"}},
       }) {
    INFO(headers.text());
    Origin origin{respond_with(headers, status)};
    const Redis redis;
    const Fleet fleet{origin, redis, 2, "defaults: {share: per_user}"};
    Monitor monitor{redis};
    auto herd = start_herd(
        fleet, origin, 2,
        get("/?token=secret-query", {"Cookie: id=secret-cookie", "Authorization: Bearer secret-token",
                                     "X-Api-Key: secret-key", "X-Shop: secret-shop"}));
    origin.release();
    for (const auto& response : herd.read_responses()) CHECK(response.status == status);
    fleet.await_idle();
    std::string seen;
    for (const auto& line : monitor.lines()) seen.append(line).append("\n");
    CHECK(seen == Containing{":lease:"});
    CHECK(seen != Containing{"secret-"});
  }
}

TEST_CASE("every key is in the namespace, and has a TTL unless it is the purge log") {
  for (const auto& handler :
       {respond_with(make_cacheable_headers().with("Vary: X-Shop")), respond_with({"Cache-Control: private"}),
        respond_with({}), respond_with({}, 500)}) {
    Origin origin{handler};
    const Redis redis;
    const Fleet fleet{origin, redis, 2, "defaults: {ttl: 0s}"};
    const auto check_keys = [&] {
      for (const auto& key : redis.keys("*")) {
        CAPTURE(key);
        CHECK(key.starts_with("herdgate:shop:{"));
        if (key != Containing{"{log}"}) CHECK(redis.number({"PTTL", key}) != -1);
      }
    };
    auto herd = start_herd(fleet, origin, 2, get("/"));
    check_keys();
    origin.release();
    herd.read_responses();
    fleet.await_idle();
    check_keys();
  }
}

TEST_CASE("two namespaces on one Redis share neither leases, entries nor purges") {
  Origin origin;
  const Redis redis;
  Fleet shop{origin, redis, 1};
  Fleet bank{origin, RedisSettings{.url = redis.url(), .name = "bank"}, 1};
  auto first = start_leader(shop[0], origin, get("/"));
  auto second = start_leader(bank[0], origin, get("/"));
  origin.release();
  CHECK(first.read().summary() == "200 response 1");
  CHECK(second.read().summary() == "200 response 2");
  shop.await_idle();
  bank.await_idle();
  CHECK(shop.add().get_response(get("/")).summary() == "200 response 1");

  shop.fill(0, {.method = "POST"});
  CHECK(bank[0].get_response(get("/")).summary() == "200 response 2");
  CHECK(bank.add().get_response(get("/")).summary() == "200 response 2");
  CHECK(origin.get_fetch_count() == 3);
}

TEST_CASE("a write through one replica drops its URL on every replica and in Redis, and nothing else") {
  const Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 3};
  for (int i = 0; i < 3; ++i) {
    CHECK(fleet.fill(i, get("/a")).summary() == "200 response 1");
    CHECK(fleet.fill(i, get("/b")).summary() == "200 response 2");
  }
  fleet.fill(0, {.method = "PUT", .target = "/a"});
  CHECK(fleet.add().get_response(get("/a")).summary() == "200 response 4");
  CHECK(fleet[0].get_response(get("/a")).summary() == "200 response 4");
  CHECK(wait_until([&] {
    return fleet.start_requests(1, get("/a")).read_summaries() == ResponseCounts{{"200 response 4", 4}};
  }));
  CHECK(fleet.start_requests(1, get("/b")).read_summaries() == ResponseCounts{{"200 response 2", 4}});
  CHECK(origin.get_fetch_count() == 4);
}

}  // namespace herdgate::test
