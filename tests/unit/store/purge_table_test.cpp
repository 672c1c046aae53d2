#include "store/purge_table.hpp"

#include <doctest/doctest.h>

#include "policy/key.hpp"
#include "unit/http/heads.hpp"

namespace herdgate::store {
namespace {

std::string make_key(const std::string& target, const std::string& fields = "Host: a.test") {
  auto head = http::parse_headers(fields);
  head.target = target;
  policy::Key key;
  key.assign(policy::Route{{}, 0, {}}, head);
  return key.text;
}

Purge make_url_purge(const std::string& host, const std::string& target, bool is_soft = false) {
  Purge purge{is_soft};
  purge.add_url(host, target);
  return purge;
}

// Whether an entry from Redis, whose fetch started at `position`, may be used.
bool is_usable(const PurgeTable& purges, LogPosition position, const std::string& target) {
  const auto sequence = purges.to_sequence(position);
  return sequence && purges.get_status_since(*sequence, make_key(target)) == PurgeStatus::none;
}

std::string format_position(const PurgeTable& purges, PurgeSequence sequence) {
  const auto position = purges.to_log_position(sequence);
  return position ? std::to_string(position->epoch) + ':' + std::to_string(position->number) : "none";
}

}  // namespace

TEST_CASE("a purge matches its URL's older responses and no others") {
  struct Row {
    Purge purge;
    std::string fields;
    PurgeStatus expected;
  };
  const std::vector<Row> rows{
      {make_url_purge("a.test", "/x"), "Host: a.test", PurgeStatus::hard},
      {make_url_purge("a.test:443", "/x"), "Host: a.test", PurgeStatus::hard},
      {make_url_purge("a.test", "/x"), "Host: inner\nX-Forwarded-Host: a.test", PurgeStatus::hard},
      {make_url_purge("a.test", "/x"), "", PurgeStatus::hard},
      {make_url_purge("", "/x"), "Host: a.test", PurgeStatus::hard},
      {make_url_purge("a.test", "/x", true), "Host: a.test", PurgeStatus::soft},
      {make_url_purge("a.test:8080", "/x"), "Host: a.test", PurgeStatus::none},
      {make_url_purge("b.test", "/x"), "Host: a.test", PurgeStatus::none},
      {make_url_purge("a.test", "/x?y"), "Host: a.test", PurgeStatus::none},
  };
  for (const auto& row : rows) {
    CAPTURE(row.purge.encode().front());
    CAPTURE(row.fields);
    PurgeTable purges;
    purges.apply(row.purge);
    purges.apply(make_url_purge("a.test", "/other"));
    CHECK(purges.get_status_since(0, make_key("/x", row.fields)) == row.expected);
    CHECK(purges.get_status_since(1, make_key("/x", row.fields)) == PurgeStatus::none);
  }
}

TEST_CASE("a purge applies after its generation is discarded, and recently checked entries stay valid") {
  PurgeTable purges{4};
  purges.apply(make_url_purge("a.test", "/x"));
  PurgeSequence checked = 0;
  for (int count = 0; count < 40; ++count) {
    CAPTURE(count);
    purges.apply(make_url_purge("a.test", count % 3 == 0 ? "/x" : "/" + std::to_string(count), true));
    CHECK(purges.get_status_since(0, make_key("/x")) == PurgeStatus::hard);
    CHECK(purges.get_status_since(checked, make_key("/unrelated")) == PurgeStatus::none);
    if (checked < purges.get_next_floor()) checked = purges.get_sequence();
  }
  CHECK(purges.get_status_since(0, make_key("/unrelated")) == PurgeStatus::hard);
}

TEST_CASE("replicas that joined the log at different records agree on a position in it") {
  PurgeTable early;
  PurgeTable late;
  CHECK(format_position(early, early.get_sequence()) == "none");
  CHECK_FALSE(is_usable(early, {7, 0}, "/x"));
  for (std::uint64_t number = 1; number <= 5; ++number) {
    const auto purge = make_url_purge("a.test", "/" + std::to_string(number));
    early.apply(purge, {7, number});
    if (number >= 4) late.apply(purge, {7, number});
  }
  for (const PurgeTable* purges : {&early, &late}) {
    CHECK(format_position(*purges, purges->get_sequence()) == "7:5");
    CHECK(purges->to_sequence({7, 5}) == purges->get_sequence());
    CHECK(is_usable(*purges, {7, 4}, "/4"));
    CHECK_FALSE(is_usable(*purges, {7, 4}, "/5"));
    CHECK(is_usable(*purges, {7, 3}, "/x"));
  }
  CHECK(is_usable(early, {7, 2}, "/x"));
  CHECK_FALSE(is_usable(late, {7, 2}, "/x"));
}

TEST_CASE("a gap in the log, a step back or a new epoch purges everything from before it") {
  for (const LogPosition next : {LogPosition{7, 4}, LogPosition{7, 1}, LogPosition{8, 3}}) {
    CAPTURE(next.number);
    PurgeTable purges;
    purges.apply(make_url_purge("a.test", "/other"), {7, 1});
    purges.apply(make_url_purge("a.test", "/other"), {7, 2});
    const PurgeSequence before = purges.get_sequence();
    const PurgeSequence ahead = purges.to_sequence({7, 1000}).value_or(0);

    purges.apply(make_url_purge("a.test", "/other"), next);
    CHECK(purges.get_status_since(before, make_key("/x")) == PurgeStatus::hard);
    CHECK(purges.get_status_since(ahead, make_key("/x")) == PurgeStatus::hard);
    CHECK(format_position(purges, before) == "none");
    CHECK(is_usable(purges, next, "/x"));
    if (next.number > 2) CHECK_FALSE(is_usable(purges, {7, 2}, "/x"));
  }
}

TEST_CASE("an entry from a replica that is ahead in the log cannot outlive a purge made here") {
  PurgeTable purges;
  purges.apply(make_url_purge("a.test", "/other"), {7, 1});
  const PurgeSequence ahead = purges.to_sequence({7, 2}).value_or(0);
  CHECK(purges.get_status_since(ahead, make_key("/x")) == PurgeStatus::none);
  purges.apply(make_url_purge("a.test", "/x"));
  CHECK(purges.get_status_since(ahead, make_key("/x")) == PurgeStatus::hard);
}

TEST_CASE("a purge that is not yet in the log applies to entries from any log position") {
  PurgeTable purges;
  purges.apply(make_url_purge("a.test", "/other"), {7, 1});
  purges.apply(make_url_purge("a.test", "/x"));
  CHECK(format_position(purges, purges.get_sequence()) == "7:1");
  CHECK_FALSE(is_usable(purges, {7, 1}, "/x"));
  CHECK_FALSE(is_usable(purges, {7, 5}, "/x"));
  CHECK(is_usable(purges, {7, 5}, "/y"));

  // Other replicas' records come before its own.
  purges.apply(make_url_purge("a.test", "/other"), {7, 2});
  CHECK_FALSE(is_usable(purges, {7, 2}, "/x"));
  CHECK(is_usable(purges, {7, 2}, "/y"));

  purges.apply(make_url_purge("a.test", "/x"), {7, 3});
  purges.mark_all_logged();
  CHECK_FALSE(is_usable(purges, {7, 2}, "/x"));
  CHECK(is_usable(purges, {7, 3}, "/x"));
}

}  // namespace herdgate::store
