// One connection must not affect another: neither a client's, nor the next request on an origin's.
#include <algorithm>

#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("a client that half-closes gets its buffered response, whatever its handler served in between") {
  const auto body = make_pattern_bytes(200 * kib);
  const Origin origin{[&](Fetch& fetch) {
    fetch.respond(fetch.request.target == "/large" ? Response{200, {}, body}
                                                   : Response{200, {"Transfer-Encoding: chunked"}, "small"});
  }};
  const Proxy proxy{origin, "threads: 1\nlog: {access: true}"};
  auto slow_client = proxy.connect();
  slow_client.socket().shrink_receive_buffer();
  slow_client.send(get("/large"));
  REQUIRE(wait_until([&] { return proxy.access_log().contains("/large"); }));
  CHECK(proxy.get_response({.version = "HTTP/1.0"}).summary() == "200 small");
  slow_client.socket().shutdown_write();
  proxy.await_metric("herdgate_connections", 0);
  CHECK(slow_client.read().body.size() == body.size());
  CHECK(slow_client.socket().is_at_eof());
  CHECK_FALSE(slow_client.socket().was_reset());
}

TEST_CASE("a pipelining client does not delay another client until its requests are served") {
  constexpr int request_count = 1000;
  for (const bool half_closes : {false, true}) {
    CAPTURE(half_closes);
    const Origin origin;
    Proxy proxy{origin, "threads: 1\nlog: {access: true}"};
    const auto count_log_lines = [&] { return std::ranges::count(proxy.access_log(), '\n'); };
    auto pipelining_client = proxy.connect();
    auto other_client = proxy.connect();
    CHECK(other_client.get_response(get("/other")).status == 200);
    CHECK(pipelining_client.get_response(get("/hot")).status == 200);
    await_value("the number of access log lines", count_log_lines, 2);

    // Both sockets become readable in the same turn of the event loop.
    proxy.freeze();
    std::string requests;
    for (int count = 0; count < request_count; ++count) requests += get("/hot").text();
    pipelining_client.socket().send(requests);
    if (half_closes) pipelining_client.socket().shutdown_write();
    other_client.send(get("/other"));
    proxy.thaw();

    ResponseCounts summaries;
    for (int count = 0; count < request_count; ++count) ++summaries[pipelining_client.read().summary()];
    CHECK(summaries == ResponseCounts{{"200 response 2", request_count}});
    CHECK(other_client.read().summary() == "200 response 1");
    await_value("the number of access log lines", count_log_lines, request_count + 3);
    const auto log = proxy.access_log();
    CHECK(std::ranges::count(log.substr(0, log.rfind("/other")), '\n') <= 2 + 16);
    CHECK(origin.get_fetch_count() == 2);
  }
}

TEST_CASE("a fill follows a POST read on a connection only if that body cannot begin a request") {
  const std::vector<std::pair<std::string, int>> rows{
      {get("/smuggled").text(), 2}, {"query=1", 2},   {"\r\n", 2}, {"{ /smuggled HTTP/1.1\r\n\r\n", 2},
      {R"({"query":1})", 1},        {"\n [1, 2]", 1}, {"", 1},
  };
  for (const auto& [body, expected_connection_count] : rows) {
    CAPTURE(body);
    const Origin origin;
    const Proxy proxy{origin.yaml("idle_timeout: 1m") +
                      "threads: 1\nroutes: [{path: /search, methods: [POST]}]"};
    CHECK(proxy.fill({"POST", "/search", {}, body}).summary() == "200 response 1");
    CHECK(proxy.fill(get("/victim")).summary() == "200 response 2");
    CHECK(origin.get_connection_count() == expected_connection_count);
    CHECK(wait_until([&] { return origin.get_open_connection_count() == 1; }));
  }
}

TEST_CASE("a client that resets a tunnel or an upload is not logged as a failure of the origin") {
  const Headers upgrade{"Connection: Upgrade", "Upgrade: websocket"};
  const Origin origin{[&](Fetch& fetch) {
                        const bool is_tunnel = fetch.request.headers.has("Upgrade");
                        fetch.begin(is_tunnel ? 101 : 200,
                                    is_tunnel ? upgrade : Headers{"Content-Length: 9"});
                        fetch.socket.read_to_end();
                      },
                      {.reads_bodies = false}};
  Proxy proxy{origin};
  for (const auto& request : {get("/", upgrade), Request{"POST", "/", {"Content-Length: 9"}, "part"}}) {
    auto client = proxy.send(request);
    CHECK(client.read_head().status < 300);
    client.socket().reset();
    proxy.await_metric("herdgate_connections", 0);
  }
  // The log is asynchronous, and this line follows any about the requests.
  proxy.reload(origin.yaml());
  CHECK(proxy.log() != Containing{"a fetch from"});
}

}  // namespace herdgate::test
