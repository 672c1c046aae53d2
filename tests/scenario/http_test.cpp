// HTTP/1.1 and 1.0 as clients and origins speak them.
#include <future>

#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("both sides support IPv4, IPv6 and Unix sockets") {
  const TempDir files;
  for (const auto& address :
       std::vector<std::string>{"127.0.0.1:0", "[::1]:0", "unix:" + files.path("origin")}) {
    CAPTURE(address);
    const Origin origin{respond_with({}), {.address = address}};
    const Proxy proxy{origin, "listen: ['127.0.0.1:0', '[::1]:0', 'unix:" + files.path("proxy") + "']"};
    for (int listener = 0; listener < 3; ++listener) {
      CHECK(Client{proxy.address(listener)}.get_response(get("/")).summary() ==
            "200 response " + std::to_string(listener + 1));
    }
  }
}

TEST_CASE("a request and its response pass unchanged") {
  const Origin origin{respond_with({"Set-Cookie: a=1", "Set-Cookie: b=2", "X-Odd: caf\xc3\xa9"}, 418)};
  const Proxy proxy{origin};
  const auto response =
      proxy.get_response({"QUERY", "/a%20b/?x=%2F&y", {"X-A: 1", "X-A: 2"}, std::string{"a\0b", 3}});
  CHECK(response.summary() == "418 response 1");
  CHECK((response.headers.values("Set-Cookie") == std::vector<std::string>{"a=1", "b=2"}));
  CHECK(response.headers["X-Odd"] == "caf\xc3\xa9");
  const auto seen = origin.get_request(1);
  CHECK(seen.method == "QUERY");
  CHECK(seen.target == "/a%20b/?x=%2F&y");
  CHECK(seen.headers["Host"] == "api.test");
  CHECK(seen.headers["X-A"] == "1, 2");
  CHECK(seen.body == std::string{"a\0b", 3});
}

TEST_CASE("an absolute target names the host") {
  const Origin origin;
  const Proxy proxy{origin};
  const auto host = origin.address();
  proxy.get_response(get("http://" + host + "/a?b", {"Host: other.test"}));
  CHECK(origin.get_request(1).target == "/a?b");
  CHECK(origin.get_request(1).headers["Host"] == host);
  CHECK(proxy.get_response(get("/a?b", {"Host: other.test"})).summary() == "200 response 2");
}

TEST_CASE("pipelined requests are served in order") {
  const Origin origin{[](Fetch& fetch) {
    fetch.respond({200, make_cacheable_headers(), fetch.request.target + fetch.request.body});
  }};
  const Proxy proxy{origin};
  auto client = proxy.connect();
  client.socket().send(get("/a").text() + Request{"POST", "/b", {}, "1"}.text() + get("/a").text() +
                       Request{"POST", "/c", {"Transfer-Encoding: chunked"}, "2"}.text() +
                       get("/d", {"Connection: close"}).text());
  for (const std::string body : {"/a", "/b1", "/a", "/c2", "/d"}) CHECK(client.read().body == body);
  CHECK(client.socket().is_at_eof());
  CHECK(origin.get_fetch_count() == 4);
}

TEST_CASE("messages that arrive byte by byte are understood") {
  const auto send_bytewise = [](const Socket& socket, const std::string& text) {
    for (const char& byte : text) socket.send({&byte, 1});
  };
  const Headers chunked{"Transfer-Encoding: chunked"};
  const Origin origin{[&](Fetch& fetch) {
    send_bytewise(fetch.socket, "HTTP/1.1 200 OK\r\n" + frame_message(chunked, fetch.request.body));
  }};
  const Proxy proxy{origin};
  auto client = proxy.connect();
  for (int round = 0; round < 10; ++round) {
    for (const auto& request : {get("/"), Request{"POST", "/", {}, "plain"},
                                Request{"POST", "/", chunked, "chunks"}, Request{"POST", "/", chunked}}) {
      send_bytewise(client.socket(), request.text());
      CHECK(client.read().summary() == Response{.body = request.body}.summary());
    }
  }
}

