#include "policy/purge_rules.hpp"

#include <doctest/doctest.h>

namespace herdgate::policy {

TEST_CASE("equivalent spellings of a purged target have one canonical form") {
  CHECK(canonicalize_target("/A%40b/") == "/a@b");
  CHECK(canonicalize_target("/a/./x/../b?") == "/a/b");
  CHECK(canonicalize_target("/a?Q=x+y%20z%") == "/a?Q=x y z%");
}

TEST_CASE("a route's tag templates are expanded from the decoded path") {
  const Route route{{.path = "/users/{id}", .tags = {"user-{id}", "users"}}, 0, {}};
  Request request{.route = &route};
  request.head.target = "/users/a%40b?page=2";
  CHECK(expand_route_tags(request, &RouteSettings::tags) == std::vector<std::string>{"user-a@b", "users"});
  CHECK(expand_route_tags(request, &RouteSettings::evicts).empty());
}

TEST_CASE("a soft purge expires a response, and neither extends its lifetime nor makes it zero") {
  constexpr TimePoint generated_at{1h};
  const Freshness freshness{generated_at, 1min};
  CHECK(apply_soft_purge(freshness, generated_at + 10s).lifetime == 10s);
  CHECK(apply_soft_purge(freshness, generated_at + 1h).lifetime == 1min);
  const auto purged = apply_soft_purge(freshness, generated_at);
  CHECK(purged.lifetime == 1ms);
  CHECK(purged.must_revalidate);
  CHECK(purged.get_remaining_ttl(generated_at) < 0s);
}

}  // namespace herdgate::policy
