// What waiters on other replicas do when the fetch's response cannot be shared with them.
#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE(
    "an unshareable response releases the whole fleet at once, and a cold replica does not wait later") {
  for (const auto& headers : {Headers{"Cache-Control: private"}, Headers{"Cache-Control: no-store"},
                              Headers{}, make_cacheable_headers().with("Set-Cookie: id=1")}) {
    INFO(headers.text());
    Origin origin{respond_with(headers)};
    const Redis redis;
    Fleet fleet{origin, redis, 3};
    auto herd = start_herd(fleet, origin, 4, get("/"));
    origin.release(1);
    origin.await_fetches(12);
    origin.release();
    CHECK(herd.read_summaries().size() == 12);
    fleet.await_idle();

    fleet.add();
    origin.hold();
    auto later = fleet.start_requests(2, get("/"));
    origin.await_fetches(20);
    origin.release();
    CHECK(later.read_summaries().size() == 8);
    CHECK(redis.keys("*:entry:*").empty());
  }
}

TEST_CASE("one user's private response does not disable coalescing for the rest of the fleet") {
  Origin origin{switch_handler_after(1, respond_with({"Cache-Control: private"}),
                                     respond_with(make_cacheable_headers()))};
  const Redis redis;
  Fleet fleet{origin, redis, 3};
  auto ann = start_leader(fleet[0], origin, get("/", {"Cookie: id=ann"}));
  auto anonymous = start_waiters(fleet, 3, get("/"));
  origin.release(1);
  CHECK(ann.read().summary() == "200 response 1");
  origin.await_fetches(2);
  fleet.await_waiters(8);
  origin.release();
  CHECK(anonymous.read_summaries() == ResponseCounts{{"200 response 2", 9}});
  CHECK(origin.get_fetch_count() == 2);
}

TEST_CASE("a shareable response re-enables the fleet's coalescing") {
  Origin origin{switch_handler_after(1, respond_with({"Cache-Control: private"}),
                                     respond_with({"Cache-Control: max-age=1"}))};
  const Redis redis;
  const Fleet fleet{origin, redis, 3};
  fleet.fill(0, get("/"));
  fleet.fill(0, get("/"));
  sleep_past_ttl(1s);
  check_one_fetch(fleet, origin, "/");
}

TEST_CASE("users on different replicas never get each other's responses") {
  for (const std::string name : {"Cookie", "Authorization", "X-Api-Key"}) {
    CAPTURE(name);
    Origin origin{echo_header(name, make_cacheable_headers())};
    const Redis redis;
    Fleet fleet{origin, redis, 2, "defaults: {share: per_user}"};
    auto ann = start_leader(fleet[0], origin, get("/", {name + ": id=ann"}));
    auto bob = fleet[1].send(get("/", {name + ": id=bob"}));
    fleet.await_waiters(1);
    origin.release();
    CHECK(ann.read().body == "[id=ann]");
    CHECK(bob.read().body == "[id=bob]");
    fleet.await_idle();
    CHECK(fleet[1].get_response(get("/", {name + ": id=ann"})).body == "[id=ann]");
    CHECK(fleet[0].get_response(get("/", {name + ": id=bob"})).body == "[id=bob]");
    CHECK(fleet[1].get_response(get("/")).body == "[]");
    CHECK(origin.get_fetch_count() == 3);
  }
}

TEST_CASE("when a fetch fails or gets a 4xx, one retry serves the whole fleet") {
  for (const auto& [status, fault] : std::vector<std::pair<int, Handler>>{{403, respond_with({}, 403)},
                                                                          {429, respond_with({}, 429)},
                                                                          {500, respond_with({}, 500)},
                                                                          {502, &Fetch::reset}}) {
    INFO(std::to_string(status));
    Origin origin{switch_handler_after(1, fault, respond_with(make_cacheable_headers()))};
    const Redis redis;
    Fleet fleet{origin, redis, 3};
    auto leader = start_leader(fleet[0], origin, get("/"));
    auto waiters = start_waiters(fleet, 4, get("/"));
    origin.release(1);
    CHECK(leader.read().status == status);
    origin.await_fetches(2);
    fleet.await_waiters(11);
    origin.release();
    CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 2", 12}});
    CHECK(origin.get_fetch_count() == 2);
  }
}

