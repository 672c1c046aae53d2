// Concurrent requests for one key share one fetch.
#include <future>
#include <random>

#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("fifty requests for a cold key cause one fetch") {
  Origin origin;
  const Proxy proxy{origin};
  auto leader = start_leader(proxy, origin, get("/"));
  auto waiters = start_waiters(proxy, 49, get("/"));
  CHECK(proxy.get_metric("herdgate_flights") == 1);
  origin.release();

  CHECK(leader.read().cache_status() == "herdgate; fwd=uri-miss; stored");
  for (const auto& response : waiters.read_responses()) {
    CHECK(response.summary() == "200 response 1");
    CHECK(response.cache_status() == "herdgate; fwd=uri-miss; collapsed");
  }
  CHECK(origin.get_fetch_count() == 1);
  CHECK(proxy.get_metric("herdgate_origin_fetches_total") == 1);
  CHECK(
      wait_until([&] { return proxy.get_metric("herdgate_requests_total", "result=\"collapsed\"") == 49; }));
  proxy.await_waiters(0);
}

TEST_CASE("no request falls between the end of a flight and the arrival of its entry") {
  const Origin origin;
  const Proxy proxy{origin};
  for (int key = 1; key <= 30; ++key) {
    auto herd = proxy.start_requests(30, get("/" + std::to_string(key)));
    REQUIRE(herd.read_summaries() == ResponseCounts{{"200 response " + std::to_string(key), 30}});
  }
  CHECK(origin.get_fetch_count() == 30);
}

TEST_CASE("fifty requests at an expiry cause one fetch and all get the fresh response") {
  Origin origin{switch_handler_after(1, respond_with({"Cache-Control: max-age=1", "ETag: \"a\""}),
                                     respond_with(make_cacheable_headers()))};
  const Proxy proxy{origin};
  proxy.fill(get("/"));
  sleep_past_ttl(1s);
  auto leader = start_leader(proxy, origin, get("/"));
  auto waiters = start_waiters(proxy, 49, get("/"));
  origin.release();

  CHECK(leader.read().summary() == "200 response 2");
  const auto responses = waiters.read_responses();
  CHECK(count_responses(responses) == ResponseCounts{{"200 response 2", 49}});
  CHECK(responses.front().cache_status() == "herdgate; fwd=stale; collapsed");
  CHECK(origin.get_fetch_count() == 2);
}

