// The pool of origin connections, and origins that are dead, slow or wrong.
#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("an origin that is not up yet gives a 502, and is used once it is") {
  Origin origin{respond_with(make_cacheable_headers()), {.started = false}};
  const Proxy proxy{origin};
  const auto response = proxy.get_response(get("/"));
  check_problem(response, 502, "connection_refused");
  CHECK(response.body != Containing{get_port(origin.address())});
  for (const auto& each : proxy.start_requests(20, get("/")).read_responses()) CHECK(each.status == 502);
  origin.start();
  CHECK(proxy.get_response(get("/")).summary() == "200 response 1");
}

TEST_CASE("an origin that does not accept gives a 504 after connect_timeout") {
  const auto listener = Socket::bind("127.0.0.1:0");
  listener.listen(0);
  const auto fills_the_backlog = Socket::connect(listener.address());
  const Proxy proxy{"origin: {url: 'http://" + listener.address() + "', connect_timeout: 200ms}"};
  const auto response = proxy.get_response(get("/"));
  check_problem(response, 504, "connection_timeout");
  CHECK(response.body == Containing{"connect_timeout"});
}

TEST_CASE("an origin that does not respond gives a 504 after response_timeout") {
  const Origin origin{[](Fetch&) {}};
  const Proxy proxy{origin.yaml("response_timeout: 200ms")};
  for (const auto& request : {get("/"), Request{"POST", "/", {}, "data"}}) {
    const auto response = proxy.get_response(request);
    check_problem(response, 504, "http_response_timeout");
    CHECK(response.body == Containing{"response_timeout"});
  }
  origin.await_fetches(2);
  CHECK(wait_until([&] { return origin.get_open_connection_count() == 0; }));
}

TEST_CASE("a malformed response gives a 502 and is not stored") {
  const std::string start = "HTTP/1.1 200 OK\r\nCache-Control: max-age=60\r\n";
  const std::vector<std::string> responses{
      "",
      "nonsense\r\n\r\n",
      "HTTP/1.1 20 OK\r\n\r\n",
      "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: unasked\r\n\r\n",
      start + "Content-Le",
      start + "No colon\r\n\r\n",
      start + "Two words : a\r\n\r\n",
      start + "Content-Length : 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
      start + "Content-Length: many\r\n\r\n",
      start + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
      start + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
      start + "X-Pad: " + std::string(8 * kib, 'a') + "\r\n\r\n",
  };
  const Origin origin{[&](Fetch& fetch) {
    fetch.socket.send(responses.at(std::stoul(fetch.request.target.substr(1))));
    fetch.close();
  }};
  const Proxy proxy{origin, "limits: {max_head: 4KiB, max_target: 1KiB}"};
  Response response;
  for (int index = 0; index < std::ssize(responses); ++index) {
    INFO(responses[index].substr(0, 200));
    response = proxy.fill(get("/" + std::to_string(index)));
    check_problem(response, 502);
    CHECK(origin.get_fetch_count() == index + 1);
  }
  CHECK(response.body == Containing{"max_head"});
  CHECK(proxy.get_metric("herdgate_store_entries") == 0);
}

