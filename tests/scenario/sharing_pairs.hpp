// Checks whether two requests share a response, both as a hit and as a waiter.
#pragma once

#include "support/scenario.hpp"

namespace herdgate::test {

struct Pair {
  Headers response;
  Headers first;   // Of the request that fetched it.
  Headers second;  // Of another request.
};

enum class Sharing { shared, separate };

inline void check_pairs(const std::string& defaults, Sharing sharing, const std::vector<Pair>& pairs) {
  Origin origin{[&](Fetch& fetch) {
    respond_with(pairs.at(std::stoul(fetch.request.target.substr(1))).response)(fetch);
  }};
  const Proxy proxy{origin, "defaults: {" + defaults + "}"};
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const auto& pair = pairs[index];
    INFO(defaults, "\nresponse:\n", pair.response.text(), "first:\n", pair.first.text(), "second:\n",
         pair.second.text());
    const int before = origin.get_fetch_count();
    const auto target = "/" + std::to_string(index);

    const auto stored = proxy.fill(get(target, pair.first));
    const bool hit = proxy.fill(get(target, pair.second)).summary() == stored.summary();
    CHECK(hit == (sharing == Sharing::shared));

    auto leader = start_leader(proxy, origin, get(target + "?at-once", pair.first));
    // A header that selects before any response is known makes the second request fetch at once.
    const int fetch_count = origin.get_fetch_count();
    auto waiter = proxy.start_requests(1, get(target + "?at-once", pair.second));
    REQUIRE(wait_until(
        [&] { return proxy.get_metric("herdgate_waiters") == 1 || origin.get_fetch_count() > fetch_count; }));
    origin.release();
    const bool collapsed = waiter.read_responses().front().summary() == leader.read().summary();
    CHECK(collapsed == (sharing == Sharing::shared));
    CHECK(origin.get_fetch_count() - before == (sharing == Sharing::shared ? 2 : 4));
  }
}

// For each name: two different values, and a value against none in either order.
inline std::vector<Pair> differing_in(const std::vector<std::string>& names, const Headers& response) {
  std::vector<Pair> pairs;
  for (const auto& name : names) {
    pairs.push_back({response, {name + ": a"}, {name + ": b"}});
    pairs.push_back({response, {name + ": a"}, {}});
    pairs.push_back({response, {}, {name + ": a"}});
  }
  return pairs;
}

}  // namespace herdgate::test
