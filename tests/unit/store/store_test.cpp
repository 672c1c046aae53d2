#include "store/store.hpp"

#include <doctest/doctest.h>

#include <map>
#include <random>

#include "unit/http/heads.hpp"

namespace herdgate::store {
namespace {

struct StoreFixture {
  static constexpr TimePoint now{1h};

  policy::Route route{{}, 0, {}};
  MemoryBudget budget;
  PurgeTable purges;
  Store store{budget, purges};

  policy::Request make_request(const std::string& target, const std::string& fields) const {
    policy::Request request{.head = http::parse_headers(fields), .route = &route};
    request.head.target = target;
    request.key.assign(route, request.head);
    return request;
  }

  void put(const policy::Request& request, const std::string& varying, const std::string& body) {
    auto entry = Entry::make("HTTP/1.1 200 OK\r\n", Tags(body.size() % 3, 7));
    entry->body = Block::copy_from(budget, body);
    entry->selector = route.get_selector(policy::Selector::Scope::none, {varying});
    entry->freshness = {now, 1min};
    REQUIRE(store.put(request, entry, purges.get_sequence()));
  }

  std::string find_body(const policy::Request& request) {
    const auto entry = store.find(request, now).entry;
    return std::string{entry ? entry->body->bytes() : "none"};
  }
};

}  // namespace

TEST_CASE_FIXTURE(StoreFixture,
                  "entries and markers are added and erased in any order, and release all their memory") {
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable on purpose.
  std::map<std::string, std::string> bodies;
  for (int step = 0; step < 3000; ++step) {
    const auto target = "/" + std::to_string(random() % 4);
    const auto fields = "Cookie: " + std::to_string(random() % 4);
    const auto request = make_request(target, fields);
    std::string& body = bodies.try_emplace(target + fields, "none").first->second;
    REQUIRE(find_body(request) == body);
    switch (random() % 5) {
      case 0: put(request, "cookie", body = std::string(random() % 40, 'x') + std::to_string(step)); break;
      case 1: store.set_marker(request.key, request.get_credential_variant(), {now + 1min}, now); break;
      case 2: store.clear_marker(request); break;
      case 3: purges.apply({.is_soft = true, .keys = {7}}); break;
      default:
        store.remove_entry(request.key, policy::Selector::parse("n,cookie")->compute_variant(request), 0);
        body = "none";
    }
  }
  CHECK(store.get_entry_count() ==
        std::ranges::count_if(bodies, [](const auto& each) { return each.second != "none"; }));
  while (store.try_evict(QueueId::small, true) || store.try_evict(QueueId::main, true)) {
  }
  CHECK(store.get_entry_count() == 0);
  CHECK(store.get_queue_size(QueueId::small).cost + store.get_queue_size(QueueId::main).cost == 0);
  CHECK(budget.stored + budget.bodies + budget.bodies_stored == 0);
}

TEST_CASE_FIXTURE(StoreFixture, "a key's entries are found under its last four selectors") {
  const auto make_request_with = [this](const std::string& name) { return make_request("/", name + ": 1"); };
  for (const std::string name : {"a", "b", "c", "a", "d", "e"}) put(make_request_with(name), name, name);
  for (const std::string name : {"a", "c", "d", "e"}) CHECK(find_body(make_request_with(name)) == name);
  CHECK(find_body(make_request_with("b")) == "none");
}

TEST_CASE_FIXTURE(StoreFixture, "a batch of a sweep visits a bounded number of one key's variants") {
  constexpr std::size_t variant_count = 2 * Store::scan_batch_size + 1;
  for (std::size_t user = 0; user < variant_count; ++user) {
    put(make_request("/", "Cookie: " + std::to_string(user)), "cookie", "body");
  }
  purges.apply({.keys = {Purge::all_key}});
  EvictionQueues::Cursor cursor;
  store.start_scan(cursor);
  CHECK(store.sweep_batch(cursor, false, now));
  CHECK(store.get_entry_count() == variant_count - Store::scan_batch_size);
  CHECK(store.sweep_batch(cursor, false, now));
  CHECK_FALSE(store.sweep_batch(cursor, false, now));
  store.end_scan(cursor);
  CHECK(budget.stored == 0);
}

TEST_CASE_FIXTURE(StoreFixture,
                  "a key stays known as cacheable after its eviction, until an unshareable response") {
  const auto request = make_request("/", "");
  CHECK_FALSE(store.is_known_cacheable(request.key));
  put(request, "cookie", "body");
  CHECK(store.try_evict(QueueId::small, true));
  CHECK(store.is_known_cacheable(request.key));
  store.set_marker(request.key, request.get_credential_variant(),
                   {now + 1min, policy::UnshareableReason::no_store, false}, now);
  CHECK_FALSE(store.is_known_cacheable(request.key));
}

TEST_CASE_FIXTURE(StoreFixture, "only two unshareable responses in a row activate a marker") {
  const auto request = make_request("/", "");
  const auto record_unshareable = [&](TimePoint time) {
    store.set_marker(request.key, request.get_credential_variant(),
                     {time + 1min, policy::UnshareableReason::no_store, false}, time);
    return store.find(request, time).marker.has_value();
  };
  CHECK_FALSE(record_unshareable(now));
  store.clear_marker(request);
  CHECK_FALSE(record_unshareable(now));
  CHECK_FALSE(record_unshareable(now + 1min));
  CHECK(record_unshareable(now + 90s));
}

}  // namespace herdgate::store
