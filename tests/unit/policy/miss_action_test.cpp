#include "policy/miss_action.hpp"

#include <doctest/doctest.h>

#include "unit/http/heads.hpp"

namespace herdgate::policy {

TEST_CASE("the miss action follows from the request, the route and what is known of the key") {
  using enum MissAction;
  using enum MissState::Marker;
  struct Row {
    std::string method;
    std::string fields;
    MissState state;
    MissAction expected;
    MissAction expected_with_ttl;
    MissAction expected_without_single_flight;
  };
  const std::vector<Row> rows{
      {"GET", "", {}, join_or_fill, join_or_fill, fill_uncoalesced},
      {"GET", "", {.may_be_in_redis = true}, join_or_fill, join_or_fill, fill_uncoalesced},
      {"GET", "", {.can_revalidate = true}, join_or_fill, join_or_fill, fill_uncoalesced},
      {"GET", "", {.marker = too_large}, join_or_fill, join_or_fill, fill_uncoalesced},
      {"GET", "", {.marker = unshareable}, fill_uncoalesced, fill_uncoalesced, fill_uncoalesced},
      {"GET", "If-None-Match: \"a\"", {.marker = unshareable}, pass, pass, pass},
      {"GET", "Range: bytes=0-1", {}, join_or_fill, join_or_fill, fill_uncoalesced},
      {"GET", "Range: bytes=0-1", {.marker = too_large}, pass, pass, pass},
      {"GET", "Cache-Control: only-if-cached", {}, fill_uncoalesced, fill_uncoalesced, fill_uncoalesced},
      {"HEAD", "", {}, join_or_pass, join_or_fill, pass},
      {"HEAD", "", {.may_be_in_redis = true}, join_or_look_up, join_or_fill, join_or_look_up},
      {"HEAD",
       "",
       {.is_known_cacheable = true, .may_be_in_redis = true},
       join_or_fill,
       join_or_fill,
       fill_uncoalesced},
      {"HEAD", "", {.marker = unshareable, .is_known_cacheable = true}, pass, pass, pass},
      {"HEAD",
       "",
       {.marker = unshareable, .can_revalidate = true},
       fill_uncoalesced,
       fill_uncoalesced,
       fill_uncoalesced},
      {"HEAD", "Authorization: Signature a", {.is_known_cacheable = true}, pass, pass, pass},
      {"HEAD",
       "Cache-Control: only-if-cached",
       {.marker = unshareable},
       fill_uncoalesced,
       fill_uncoalesced,
       fill_uncoalesced},
  };
  for (std::size_t index = 0; index < rows.size(); ++index) {
    CAPTURE(index);
    const Row& row = rows[index];
    const auto select_action = [&](const RouteSettings& settings) {
      const Route route{settings, 0, {}};
      Request request{.head = http::parse_headers(row.fields), .route = &route};
      request.head.method = row.method;
      request.request_cache_control = http::CacheControl::parse(request.head);
      return select_miss_action(request, row.state);
    };
    CHECK(select_action({}) == row.expected);
    CHECK(select_action({.ttl = 1min}) == row.expected_with_ttl);
    CHECK(select_action({.single_flight = {.enabled = false}}) == row.expected_without_single_flight);
  }
}

}  // namespace herdgate::policy