TEST_CASE("an HTTP/1.0 client gets no chunks, and keep-alive only when it asks") {
  const Origin origin{switch_handler_after(1, respond_with({"Transfer-Encoding: chunked"}),
                                           respond_with(make_cacheable_headers()))};
  const Proxy proxy{origin};
  auto plain = proxy.connect();
  plain.socket().send("GET / HTTP/1.0\r\n\r\n");
  const auto response = plain.read();
  CHECK(response.summary() == "200 response 1");
  CHECK_FALSE(response.headers.has("Transfer-Encoding"));
  CHECK(plain.socket().is_at_eof());

  auto kept = proxy.connect();
  for (int i = 0; i < 2; ++i) {
    const auto again = kept.get_response({.headers = {"Connection: keep-alive"}, .version = "HTTP/1.0"});
    CHECK(again.summary() == "200 response 2");
    CHECK(again.headers["Connection"] == "keep-alive");
  }
}

TEST_CASE("a response is reframed and stored, however the origin framed it") {
  for (const std::string raw :
       {"HTTP/1.0 200 OK\r\nCache-Control: max-age=60\r\n\r\nbody",
        "HTTP/1.1 200 OK\r\nCache-Control: max-age=60\r\nConnection: close\r\nContent-Length: 4\r\n\r\nbody",
        "HTTP/1.1 200 OK\r\nCache-Control: max-age=60\r\nTransfer-Encoding: "
        "chunked\r\n\r\n4;a=b\r\nbody\r\n0\r\n\r\n"}) {
    CAPTURE(raw);
    const Origin origin{[&](Fetch& fetch) {
      fetch.socket.send(raw);
      fetch.close();
    }};
    const Proxy proxy{origin};
    auto client = proxy.connect();
    for (int i = 0; i < 2; ++i) {
      CHECK(client.get_response(get("/")).summary() == "200 body");
    }
    CHECK(origin.get_fetch_count() == 1);
  }
}

TEST_CASE("responses without a body leave the connection usable") {
  const Origin origin{
      [](Fetch& fetch) { respond_with({}, std::stoi(fetch.request.target.substr(1)))(fetch); }};
  const Proxy proxy{origin, "defaults: {cache: false}"};
  auto client = proxy.connect();
  CHECK(client.get_response({"HEAD", "/200"}).headers["Content-Length"] == "10");
  CHECK(client.get_response(get("/204")).summary() == "204");
  CHECK(client.get_response(get("/304", {"If-None-Match: \"a\""})).summary() == "304");
  CHECK(client.get_response(get("/200")).summary() == "200 response 4");
}

TEST_CASE("a client that half-closes after its request gets its response") {
  const Origin origin;
  const Proxy proxy{origin};
  for (const auto& request : {get("/"), get("/"), Request{"POST", "/", {}, "data"}}) {
    auto client = proxy.send(request);
    client.socket().shutdown_write();
    CHECK(client.read().summary() == (request.method == "GET" ? "200 response 1" : "200 response 2"));
  }
}

TEST_CASE("a client that expects 100-continue gets one 100 response") {
  const Origin origin;
  const Proxy proxy{origin};
  auto client = proxy.send({"POST", "/", {"Expect: 100-continue", "Content-Length: 4"}});
  CHECK(client.read().status == 100);
  client.socket().send("data");
  CHECK(client.read().summary() == "200 response 1");
  CHECK(origin.get_request(1).body == "data");
}

TEST_CASE("an origin's early error response reaches a client that is still uploading") {
  const Origin origin{respond_with({"Connection: close"}, 413), {.reads_bodies = false}};
  const Proxy proxy{origin};
  CHECK(proxy.get_response({"POST", "/", {"Content-Length: 1000000"}, "a start"}).summary() ==
        "413 response 1");
}

