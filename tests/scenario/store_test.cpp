// Removal from the store: invalidation by writes, and eviction at max_memory.
#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("a write drops every variant of its URL and nothing else") {
  const Origin origin{respond_with(make_cacheable_headers().with("Vary: X-Shop"))};
  const Proxy proxy{origin};
  const std::vector<Request> variants{get("/a", {"X-Shop: 1"}), get("/a", {"X-Shop: 2"})};
  proxy.fill(get("/b"));
  for (const auto& request : variants) proxy.fill(request);
  for (const std::string method : {"POST", "PUT", "PATCH", "DELETE", "FROB"}) {
    CAPTURE(method);
    const int before = origin.get_fetch_count();
    CHECK(proxy.get_response({method, "/a", {}, "data"}).cache_status() == "herdgate; fwd=method");
    CHECK(proxy.fill(variants[0]).body == "response " + std::to_string(before + 2));
    CHECK(proxy.fill(variants[1]).body == "response " + std::to_string(before + 3));
  }
  CHECK(proxy.get_response(get("/b")).body == "response 1");
}

TEST_CASE("a refused write and an OPTIONS drop nothing") {
  const Origin origin{[](Fetch& fetch) {
    respond_with(make_cacheable_headers(), fetch.request.method == "POST" ? 403 : 200)(fetch);
  }};
  const Proxy proxy{origin};
  proxy.fill(get("/"));
  CHECK(proxy.get_response({"POST", "/", {}, "data"}).summary() == "403 response 2");
  CHECK(proxy.get_response({.method = "OPTIONS"}).summary() == "200 response 3");
  CHECK(proxy.get_response(get("/")).summary() == "200 response 1");
}

TEST_CASE("a read that began before a write is not stored, and serves no later request") {
  Origin origin;
  const Proxy proxy{origin};
  auto earlier = start_leader(proxy, origin, get("/"));
  origin.release(2);
  CHECK(proxy.get_response({"PUT", "/", {}, "data"}).summary() == "200 response 2");
  auto later = proxy.send(get("/"));
  origin.release();
  CHECK(earlier.read().status == 200);
  CHECK(later.read().summary() == "200 response 3");
  CHECK(proxy.get_response(get("/")).summary() == "200 response 3");
}

TEST_CASE("writes are never coalesced") {
  Origin origin;
  const Proxy proxy{origin, "defaults: {ttl: 1m}"};
  origin.hold();
  auto herd = proxy.start_requests(5, {"POST", "/", {}, "data"});
  origin.await_fetches(5);
  origin.release();
  CHECK(herd.read_summaries().size() == 5);
}

TEST_CASE("a crawl stays within max_memory and does not evict a hot entry") {
  const Origin origin{
      [](Fetch& fetch) { fetch.respond({200, make_cacheable_headers(), make_pattern_bytes(8 * kib)}); }};
  const Proxy proxy{origin, "cache: {max_memory: 4MiB, max_object: 64KiB}"};
  auto client = proxy.connect();
  for (int i = 0; i < 5; ++i) client.get_response(get("/hot"));
  for (int key = 0; key < 1500; ++key) {
    REQUIRE(client.get_response(get("/cold/" + std::to_string(key))).body.size() == 8 * kib);
    if (key % 100 == 0) CHECK(proxy.get_metric("herdgate_store_bytes") <= 4L * 1024 * 1024);
  }
  CHECK(proxy.get_metric("herdgate_store_entries") > 100);
  CHECK(proxy.get_metric("herdgate_store_entries") < 512);
  CHECK(client.get_response(get("/hot")).cache_status() == Containing{"herdgate; hit"});
}

TEST_CASE("the hit-for-miss markers of unshareable keys count in max_memory") {
  const Origin origin{respond_with({"Cache-Control: private"})};
  const Proxy proxy{origin, "cache: {max_memory: 1MiB, max_object: 16KiB}"};
  auto client = proxy.connect();
  for (int key = 0; key < 500; ++key) client.get_response(get("/" + make_pattern_bytes(4 * kib, key)));
  CHECK(proxy.get_metric("herdgate_store_bytes") > 0);
  CHECK(proxy.get_metric("herdgate_store_bytes") <= 1024L * 1024);
}

TEST_CASE("fills that together pass max_memory still reach their clients whole") {
  const auto body = make_pattern_bytes(200 * kib);
  Origin origin{[&](Fetch& fetch) {
    fetch.begin(200, make_cacheable_headers().with("Transfer-Encoding: chunked"));
    fetch.socket.send(encode_chunk(body));
    fetch.pause();
    fetch.socket.send(encode_chunk("end") + encode_chunk(""));
  }};
  const Proxy proxy{origin, "cache: {max_memory: 2MiB, max_object: 256KiB}"};
  std::vector<Client> clients;
  for (int key = 0; key < 30; ++key) {
    auto& client = clients.emplace_back(proxy.send(get("/" + std::to_string(key))));
    client.read_head();
    CHECK((client.read_chunks(body.size()) == body));
  }
  CHECK(proxy.get_metric("herdgate_store_bytes") <= 2L * 1024 * 1024);
  origin.resume();
  for (auto& client : clients)
    CHECK(client.finish({200, {"Transfer-Encoding: chunked"}}).summary() == "200 end");
  proxy.await_metric("herdgate_flights", 0);
  CHECK(proxy.get_metric("herdgate_store_entries") <= 10);
}

TEST_CASE("a body of known length counts in max_memory once its headers arrive") {
  const auto body = make_pattern_bytes(300 * kib);
  Origin origin{[&](Fetch& fetch) {
    fetch.begin(200, make_cacheable_headers().with("Content-Length: " + std::to_string(body.size())));
    fetch.pause();
    fetch.socket.send(body);
  }};
  const Proxy proxy{origin, "cache: {max_memory: 2MiB, max_object: 512KiB}"};
  std::vector<std::pair<Client, Response>> clients;
  ResponseCounts statuses;
  for (int key = 0; key < 30; ++key) {
    auto client = proxy.send(get("/" + std::to_string(key)));
    auto head = client.read_head();
    ++statuses[head.cache_status()];
    clients.emplace_back(std::move(client), std::move(head));
  }
  // The fourth takes bodies in transit past half of max_memory.
  CHECK(statuses == ResponseCounts{{"herdgate; fwd=uri-miss; stored", 4}, {"herdgate; fwd=uri-miss", 26}});
  origin.resume();
  for (auto& [client, head] : clients) CHECK((client.finish(head).body == body));
}

}  // namespace herdgate::test
