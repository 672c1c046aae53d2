// Oversize, incomplete and malformed requests.
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

std::string raw_post(const std::string& rest) {
  return "POST / HTTP/1.1\r\nHost: api.test\r\n" + rest;
}

}  // namespace

TEST_CASE("a malformed request gets a 400 and a close, and nothing after it is read as a request") {
  const Origin origin;
  const Proxy proxy{origin};
  for (const auto& raw : std::vector<std::string>{
           "nonsense\r\n\r\n",
           "GET /\r\n\r\n",
           "GET /a b HTTP/1.1\r\nHost: api.test\r\n\r\n",
           "GET a HTTP/1.1\r\nHost: api.test\r\n\r\n",
           "GET /a#b HTTP/1.1\r\nHost: api.test\r\n\r\n",
           "GET / HTTP/1.1\r\n\r\n",
           "GET / HTTP/1.1\r\nHost: a.test\r\nHost: b.test\r\n\r\n",
           "GET / HTTP/1.1\r\nHost: a.test/b\r\n\r\n",
           "GET / HTTP/1.1\r\nHost: a b\r\n\r\n",
           raw_post("No colon\r\n\r\n"),
           raw_post("X-A : 1\r\n\r\n"),
           raw_post("X-A: 1\nX-B: 2\r\n\r\n"),
           raw_post(std::string{"X-A: 1\0\r\n\r\n", 11}),
           raw_post("Content-Length: -1\r\n\r\n"),
           raw_post("Content-Length: 99999999999999999999999\r\n\r\n"),
           raw_post("Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"),
           raw_post("Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
           raw_post("Transfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n0\r\n\r\n"),
           raw_post("Transfer-Encoding: gzip\r\n\r\n"),
           raw_post("Transfer-Encoding: identity\r\nContent-Length: 1\r\n\r\na"),
           raw_post("Transfer-Encoding: chunked, gzip\r\n\r\n"),
           raw_post("Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n"),
           raw_post("Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
           "POST / HTTP/1.0\r\nHost: api.test\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
           raw_post("Transfer-Encoding: chunked\r\n\r\nzz\r\na\r\n0\r\n\r\n"),
           raw_post("Transfer-Encoding: chunked\r\n\r\n1\r\nabc\r\n0\r\n\r\n"),
           raw_post("Transfer-Encoding: chunked\r\n\r\nfffffffffffffffff\r\n"),
       }) {
    CAPTURE(raw);
    auto client = proxy.connect();
    client.socket().send(raw + get("/smuggled").text());
    check_problem(client.read(), 400);
    CHECK(client.socket().is_at_eof());
    CHECK(origin.get_fetch_count() == 0);
  }
  CHECK(proxy.get_response(get("/")).status == 200);
}

TEST_CASE("chunk extensions and trailers never reach the origin") {
  const Origin origin{[](Fetch& fetch) {
                        std::string raw;
                        for (auto line = fetch.socket.read_line(); line && !line->empty();
                             line = fetch.socket.read_line())
                          raw.append(*line).append("|");
                        fetch.respond({200, {}, fetch.request.headers["X-Role"] + raw});
                      },
                      {.reads_bodies = false}};
  const Proxy proxy{origin};
  const auto chunked = [](const std::string& body) {
    return raw_post("Transfer-Encoding: chunked\r\n\r\n" + body);
  };
  auto client = proxy.connect();
  for (const std::string body :
       {"1;a=b\r\nx\r\n0\r\n\r\n", "1\r\nx\r\n0\r\nX-Role: admin\r\nConnection: close\r\n\r\n",
        "1\r\nx\r\n0\r\n\r\n"}) {
    CAPTURE(body);
    client.socket().send(chunked(body));
    CHECK(client.read().summary() == "200 1|x|0|");
  }
  // Refusing this one is as safe as reframing it.
  client.socket().send(chunked("1;a=\"b\nc\"\r\nx\r\n0\r\n\r\n"));
  const auto response = client.read();
  CHECK((response.status == 400 || response.summary() == "200 1|x|0|"));
}

TEST_CASE("the body of a GET is not read as a request, and affects no shared response") {
  const Origin origin{[](Fetch& fetch) {
    fetch.respond({200, make_cacheable_headers(), fetch.request.target + fetch.request.body});
  }};
  const Proxy proxy{origin};
  auto client = proxy.connect();
  client.get_response({"GET", "/", {}, get("/smuggled").text()});
  CHECK(client.get_response(get("/")).summary() == "200 /");
}

TEST_CASE("a truncated upload never appears complete to the origin") {
  const Origin origin;
  const Proxy proxy{origin};
  int started = 0;
  for (const std::string rest :
       {"Content-Length: 10\r\n\r\nhalf", "Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"}) {
    auto client = proxy.connect();
    client.socket().send(raw_post(rest));
    ++started;
    REQUIRE(wait_until([&] { return origin.get_connection_count() == started; }));
    client.socket().close();
    REQUIRE(wait_until([&] { return origin.get_open_connection_count() == 0; }));
  }
  CHECK(origin.get_fetch_count() == 0);
}

TEST_CASE("a target or header section past its limit gets an error that names the setting") {
  struct Case {
    std::string yaml;
    std::size_t target;
    std::size_t head;
  };
  for (const auto& row : std::vector<Case>{{"", 16 * kib, 64 * kib},
                                           {"limits: {max_target: 1KiB, max_head: 4KiB}", kib, 4 * kib}}) {
    CAPTURE(row.yaml);
    const Origin origin;
    const Proxy proxy{origin, row.yaml};
    const auto with_target = [&](std::size_t size) {
      return proxy.get_response(get("/" + std::string(size - 1, 'a')));
    };
    const auto with_head = [&](std::size_t size) {
      Headers headers;
      for (std::size_t used = 0; used < size; used += 512) headers.add("X-Pad: " + std::string(503, 'a'));
      return proxy.get_response(get("/", headers));
    };
    CHECK(with_target(row.target).status == 200);
    CHECK(with_head(row.head - 512).status == 200);
    for (const auto size : {row.target + 1, 2 * row.head}) {
      check_problem(with_target(size), 414);
      CHECK(with_target(size).body == Containing{"max_target"});
    }
    check_problem(with_head(row.head), 431);
    CHECK(with_head(row.head).body == Containing{"max_head"});
  }
}

TEST_CASE("an endless chunk line or trailer is rejected") {
  const Origin origin;
  const Proxy proxy{origin};
  for (const std::string start : {"1;a=", "0\r\nX-A: "}) {
    auto client = proxy.connect();
    client.socket().send(raw_post("Transfer-Encoding: chunked\r\n\r\n" + start) +
                         std::string(256 * kib, 'a'));
    CHECK(client.read().status / 100 == 4);
  }
  CHECK(origin.get_fetch_count() == 0);
}

TEST_CASE("a stalled client gets a 408 that names the setting") {
  struct Case {
    std::string setting;
    std::string raw;
  };
  for (const auto& row : std::vector<Case>{{"head_timeout", "GET / HTTP/1.1\r\nHos"},
                                           {"body_timeout", raw_post("Content-Length: 10\r\n\r\nhalf")}}) {
    const Origin origin;
    const Proxy proxy{origin, "limits: {" + row.setting + ": 2s}"};
    auto client = proxy.connect();
    client.socket().send(row.raw);
    const auto response = client.read();
    check_problem(response, 408);
    CHECK(response.body == Containing{row.setting});
    CHECK(client.socket().is_at_eof());
  }
}

TEST_CASE("an idle connection is closed, but not one that waits for its response") {
  Origin origin;
  const Proxy proxy{origin, "limits: {idle_timeout: 2s}"};
  auto waiting = start_leader(proxy, origin, get("/slow"));
  origin.release(2);
  auto idle = proxy.send(get("/"));
  CHECK(idle.read().status == 200);
  CHECK(idle.socket().is_at_eof());
  origin.release();
  CHECK(waiting.read().summary() == "200 response 1");
}

TEST_CASE("at max_connections idle connections are closed to admit new ones") {
  const Origin origin;
  const Proxy proxy{origin, "limits: {max_connections: 4}"};
  std::vector<Client> clients;
  for (int i = 0; i < 10; ++i) {
    CHECK(clients.emplace_back(proxy.address()).get_response(get("/")).status == 200);
    CHECK(proxy.get_metric("herdgate_connections") <= 4);
  }
}

TEST_CASE("at max_connections new clients wait until a busy one is done") {
  Origin origin{respond_with({})};
  const Proxy proxy{origin, "limits: {max_connections: 4}\ndefaults: {cache: false}"};
  origin.hold();
  auto herd = proxy.start_requests(10, get("/", {"Connection: close"}));
  origin.await_fetches(4);
  CHECK(proxy.get_metric("herdgate_connections") == 4);
  origin.release();
  CHECK(herd.read_summaries().size() == 10);
  CHECK(origin.get_fetch_count() == 10);
}

}  // namespace herdgate::test
