// Routes and keys, and how Cache-Status reports them.
#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("Cache-Status reports why a response was not shared") {
  struct Case {
    std::string detail;
    Headers response;
    Headers request;
  };
  for (const auto& row : std::vector<Case>{
           {"set-cookie", make_cacheable_headers().with("Set-Cookie: a=1")},
           {"no-store", {"Cache-Control: no-store"}},
           {"private", {"Cache-Control: private"}},
           {"no-lifetime", {}},
           {"authorization", make_cacheable_headers(), {"Authorization: Bearer a"}},
           {"vary-star", make_cacheable_headers().with("Vary: *")},
           {"event-stream", make_cacheable_headers().with("Content-Type: text/event-stream")},
       }) {
    const Origin origin{respond_with(row.response)};
    const Proxy proxy{origin};
    CHECK(proxy.get_response(get("/", row.request)).cache_status() ==
          "herdgate; fwd=miss; detail=" + row.detail);
  }
}

TEST_CASE("a header that splits a key is named in Cache-Status and once in the log, and no credential is") {
  const Origin origin{respond_with({})};
  const Proxy proxy{origin, "defaults: {ttl: 1m}"};
  const auto from = [](const std::string& shop) {
    return get("/", {"X-Shop: " + shop, "Cookie: id=hunter2"});
  };
  proxy.fill(from("north"));
  for (const std::string shop : {"south", "east", "west"}) {
    CHECK(proxy.fill(from(shop)).cache_status() == "herdgate; fwd=vary-miss; stored; detail=x-shop");
  }
  CHECK(proxy.get_response(from("north")).summary() == "200 response 1");
  REQUIRE(wait_until([&] { return proxy.log() == Containing{"x-shop"}; }));
  CHECK(proxy.count_log_lines("x-shop") == 1);
  CHECK(proxy.count_log_lines("hunter2") == 0);
}

TEST_CASE("headers about one request are not replayed to other clients") {
  const std::vector<std::string> names{"RateLimit", "RateLimit-Policy", "X-RateLimit-Remaining",
                                       "X-Request-Id", "Server-Timing"};
  auto headers = make_cacheable_headers().with("X-Kept: 1");
  for (const auto& name : names) headers.add(name + ": 1");
  Origin origin{respond_with(headers)};
  const Proxy proxy{origin};
  auto leader = start_leader(proxy, origin, get("/"));
  auto waiter = start_waiters(proxy, 1, get("/"));
  origin.release();
  const auto own = leader.read();
  for (const auto& other : {waiter.read_responses().front(), proxy.get_response(get("/"))}) {
    CHECK(other.headers["X-Kept"] == "1");
    for (const auto& name : names) {
      CAPTURE(name);
      CHECK(own.headers.has(name));
      CHECK_FALSE(other.headers.has(name));
    }
  }
}

TEST_CASE("the key holds the target, and the host, scheme and prefix that are sent to the origin") {
  const Origin origin{respond_with({"Cache-Control: public, max-age=60"})};
  const Proxy proxy{origin, "trusted_proxies: [127.0.0.0/8]"};
  const std::vector<Request> requests{
      get("/a"),
      get("/A"),
      get("/a?x=1"),
      get("/a?x=2"),
      get("/b/a"),
      get("/a", {"Host: other.test"}),
      get("/a", {"Host: api.test:81"}),
      get("/a", {"X-Forwarded-Host: other.test"}),
      get("/a", {"X-Forwarded-Proto: https"}),
      get("/a", {"X-Forwarded-Port: 8443"}),
      get("/a", {"X-Forwarded-Prefix: /b"}),
      get("/a", {"Forwarded: host=third.test"}),
  };
  for (int round = 0; round < 2; ++round) {
    int number = 0;
    for (const auto& request : requests) {
      INFO(request.text());
      CHECK(proxy.get_response(request).body == "response " + std::to_string(++number));
    }
  }
}

