#include "support/load.hpp"
#include "support/purge.hpp"
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

std::string make_token_setting(const std::string& token) {
  return "admin: {listen: '127.0.0.1:0', token: '" + token + "'}";
}

}  // namespace

TEST_CASE("100 reloads under load lose no request and no connection") {
  const Origin origin{respond_with_target()};
  std::optional<Redis> redis;
  auto yaml = origin.yaml();
  SUBCASE("alone") {}
  SUBCASE("with Redis") {
    yaml += redis.emplace().settings().yaml();
  }
  Proxy proxy{yaml};
  Load load{proxy, 6};
  for (int round = 1; round <= 100; ++round) {
    proxy.reload(yaml + "routes: [{path: '/miss/*', ttl: " + std::to_string(round) + "s}]");
    load.await_more_responses(12);
  }
  CHECK(load.stop() == ResponseCounts{{"stopped", 6}});
  CHECK(proxy.get_metric("herdgate_reloads_total") == 100);
  CHECK(proxy.count_log_lines("settings reloaded") == 100);
  CHECK(proxy.count_log_lines("needs a restart") == 0);
}

TEST_CASE("a reload keeps a flight, which later requests still join") {
  Origin origin;
  Proxy proxy{origin};
  auto before = start_herd(proxy, origin, 9, get("/"));
  proxy.reload(origin.yaml() + "routes: [{path: /other, ttl: 1m}]");
  auto after = start_waiters(proxy, 9, get("/"));
  origin.release();
  CHECK(before.read_summaries() == ResponseCounts{{"200 response 1", 9}});
  CHECK(after.read_summaries() == ResponseCounts{{"200 response 1", 9}});
  CHECK(proxy.get_response(get("/")).summary() == "200 response 1");
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("a reload keeps the entries of unchanged routes, even moved ones, and drops the others") {
  const Origin origin{respond_with({})};
  Proxy proxy{origin, "routes: [{path: /same, ttl: 1h}, {path: /changed, ttl: 1h}, {path: /gone, ttl: 1h}]"};
  for (const char* target : {"/same", "/changed", "/gone"}) proxy.fill(get(target));
  proxy.reload(origin.yaml() + "routes: [{path: /changed, ttl: 1m}, {path: /same, ttl: 1h}]");
  CHECK(proxy.get_response(get("/same")).summary() == "200 response 1");
  CHECK(proxy.fill(get("/changed")).summary() == "200 response 4");
  CHECK(proxy.get_response(get("/changed")).summary() == "200 response 4");
  CHECK(proxy.get_response(get("/gone")).summary() == "200 response 5");
}

TEST_CASE("no entry outlives a change to who shares it, or escapes a tag that its route has gained") {
  const Origin origin;
  Proxy proxy{origin, "routes: [{path: /tagged}, {path: /shared, share: everyone}]"};
  for (const char* target : {"/tagged", "/shared"}) proxy.fill(get(target));
  proxy.reload(origin.yaml() + "routes: [{path: /tagged, tags: [news]}, {path: /shared}]");
  CHECK(send_purge(proxy, make_tag_purge("news")).status == 200);
  CHECK(proxy.get_response(get("/tagged")).summary() == "200 response 3");
  CHECK(proxy.get_response(get("/shared")).summary() == "200 response 4");
}

TEST_CASE("a new origin applies on an open connection, while a request in progress finishes on the old one") {
  Origin old_origin;
  const Origin new_origin{respond_with_target()};
  Proxy proxy{old_origin};
  auto client = proxy.connect();
  CHECK(client.get_response(get("/stored")).summary() == "200 response 1");
  auto in_progress = start_leader(proxy, old_origin, get("/held"));
  proxy.reload(new_origin.yaml());
  CHECK(client.get_response(get("/stored")).summary() == "200 /stored");
  old_origin.release();
  CHECK(in_progress.read().summary() == "200 response 2");
  CHECK(in_progress.get_response(get("/held")).summary() == "200 /held");
}

TEST_CASE("a reload replaces the admin token, but never with the placeholder") {
  const Origin origin;
  Proxy proxy{origin, make_token_setting("first-secret")};
  proxy.reload(origin.yaml() + make_token_setting("second-secret"));
  proxy.reload(origin.yaml() + make_token_setting("<hidden>"));
  CHECK(send_purge(proxy, purge_all, {"Authorization: Bearer first-secret"}).status == 401);
  CHECK(send_purge(proxy, purge_all, {"Authorization: Bearer <hidden>"}).status == 401);
  CHECK(send_purge(proxy, purge_all, {"Authorization: Bearer second-secret"}).status == 200);
  CHECK(proxy.count_log_lines("placeholder") == 1);
  CHECK(proxy.log() != Containing{"-secret"});
}

TEST_CASE("a reload applies a new lease") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 1, "single_flight: {lease: 1h}"};
  fleet[0].reload(origin.yaml() + redis.settings().yaml() + "single_flight: {lease: 40s}");
  auto leader = start_leader(fleet[0], origin, get("/"));
  CHECK(redis.number({"PTTL", redis.key("*:lease:*")}) <= 40'000);
  origin.release();
  CHECK(leader.read().status == 200);
}

TEST_CASE("a bad file is reported and changes nothing") {
  const Origin origin;
  const Origin unused;
  Proxy proxy{origin};
  proxy.fill(get("/"));
  proxy.reload(unused.yaml() + "defaults: {tll: 5s}");
  proxy.reload(unused.yaml() + "routes: [");
  CHECK(proxy.log() == Containing{"defaults.tll: unknown key"});
  CHECK(proxy.count_log_lines("reload failed") == 2);
  CHECK(proxy.get_metric("herdgate_reloads_total", "failed") == 2);
  CHECK(proxy.get_response(get("/")).summary() == "200 response 1");
  CHECK(proxy.get_response(get("/new")).summary() == "200 response 2");
  CHECK(unused.get_fetch_count() == 0);
}

TEST_CASE("settings that need a restart are logged at each reload, and the others apply") {
  const Origin origin{respond_with({})};
  const Redis redis;
  const TempDir files;
  Proxy proxy{origin};
  const auto yaml = origin.yaml() + redis.settings().yaml() + "listen: unix:" + files.path("socket") +
                    "\nadmin: off\nthreads: 1\ncache: {max_memory: 9MiB, max_object: 1MiB}\n"
                    "log: {format: json}\ndefaults: {ttl: 1m}";
  proxy.reload(yaml);
  proxy.reload(yaml);
  for (const std::string key :
       {"listen", "admin.listen", "threads", "redis", "cache.max_memory", "cache.max_object", "log.format"}) {
    CAPTURE(key);
    CHECK(proxy.count_log_lines(" " + key + " has changed, but needs a restart") == 2);
  }
  proxy.fill(get("/"));
  CHECK(proxy.get_response(get("/")).summary() == "200 response 1");
  CHECK(redis.keys("*").empty());
}

}  // namespace herdgate::test