TEST_CASE("whitespace before a colon is removed from a response's header names") {
  const Origin origin{[](Fetch& fetch) {
    fetch.socket.send(
        "HTTP/1.1 200 OK\r\nX-A : b : c\r\nCache-Control\t : max-age=60\r\n"
        "Content-Length : 7\r\n\r\nX-B : d");
  }};
  const Proxy proxy{origin};
  for (int count = 0; count < 2; ++count) {
    const auto response = proxy.fill(get("/"));
    CHECK(response.summary() == "200 X-B : d");
    CHECK(response.headers["X-A"] == "b : c");
  }
  check_problem(proxy.get_response(get("/", {"X-A : b"})), 400);
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("a truncated body is never stored and never appears complete") {
  struct Case {
    std::string name;
    std::string framing;
    std::string bytes;
    Handler end;
  };
  const auto part = make_pattern_bytes(40000);
  for (const auto& row : std::vector<Case>{
           {"short", "Content-Length: 100000", part, &Fetch::close},
           {"no last chunk", "Transfer-Encoding: chunked", encode_chunk(part), &Fetch::close},
           {"bad chunk", "Transfer-Encoding: chunked", encode_chunk(part) + "zz\r\n", &Fetch::close},
           {"reset", "Connection: close", part, &Fetch::reset},
           {"stalled", "Content-Length: 100000", part, &Fetch::pause},
       }) {
    CAPTURE(row.name);
    Origin origin{[&](Fetch& fetch) {
      if (fetch.request.headers.has("X-Mended")) return respond_with(make_cacheable_headers(), 203)(fetch);
      fetch.begin(200, make_cacheable_headers().with(row.framing));
      fetch.socket.send(row.bytes);
      row.end(fetch);
    }};
    const Proxy proxy{origin, "limits: {body_timeout: 500ms}"};
    auto herd = start_herd(proxy, origin, 3, get("/"));
    herd.add(proxy.address(), 1, {.version = "HTTP/1.0"});
    proxy.await_waiters(3);
    origin.release();
    for (const auto& response : herd.read_responses())
      CHECK((!response.is_complete || response.status >= 502));
    CHECK(proxy.get_response(get("/", {"X-Mended: 1"})).status == 203);
  }
}

TEST_CASE("bytes after a response are not parsed as the next response") {
  const Handler overruns = [](Fetch& fetch) {
    fetch.socket.send("HTTP/1.1 200 OK\r\n" + frame_message({}, "first") + "HTTP/1.1 200 OK\r\n" +
                      frame_message(make_cacheable_headers(), "extra"));
  };
  const Origin origin{switch_handler_after(1, overruns, respond_with({}))};
  const Proxy proxy{origin, "threads: 1"};
  CHECK(proxy.get_response(get("/a")).summary() == "200 first");
  CHECK(proxy.get_response(get("/b")).summary() == "200 response 2");
}

TEST_CASE("an origin connection is reused") {
  const Origin origin;
  const Proxy proxy{origin.yaml("idle_timeout: 1m") + "threads: 1"};
  for (int key = 0; key < 10; ++key) proxy.fill({key % 2 == 0 ? "GET" : "DELETE", "/" + std::to_string(key)});
  CHECK(origin.get_fetch_count() == 10);
  CHECK(origin.get_connection_count() == 1);
}

TEST_CASE("a connection that a client has logged in is not used for another") {
  for (const std::string credentials : {"NTLM TlRMTVNT", "negotiate YIIGhg", "Bearer abc"}) {
    CAPTURE(credentials);
    const Origin origin;
    const Proxy proxy{origin.yaml("idle_timeout: 1m") + "threads: 1"};
    proxy.fill(get("/a", {"Authorization: " + credentials}));
    proxy.fill(get("/b"));
    CHECK(origin.get_connection_count() == (credentials.starts_with("Bearer") ? 1 : 2));
  }
}

TEST_CASE("an origin connection is closed after idle_timeout") {
  const Origin origin;
  const Proxy proxy{origin.yaml("idle_timeout: 100ms")};
  CHECK(proxy.get_response(get("/")).status == 200);
  CHECK(wait_until([&] { return origin.get_open_connection_count() == 0; }));
}

TEST_CASE("when a reused connection closes without a response a read is sent again, and a write never") {
  for (const std::string method : {"GET", "HEAD", "POST", "PUT", "DELETE"}) {
    CAPTURE(method);
    const Origin origin{
        [](Fetch& fetch) { fetch.reused ? fetch.close() : respond_with(make_cacheable_headers())(fetch); }};
    const Proxy proxy{origin.yaml("idle_timeout: 1m") + "threads: 1"};
    proxy.fill(get("/warm"));
    const bool is_read = method == "GET" || method == "HEAD";
    CHECK(proxy.get_response({method, "/"}).status == (is_read ? 200 : 502));
    CHECK(origin.get_fetch_count() == (is_read ? 3 : 2));
  }
}

TEST_CASE("a write is not sent on a connection that the origin closed while it was idle") {
  const Origin origin{[](Fetch& fetch) {
    respond_with({})(fetch);
    fetch.close();
  }};
  const Proxy proxy{origin, "threads: 1"};
  for (int number = 1; number <= 3; ++number) {
    CHECK(proxy.get_response({"POST", "/", {}, "data"}).summary() ==
          "200 response " + std::to_string(number));
    REQUIRE(wait_until([&] { return origin.get_open_connection_count() == 0; }));
  }
}

TEST_CASE("a write does not risk a connection that has been idle for a quarter of idle_timeout") {
  for (const std::string limit : {"10", "1"}) {
    CAPTURE(limit);
    const Origin origin{[](Fetch& fetch) { fetch.reused ? fetch.close() : respond_with({})(fetch); }};
    const Proxy proxy{origin.yaml("idle_timeout: 2s, max_connections: " + limit) + "threads: 1"};
    proxy.fill(get("/"));
    proxy.await_metric("herdgate_connections", 0);
    sleep_past_ttl(500ms);
    CHECK(proxy.get_response({"POST", "/", {}, "data"}).summary() == "200 response 2");
  }
}

TEST_CASE("a write takes a fresh idle connection, though the last write's has grown old") {
  const Origin origin;
  const Proxy proxy{origin.yaml("idle_timeout: 12s") + "threads: 1"};
  CHECK(proxy.get_response({"POST", "/", {}, "data"}).status == 200);
  proxy.await_metric("herdgate_connections", 0);
  sleep_past_ttl(3s);
  proxy.fill(get("/"));
  CHECK(proxy.get_response({"POST", "/", {}, "data"}).status == 200);
  CHECK(origin.get_connection_count() == 2);
}

TEST_CASE("past max_connections fetches queue, and past max_queue they get a 503") {
  Origin origin;
  const Proxy proxy{origin.yaml("max_connections: 2, max_queue: 3, connect_timeout: 1m")};
  origin.hold();
  Herd herd;
  for (int key = 0; key < 6; ++key) herd.add(proxy.address(), 1, get("/" + std::to_string(key)));
  origin.await_fetches(2);
  REQUIRE(wait_until([&] { return proxy.get_metric("herdgate_requests_total", "result=\"error\"") == 1; }));
  const auto refused = proxy.get_response(get("/more"));
  check_problem(refused, 503);
  CHECK(refused.body == Containing{"max_queue"});
  CHECK(origin.get_connection_count() == 2);
  origin.release();
  int served = 0;
  for (const auto& response : herd.read_responses()) served += response.status == 200 ? 1 : 0;
  CHECK(served == 5);
}

TEST_CASE("a route that changes only a timeout shares its origin's max_connections") {
  Origin origin;
  const Proxy proxy{origin.yaml("max_connections: 1, max_queue: 1") +
                    "routes: [{path: /slow/*, origin: {response_timeout: 5m}}]\nthreads: 1"};
  auto first = start_leader(proxy, origin, get("/"));
  auto queued = proxy.send(get("/slow/1"));
  proxy.await_metric("herdgate_flights", 2);
  check_problem(proxy.get_response(get("/slow/2")), 503, "connection_limit_reached");
  CHECK(origin.get_fetch_count() == 1);
  origin.release();
  CHECK(first.read().status == 200);
  CHECK(queued.read().status == 200);
}

TEST_CASE("an idle connection on one thread does not starve a fetch on another") {
  const Origin origin{respond_with({})};
  const Proxy proxy{origin.yaml("max_connections: 1, idle_timeout: 1m")};
  std::vector<Client> clients;
  for (int i = 0; i < 9; ++i)
    CHECK(clients.emplace_back(proxy.address()).get_response(get("/")).status == 200);
}

}  // namespace herdgate::test
