// Input that never ends is rejected or streamed, and unusual but valid peers are served.
#include <future>

#include "support/memory.hpp"
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

// More than the socket buffers hold, and than herdgate may buffer.
constexpr std::size_t endless = 32 * mib;

struct Flood {
  std::string start;
  std::string unit;

  // Whether the peer read all of it.
  bool send_all(const Socket& socket) const {
    std::string block;
    while (block.size() < 64 * kib) block += unit;
    bool is_taken = socket.send(start);
    for (std::size_t sent = 0; is_taken && sent < endless; sent += block.size())
      is_taken = socket.send(block);
    return is_taken;
  }
};

// Each way to continue a message indefinitely without body data, after its start line.
std::vector<Flood> endless_framing(const std::string& start) {
  const auto chunked = start + "Transfer-Encoding: chunked\r\n\r\n";
  return {{start + "X-A: ", "a"},  {start, "X-A: a\r\n"},         {chunked, "0"},
          {chunked + "1;a=", "a"}, {chunked + "0\r\nX-A: ", "a"}, {chunked + "0\r\n", "X-A: a\r\n"}};
}

// Reads until the stream ends or `max_bytes` have been read, and discards the data.
std::size_t discard_input(Socket& socket, std::size_t max_bytes) {
  std::size_t size = 0;
  while (size < max_bytes && !socket.is_at_eof()) size += socket.read_some().size();
  return size;
}

}  // namespace

TEST_CASE("a client's endless header section, chunk line or trailers get a 4xx") {
  const Origin origin;
  const Proxy proxy{origin};
  const MemoryBound memory{proxy, 8};
  auto floods = endless_framing("POST / HTTP/1.1\r\nHost: api.test\r\n");
  floods.push_back({"", "A"});
  floods.push_back({"GET /", "a"});
  for (const Flood& flood : floods) {
    INFO(flood.start, flood.unit);
    auto client = proxy.connect();
    const auto sender = std::async(std::launch::async, [&] { return flood.send_all(client.socket()); });
    CHECK(client.read().status / 100 == 4);
    client.socket().shut_down();
    sender.wait();
  }
  CHECK(origin.get_fetch_count() == 0);
  CHECK(proxy.get_response(get("/")).status == 200);
  memory.check();
}

TEST_CASE("an origin's endless header section, chunk line, trailers or 1xx responses fail the fetch") {
  auto floods = endless_framing("HTTP/1.1 200 OK\r\nCache-Control: max-age=60\r\n");
  floods.push_back({"HTTP/1.1 200 ", "a"});
  floods.push_back({"", "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"});
  const Origin origin{[&](Fetch& fetch) {
    floods.at(std::stoul(fetch.request.target.substr(1))).send_all(fetch.socket);
    fetch.pause();
  }};
  const Proxy proxy{origin};
  const MemoryBound memory{proxy, 8};
  for (std::size_t index = 0; index < floods.size(); ++index) {
    for (const std::string method : {"GET", "DELETE"}) {
      INFO(method, " ", floods[index].start, floods[index].unit);
      const auto response = proxy.get_response({method, "/" + std::to_string(index)});
      CHECK((response.status == 502 || (response.status == 200 && !response.is_complete)));
    }
  }
  CHECK(proxy.get_metric("herdgate_store_entries") == 0);
  memory.check();
}

TEST_CASE("an endless body streams in either direction, and its fetch ends with its client") {
  const auto unit = encode_chunk(std::string(16 * kib, 'x'));
  const Origin origin{[&](Fetch& fetch) {
                        if (fetch.request.method == "POST") {
                          discard_input(fetch.socket, 2 * endless);
                          return;
                        }
                        fetch.begin(200, make_cacheable_headers().with("Transfer-Encoding: chunked"));
                        for (int round = 0; round < 4; ++round) Flood{"", unit}.send_all(fetch.socket);
                      },
                      {.reads_bodies = false}};
  const Proxy proxy{origin};
  const MemoryBound memory{proxy, 24};
  const Flood upload{"POST / HTTP/1.1\r\nHost: api.test\r\nTransfer-Encoding: chunked\r\n\r\n", unit};
  CHECK(upload.send_all(proxy.connect().socket()));
  CHECK(discard_input(proxy.send(get("/")).socket(), endless) >= endless);
  origin.await_fetches(2);
  CHECK(wait_until([&] { return origin.get_open_connection_count() == 0; }));
  memory.check();
}

TEST_CASE("blank lines do not extend head_timeout") {
  const Origin origin;
  const Proxy proxy{origin, "limits: {head_timeout: 100ms}"};
  auto client = proxy.connect();
  CHECK(wait_until([&] { return !client.socket().send("\r\n"); }));
}

TEST_CASE("a YAML alias bomb is rejected at a reload, and the old settings stay") {
  const Origin origin;
  Proxy proxy{origin};
  const MemoryBound memory{proxy, 64};
  std::string bomb = origin.yaml() + "x-0: &a0 [x, x]\n";
  for (int level = 1; level < 30; ++level) {
    const auto name = std::to_string(level);
    const auto below = "*a" + std::to_string(level - 1);
    bomb.append("x-").append(name).append(": &a").append(name);
    bomb.append(" [").append(below).append(", ").append(below).append("]\n");
  }
  proxy.reload(bomb);
  proxy.await_log("once aliases are expanded");
  CHECK(proxy.get_response(get("/")).status == 200);
  memory.check();
}

TEST_CASE("unusual requests reach the origin unchanged, and are stored") {
  const Origin origin{[](Fetch& fetch) {
    fetch.respond(
        {200, {"Cache-Control: public, max-age=60"}, fetch.request.target + fetch.request.headers["Cookie"]});
  }};
  const Proxy proxy{origin};
  auto client = proxy.connect();
  const auto cookie = "a=" + std::string(30 * kib, 'a');
  for (const Request& request : {get("/caf\xc3\xa9?q=\xe2\x82\xac"), get("/?q=a|b"), get("/?q={\"a\":[1]}"),
                                 get("/?q=100%"), get("/?q=%zz"), get("/", {"Cookie: " + cookie})}) {
    CAPTURE(request.target);
    const int before = origin.get_fetch_count();
    for (const std::string blank_lines : {"", "\r\n", "\r\n\r\n"}) {
      client.socket().send(blank_lines + request.text());
      CHECK((client.read().summary() == "200 " + request.target + request.headers["Cookie"]));
    }
    CHECK(origin.get_fetch_count() == before + 1);
  }
}

TEST_CASE("a status line needs no reason") {
  for (const std::string lines :
       {"HTTP/1.1 200\r\n", "HTTP/1.1 200 \r\n", "HTTP/1.1 103\r\n\r\nHTTP/1.1 200\r\n"}) {
    CAPTURE(lines);
    const Origin origin{
        [&](Fetch& fetch) { fetch.socket.send(lines + frame_message(make_cacheable_headers(), "plain")); }};
    const Proxy proxy{origin};
    for (int count = 0; count < 2; ++count) CHECK(proxy.fill(get("/")).summary() == "200 plain");
    CHECK(origin.get_fetch_count() == 1);
  }
}

TEST_CASE("a connection that fails at once does not wait for connect_timeout") {
  const TempDir directory;
  const Proxy proxy{"origin: {url: 'unix:" + directory.path("none") + "', connect_timeout: 5m}"};
  check_problem(proxy.get_response(get("/")), 502, "connection_refused");
}

}  // namespace herdgate::test
