// Health checks must see the origin's current state.
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

bool is_cached_on_repeat(const Proxy& proxy, const Request& request) {
  const auto first = proxy.fill(request);
  return proxy.fill(request).body == first.body;
}

}  // namespace

TEST_CASE("no ttl applies to a probe agent") {
  const Origin origin{respond_with({})};
  const Proxy proxy{origin, "defaults: {ttl: 1m}\nroutes: [{path: /healthcheck, ttl: 1m}]"};
  for (const std::string agent : {"kube-probe/1.29", "ELB-HealthChecker/2.0", "GoogleHC/1.0", "Envoy/HC"}) {
    for (const std::string target : {"/actuator/health/readiness", "/healthcheck", "/", "/trending"}) {
      INFO(agent, " ", target);
      const auto stored = proxy.fill(get(target));
      const auto probe = get(target, {"User-Agent: " + agent});
      CHECK(proxy.fill(probe).body != stored.body);
      CHECK_FALSE(is_cached_on_repeat(proxy, probe));
    }
  }
}

TEST_CASE("a health path takes a ttl only from a route that sets its own") {
  const Origin origin{respond_with({})};
  const Proxy proxy{origin, "defaults: {ttl: 1m}\nroutes: [{path: /own/*, ttl: 1m}, {path: /inherited/*}]"};
  for (const std::string target : {"/health", "/healthz?full=1", "/api/ready", "/inherited/health/"}) {
    CAPTURE(target);
    CHECK_FALSE(is_cached_on_repeat(proxy, get(target, {"User-Agent: curl/8"})));
  }
  for (const std::string target : {"/own/health", "/streams/live", "/inherited/a"}) {
    CAPTURE(target);
    CHECK(is_cached_on_repeat(proxy, get(target, {"User-Agent: curl/8"})));
  }
}

}  // namespace herdgate::test