TEST_CASE("after a second failure the fleet's equal waiters get its status and Retry-After, not its body") {
  Origin origin{
      switch_handler_after(2, respond_with({"Retry-After: 7"}, 503), respond_with(make_cacheable_headers()))};
  const Redis redis;
  Fleet fleet{origin, redis, 3};
  auto equal = start_herd(fleet, origin, 4, get("/"));
  origin.release(1);
  origin.await_fetches(2);
  fleet.await_waiters(10);
  auto different = fleet.start_requests(2, get("/", {"X-Shop: north"}));
  fleet.await_waiters(16);
  origin.release(2);

  int with_body = 0;
  for (const auto& response : equal.read_responses()) {
    CHECK(response.status == 503);
    CHECK(response.headers["Retry-After"] == "7");
    with_body += response.body == Containing{"response"} ? 1 : 0;
  }
  CHECK(with_body == 2);
  origin.await_fetches(3);
  fleet.await_waiters(5);
  origin.release();
  CHECK(different.read_summaries() == ResponseCounts{{"200 response 3", 6}});
  CHECK(origin.get_fetch_count() == 3);
}

TEST_CASE("failures neither persist in Redis nor disable the fleet's coalescing") {
  Origin origin{switch_handler_after(2, respond_with({}, 500), respond_with(make_cacheable_headers()))};
  const Redis redis;
  const Fleet fleet{origin, redis, 2};
  CHECK(fleet.fill(0, get("/")).summary() == "500 response 1");
  CHECK(fleet.fill(1, get("/")).summary() == "500 response 2");
  check_one_fetch(fleet, origin, "/");
}

TEST_CASE("after a second 4xx each waiter in the fleet fetches its own, in parallel") {
  Origin origin{respond_with({}, 404)};
  const Redis redis;
  const Fleet fleet{origin, redis, 3};
  auto herd = start_herd(fleet, origin, 4, get("/"));
  origin.release(1);
  origin.await_fetches(2);
  fleet.await_waiters(10);
  origin.release(2);
  origin.await_fetches(12);
  origin.release();
  CHECK(herd.read_summaries().size() == 12);
}

TEST_CASE("a truncated body reaches neither Redis nor another replica") {
  const Handler breaks = [](Fetch& fetch) {
    fetch.begin(200, make_cacheable_headers().with("Content-Length: 100"));
    fetch.socket.send("part");
    fetch.close();
  };
  Origin origin{switch_handler_after(1, breaks, respond_with(make_cacheable_headers()))};
  const Redis redis;
  Fleet fleet{origin, redis, 2};
  const auto leader = start_leader(fleet[0], origin, get("/"));
  auto waiters = start_waiters(fleet[1], 3, get("/"));
  origin.release();
  CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 2", 3}});
  CHECK(origin.get_fetch_count() == 2);
}

TEST_CASE("an oversize response releases the lease before its body ends, and replicas fetch in parallel") {
  const auto start = make_pattern_bytes(256 * kib);
  for (const bool chunked : {false, true}) {
    CAPTURE(chunked);
    Origin origin{[&](Fetch& fetch) {
      fetch.begin(200, make_cacheable_headers().with(chunked ? "Transfer-Encoding: chunked"
                                                             : "Content-Length: " +
                                                                   std::to_string(start.size() + 3)));
      fetch.socket.send(chunked ? encode_chunk(start) : start);
      fetch.pause();
      fetch.socket.send(chunked ? encode_chunk("end") + encode_chunk("") : "end");
    }};
    const Redis redis;
    const Fleet fleet{origin, redis, 3, "cache: {max_object: 64KiB}"};
    auto herd = start_herd(fleet, origin, 2, get("/"));
    origin.release(1);
    origin.await_fetches(3);
    origin.release();
    origin.resume();
    CHECK(count_responses(herd.read_responses_in_parallel()) == ResponseCounts{{"200 " + start + "end", 6}});
    fleet.await_idle();
    CHECK(origin.get_fetch_count() == 3);
    CHECK(redis.keys("*:entry:*").empty());
  }
}

}  // namespace herdgate::test
