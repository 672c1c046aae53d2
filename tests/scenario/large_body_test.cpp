// Bodies too large to store, which are streamed at the readers' rate.
#include <atomic>
#include <future>

#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

constexpr std::size_t gib = 1024 * mib;
// More than the socket buffers between two ends can hold.
constexpr std::size_t max_buffered_bytes = 64 * mib;

// Sends up to a GiB, and returns how many bytes the peer accepted.
std::size_t flood(const Socket& socket) {
  const std::string block(64 * kib, 'x');
  std::size_t sent = 0;
  while (sent < gib && socket.send(block)) sent += block.size();
  return sent;
}

Handler flooding(const Headers& headers, std::atomic<std::size_t>& sent) {
  return [headers, &sent](Fetch& fetch) {
    fetch.begin(200, headers.with("Content-Length: " + std::to_string(gib)));
    sent = 1 + flood(fetch.socket);
  };
}

void check_truncated(const std::atomic<std::size_t>& sent) {
  REQUIRE(wait_until([&] { return sent > 0; }));
  CHECK(sent.load() < max_buffered_bytes);
}

}  // namespace

TEST_CASE("up to max_object a client that does not read blocks no other client") {
  const auto body = make_pattern_bytes(16 * mib);
  Origin origin{[&](Fetch& fetch) { fetch.respond({200, make_cacheable_headers(), body}); }};
  const Proxy proxy{origin, "cache: {max_memory: 1GiB, max_object: 32MiB}"};
  auto slow = start_leader(proxy, origin, get("/"));
  auto others = start_waiters(proxy, 2, get("/"));
  origin.release();
  CHECK(others.read_summaries() == ResponseCounts{{"200 " + body, 2}});
  proxy.await_metric("herdgate_store_entries", 1);
  CHECK((slow.read().body == body));
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("a response past max_object reaches its waiters and is not stored") {
  const auto body = make_pattern_bytes(2 * mib);
  for (const auto& headers :
       {make_cacheable_headers(), make_cacheable_headers().with("Transfer-Encoding: chunked")}) {
    INFO(headers.text());
    Origin origin{[&](Fetch& fetch) { fetch.respond({200, headers, body}); }};
    const Proxy proxy{origin, "cache: {max_object: 64KiB}"};
    auto herd = start_herd(proxy, origin, 5, get("/"));
    origin.release();
    CHECK(count_responses(herd.read_responses_in_parallel()) == ResponseCounts{{"200 " + body, 5}});
    CHECK(origin.get_fetch_count() == 1);
    CHECK((proxy.fill(get("/")).body == body));
    CHECK(origin.get_fetch_count() == 2);
    CHECK(wait_until([&] { return proxy.get_metric("herdgate_store_bytes") < 64L * 1024; }));
  }
}

TEST_CASE("a flight past max_object takes no new waiters") {
  const Handler stalls = [](Fetch& fetch) {
    fetch.begin(200, make_cacheable_headers().with("Transfer-Encoding: chunked"));
    fetch.socket.send(encode_chunk(make_pattern_bytes(256 * kib)));
    fetch.pause();
    fetch.socket.send(encode_chunk("end") + encode_chunk(""));
  };
  Origin origin{switch_handler_after(1, stalls, respond_with(make_cacheable_headers()))};
  const Proxy proxy{origin, "cache: {max_object: 64KiB}"};
  auto leader = proxy.send(get("/"));
  const auto head = leader.read_head();
  leader.read_chunks(256 * kib);
  CHECK(proxy.get_response(get("/")).summary() == "200 response 2");
  origin.resume();
  CHECK(leader.finish(head).summary() == "200 end");
}

TEST_CASE("a client that blocks the other readers of an oversize flight is disconnected") {
  const auto body = make_pattern_bytes(32 * mib);
  Origin origin{[&](Fetch& fetch) { fetch.respond({200, make_cacheable_headers(), body}); }};
  const Proxy proxy{origin, "cache: {max_object: 64KiB}"};
  auto slow = start_leader(proxy, origin, get("/"));
  auto fast = start_waiters(proxy, 1, get("/"));
  origin.release();
  CHECK(fast.read_summaries() == ResponseCounts{{"200 " + body, 1}});
  CHECK_FALSE(slow.read().is_complete);
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("a fetch that cannot be stored ends when its last client disconnects") {
  for (const auto& headers : {make_cacheable_headers(), Headers{"Cache-Control: no-store"}}) {
    INFO(headers.text());
    std::atomic<std::size_t> sent = 0;
    const Origin origin{flooding(headers, sent)};
    const Proxy proxy{origin};
    CHECK(proxy.send(get("/")).read_head().status == 200);
    check_truncated(sent);
    proxy.await_metric("herdgate_flights", 0);
  }
}

TEST_CASE("a HEAD or a range does not cost the origin a whole body that cannot be stored") {
  const Handler exact = [](Fetch& fetch) {
    if (fetch.request.headers.has("Range")) {
      fetch.respond({206, {"Content-Range: bytes 1073741821-1073741823/1073741824"}, "xxx"});
    } else {
      fetch.begin(200, {"Content-Length: " + std::to_string(gib)});
    }
  };
  for (const auto& headers : {make_cacheable_headers(), Headers{"Cache-Control: private"}}) {
    for (const auto& request : {Request{.method = "HEAD"}, get("/", {"Range: bytes=-3"})}) {
      INFO(headers.text(), request.text());
      std::atomic<std::size_t> sent = 0;
      const Origin origin{switch_handler_after(1, flooding(headers, sent), exact)};
      const Proxy proxy{origin};
      auto client = proxy.connect();
      CHECK(client.get_response(request).summary() == (request.method == "HEAD" ? "200" : "206 xxx"));
      check_truncated(sent);
    }
  }
}

TEST_CASE("large bodies pass both ways unchanged") {
  const auto body = make_pattern_bytes(20 * mib);
  for (const auto& headers : {Headers{}, Headers{"Transfer-Encoding: chunked"}}) {
    INFO(headers.text());
    const Origin origin{[&](Fetch& fetch) { fetch.respond({200, headers, fetch.request.body}); }};
    const Proxy proxy{origin};
    CHECK((proxy.get_response({"POST", "/", headers, body}).summary() == "200 " + body));
  }
}

TEST_CASE("a client that stops reading stops the origin, and is closed after body_timeout") {
  std::atomic<std::size_t> sent = 0;
  const Origin origin{flooding({"Cache-Control: no-store"}, sent)};
  const Proxy proxy{origin, "limits: {body_timeout: 500ms}"};
  auto client = proxy.send(get("/"));
  check_truncated(sent);
  CHECK_FALSE(client.read().is_complete);
}

TEST_CASE("a client that reads steadily is not timed out while its full socket drains") {
  const auto body = make_pattern_bytes(16 * mib);
  const Origin origin{[&](Fetch& fetch) { fetch.respond({200, {"Cache-Control: no-store"}, body}); }};
  const Proxy proxy{origin, "limits: {body_timeout: 4s}"};
  auto client = proxy.connect();
  client.socket().shrink_receive_buffer();
  client.send(get("/"));
  client.read_head();
  std::string taken;
  // Too little in all for the socket to take more.
  for (int step = 0; step < 10; ++step) {
    taken += client.socket().read(64 * kib);
    sleep_past_ttl(500ms);
  }
  taken += client.socket().read(body.size() - taken.size());
  CHECK((taken == body));
}

TEST_CASE("an origin that stops reading stops the client's upload") {
  std::atomic<std::size_t> sent = 0;
  const Origin origin{&Fetch::pause, {.reads_bodies = false}};
  const Proxy proxy{origin, "limits: {body_timeout: 2s}"};
  auto client = proxy.send({"POST", "/", {"Content-Length: " + std::to_string(gib)}});
  auto upload = std::async(std::launch::async, [&] { sent = 1 + flood(client.socket()); });
  CHECK(client.read_head().status == 504);
  client.socket().shut_down();
  upload.get();
  check_truncated(sent);
}

}  // namespace herdgate::test
