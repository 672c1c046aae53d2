// State that must not leak from one client's request to the next.
#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("a body that the origin leaves unread cannot become another request's response") {
  for (const std::string method : {"GET", "DELETE", "POST"}) {
    CAPTURE(method);
    Origin origin{[](Fetch& fetch) {
                    if (fetch.request.target == "/smuggled") fetch.pause();
                    fetch.respond({200, make_cacheable_headers(), fetch.request.target});
                  },
                  {.reads_bodies = false}};
    const Proxy proxy{origin, "threads: 1"};
    CHECK(proxy.get_response({method, "/a", {}, get("/smuggled").text()}).summary() == "200 /a");
    origin.await_fetches(2);
    CHECK(proxy.get_response(get("/victim")).summary() == "200 /victim");
    origin.resume();
  }
}

TEST_CASE("an endless response is dropped once its clients have left and its lifetime is over") {
  Origin origin{[](Fetch& fetch) {
    fetch.begin(200, {"Transfer-Encoding: chunked"});
    fetch.socket.send(encode_chunk("first"));
    fetch.pause();
  }};
  const Proxy proxy{origin, "defaults: {ttl: 200ms}"};
  auto client = proxy.send(get("/watch"));
  client.read_head();
  CHECK(client.read_chunks(5) == "first");
  client.socket().reset();
  proxy.await_metric("herdgate_flights", 0);
  CHECK(proxy.get_metric("herdgate_store_entries") == 0);
  origin.resume();
}

TEST_CASE("stalled downloads neither empty the store nor stop it storing") {
  const auto large = make_pattern_bytes(16 * mib);
  Origin origin{[&](Fetch& fetch) {
    fetch.respond(
        {200, make_cacheable_headers(), fetch.request.target.starts_with("/large") ? large : fetch.label()});
  }};
  const Proxy proxy{origin, "cache: {max_memory: 1MiB}"};
  proxy.fill(get("/hot"));
  std::vector<Client> stalled;
  for (int key = 0; key < 12; ++key)
    stalled.emplace_back(proxy.send(get("/large" + std::to_string(key)))).read_head();
  CHECK(wait_until([&] { return proxy.get_metric("herdgate_store_bytes") > 1024L * 1024; }));
  CHECK(proxy.get_response(get("/new")).summary() == "200 response 14");
  CHECK(proxy.get_response(get("/new")).summary() == "200 response 14");
  CHECK(proxy.get_response(get("/hot")).summary() == "200 response 1");
}

TEST_CASE("clients that always send conditions still clear their hit-for-miss marker") {
  Origin origin{switch_handler_after(2, respond_with({}, 302), respond_with(make_cacheable_headers()))};
  const Proxy proxy{origin};
  proxy.fill(get("/"));
  proxy.fill(get("/"));
  for (int count = 0; count < 4; ++count) proxy.fill(get("/", {"If-None-Match: \"old\""}));
  CHECK(origin.get_fetch_count() == 4);
}

TEST_CASE("the origin receives the host in the key's form") {
  Origin origin{echo_header("Host", make_cacheable_headers())};
  const Proxy proxy{origin};
  CHECK(proxy.fill(get("/", {"Host: ExAmPle.com"})).summary() == "200 [example.com]");
}

}  // namespace herdgate::test
