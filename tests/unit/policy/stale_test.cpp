#include "policy/stale.hpp"

#include <doctest/doctest.h>

#include "policy/body_retention.hpp"
#include "policy/hit_for_miss.hpp"
#include "unit/http/heads.hpp"

namespace herdgate::policy {
namespace {

Request make_stale_test_request(const Route& route, const std::string& fields) {
  Request request{.head = http::parse_headers(fields), .route = &route};
  request.request_cache_control = http::CacheControl::parse(request.head);
  return request;
}

}  // namespace

TEST_CASE("a stale entry is evicted only by a response that invalidates it without overwriting it") {
  using enum ResponseClass;
  using enum UnshareableReason;
  const Selector everyone{Selector::Scope::none, {}};
  const Selector by_language{Selector::Scope::none, {"accept-language"}};
  const Selector by_user{Selector::Scope::credentials, {}};
  const StaleEntryState public_entry{everyone, 200, false};
  const StaleEntryState user_entry{by_user, 200, false};
  const StaleEntryState revalidated_entry{everyone, 200, true};
  struct Row {
    std::string fields;
    StaleEntryState stale;
    Replacement response;
    bool expected;
  };
  const std::vector<Row> rows{
      {"", public_entry, {shareable, none, 200, &everyone}, false},
      {"", public_entry, {shareable, none, 200, &by_user}, true},
      {"", public_entry, {shareable, none, 503, &by_language}, false},
      {"Cookie: a=1", public_entry, {shareable, none, 200, &by_language}, true},
      {"Cookie: a=1", public_entry, {shareable, none, 200, &by_user}, false},
      {"Cookie: a=1", public_entry, {shareable, none, 404, &by_user}, true},
      {"Cookie: a=1", public_entry, {shareable, none, 200}, true},
      {"", public_entry, {origin_failure, status, 503}, false},
      {"", public_entry, {client_error, status, 400}, false},
      {"", public_entry, {client_error, status, 403}, true},
      {"", public_entry, {client_error, status, 410}, true},
      {"", public_entry, {client_error, status, 410, nullptr, false, false}, false},
      {"", public_entry, {unshareable, no_store, 200}, true},
      {"", public_entry, {unshareable, set_cookie, 200}, false},
      {"", public_entry, {unshareable, credential, 0}, false},
      {"", public_entry, {unshareable, set_cookie, 302}, true},
      {"Cookie: a=1", public_entry, {unshareable, is_private, 200}, false},
      {"Cookie: a=1", user_entry, {unshareable, is_private, 200}, true},
      {"", public_entry, {unshareable, zero_lifetime, 200, nullptr, true}, true},
      {"", revalidated_entry, {unshareable, zero_lifetime, 200, nullptr, true}, false},
      {"", revalidated_entry, {unshareable, no_store, 200}, true},
  };
  const Route route{{}, 0, {}};
  for (std::size_t index = 0; const Row& row : rows) {
    INFO("row ", index);
    CHECK(should_evict_stale(make_stale_test_request(route, row.fields), row.stale, row.response) ==
          row.expected);
    ++index;
  }
}

TEST_CASE("a hit starts a refresh near or past expiry, except during a backoff") {
  struct Row {
    Reuse reuse;
    Duration age;
    Duration backoff;
    std::string fields;
    bool expected;
    bool expected_without_early_refresh;
  };
  const TimePoint start{1h};
  const Freshness freshness{start, 10s};
  for (const Row& row :
       std::vector<Row>{{Reuse::fresh, 1s, 0s, "", false, false},
                        {Reuse::fresh, 9s, 0s, "", true, false},
                        {Reuse::while_revalidating, 11s, 0s, "", true, true},
                        {Reuse::while_revalidating, 11s, 12s, "", false, false},
                        {Reuse::while_revalidating, 11s, 0s, "Cache-Control: only-if-cached", false, false},
                        {Reuse::max_stale, 11s, 0s, "", false, false},
                        {Reuse::if_error, 11s, 0s, "", false, false}}) {
    for (const bool early_refresh : {true, false}) {
      const Route route{{.early_refresh = early_refresh}, 0, {}};
      const HitState hit{row.reuse, freshness, start, 1s, start + row.backoff};
      CHECK(should_start_refresh(make_stale_test_request(route, row.fields), hit, start + row.age) ==
            (early_refresh ? row.expected : row.expected_without_early_refresh));
    }
  }
}

TEST_CASE("an origin error does not displace an entry that may be served in its place") {
  CHECK(is_origin_error(500, ResponseClass::shareable));
  CHECK(is_origin_error(429, ResponseClass::origin_failure));
  CHECK_FALSE(is_origin_error(404, ResponseClass::client_error));
  using enum ErrorAction;
  const Route route{{}, 0, {}};
  for (const auto& [fields, has_fallback, has_stale_entry, expected] :
       std::vector<std::tuple<std::string, bool, bool, ErrorAction>>{
           {"", true, false, serve_stale},
           {"", false, true, keep_class},
           {"Cache-Control: max-age=1", false, true, treat_as_failure},
           {"Cache-Control: max-age=1", false, false, keep_class}}) {
    CHECK(select_error_action(make_stale_test_request(route, fields), has_fallback, has_stale_entry) ==
          expected);
  }
}

TEST_CASE("a marker follows an unshareable response or a second client error") {
  using enum ResponseClass;
  for (const auto& [response_class, attempt_count, expected] :
       std::vector<std::tuple<ResponseClass, unsigned, bool>>{{unshareable, 0, true},
                                                              {client_error, 1, false},
                                                              {client_error, 2, true},
                                                              {origin_failure, 2, false}}) {
    CHECK(should_set_marker(response_class, attempt_count) == expected);
  }
  CHECK_FALSE(should_activate_marker(1, false, false));
  CHECK(should_activate_marker(2, false, false));
  CHECK(should_activate_marker(0, true, false));
  CHECK(should_activate_marker(0, false, true));
  const TimePoint now{1h};
  CHECK(should_renew_marker(unshareable, now + 30s, now));
  CHECK_FALSE(should_renew_marker(unshareable, now + 31s, now));
  CHECK_FALSE(should_renew_marker(client_error, now, now));
  CHECK(should_set_too_large_marker({now, 1s}, true));
  CHECK(should_set_too_large_marker({now, 0s}, false));
  CHECK_FALSE(should_set_too_large_marker({now, 0s}, true));
  CHECK(get_outcome_scope(origin_failure) == Selector::Scope::all_but_unkeyed);
  CHECK(get_outcome_scope(client_error) == Selector::Scope::credentials);
}

TEST_CASE("a body is retained according to its freshness, its size and the route's timeouts") {
  const TimePoint now{1h};
  RouteSettings route;
  route.single_flight.wait_timeout = 5s;
  route.origin.response_timeout = 30s;
  CHECK(get_join_deadline({now, 1s}, route, now) == now + 5s);
  CHECK(get_join_deadline({now, 9s}, route, now) == now + 9s);
  CHECK(get_read_deadline({now, 1s, 2s}, route, now) == now + 3s);
  CHECK(get_read_deadline({now, 1h}, route, now) == now + 30s);
  CHECK(should_store_remote_entry({now, 1s}, 10, 10));
  CHECK_FALSE(should_store_remote_entry({now, 1s}, 11, 10));
  CHECK_FALSE(should_store_remote_entry({now, 0s}, 1, 10));
}

}  // namespace herdgate::policy
