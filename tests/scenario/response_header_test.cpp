// Response headers that belong to one client.
#include "scenario/sharing_pairs.hpp"

namespace herdgate::test {

TEST_CASE("a response that issues a credential is never shared") {
  std::vector<Pair> pairs;
  for (const std::string name :
       {"X-Auth-Token", "Cart-Token", "X-CSRF-Token", "X-Session-Id", "Authorization"}) {
    pairs.push_back({{name + ": new"}});
    pairs.push_back({{name + ": new", "Cache-Control: public, max-age=60"}, {name + ": old"}});
  }
  for (const std::string defaults : {"ttl: 1m", "ttl: 1m, share: per_user", "ttl: 1m, share: everyone"}) {
    check_pairs(defaults, Sharing::separate, pairs);
  }
  check_pairs("ttl: 1m, key: {credentials: [X-Badge]}", Sharing::separate, {{{"X-Badge: new"}}});
}

TEST_CASE("Cache-Status and the log report an issued credential") {
  const Origin origin{respond_with({"Cart-Token: hunter2"})};
  const Proxy proxy{origin, "defaults: {ttl: 1m}"};
  const auto response = proxy.get_response(get("/"));
  CHECK(response.headers["Cart-Token"] == "hunter2");
  CHECK(response.cache_status() == "herdgate; fwd=miss; detail=credential");
  proxy.await_log("the header cart-token issue a credential");
  CHECK(proxy.log() != Containing{"hunter2"});
}

TEST_CASE("pagination cursors, tags and CORS headers do not prevent sharing") {
  check_pairs("ttl: 1m", Sharing::shared,
              {{{"X-Next-Page-Token: a", "X-Continuation-Token: b", "Surrogate-Key: c", "X-Cache-Key: d",
                 "Access-Control-Allow-Credentials: true", "Access-Control-Expose-Headers: X-Auth-Token"}}});
}

TEST_CASE("an echoed credential or request id goes only to the request that sent it") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas};
    for (const std::string name :
         {"X-Context-Token", "X-User", "X-Workspace-Id", "X-Correlation-Id", "Request-Id", "traceparent",
          "traceresponse", "X-Rate-Limit-Remaining", "X-Dynatrace"}) {
      CAPTURE(name);
      const auto target = make_unique_target();
      deployment.set_response(
          {200, {"Cache-Control: public, max-age=60", name + ": mine", "X-Other: mine"}, "body"});
      CHECK(deployment.get_response(0, get(target, {name + ": mine"})).headers[name] == "mine");
      const auto hit = deployment.get_response(1, get(target));
      CHECK_FALSE(hit.headers.has(name));
      CHECK(hit.headers["X-Other"] == "mine");
      CHECK(deployment.count_new_fetches() == 1);
    }
  }
}

TEST_CASE("a credential that is repeated under another name is not replayed") {
  const Origin origin{respond_with({"Cache-Control: public, max-age=60", "X-Caller: a-long-secret"})};
  const Proxy proxy{origin};
  CHECK(proxy.fill(get("/", {"Authorization: Bearer a-long-secret"})).headers.has("X-Caller"));
  CHECK_FALSE(proxy.fill(get("/")).headers.has("X-Caller"));
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("an echo of a header that selects stays in the entry") {
  const Origin origin{respond_with(make_cacheable_headers().with("X-Workspace-Id: 7"))};
  const Proxy proxy{origin};
  proxy.fill(get("/", {"X-Workspace-Id: 7"}));
  CHECK(proxy.fill(get("/", {"X-Workspace-Id: 7"})).headers["X-Workspace-Id"] == "7");
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("a ttl applies beside CDN-Cache-Control only if Cache-Control allows it") {
  const std::string targeted = "CDN-Cache-Control: stale-if-error=60";
  check_pairs("ttl: 1m", Sharing::separate,
              {{{"Cache-Control: private, no-store", targeted}},
               {{"Cache-Control: private", targeted}},
               {{"Cache-Control: no-cache", targeted}},
               {{"Cache-Control: max-age=0", targeted}},
               {{"Expires: 0", targeted}}});
  check_pairs("ttl: 1m", Sharing::shared,
              {{{targeted}}, {{"Cache-Control: private, no-store", "CDN-Cache-Control: max-age=60"}}});
}

TEST_CASE("without Age, max-age runs from the response's arrival") {
  const std::string old_date = "Date: Mon, 01 Jan 2024 00:00:00 GMT";
  check_pairs("", Sharing::shared, {{make_cacheable_headers().with(old_date)}});

  Origin origin{respond_with({"Cache-Control: max-age=2"})};
  const Proxy proxy{origin};
  auto leader = start_leader(proxy, origin, get("/"));
  sleep_past_ttl(2100ms);
  origin.release();
  CHECK(leader.read().headers["Age"] == "0");
}

}  // namespace herdgate::test