TEST_CASE("without preserve_host the host is not sent to the origin, and all hosts share a key") {
  const Origin origin;
  const Proxy proxy{origin.yaml("preserve_host: false")};
  proxy.get_response(get("/", {"Host: one.test"}));
  CHECK(proxy.get_response(get("/", {"Host: two.test"})).summary() == "200 response 1");
  CHECK(origin.get_request(1).headers["Host"] == origin.address());
  CHECK(origin.get_request(1).headers.text() != Containing{"one.test"});
}

TEST_CASE("a ttl covers the paths that its route matches, unless origins may read them differently") {
  const Origin origin{respond_with({})};
  const Proxy proxy{origin, "routes: [{path: /trending, ttl: 1m}, {path: '/accounts/{id}/*', ttl: 1m}]"};
  const auto count_fetches_for_two = [&](const std::string& target) {
    const int before = origin.get_fetch_count();
    proxy.get_response(get(target));
    CHECK(origin.get_last_request().target == target);
    proxy.get_response(get(target));
    return origin.get_fetch_count() - before;
  };
  for (const std::string target :
       {"/trending", "/trending?a=/../;", "/tr%65nding", "/accounts/7", "/accounts/7/a/b"}) {
    CAPTURE(target);
    CHECK(count_fetches_for_two(target) == 1);
  }
  for (const std::string target :
       {"/other", "/accounts", "/trending/more", "/Trending", "/trending/", "/accounts/7/../8",
        "/accounts/7/./a", "/accounts/7/%2e%2E/8", "/accounts/7%2F8", "/accounts/7%2f8", "/accounts/7//a",
        "/accounts/7;v=1"}) {
    CAPTURE(target);
    CHECK(count_fetches_for_two(target) == 2);
  }
}

TEST_CASE("a path that almost matches a route does not fall to the default ttl") {
  const Origin origin{respond_with({})};
  const Proxy proxy{origin, "defaults: {ttl: 1m}\nroutes: [{path: /me, cache: false}]"};
  for (const std::string target : {"/me", "/Me", "/me/", "//me", "/x/../me", "/me;a"}) {
    CAPTURE(target);
    CHECK(proxy.get_response(get(target)).body != proxy.get_response(get(target)).body);
  }
}

TEST_CASE("the first route that matches chooses the origin and the label in metrics") {
  const Origin first;
  const Origin second{respond_with(make_cacheable_headers(), 203)};
  const auto to_second = "origin: '" + second.url() + "'";
  const Proxy proxy{first, "routes:\n- {path: /v2/old, name: legacy}\n- {path: /v2/*, " + to_second +
                               "}\n- {host: shop.test, name: shop, " + to_second + "}"};
  CHECK(proxy.get_response(get("/v2/old")).status == 200);
  CHECK(proxy.get_response(get("/v2/new")).status == 203);
  CHECK(proxy.get_response(get("/", {"Host: SHOP.test"})).status == 203);
  CHECK(proxy.get_response(get("/")).status == 200);
  for (const std::string route : {"legacy", "/v2/*", "shop", "default"}) {
    CAPTURE(route);
    CHECK(wait_until(
        [&] { return proxy.get_metric("herdgate_requests_total", "route=\"" + route + "\"") == 1; }));
  }
}

TEST_CASE("a route with cache false is only proxied") {
  Origin origin;
  const Proxy proxy{origin, "routes: [{path: /, cache: false}]"};
  origin.hold();
  auto herd = proxy.start_requests(5, get("/", {"Range: bytes=0-1"}));
  origin.await_fetches(5);
  origin.release();
  CHECK(herd.read_summaries().size() == 5);
  CHECK(origin.get_request(1).headers["Range"] == "bytes=0-1");
  CHECK(proxy.get_response(get("/")).cache_status() == "herdgate; fwd=bypass");
  CHECK(origin.get_fetch_count() == 6);
}

}  // namespace herdgate::test
