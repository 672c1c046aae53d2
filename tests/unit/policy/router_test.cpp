#include "policy/router.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "base/text.hpp"
#include "unit/coalesce/cpu_time.hpp"

namespace herdgate::policy {
namespace {

using SegmentList = std::vector<std::string>;

bool matches_naively(SegmentList pattern, SegmentList path, bool ignores_case) {
  if (pattern.back() == "*") {
    pattern.pop_back();
    path.resize(std::min(path.size(), pattern.size()));
  }
  return std::ranges::equal(pattern, path, [&](const std::string& expected, const std::string& actual) {
    return expected.starts_with('{') || expected == actual || (ignores_case && iequals(expected, actual));
  });
}

std::string join_segments(const SegmentList& words) {
  std::string path;
  for (const auto& word : words) path += "/" + word;
  return path;
}

SegmentList make_random_segments(std::mt19937& random, const SegmentList& choices) {
  SegmentList words(1 + random() % 3);
  for (std::size_t route_index = 0; route_index < words.size(); ++route_index) {
    words[route_index] = choices[random() % choices.size()];
    if (words[route_index] == "{}") words[route_index].insert(1, "p" + std::to_string(route_index));
  }
  return words;
}

}  // namespace

TEST_CASE("a path that origins may read differently gets no ttl") {
  const Router router{{{.path = "/admin/*", .name = "admin", .cache = false},
                       {.path = "/items/{id}", .name = "item", .ttl = 5s},
                       {.path = "/tools", .name = "index"},
                       {.path = "/tools/*", .name = "tools"}},
                      {.name = "default", .ttl = 1s}};
  const std::vector<std::pair<std::string, std::string>> rows{
      {"/items/7?a=/../;", "item ttl"},
      {"/%69tems/7", "item ttl"},
      {"/items/7/8", "default ttl"},
      {"/Items/7", "item"},
      {"/items/7/", "item"},
      {"/tools/", "index like tools"},
      {"/items/7;v=1", "item like item"},
      {"/items/%zz", "item like item"},
      {"/items/7%00", "item like item"},
      {"/items/%2e%2e", "item like default"},
      {"/items/..%2Fadmin", "item like admin"},
      {"/items/..%5Cadmin", "item like admin"},
      {"/x/../admin/a", "default like admin"},
      {"//admin", "default like admin"},
      {"/./items//7", "default like item"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    const auto match = router.match("example.com", row.first);
    auto text = match.route->settings.name + (match.route->settings.ttl ? " ttl" : "");
    if (match.alternate_route != nullptr) text += " like " + match.alternate_route->settings.name;
    CHECK(text == row.second);
  }
}

TEST_CASE("a path that may be normalised to match a stricter route bypasses the cache") {
  const Router router{{{.path = "/me"},
                       {.path = "/me/", .cache = false},
                       {.path = "/tools"},
                       {.path = "/tools/*", .key = {.credentials = {"x-shop"}}},
                       {.path = "/api/projects/*"},
                       {.path = "/api/*", .cache = false}},
                      {}};
  for (const std::string path :
       {"/me/;id=1", "/me//", "/Me/", "/tools/", "/Tools/", "/x/../tools/a", "/api/projects/..%2Fb"}) {
    CHECK_MESSAGE(router.match("example.com", path).must_bypass, path);
  }
  for (const std::string path :
       {"/me", "/tools", "/Tools/a", "/tools/a;b", "/other//", "/api/projects/a%2Fb"}) {
    CHECK_MESSAGE(!router.match("example.com", path).must_bypass, path);
  }
}

TEST_CASE("the router agrees with trying each route in turn") {
  std::mt19937 random{1};
  const SegmentList hosts{"", "one.test", "two.test"};
  for (int round = 0; round < 100; ++round) {
    std::vector<SegmentList> patterns;
    std::vector<RouteSettings> routes;
    for (int count = 0; count < 8; ++count) {
      auto& pattern = patterns.emplace_back(make_random_segments(random, {"a", "b", "c", "{}"}));
      if (random() % 3 == 0) pattern.emplace_back("*");
      routes.push_back({.path = join_segments(pattern), .host = hosts[random() % 3], .ttl = 1s});
    }
    const Router router{routes, {.ttl = 1s}};
    for (int count = 0; count < 50; ++count) {
      const auto path = make_random_segments(random, {"a", "b", "c", "d", "A"});
      const auto& host = hosts[1 + random() % 2];
      const auto matches_route = [&](std::size_t route_index, bool ignores_case) {
        return route_index == routes.size() ||
               ((routes[route_index].host.empty() || routes[route_index].host == host) &&
                matches_naively(patterns[route_index], path, ignores_case));
      };
      std::size_t first = 0;
      while (!matches_route(first, true)) ++first;
      CAPTURE(round);
      CAPTURE(join_segments(path));
      const Route& route = *router.match(host, join_segments(path)).route;
      REQUIRE(route.index == first);
      REQUIRE(route.settings.ttl.has_value() == matches_route(first, false));
    }
  }
}

TEST_CASE("the first route whose host matches wins, in any order of hosts") {
  SegmentList hosts{
      "a.example.com", "a.example.com:8443", "*.example.com", "*.a.example.com", "*.com:80", "[::1]", ""};
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose.
  for (int round = 0; round < 50; ++round) {
    std::ranges::shuffle(hosts, random);
    std::vector<RouteSettings> routes(hosts.size());
    for (std::size_t index = 0; index < hosts.size(); ++index) routes[index].host = hosts[index];
    const Router router{routes, {}};
    for (const std::string authority :
         {"a.example.com", "a.example.com.:8443", "b.a.example.com", "example.com", ".example.com",
          "example.com:81", "[::1]:80", "other", ""}) {
      CAPTURE(authority);
      const auto expected = std::ranges::find_if(
          hosts, [&](const std::string& host) { return HostPattern{host}.matches(authority); });
      CHECK(router.match(authority, "/").route->settings.host == *expected);
    }
  }
}

TEST_CASE("the cost of a match does not grow with the number of host routes") {
  const auto measure_matches = [](std::size_t route_count) {
    std::vector<RouteSettings> routes(route_count);
    for (std::size_t index = 0; index < route_count; ++index) {
      routes[index].host = (index % 2 == 0 ? "*.t" : "t") + std::to_string(index) + ".example.com";
    }
    const Router router{routes, {}};
    std::size_t index_sum = 0;
    const double seconds = test::measure_cpu_seconds([&] {
      for (int count = 0; count < 2000; ++count)
        index_sum += router.match(routes.back().host, "/a").route->index;
    });
    CHECK(index_sum == 2000 * (route_count - 1));
    return seconds;
  };
  // A linear search makes the ratio more than 100.
  CHECK(measure_matches(4000) < 10 * measure_matches(10));
}

}  // namespace herdgate::policy
