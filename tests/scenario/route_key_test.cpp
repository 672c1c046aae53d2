// The `key` and `methods` settings, and the URLs that a write purges.
#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {
namespace {

Request with_body(const std::string& method, const std::string& target, const std::string& body,
                  const std::string& type = "application/json") {
  return {method, target, {"Content-Type: " + type}, body};
}

constexpr const char* body_reads = "routes: [{path: /search/*, methods: [POST, QUERY]}]";

}  // namespace

TEST_CASE("a route's settings decide which two reads share a response") {
  struct Case {
    Request first;
    Request second;
    bool shared;
    Headers response = make_cacheable_headers();
  };
  const Headers is_public{"Cache-Control: public, max-age=60"};
  const std::vector<Case> rows{
      {get("/headers/1", {"X-Shop: a"}), get("/headers/1", {"x-shop: a"}), true, is_public},
      {get("/headers/2", {"X-Shop: a"}), get("/headers/2", {"X-Shop: b"}), false, is_public},
      {get("/headers/3", {"X-Shop: a"}), get("/headers/3"), false, is_public},
      {get("/ignore/1", {"X-Build: 1"}), get("/ignore/1", {"X-Build: 2"}), true, {}},
      {get("/ignore/2", {"X-Shop: a"}), get("/ignore/2", {"X-Shop: b"}), false, {}},
      {get("/ignore/3", {"X-Build: 1"}), get("/ignore/3", {"X-Build: 2"}), false, {"Vary: X-Build"}},
      {get("/credentials/1", {"X-Pass: a"}), get("/credentials/1", {"X-Pass: a"}), true},
      {get("/credentials/2", {"X-Pass: a"}), get("/credentials/2", {"X-Pass: b"}), false},
      {get("/cookies/1", {"Cookie: lang=en; ga=1"}), get("/cookies/1", {"Cookie: ga=2; lang=en"}), true},
      {get("/cookies/2", {"Cookie: lang=en"}), get("/cookies/2", {"Cookie: lang=fr"}), false},
      {get("/cookies/3", {"Cookie: ga=1"}), get("/cookies/3"), true},
      {get("/all/1", {"Cookie: lang=en; id=1"}), get("/all/1", {"Cookie: lang=en; id=2"}), true},
      {get("/all/2", {"Cookie: lang=en"}), get("/all/2", {"Cookie: lang=fr"}), false},
      {get("/query/1?a=1&utm_source=x"), get("/query/1?utm_term=y&a=1"), true},
      {get("/query/2?utm_source=x"), get("/query/2"), true},
      {get("/query/3?a=1&b=2"), get("/query/3?b=2&a=1"), true},
      {get("/query/4?a=1&a=2"), get("/query/4?a=2&a=1"), false},
      {get("/query/5?xutm_a=1"), get("/query/5?xutm_a=2"), false},
      {get("/plain?a=1&b=2"), get("/plain?b=2&a=1"), false},
      {get("/vary", {"X-A: 1, 2"}), get("/vary", {"X-A: 1", "X-A: 2"}), true,
       make_cacheable_headers().with("Vary: x-a")},
      {with_body("POST", "/search/1", "a"), with_body("POST", "/search/1", "a"), true},
      {with_body("QUERY", "/search/2", "a"), with_body("QUERY", "/search/2", "a"), true},
      {with_body("POST", "/search/3", "a"), with_body("POST", "/search/3", "b"), false},
      {with_body("POST", "/search/4", "a"), with_body("POST", "/search/4", "a", "text/plain"), false},
      {with_body("POST", "/search/5", "a"), with_body("QUERY", "/search/5", "a"), false},
      {{"POST", "/search/6"}, get("/search/6"), false},
      {{"POST", "/search/7", {}, "a"}, {"POST", "/search/7", {"Transfer-Encoding: chunked"}, "a"}, true},
      {{"POST", "/search/8", {"Cookie: id=1"}, "a"}, {"POST", "/search/8", {"Cookie: id=2"}, "a"}, false},
      {with_body("POST", "/write", "a"), with_body("POST", "/write", "a"), false},
  };
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas, R"(routes:
  - {path: /headers/*, key: {headers: [X-Shop]}}
  - {path: /ignore/*, ttl: 1m, key: {ignore_headers: [X-Build]}}
  - {path: /credentials/*, key: {credentials: [X-Pass]}}
  - {path: /cookies/*, key: {cookies: [lang]}}
  - {path: /all/*, share: everyone, key: {cookies: [lang]}}
  - {path: /query/*, key: {ignore_query: ['utm_*'], sort_query: true}}
  - {path: /search/*, methods: [POST, QUERY]})"};
    for (const auto& row : rows) {
      INFO(replicas, " replicas\n", row.first.text(), "\n", row.second.text());
      deployment.prime(row.first, row.response);
      CHECK(deployment.get_response(1, row.second).summary() == (row.shared ? "200 old" : "200 new"));
      CHECK(deployment.count_new_fetches() == (row.shared ? 0 : 1));
    }
  }
}

TEST_CASE("what the key leaves out never reaches the origin in a read, and stays in a write") {
  for (const std::string share : {"auto", "everyone"}) {
    CAPTURE(share);
    TestDeployment deployment{
        1, "defaults: {share: " + share + ", key: {cookies: [lang], ignore_query: ['utm_*']}}"};
    auto request = get("/?utm_source=x&a=1", {"Cookie: id=1; lang=en; language=fr"});
    deployment.get_response(0, request);
    CHECK(deployment.origin().get_request(1).target == "/?a=1");
    CHECK(deployment.origin().get_request(1).headers["Cookie"] == "lang=en");
    request.method = "POST";
    deployment.get_response(0, request);
    CHECK(deployment.origin().get_request(2).target == request.target);
    CHECK(deployment.origin().get_request(2).headers["Cookie"] == request.headers["Cookie"]);
  }
}

TEST_CASE("key.version separates two releases' entries in one Redis") {
  const Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 2, "defaults: {key: {version: v1}}"};
  fleet.add(redis.settings(), "defaults: {key: {version: v2}}");
  CHECK(fleet.fill(0, get("/")).summary() == "200 response 1");
  CHECK(fleet.fill(2, get("/")).summary() == "200 response 2");
  CHECK(fleet.fill(1, get("/")).summary() == "200 response 1");
  CHECK(origin.get_fetch_count() == 2);
}

TEST_CASE("two routes with different origins keep separate entries for one target") {
  const Origin shop;
  const Origin bank{echo_header("Host", make_cacheable_headers())};
  const Redis redis;
  const Fleet fleet{shop, redis, 2, "routes:\n  - host: bank.test\n    path: /*\n    " + bank.yaml()};
  for (const int index : {0, 1, 0}) {
    CHECK(fleet.fill(index, get("/a")).summary() == "200 response 1");
    CHECK(fleet.fill(index, get("/a", {"Host: bank.test"})).summary() == "200 [bank.test]");
  }
  CHECK(shop.get_fetch_count() == 1);
  CHECK(bank.get_fetch_count() == 1);
}

TEST_CASE("herds that post two bodies to a read route cost one fetch each") {
  Origin origin{[](Fetch& fetch) {
    fetch.respond({200, make_cacheable_headers(), fetch.request.method + fetch.request.body});
  }};
  const Redis redis;
  const Fleet fleet{origin, redis, 3, body_reads};
  origin.hold();
  auto first = fleet.start_requests(3, with_body("POST", "/search/a", "[1]"));
  auto second = fleet.start_requests(3, with_body("POST", "/search/a", "[2]"));
  origin.await_fetches(2);
  fleet.await_waiters(16);
  origin.release();
  CHECK(first.read_summaries() == ResponseCounts{{"200 POST[1]", 9}});
  CHECK(second.read_summaries() == ResponseCounts{{"200 POST[2]", 9}});
  CHECK(origin.get_fetch_count() == 2);
}

TEST_CASE("a read's body past max_key_body is passed on whole and uncached, and no read purges") {
  for (const auto& [limits, max_bytes] :
       std::vector<std::pair<std::string, std::size_t>>{{"", mib}, {"\nlimits: {max_key_body: 1KiB}", kib}}) {
    TestDeployment deployment{1, body_reads + limits};
    for (const auto& framing : {Headers{}, Headers{"Transfer-Encoding: chunked"}}) {
      for (const auto size : {max_bytes, max_bytes + 1, 2 * max_bytes}) {
        INFO(size, " bytes ", limits, " ", framing.text());
        const Request request{"POST", make_unique_target("/search"), framing, make_pattern_bytes(size)};
        deployment.prime(get(request.target), make_cacheable_headers());
        for (int i = 0; i < 2; ++i) CHECK(deployment.get_response(0, request).summary() == "200 new");
        CHECK((deployment.origin().get_last_request().body == request.body));
        CHECK(deployment.get_response(0, get(request.target)).summary() == "200 old");
        CHECK(deployment.count_new_fetches() == (size > max_bytes ? 2 : 1));
      }
    }
  }
}

TEST_CASE("a write purges its URL as reads spell it, and its response's locations on the same host") {
  struct Case {
    std::string read;
    std::string written;
    Response response;
    bool purged = true;
  };
  const std::vector<Case> rows{
      {"/a?x=1&y=2", "/a?y=2&utm_source=s&x=1", {204}},
      {"/b?utm_source=s", "/b", {204}},
      {"/c", "/new", {201, {"Location: /c"}}},
      {"/d", "/new", {303, {"Location: http://api.test/d"}}},
      {"/e", "/new", {200, {"Content-Location: /e"}}},
      {"/f/7", "/f/new", {201, {"Location: 7"}}},
      {"/g", "/f/new", {200, {"Content-Location: ../g#top"}}},
      {"/h?x=1&y=2", "/new", {201, {"Location: /h?y=2&x=1&utm_source=s"}}},
      {"/i", "/new", {201, {"Location: http://other.test/i"}}, false},
      {"/j", "/new", {409, {"Location: /j"}}, false},
      {"/k", "/new", {201, {"Location: http://[/k"}}, false},
  };
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas, "defaults: {key: {ignore_query: ['utm_*'], sort_query: true}}"};
    for (const auto& row : rows) {
      INFO(replicas, " replicas, ", row.read);
      deployment.prime(get(row.read), make_cacheable_headers(), row.response);
      CHECK(deployment.get_response(1, {"POST", row.written}).status == row.response.status);
      deployment.set_response(TestDeployment::make_renewed_response());
      const std::string expected = row.purged ? "200 new" : "200 old";
      REQUIRE(deployment.get_response(1, get(row.read)).summary() == expected);
      CHECK(wait_until([&] { return deployment.get_response(0, get(row.read)).summary() == expected; }));
      CHECK(deployment.count_new_fetches() == (row.purged ? 2 : 1));
    }
  }
}

TEST_CASE("an origin can clear a cookie that was withheld from it, but not replace it") {
  const Origin origin{
      respond_with({"Set-Cookie: sid=new; Path=/", "Set-Cookie: currency=eur", "Set-Cookie: a=; Path=/"})};
  for (const std::string setting : {"share: everyone", "key: {cookies: [currency]}"}) {
    CAPTURE(setting);
    const Proxy proxy{origin, "defaults: {ttl: 1m, " + setting + "}"};
    const std::string cookies =
        setting == "share: everyone" ? "Cookie: a=1; sid=ann" : "Cookie: sid=ann; currency=usd";
    // The second is passed on for its condition.
    for (const auto& headers : {Headers{cookies}, Headers{cookies, "If-None-Match: \"a\""}}) {
      const auto set = proxy.fill(get("/", headers)).headers.text();
      CHECK(set != Containing{"sid="});
      CHECK(set == Containing{"currency=eur"});
      CHECK(set == Containing{"a=;"});
    }
    CHECK(proxy.fill(get("/")).headers.text() == Containing{"sid=new"});
  }
}

TEST_CASE("brackets in ignore_query are a part of the name") {
  const Origin origin;
  const Proxy proxy{origin, "defaults: {key: {ignore_query: ['track[src]', 'utm[*]']}}"};
  proxy.fill(get("/?track[src]=1&tracks=2&utm%5Bid%5D=3"));
  CHECK(origin.get_request(1).target == "/?tracks=2");
}

}  // namespace herdgate::test
