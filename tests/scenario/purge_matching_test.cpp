// Purges must match equivalent URLs, and a purged response must not be restored.
#include "support/purge.hpp"
#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {

TEST_CASE("a purge matches its URL however either is encoded") {
  TestDeployment deployment{1, "trusted_proxies: [127.0.0.1]"};
  const std::vector<std::pair<Request, std::string>> rows{
      {get("/a", {"Host: ex.com."}), make_url_purge("http://ex.com/a")},
      {get("/b", {"Forwarded: for=x;host=\"Shop.test\""}), make_url_purge("https://shop.test/b")},
      {get("/c", {"X-Forwarded-Prefix: /api/"}), make_url_purge("/api/c")},
      {get("/d", {"X-Forwarded-Prefix: /api"}), make_prefix_purge("/api/d")},
      {get("/e?q=a+b"), make_url_purge("/e?q=a%20b")},
      {get("/f"), make_url_purge("/F/")},
      {get("/g/"), make_url_purge("/x/..//g")},
      {get("/h"), make_tag_purge("blue,red")},
  };
  for (const auto& [request, json] : rows) {
    CAPTURE(json);
    deployment.prime(request, make_cacheable_headers().with("Cache-Tag: red"));
    deployment.purge(0, json);
    CHECK(deployment.get_response(0, request).summary() == "200 new");
  }
}

TEST_CASE("a purge matches a rewritten query though its URL does not match the route") {
  TestDeployment deployment{
      1, "trusted_proxies: [127.0.0.1]\nroutes: [{path: /items, key: {sort_query: true}}]"};
  const std::vector<std::pair<Request, std::string>> rows{
      {get("/items?b=1&a=1", {"X-Forwarded-Prefix: /api"}), make_url_purge("/api/items?b=1&a=1")},
      {get("/items?b=2&a=2"), make_url_purge("/items/?b=2&a=2")},
  };
  for (const auto& [request, json] : rows) {
    CAPTURE(json);
    deployment.prime(request, make_cacheable_headers());
    deployment.purge(0, json);
    CHECK(deployment.get_response(0, request).summary() == "200 new");
  }
}

TEST_CASE("a write reaches replicas that a balancer addresses by other host names") {
  for (const std::string forwarded : {"X-Forwarded-Host: Shop.test", "Forwarded: host=shop.test"}) {
    CAPTURE(forwarded);
    TestDeployment deployment{3, "trusted_proxies: [127.0.0.1]"};
    const std::vector<Request> reads{get("/a", {"Host: one", forwarded}),
                                     get("/b", {"Host: one", forwarded})};
    for (const auto& read : reads) deployment.prime(read, make_cacheable_headers());
    deployment.set_response(
        {200, make_cacheable_headers().with("Content-Location: https://shop.test/b"), "new"});
    deployment.run_and_await_purge([&] {
      CHECK(deployment.get_response(1, {"PUT", "/a", {"Host: two", forwarded}, "x"}).status == 200);
    });
    for (const auto& read : reads) CHECK(deployment.get_response(0, read).summary() == "200 new");
  }
}

TEST_CASE("a write's Location on its forwarded host is purged where no host is sent to the origin") {
  TestDeployment deployment{1, "trusted_proxies: [127.0.0.1]\ndefaults: {origin: {preserve_host: false}}"};
  deployment.prime(get("/b"), make_cacheable_headers(),
                   {200, make_cacheable_headers().with("Location: https://shop.test/b"), "new"});
  CHECK(deployment.get_response(0, {"PUT", "/a", {"X-Forwarded-Host: shop.test"}, "x"}).status == 200);
  CHECK(deployment.get_response(0, get("/b")).summary() == "200 new");
}

TEST_CASE("a forwarded prefix that is no path changes nothing about purges") {
  const Origin origin{respond_with(make_cacheable_headers())};
  const Proxy proxy{origin.yaml() + "trusted_proxies: [127.0.0.1]\n"};
  for (const std::string prefix : {"?", "?a=b", "api", ""}) {
    CAPTURE(prefix);
    const auto request = get("/a", {"X-Forwarded-Prefix: " + prefix});
    const auto stored = proxy.fill(request).summary();
    CHECK(send_purge(proxy, make_url_purge("/other")).status == 200);
    CHECK(proxy.get_response(request).summary() == stored);
    CHECK(send_purge(proxy, make_url_purge("/a")).status == 200);
    CHECK(proxy.fill(request).summary() != stored);
  }
  CHECK(origin.get_fetch_count() == 8);
}

TEST_CASE("a retry does not revalidate an entry that was purged while it waited") {
  Origin origin{switch_handler_after(
      1, respond_with(make_expired_headers().with("ETag: \"same\"")),
      switch_handler_after(2, respond_with({}, 503), respond_with(make_cacheable_headers())))};
  const Proxy proxy{origin};
  proxy.fill(get("/"));
  auto herd = start_herd(proxy, origin, 2, get("/"));
  CHECK(send_purge(proxy, make_url_purge("/")).status == 200);
  origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"503 response 2", 1}, {"200 response 3", 1}});
  CHECK_FALSE(origin.get_request(3).headers.has("If-None-Match"));
}

TEST_CASE("a soft purge starts the stale window") {
  TestDeployment deployment{1};
  deployment.prime(get("/"), {"Cache-Control: max-age=3600, stale-if-error=3"}, {503, {}, "down"});
  deployment.purge(0, make_soft(make_url_purge("/")));
  check_stale(deployment.get_response(0, get("/")), "stale-if-error");
  sleep_past_ttl(3s);
  CHECK(deployment.get_response(0, get("/")).summary() == "503 down");
}

TEST_CASE("a snapshot does not restore a purged response, even to a fleet that has all restarted") {
  Origin origin;
  Redis redis;
  {
    const Fleet fleet{origin, redis, 1};
    fleet.fill(0, get("/"));
    redis.call({"SAVE"});
    CHECK(send_purge(fleet.replicas().front(), make_url_purge("/")).status == 200);
  }
  redis.stop();
  redis.start();
  REQUIRE(redis.keys("*:entry:*").size() == 1);
  CHECK(Fleet{origin, redis, 1}.fill(0, get("/")).summary() == "200 response 2");
}

}  // namespace herdgate::test
