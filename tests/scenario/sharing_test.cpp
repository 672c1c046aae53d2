// Who may receive a response. Every row is tried twice: as a hit, and as a waiter.
#include "scenario/sharing_pairs.hpp"

namespace herdgate::test {
namespace {

std::vector<std::string> credential_names() {
  return {"Authorization",
          "cookie",
          "X-API-KEY",
          "apikey",
          "X-Auth",
          "X-Token",
          "X-Secret",
          "X-Session",
          "X-Jwt",
          "X-Amzn-Oidc-Data",
          "X-Forwarded-Client-Cert",
          "Signature",
          "X-User-Id",
          "X-Email",
          "X-Hasura-Role",
          "X-Principal",
          "X-Account",
          "X-Tenant",
          "X-Customer-Id",
          "X-Consumer-Id",
          "X-Client-Id",
          "X-Password",
          "X-Amz-Credential",
          "X-Org-Id",
          "Remote-Groups",
          "CF-Access-Client-Id",
          "X-Datadog-User"};
}

std::vector<std::string> unkeyed_names() {
  return {"User-Agent",
          "Cache-Control",
          "Pragma",
          "Via",
          "Priority",
          "Referer",
          "Sec-Fetch-Mode",
          "Sec-CH-UA-Mobile",
          "DNT",
          "Sec-GPC",
          "Upgrade-Insecure-Requests",
          "X-Forwarded-For",
          "X-Original-Forwarded-For",
          "X-Real-IP",
          "CF-Connecting-IP",
          "True-Client-IP",
          "CF-Ray",
          "CDN-Loop",
          "X-Request-Start",
          "x-request-id",
          "Request-Id",
          "X-Correlation-Id",
          "traceparent",
          "tracestate",
          "baggage",
          "b3",
          "X-B3-SpanId",
          "uber-trace-id",
          "sentry-trace",
          "X-Datadog-Trace-Id",
          "newrelic",
          "X-NewRelic-Id",
          "X-Amzn-Trace-Id",
          "X-Cloud-Trace-Context",
          "X-Client-Trace-Id",
          "X-Envoy-Attempt-Count",
          "X-Envoy-Expected-Rq-Timeout-Ms",
          "X-Envoy-External-Address",
          "X-Envoy-Decorator-Operation",
          "X-Envoy-Force-Trace",
          "X-Envoy-Peer-Metadata-Id"};
}

}  // namespace

TEST_CASE("some responses are never shared, whatever the route's settings") {
  for (const std::string defaults : {"", "ttl: 1m", "ttl: 1m, share: per_user", "ttl: 1m, share: everyone"}) {
    check_pairs(defaults, Sharing::separate,
                {
                    {{"Cache-Control: no-store, max-age=60"}},
                    {{"Cache-Control: max-age=60", "cache-control: NO-STORE"}},
                    {{"Cache-Control: private, max-age=60"}},
                    {{"Cache-Control: public, max-age=60", "Vary: Accept, *"}},
                    {{"Cache-Control: public, max-age=60", "Set-Cookie: a=1"}},
                    {{"Cache-Control: public, max-age=60", "Content-Type: text/event-stream; charset=utf-8"}},
                    {{"Cache-Control: no-cache"}},
                    {{"Cache-Control: max-age=0"}},
                });
  }
}

TEST_CASE("every credential separates responses that the origin has not called public") {
  check_pairs("", Sharing::separate, differing_in(credential_names(), make_cacheable_headers()));
  check_pairs("ttl: 1m", Sharing::separate, differing_in(credential_names(), {}));
}

TEST_CASE("public and s-maxage responses are shared whatever the credentials") {
  for (const std::string header : {"Cache-Control: public, max-age=60", "Cache-Control: s-maxage=60"}) {
    check_pairs("", Sharing::shared,
                differing_in({"Authorization", "Cookie", "X-Api-Key", "X-Shop"}, {header}));
  }
}

TEST_CASE("under the origin's lifetime an unknown header does not separate anonymous requests") {
  check_pairs("ttl: 1m", Sharing::shared,
              differing_in({"X-Shop", "Accept", "User-Agent"}, make_cacheable_headers()));
  check_pairs("", Sharing::shared, {{make_cacheable_headers(), {"Cookie: a=1"}, {"Cookie: a=1"}}});
}

TEST_CASE("under a ttl every header that is not unkeyed separates responses") {
  const std::vector<std::string> names{"X-Shop",
                                       "Accept",
                                       "Accept-Language",
                                       "Origin",
                                       "CF-IPCountry",
                                       "X-Forwarded-Region",
                                       "X-Envoy-Original-Path"};
  check_pairs("ttl: 1m", Sharing::separate, differing_in(names, {}));
  check_pairs("ttl: 1m", Sharing::separate,
              {
                  {{"Cache-Control: public"}, {"Cookie: a=1"}, {"Cookie: a=2"}},
                  {{}, {"X-A: 1", "X-B: 2"}, {"X-A: 2", "X-B: 1"}},
                  {{}, {"X-A: 1", "X-A: 2"}, {"X-A: 1"}},
                  {{}, {"X-A:"}, {}},
              });
  check_pairs("ttl: 1m", Sharing::shared, {{{}, {"X-A: 1", "X-B: 2"}, {"x-b: 2", "x-a: 1"}}});
}

TEST_CASE("under a ttl unkeyed headers do not separate responses") {
  check_pairs("ttl: 1m", Sharing::shared, differing_in(unkeyed_names(), {}));
}

TEST_CASE("Vary separates responses even where nothing else would") {
  const Headers response{"Cache-Control: public, max-age=60", "Vary: user-agent, X-Shop", "Vary: Cookie"};
  check_pairs("", Sharing::separate, differing_in({"User-Agent", "X-Shop", "Cookie"}, response));
  check_pairs("ttl: 1m", Sharing::separate, differing_in({"Referer"}, {"Vary: Referer"}));
}

TEST_CASE("negotiation headers are compared after normalising") {
  const Headers gzipped{"Content-Encoding: gzip"};
  check_pairs("ttl: 1m", Sharing::shared,
              {
                  {{}, {"Accept: */*"}, {}},
                  {{}, {}, {"Accept-Language: *"}},
                  {{}, {"Accept-Encoding: gzip"}, {}},
                  {{}, {}, {"Accept-Encoding: br"}},
                  {gzipped, {"Accept-Encoding: gzip, br"}, {"Accept-Encoding: br,gzip"}},
              });
  check_pairs("ttl: 1m", Sharing::separate,
              {
                  {gzipped, {"Accept-Encoding: gzip"}, {}},
                  {gzipped, {"Accept-Encoding: gzip"}, {"Accept-Encoding: gzip;q=0"}},
                  {{"Vary: Accept-Encoding"}, {}, {"Accept-Encoding: gzip"}},
              });
}

TEST_CASE("a response to Authorization is kept even for the same token only under share per_user") {
  const Headers token{"Authorization: Bearer a"};
  const std::vector<Pair> pairs{{make_cacheable_headers(), token, token}, {{}, token, token}};
  check_pairs("ttl: 1m", Sharing::separate, pairs);
  check_pairs("ttl: 1m, share: per_user", Sharing::shared, pairs);
}

TEST_CASE("share per_user keeps a private response for its own user only") {
  const Headers response{"Cache-Control: private, max-age=60"};
  check_pairs("share: per_user", Sharing::shared,
              {{response, {"Cookie: a=1", "User-Agent: x"}, {"Cookie: a=1"}}});
  check_pairs("share: per_user", Sharing::separate, differing_in({"Authorization", "Cookie"}, response));
  check_pairs(
      "share: per_user", Sharing::separate,
      {
          {response, {"Cookie: a=1", "X-Shop: a"}, {"Cookie: a=1", "X-Shop: b"}},
          {make_cacheable_headers(), {"Authorization: a", "X-Shop: a"}, {"Authorization: a", "X-Shop: b"}},
      });
}

TEST_CASE("share everyone gives one response to all") {
  check_pairs("ttl: 1m, share: everyone", Sharing::shared,
              differing_in({"Authorization", "Cookie", "X-Shop"}, {"Vary: Cookie"}));
}

TEST_CASE("share everyone sends reads anonymous and writes unchanged") {
  const Origin origin{respond_with({})};
  const Proxy proxy{origin, "defaults: {ttl: 1m, share: everyone}"};
  const Headers headers{"Authorization: a", "Cookie: a=1", "X-Shop: a", "Accept: text/csv",
                        "X-Request-Id: 7"};
  proxy.get_response(get("/", headers));
  proxy.get_response({"POST", "/", headers, "data"});
  for (const std::string name : {"Authorization", "Cookie", "X-Shop"}) {
    CHECK_FALSE(origin.get_request(1).headers.has(name));
    CHECK(origin.get_request(2).headers[name] == headers[name]);
  }
  CHECK(origin.get_request(1).headers["Accept"] == "text/csv");
  CHECK(origin.get_request(1).headers["X-Request-Id"] == "7");
}

TEST_CASE("one user's validator is not offered for another, though the response is public with no lifetime") {
  const Origin origin{[](Fetch& fetch) {
    const Headers headers{"Cache-Control: public, max-age=0", R"(ETag: W/"size-time")"};
    if (fetch.request.headers.has("If-None-Match")) return fetch.respond({304, headers});
    echo_header("Authorization", headers)(fetch);
  }};
  const Proxy proxy{origin};
  for (const std::string user : {"ann", "bob", "ann", "bob"}) {
    CHECK(proxy.fill(get("/", {"Authorization: " + user})).summary() == "200 [" + user + "]");
  }
  CHECK(origin.get_fetch_count() == 4);
  CHECK(origin.get_last_request().headers.has("If-None-Match"));
}

TEST_CASE("a 304 that names less in Vary does not widen who gets the stored body") {
  const Origin origin{[](Fetch& fetch) {
    if (fetch.request.headers.has("If-None-Match")) {
      return fetch.respond({304, {"Cache-Control: public, max-age=60", "Vary: Accept-Language"}});
    }
    echo_header("Cookie",
                {"Cache-Control: public, max-age=60", "Age: 100", "ETag: \"a\"", "Vary: Cookie"})(fetch);
  }};
  const Proxy proxy{origin};
  proxy.fill(get("/", {"Cookie: ann"}));
  const auto confirmed = proxy.fill(get("/", {"Cookie: ann"}));
  CHECK(confirmed.cache_status() == Containing{"fwd-status=304"});
  CHECK(confirmed.headers["Vary"] == "Accept-Language, Cookie");
  CHECK(proxy.fill(get("/", {"Cookie: bob"})).summary() == "200 [bob]");
  CHECK(proxy.fill(get("/", {"Cookie: ann"})).summary() == "200 [ann]");
  CHECK(origin.get_fetch_count() == 3);
}

TEST_CASE("a Range that is not bytes is pagination, and selects") {
  const Headers response{"Cache-Control: public, max-age=60"};
  check_pairs("", Sharing::shared, {{response, {"Range: 0-19"}, {"Range: 0-19"}}});

  Origin origin{echo_header("Range", response)};
  const Proxy proxy{origin};
  origin.hold();
  Herd herd;
  for (const auto& page :
       std::vector<Headers>{{"Range: 0-19"}, {"Range: 20-39"}, {"Range: items=0-19"}, {}}) {
    herd.add(proxy.address(), 2, get("/", page));
  }
  origin.await_fetches(4);
  proxy.await_waiters(4);
  origin.release();
  CHECK(herd.read_summaries() ==
        ResponseCounts{{"200 [0-19]", 2}, {"200 [20-39]", 2}, {"200 [items=0-19]", 2}, {"200 []", 2}});
  CHECK(proxy.get_response(get("/", {"Range: 20-39"})).summary() == "200 [20-39]");
  CHECK(origin.get_fetch_count() == 4);
}

TEST_CASE("users who request one URL concurrently each get their own response") {
  for (const std::string name : {"Authorization", "Cookie", "X-Api-Key"}) {
    for (const auto& users :
         std::vector<std::vector<std::string>>{{"", "a", "b", "c"}, {"c", "b", "a", ""}}) {
      Origin origin{echo_header(name, make_cacheable_headers())};
      const Proxy proxy{origin};
      const auto prefix = name + ": ";
      const auto as = [&](const std::string& user) {
        return get("/", user.empty() ? Headers{} : Headers{prefix + user});
      };
      auto leader = start_leader(proxy, origin, as(users.front()));
      std::vector<Herd> herds;
      herds.reserve(users.size());
      for (const auto& user : users) herds.push_back(start_waiters(proxy, 3, as(user)));
      origin.release();
      CHECK(leader.read().body == "[" + users.front() + "]");
      for (std::size_t i = 0; i < users.size(); ++i) {
        CHECK(herds[i].read_summaries() == ResponseCounts{{"200 [" + users[i] + "]", 3}});
      }
    }
  }
}

}  // namespace herdgate::test
