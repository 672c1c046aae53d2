// Request headers that select although the origin's Vary omits them, and those that never do.
#include "scenario/sharing_pairs.hpp"

namespace herdgate::test {
namespace {

Headers make_public_headers() {
  return {"Cache-Control: public, max-age=60"};
}

}  // namespace

TEST_CASE("a request with a credential selects on every header that is not unkeyed, unless public") {
  const Headers north{"X-Api-Key: one", "X-Branch: north"};
  const Headers south{"X-Api-Key: one", "X-Branch: south"};
  check_pairs("", Sharing::separate,
              {{make_cacheable_headers(), north, south},
               {make_cacheable_headers(), north, {"X-Api-Key: one"}},
               {make_cacheable_headers(), {"Cookie: a=1"}, {"Cookie: a=1", "Accept-Language: de"}}});
  check_pairs(
      "", Sharing::shared,
      {{make_public_headers(), north, south},
       {make_cacheable_headers(), north, north.with("X-Request-Id: 7").with("Accept-Encoding: gzip")}});
  check_pairs("key: {ignore_headers: [X-Branch]}", Sharing::shared,
              {{make_cacheable_headers(), north, south}});
}

TEST_CASE("identity, tenant, locale and device headers select until key.ignore_headers excludes them") {
  const std::vector<std::string> names{"X-Organization-Id",
                                       "X-Org",
                                       "X-Workspace-Id",
                                       "X-Project-Id",
                                       "X-Uid",
                                       "X-Forwarded-Groups",
                                       "X-Warehouse-Id",
                                       "X-SSL-Client-S-DN",
                                       "CF-IPCountry",
                                       "CloudFront-Viewer-Country"};
  check_pairs("", Sharing::separate, differing_in(names, make_cacheable_headers()));
  check_pairs("", Sharing::shared, differing_in({"X-Workspace-Id"}, make_public_headers()));
  check_pairs("key: {ignore_headers: [X-Org, CF-*]}", Sharing::shared,
              differing_in({"X-Org", "CF-IPCountry"}, make_cacheable_headers()));
}

TEST_CASE("override and fragment headers always select") {
  const std::vector<std::string> names{"X-HTTP-Method-Override",
                                       "X-Forwarded-Scheme",
                                       "X-Forwarded-Ssl",
                                       "X-Forwarded-Server",
                                       "X-Original-URL",
                                       "X-Rewrite-URL",
                                       "HX-Request",
                                       "X-Inertia",
                                       "Turbo-Frame",
                                       "RSC",
                                       "X-Requested-With",
                                       "X-Middleware-Prefetch",
                                       "X_Original_URL"};
  for (const std::string defaults : {"", "share: everyone", "key: {ignore_headers: [X-*, HX-*]}"}) {
    check_pairs(defaults, Sharing::separate, differing_in(names, make_public_headers()));
  }
}

TEST_CASE("an override header that key.ignore_headers names does not reach the origin on a cached read") {
  const Origin origin{echo_header("X-Original-URL", make_public_headers())};
  const Proxy proxy{origin, "defaults: {key: {ignore_headers: [X-Original-URL]}}"};
  CHECK(proxy.fill(get("/", {"X-Original-URL: /admin"})).summary() == "200 []");
  CHECK(proxy.fill(get("/")).summary() == "200 []");
  CHECK(origin.get_fetch_count() == 1);
  CHECK(proxy.get_response({"POST", "/", {"X-Original-URL: /a"}, "data"}).summary() == "200 [/a]");
}

TEST_CASE("an underscore or a dot matches a hyphen in Vary, key.headers and the header tables") {
  const std::vector<std::string> names{"X_Flavor", "x.flavor"};
  check_pairs("", Sharing::separate, differing_in(names, make_public_headers().with("Vary: X-Flavor")));
  check_pairs("", Sharing::separate,
              differing_in({"X-Flavor"}, make_public_headers().with("Vary: X_Flavor")));
  check_pairs("key: {headers: [X-Flavor]}", Sharing::separate, differing_in(names, make_public_headers()));
  check_pairs("", Sharing::separate,
              differing_in({"X_Client_Id", "Remote_Groups"}, make_cacheable_headers()));
  check_pairs("ttl: 1m", Sharing::shared, differing_in({"X_Request_Id"}, {}));
  // An origin that ignores the first spelling must not fill the entry of the second.
  check_pairs("", Sharing::separate,
              {{make_cacheable_headers().with("Vary: X-Flavor"), {"X_Flavor: a"}, {"X-Flavor: a"}}});
}

TEST_CASE("30 requests that differ in the request ids of CDNs and tracers cost one fetch") {
  for (const std::string name :
       {"X-Amz-Cf-Id", "X-Azure-Ref", "X-AppGW-Trace-Id", "X-Varnish", "X-Kong-Request-Id", "Fly-Request-Id",
        "X-Vercel-Id", "Fastly-Client-IP", "Correlation-Id", "X-Dynatrace", "elastic-apm-traceparent",
        "Postman-Token"}) {
    CAPTURE(name);
    Origin origin{respond_with({})};
    const Proxy proxy{origin, "defaults: {ttl: 1m}"};
    origin.hold();
    Herd herd;
    for (int index = 0; index < 30; ++index) {
      herd.add(proxy.address(), 1, get("/", {name + ": " + std::to_string(index)}));
    }
    proxy.await_waiters(29);
    origin.release();
    CHECK(herd.read_summaries() == ResponseCounts{{"200 response 1", 30}});
    CHECK(origin.get_fetch_count() == 1);
  }
}

TEST_CASE("a request that accepts an event stream among other types bypasses the cache") {
  const Origin origin;
  const Proxy proxy{origin};
  for (const std::string accept : {"application/json, text/event-stream", "Text/Event-Stream; q=0.5"}) {
    CHECK(proxy.get_response(get("/", {"Accept: " + accept})).cache_status() == "herdgate; fwd=bypass");
  }
  CHECK(proxy.get_response(get("/", {"Accept: */*, text/event-stream;q=0"})).cache_status() ==
        Containing{"stored"});
}

TEST_CASE("Cache-Status and the log name a header that splits a key, with the setting that excludes it") {
  const Origin origin;
  const Proxy proxy{origin};
  proxy.fill(get("/"));
  for (const auto& [name, remedy] :
       std::vector<std::pair<std::string, std::string>>{{"x-workspace-id", "add it to key.ignore_headers"},
                                                        {"hx-request", "name it in key.ignore_headers"},
                                                        {"origin", "key.ignore_headers lifts that"},
                                                        {"cookie", "share: everyone"}}) {
    const auto target = "/" + name;
    proxy.fill(get(target));
    CHECK(proxy.fill(get(target, {"Accept: text/csv", name + ": 1"})).cache_status() ==
          "herdgate; fwd=vary-miss; stored; detail=" + name);
    proxy.await_log("differ in the header " + name);
    const auto log = proxy.log();
    CHECK(log.substr(log.find("differ in the header " + name)) == Containing{remedy});
  }
}

}  // namespace herdgate::test
