// The headers that a proxy removes, adds and distrusts.
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

Headers forwarding_claims() {
  return {"X-Forwarded-For: 203.0.113.7",   "X-Real-IP: 203.0.113.7",   "Forwarded: for=203.0.113.7",
          "X-Forwarded-Host: claimed.test", "X-Forwarded-Proto: https", "X-Forwarded-Port: 7",
          "X-Forwarded-Prefix: /claimed"};
}

}  // namespace

TEST_CASE("hop-by-hop headers stop at the proxy, which adds itself to Via") {
  const Headers hop{"Connection: X-Hop", "X-Hop: 1", "Keep-Alive: timeout=5", "Proxy-Connection: keep-alive",
                    "Via: 1.1 earlier"};
  const Origin origin{respond_with(hop)};
  const Proxy proxy{origin};
  const auto response = proxy.get_response(get("/", hop.with("TE: gzip").with("Proxy-Authorization: a")));
  const auto seen = origin.get_request(1);
  for (const std::string name : {"X-Hop", "Keep-Alive", "Proxy-Connection", "TE", "Proxy-Authorization"}) {
    CAPTURE(name);
    CHECK_FALSE(seen.headers.has(name));
    CHECK_FALSE(response.headers.has(name));
  }
  CHECK(seen.headers["Via"] == "1.1 earlier, 1.1 herdgate");
}

TEST_CASE("naming a header in Connection cannot put the wrong response in the cache") {
  const Origin origin{echo_header("X-Shop", make_cacheable_headers().with("Vary: X-Shop"))};
  const Proxy proxy{origin};
  CHECK(proxy.fill(get("/", {"X-Shop: north", "Connection: X-Shop"})).body == "[]");
  CHECK(proxy.get_response(get("/", {"X-Shop: north"})).body == "[north]");
}

TEST_CASE("forwarding headers from an untrusted client are replaced, with one warning") {
  const Origin origin{respond_with({})};
  const Proxy proxy{origin, "trusted_proxies: [10.0.0.0/8]"};
  for (int i = 0; i < 3; ++i) proxy.get_response(get("/", forwarding_claims()));
  const auto seen = origin.get_last_request().headers;
  CHECK(seen["X-Forwarded-For"] == "127.0.0.1");
  CHECK(seen["X-Forwarded-Proto"] == "http");
  CHECK(seen["X-Forwarded-Port"] != "7");
  CHECK(seen.text() != Containing{"203.0.113.7"});
  CHECK(seen.text() != Containing{"claimed"});
  REQUIRE(wait_until([&] { return proxy.log() == Containing{"trusted_proxies"}; }));
  CHECK(proxy.count_log_lines("trusted_proxies") == 1);
}

TEST_CASE("forwarding headers from a trusted proxy or a Unix peer are kept") {
  const TempDir files;
  const Origin origin{respond_with({})};
  const Proxy proxy{
      origin, "trusted_proxies: [127.0.0.0/8]\nlisten: ['127.0.0.1:0', 'unix:" + files.path("proxy") + "']"};
  for (int listener = 0; listener < 2; ++listener) {
    Client{proxy.address(listener)}.get_response(get("/", forwarding_claims()));
    const auto seen = origin.get_last_request().headers;
    CHECK(seen["X-Forwarded-For"].starts_with("203.0.113.7"));
    for (const std::string name :
         {"X-Real-IP", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Forwarded-Port", "X-Forwarded-Prefix"}) {
      CHECK(seen[name] == forwarding_claims()[name]);
    }
  }
  CHECK(origin.get_request(1).headers["X-Forwarded-For"] == "203.0.113.7, 127.0.0.1");
}

TEST_CASE("clients at different addresses behind a trusted proxy share a response") {
  const Origin origin{respond_with({})};
  const Proxy proxy{origin, "trusted_proxies: [127.0.0.1]\ndefaults: {ttl: 1m}"};
  for (const std::string address : {"203.0.113.7", "203.0.113.8"}) {
    const Headers headers{"X-Forwarded-For: " + address, "Forwarded: proto=https;for=" + address};
    CHECK(proxy.get_response(get("/", headers)).summary() == "200 response 1");
  }
}

TEST_CASE("Max-Forwards is decremented on OPTIONS and TRACE, which are not forwarded at 0") {
  const Origin origin{echo_header("Max-Forwards", {})};
  const Proxy proxy{origin};
  auto client = proxy.connect();
  CHECK(client.get_response({"OPTIONS", "*", {"Max-Forwards: 0"}}).summary() == "200");
  check_problem(client.get_response({"TRACE", "/", {"Max-Forwards: 0"}}), 405);
  CHECK(origin.get_fetch_count() == 0);
  for (const std::string method : {"OPTIONS", "TRACE"}) {
    CAPTURE(method);
    CHECK(client.get_response({method, "/", {"Max-Forwards: 1"}}).summary() == "200 [0]");
    CHECK(client.get_response({method, "/", {"Max-Forwards: 99999999999999999999"}}).summary() ==
          "200 [2147483646]");
    CHECK(client.get_response({method, "/", {"Max-Forwards: -1"}}).summary() == "200 [-1]");
  }
  for (const std::string method : {"GET", "DELETE"}) {
    CHECK(client.get_response({method, "/", {"Max-Forwards: 0"}}).summary() == "200 [0]");
  }
}

}  // namespace herdgate::test