TEST_CASE("waiters that disconnect are freed immediately and the fetch continues") {
  Origin origin;
  const Proxy proxy{origin};
  auto leader = start_leader(proxy, origin, get("/"));
  start_waiters(proxy, 100, get("/")).disconnect();
  proxy.await_waiters(0);
  proxy.await_metric("herdgate_connections", 1);
  origin.release();
  CHECK(leader.read().summary() == "200 response 1");
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("a flight outlives its leader and is stored") {
  for (const int count : {20, 0}) {
    CAPTURE(count);
    Origin origin;
    const Proxy proxy{origin};
    auto leader = start_leader(proxy, origin, get("/"));
    auto waiters = start_waiters(proxy, count, get("/"));
    leader.socket().reset();
    proxy.await_metric("herdgate_connections", count);
    origin.release();

    CHECK(waiters.read_summaries()["200 response 1"] == count);
    proxy.await_metric("herdgate_store_entries", 1);
    CHECK(proxy.get_response(get("/")).summary() == "200 response 1");
    CHECK(origin.get_fetch_count() == 1);
  }
}

TEST_CASE("every response is correct while other clients disconnect at random times") {
  const auto get_body = [](unsigned key) { return make_pattern_bytes(1 + (key * kib * 5), key); };
  const Origin origin{[&](Fetch& fetch) {
    const auto key = static_cast<unsigned>(std::stoul(fetch.request.target.substr(1)));
    fetch.respond({200, key % 2 == 0 ? Headers{"Transfer-Encoding: chunked"} : Headers{}, get_body(key)});
  }};
  const Proxy proxy{origin, "routes: [{path: /*, ttl: 5ms}]"};
  const auto count_wrong_responses = [&](unsigned seed) {
    std::minstd_rand random{seed};
    int wrong = 0;
    for (int round = 0; round < 100; ++round) {
      const auto key = static_cast<unsigned>(random() % 24);
      auto client = proxy.send(get("/" + std::to_string(key)));
      switch (random() % 4) {
        case 0: client.socket().reset(); break;
        case 1: client.socket().read(random() % (1 + (key * kib * 5))); break;
        default: wrong += client.read().summary() == "200 " + get_body(key) ? 0 : 1;
      }
    }
    return wrong;
  };
  std::vector<std::future<int>> users;
  for (unsigned seed = 1; seed <= 6; ++seed)
    users.push_back(std::async(std::launch::async, count_wrong_responses, seed));
  for (auto& user : users) CHECK(user.get() == 0);
  proxy.await_metric("herdgate_flights", 0);
  proxy.await_metric("herdgate_connections", 0);
}

TEST_CASE("clients get a body as it arrives, and so does one that comes halfway") {
  Origin origin{[](Fetch& fetch) {
    fetch.begin(200, make_cacheable_headers().with("Content-Length: 10"));
    fetch.socket.send("first");
    fetch.pause();
    fetch.socket.send("later");
  }};
  const Proxy proxy{origin};
  std::vector<Client> clients;
  const auto read_first_half = [](Client& client) {
    CHECK(client.read_head().status == 200);
    CHECK(client.socket().read(5) == "first");
  };
  clients.push_back(start_leader(proxy, origin, get("/")));
  clients.push_back(proxy.send(get("/")));
  proxy.await_waiters(1);
  origin.release();
  for (auto& client : clients) read_first_half(client);
  read_first_half(clients.emplace_back(proxy.send(get("/"))));

  origin.resume();
  for (auto& client : clients) CHECK(client.socket().read(5) == "later");
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("waiters get a response whose lifetime a slow fetch used up") {
  Origin origin{respond_with({"Cache-Control: max-age=1"})};
  const Proxy proxy{origin};
  auto herd = start_herd(proxy, origin, 10, get("/"));
  sleep_past_ttl(1s);
  origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"200 response 1", 10}});
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("a fetch is unconditional and complete, whatever its leader requested") {
  struct Case {
    Request request;
    std::string summary;
  };
  for (const auto& row : std::vector<Case>{
           {{.method = "HEAD"}, "200"},
           {get("/", {"If-None-Match: \"a\""}), "304"},
           {get("/", {"If-Modified-Since: Wed, 01 Jan 2020 00:00:00 GMT"}), "304"},
           {get("/", {"Range: bytes=1-3", "If-Range: \"a\""}), "206 esp"},
       }) {
    INFO(row.request.text());
    Origin origin{respond_with(
        make_cacheable_headers().with("ETag: \"a\"").with("Last-Modified: Tue, 01 Jan 2019 00:00:00 GMT"))};
    const Proxy proxy{origin, row.request.method == "HEAD" ? "defaults: {ttl: 1m}" : ""};
    auto leader = start_leader(proxy, origin, row.request);
    auto plain = start_waiters(proxy, 3, get("/"));
    auto ranged = start_waiters(proxy, 2, get("/", {"Range: bytes=-1"}));
    origin.release();

    CHECK((row.request.method == "HEAD" ? leader.read_head() : leader.read()).summary() == row.summary);
    CHECK(plain.read_summaries() == ResponseCounts{{"200 response 1", 3}});
    CHECK(ranged.read_summaries() == ResponseCounts{{"206 1", 2}});
    CHECK(origin.get_fetch_count() == 1);
    CHECK(origin.get_request(1).method == "GET");
    CHECK(origin.get_request(1).headers.text() != Containing{"If-"});
    CHECK_FALSE(origin.get_request(1).headers.has("Range"));
  }
}

TEST_CASE("without single flight each miss reaches the origin, and the response is still cached") {
  Origin origin;
  const Proxy proxy{origin, "routes: [{path: /own, single_flight: false}]"};
  origin.hold();
  auto herd = proxy.start_requests(10, get("/own"));
  origin.await_fetches(10);
  origin.release();
  CHECK(herd.read_summaries().size() == 10);
  proxy.await_metric("herdgate_store_entries", 1);
  CHECK(proxy.get_response(get("/own")).cache_status() == Containing{"herdgate; hit"});

  auto elsewhere = start_herd(proxy, origin, 10, get("/other"));
  origin.release();
  CHECK(elsewhere.read_summaries() == ResponseCounts{{"200 response 11", 10}});
}

TEST_CASE("a ttl of zero coalesces every burst and stores nothing") {
  Origin origin{respond_with({})};
  const Proxy proxy{origin, "defaults: {ttl: 0s}"};
  for (const std::string summary : {"200 response 1", "200 response 2"}) {
    auto herd = start_herd(proxy, origin, 10, get("/"));
    origin.release();
    CHECK(herd.read_summaries() == ResponseCounts{{summary, 10}});
    proxy.await_metric("herdgate_flights", 0);
    CHECK(proxy.get_metric("herdgate_store_entries") == 0);
  }
}

}  // namespace herdgate::test