TEST_CASE("an upload that the origin accepts before reading it arrives whole") {
  for (const int status : {202, 204}) {
    CAPTURE(status);
    const auto body = make_pattern_bytes(mib);
    std::promise<std::string> taken;
    const Origin origin{[&](Fetch& fetch) {
                          fetch.respond({status});
                          taken.set_value(fetch.socket.read(body.size()));
                        },
                        {.reads_bodies = false}};
    const Proxy proxy{origin};
    auto client = proxy.send({"POST", "/", {"Content-Length: " + std::to_string(body.size())}});
    CHECK(client.read().status == status);
    client.socket().send(body);
    client.socket().close();
    CHECK((taken.get_future().get() == body));
  }
}

TEST_CASE("a 1xx response is passed on, but not to an HTTP/1.0 client") {
  const Origin origin{[](Fetch& fetch) {
    fetch.begin(103, {"Link: </a.css>; rel=preload"});
    respond_with(make_cacheable_headers())(fetch);
  }};
  const Proxy proxy{origin};
  auto client = proxy.send({"POST", "/", {}, "data"});
  const auto hints = client.read();
  CHECK(hints.status == 103);
  CHECK(hints.headers["Link"] == "</a.css>; rel=preload");
  CHECK(client.read().summary() == "200 response 1");
  CHECK(proxy.send({"POST", "/", {}, "data", "HTTP/1.0"}).read().summary() == "200 response 2");
  for (int i = 0; i < 2; ++i) CHECK(proxy.get_response(get("/")).summary() == "200 response 3");
}

TEST_CASE("a WebSocket is tunnelled both ways until one side closes") {
  const Headers upgrade{"Connection: Upgrade", "Upgrade: websocket"};
  const Origin origin{[&](Fetch& fetch) {
    fetch.socket.send("HTTP/1.1 101 Switching Protocols\r\n" + upgrade.text() + "\r\nhello\r\n");
    for (auto line = fetch.socket.read_line(); line && *line != "bye"; line = fetch.socket.read_line()) {
      fetch.socket.send("echo " + *line + "\r\n");
    }
    fetch.close();
  }};
  const Proxy proxy{origin, "defaults: {ttl: 1m}"};
  for (const bool client_closes : {true, false}) {
    auto client = proxy.send(get("/", upgrade.with("Sec-WebSocket-Key: a2V5")));
    const auto head = client.read();
    CHECK(head.status == 101);
    CHECK(head.headers["Upgrade"] == "websocket");
    CHECK(origin.get_last_request().headers["Upgrade"] == "websocket");
    CHECK(client.socket().read_line().value() == "hello");
    client.socket().send("ping\r\n");
    CHECK(client.socket().read_line().value() == "echo ping");
    if (client_closes) {
      client.socket().close();
    } else {
      client.socket().send("bye\r\n");
      CHECK(client.socket().is_at_eof());
    }
    CHECK(wait_until([&] { return origin.get_open_connection_count() == 0; }));
  }
}

TEST_CASE("an endless event stream reaches each client at once, with or without the Accept header") {
  Origin origin{[](Fetch& fetch) {
    fetch.begin(200, {"Content-Type: text/event-stream", "Transfer-Encoding: chunked"});
    fetch.socket.send(encode_chunk("data: 1\n\n"));
    fetch.pause();
    fetch.socket.send(encode_chunk("data: 2\n\n"));
  }};
  const Proxy proxy{origin, "defaults: {ttl: 1m}"};
  std::vector<Client> clients;
  for (const auto& headers : {Headers{}, Headers{}, Headers{"Accept: text/event-stream"}}) {
    clients.push_back(proxy.send(get("/", headers)));
  }
  for (auto& client : clients) {
    CHECK(client.read_head().status == 200);
    CHECK(client.read_chunks(9) == "data: 1\n\n");
  }
  origin.resume();
  for (auto& client : clients) CHECK(client.read_chunks(9) == "data: 2\n\n");
  CHECK(origin.get_fetch_count() == 3);
  for (auto& client : clients) client.socket().reset();
  CHECK(wait_until([&] { return origin.get_open_connection_count() == 0; }));
}

}  // namespace herdgate::test
