#include "policy/selector.hpp"

#include <doctest/doctest.h>

#include "policy/request.hpp"
#include "unit/http/heads.hpp"

namespace herdgate::policy {

TEST_CASE("requests share a variant unless a selected header differs") {
  const Selector guess{Selector::Scope::all_but_unkeyed, {}};
  const Selector login{Selector::Scope::credentials, {}};
  const Selector vary{Selector::Scope::none, {"User-Agent", "Accept-Encoding"}};
  struct Row {
    const Selector* selector;
    std::string one, other, split;
  };
  const std::vector<Row> rows{
      {&guess, "Accept: */*\nAccept-Language: *", "", ""},
      {&guess, "Accept: a/b;q=1,c/d", "accept: a/b; q=1\nAccept: c/d", ""},
      {&guess, "Accept: a/b, c/d", "Accept: c/d, a/b", "accept"},
      {&guess, "Accept: a/b;v=X", "Accept: a/b;v=x", "accept"},
      {&guess, "Accept: */*\nAccept: a/b", "Accept: a/b", "accept"},
      {&guess, "Accept-Language: en-GB", "Accept-Language: EN-gb", ""},
      {&guess, "Accept-Encoding: gzip\nUser-Agent: a\nSec-Fetch-User: ?1\nX-B3-SpanId: 1", "", ""},
      {&guess, "X-A: 1\nX-B: 2", "x-b: 2\nx-a: 1", ""},
      {&guess, "X-A: 1\nX-A: 2", "X-A: 2\nX-A: 1", "x-a"},
      {&guess, "X-Shop:", "", "x-shop"},
      {&guess, "X-Datadog-Api-Key: 1", "X-Datadog-Api-Key: 2", "x-datadog-api-key"},
      {&login, "X-Shop: 1\nAccept: a/b", "X-Shop: 2", ""},
      {&login, "Cookie: a=1", "Cookie: a=2", "cookie"},
      {&login, "Accept: a/b", "Accept: a/b\napikey: 1", "apikey"},
      {&login, "Cookie: a=1\nX-Shop: 1", "Cookie: a=1\nX-Shop: 2", "x-shop"},
      {&login, "X-Org: 1", "", "x-org"},
      {&vary, "HX-Request: true", "", "hx-request"},
      {&vary, "User_Agent: a", "", "user_agent"},
      {&vary, "Accept-Encoding: gzip, br\nCookie: a", "Accept-Encoding: BR,gzip", ""},
      {&vary, "Accept-Encoding: gzip", "Accept-Encoding: gzip;q=0", "accept-encoding"},
      {&vary, "User-Agent: a", "User-Agent: A", "user-agent"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.one);
    CAPTURE(row.other);
    const Route route{{}, 0, {}};
    const Request one{http::parse_headers(row.one), "", &route};
    const Request other{http::parse_headers(row.other), "", &route};
    CHECK((row.selector->compute_variant(one) == row.selector->compute_variant(other)) == row.split.empty());
    CHECK(find_splitting_header(row.selector->compute_header_digests(one),
                                row.selector->compute_header_digests(other)) == row.split);
  }
}

TEST_CASE("a variant names its selector, however that was spelt") {
  const auto compute_variant = [](Selector::Scope scope, std::vector<std::string> names) {
    const Route route{{}, 0, {}};
    return Selector{scope, std::move(names)}.compute_variant({.route = &route});
  };
  using enum Selector::Scope;
  CHECK(compute_variant(none, {"B", "a", "b"}) == compute_variant(none, {"a", "b"}));
  CHECK(compute_variant(none, {"a"}) != compute_variant(none, {"b"}));
  CHECK(compute_variant(none, {}) != compute_variant(credentials, {}));
}

}  // namespace herdgate::policy
