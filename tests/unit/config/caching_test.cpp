#include "loading.hpp"

namespace herdgate::config::testing {

using RedisArguments = std::vector<std::string>;

TEST_CASE("every caching setting reaches its own member") {
  const auto settings = accepted(with_origin + R"(
limits: {max_key_body: 2k}
routes:
  - {path: /a, ttl: 1s, override_origin: true, stale_while_revalidate: 2s, stale_if_error: 3s}
  - {path: /b, heuristic_freshness: true, early_refresh: false, methods: [get, Query, post, HEAD, POST]}
  - path: /c
    obey_client: true
    key: {headers: [X-Shop], ignore_headers: "X-Debug-*, User-Agent", credentials: ["*-Badge"],
          cookies: [Lang, "app:theme"], ignore_query: [UTM_*], sort_query: true, version: 2}
)");
  CHECK(settings.limits.max_key_body == 2 * kib);
  const auto& routes = settings.routes;
  CHECK(routes.at(0).override_origin);
  CHECK(routes.at(0).stale_while_revalidate == 2s);
  CHECK(routes.at(0).stale_if_error == 3s);
  CHECK(routes.at(1).heuristic_freshness);
  CHECK_FALSE(routes.at(1).early_refresh);
  CHECK(routes.at(1).methods == RedisArguments{"POST", "QUERY"});
  CHECK(routes.at(2).obey_client);
  const auto& key = routes.at(2).key;
  CHECK(key.headers == RedisArguments{"x-shop"});
  CHECK(key.ignore_headers == RedisArguments{"x-debug-*", "user-agent"});
  CHECK(key.credentials == RedisArguments{"*-badge"});
  CHECK(key.cookies == RedisArguments{"Lang", "app:theme"});
  CHECK(key.ignore_query == RedisArguments{"UTM_*"});
  CHECK(key.sort_query);
  CHECK(key.version == "2");
}

TEST_CASE("a route inherits windows and each part of the key, and can undo them") {
  const auto routes = accepted(with_origin + R"(
defaults: {stale_while_revalidate: 1s, stale_if_error: 2s, early_refresh: true, key: {cookies: [], version: a}}
routes:
  - {path: /a, single_flight: false}
  - {path: /b, stale_while_revalidate: none, stale_if_error: None, key: {cookies: all}}
  - {path: /c, cache: false}
)")
                          .routes;
  CHECK(routes.at(0).stale_if_error == 2s);
  CHECK(routes.at(0).key.cookies == RedisArguments{});
  CHECK_FALSE(routes.at(1).stale_while_revalidate);
  CHECK_FALSE(routes.at(1).stale_if_error);
  CHECK_FALSE(routes.at(1).key.cookies);
  CHECK(routes.at(1).key.version == "a");
}

TEST_CASE("an inherited override_origin holds only beside a ttl, and there displaces the heuristic") {
  const auto settings = accepted(with_origin + R"(
defaults: {override_origin: true, heuristic_freshness: true}
routes: [{path: /a, ttl: 1s}, {path: /b}]
)");
  CHECK(settings.routes.at(0).override_origin);
  CHECK_FALSE(settings.routes.at(0).heuristic_freshness);
  CHECK_FALSE(settings.routes.at(1).override_origin);
  CHECK(settings.routes.at(1).heuristic_freshness);
  CHECK_FALSE(settings.defaults.override_origin);
}

}  // namespace herdgate::config::testing
