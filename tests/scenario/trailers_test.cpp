// Trailer fields of a chunked response.
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

std::string format_response(const Headers& headers, const std::string& body, const Headers& trailers) {
  return "HTTP/1.1 200 OK\r\n" + headers.with("Transfer-Encoding: chunked").text() + "\r\n" +
         (body.empty() ? "" : encode_chunk(body)) + "0\r\n" + trailers.text() + "\r\n";
}

// The handler sends the whole response in one write.
Handler make_trailer_handler(const Headers& headers, const std::string& body, const Headers& trailers) {
  return [=](Fetch& fetch) { fetch.socket.send(format_response(headers, body, trailers)); };
}

}  // namespace

TEST_CASE("trailers reach a passed or unshared response, without the fields that they may not carry") {
  const Headers trailers{"X-Stream-Error: disk full",
                         "Content-Length: 9",
                         "Transfer-Encoding: chunked",
                         "Connection: x-own",
                         "X-Own: 1",
                         "X-Hop: 1",
                         "Keep-Alive: timeout=5",
                         "Cache-Control: max-age=9",
                         "Set-Cookie: a=b",
                         "WWW-Authenticate: Basic",
                         "Surrogate-Key: a",
                         "ETag : \"1\"",
                         "Server-Timing: db;dur=5"};
  const Origin origin{make_trailer_handler({"Connection: x-hop"}, "rows", trailers)};
  const Proxy proxy{origin, "threads: 1"};
  auto client = proxy.connect();
  for (const std::string method : {"GET", "DELETE", "GET"}) {
    CAPTURE(method);
    const auto response = client.get_response({method, "/"});
    CHECK(response.summary() == "200 rows");
    CHECK(response.trailers.text() ==
          "X-Stream-Error: disk full\r\nETag: \"1\"\r\nServer-Timing: db;dur=5\r\n");
  }
  CHECK(origin.get_connection_count() == 1);
}

TEST_CASE("waiters get the shareable trailers, and the response is not stored") {
  const Headers trailers{"X-Stream-Error: disk full", "X-Request-Id: 7", "X-Auth-Token: secret"};
  for (const std::size_t body_size : {std::size_t{0}, std::size_t{4}, 300 * kib, 2 * mib}) {
    CAPTURE(body_size);
    const auto body = make_pattern_bytes(body_size);
    Origin origin{
        make_trailer_handler(make_cacheable_headers(), body, Headers{trailers}.with("Set-Cookie: a=b"))};
    const Proxy proxy{origin, "cache: {max_object: 1MiB}"};
    auto herd = start_herd(proxy, origin, 6, get("/"));
    origin.release();
    ResponseCounts trailer_counts;
    for (const auto& response : herd.read_responses_in_parallel()) {
      CHECK((response.is_complete && response.body == body));
      ++trailer_counts[response.trailers.text()];
    }
    CHECK(trailer_counts == ResponseCounts{{trailers.text(), 1}, {"X-Stream-Error: disk full\r\n", 5}});
    CHECK(origin.get_fetch_count() == 1);
    CHECK(proxy.fill(get("/")).trailers.text() == trailers.text());
    CHECK(origin.get_fetch_count() == 2);
    CHECK(proxy.get_metric("herdgate_store_entries") == 0);
  }
}

TEST_CASE("a response is not stored even if none of its trailers is forwarded") {
  const Origin origin{make_trailer_handler(make_cacheable_headers(), "rows", {"Set-Cookie: late=1"})};
  const Proxy proxy{origin};
  for (int count = 0; count < 2; ++count) {
    const auto response = proxy.fill(get("/"));
    CHECK(response.summary() == "200 rows");
    CHECK(response.trailers.text().empty());
    CHECK_FALSE(response.headers.has("Set-Cookie"));
  }
  CHECK(origin.get_fetch_count() == 2);
}

TEST_CASE("a response with trailers never reaches another replica through Redis") {
  for (const std::string body : {"", "rows"}) {
    CAPTURE(body);
    Origin origin{make_trailer_handler(make_cacheable_headers(), body, {"X-Stream-Error: 1"})};
    const Redis redis;
    const Fleet fleet{origin, redis, 2};
    auto herd = start_herd(fleet, origin, 3, get("/"));
    origin.release();
    for (const auto& response : herd.read_responses()) CHECK(response.trailers["X-Stream-Error"] == "1");
    fleet.await_idle();
    CHECK(origin.get_fetch_count() == 2);
    for (const std::size_t index : {0U, 1U})
      CHECK(fleet.fill(index, get("/")).trailers.has("X-Stream-Error"));
    CHECK(origin.get_fetch_count() == 4);
    CHECK(fleet.get_metric("herdgate_store_entries") == 0);
  }
}

TEST_CASE("an HTTP/1.0 client gets the body without trailers, and a range request goes to the origin") {
  const Origin origin{make_trailer_handler(make_cacheable_headers(), "rows", {"X-Stream-Error: 1"})};
  const Proxy proxy{origin};
  CHECK(proxy.fill({.version = "HTTP/1.0"}).summary() == "200 rows");
  const auto response = proxy.fill(get("/", {"Range: bytes=1-2"}));
  CHECK(response.summary() == "200 rows");
  CHECK(response.trailers["X-Stream-Error"] == "1");
  CHECK(origin.get_fetch_count() == 3);
  CHECK(origin.get_last_request().headers["Range"] == "bytes=1-2");
}

TEST_CASE("trailers that are malformed or exceed max_head break the response") {
  for (const std::string& line : {"X-Pad: " + std::string(8 * kib, 'a'), std::string{"X-A: a\nX-B: b"}}) {
    const Origin origin{make_trailer_handler(make_cacheable_headers(), "rows", {line})};
    const Proxy proxy{origin, "limits: {max_head: 4KiB, max_target: 1KiB}"};
    const auto response = proxy.fill(get("/"));
    CHECK((response.status == 502 || !response.is_complete));
    CHECK(proxy.get_metric("herdgate_store_entries") == 0);
  }
}

}  // namespace herdgate::test
