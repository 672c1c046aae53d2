// HEAD and range requests whose origin would not respond to a full GET in the same way.
#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("a HEAD or a range is resent unchanged if the substituted GET is rejected") {
  for (const auto& request : {Request{.method = "HEAD"}, get("/", {"Range: bytes=0-3"})}) {
    INFO(request.text());
    const Origin origin{[](Fetch& fetch) {
      const bool is_whole = fetch.request.method == "GET" && !fetch.request.headers.has("Range");
      fetch.respond({is_whole ? 400 : 204});
    }};
    const Proxy proxy{origin, "defaults: {ttl: 1m}"};
    CHECK(proxy.get_response(request).status == 204);
    CHECK(origin.get_fetch_count() == 2);
  }
}

TEST_CASE("a HEAD or a range with Authorization, which may sign it, reaches the origin once and unchanged") {
  const Origin origin;
  const Proxy proxy{origin, "defaults: {ttl: 1m}"};
  proxy.fill({"HEAD", "/a", {"Authorization: Signature abc"}});
  proxy.fill(get("/b", {"Authorization: Signature abc", "Range: bytes=0-3"}));
  REQUIRE(origin.get_fetch_count() == 2);
  CHECK(origin.get_request(1).method == "HEAD");
  CHECK(origin.get_request(2).headers["Range"] == "bytes=0-3");
}

TEST_CASE("ranges with a bearer token share the fetch of a public response") {
  Origin origin{respond_with({"Cache-Control: public, max-age=60"})};
  const Proxy proxy{origin};
  auto herd = start_herd(proxy, origin, 5, get("/", {"Authorization: Bearer abc", "Range: bytes=0-5"}));
  origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"206 respon", 5}});
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("a download that works only once is not fetched twice for a range of all of it") {
  const auto body = make_pattern_bytes(mib);
  const Handler download = [&](Fetch& fetch) { fetch.respond({200, {"Cache-Control: no-store"}, body}); };
  const Origin origin{switch_handler_after(1, download, respond_with({}, 410))};
  const Proxy proxy{origin};
  const auto response = proxy.get_response(get("/", {"Range: bytes=0-"}));
  CHECK(response.headers["Content-Range"] == "bytes 0-1048575/1048576");
  CHECK((response.summary() == "206 " + body));
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("a range of a compressed response is left to the origin") {
  for (const std::string control : {"max-age=60", "private"}) {
    CAPTURE(control);
    const Origin origin{[&](Fetch& fetch) {
      if (fetch.request.headers.has("Range"))
        return fetch.respond({206, {"Content-Range: bytes 0-4/99"}, "plain"});
      fetch.respond({200, {"Cache-Control: " + control, "Content-Encoding: gzip"}, "compressed"});
    }};
    const Proxy proxy{origin};
    for (int count = 0; count < 2; ++count) {
      const auto response = proxy.fill(get("/", {"Accept-Encoding: gzip", "Range: bytes=0-4"}));
      CHECK(response.summary() == "206 plain");
      CHECK(response.cache_status() == Containing{"herdgate; fwd="});
    }
    // The whole response is fetched once if it is stored, and otherwise twice before its marker is active.
    CHECK(origin.get_fetch_count() == (control == "private" ? 4 : 3));
  }
}

TEST_CASE("a compressed response that is served stale for a failing origin ignores Range") {
  const Headers stale{"Cache-Control: max-age=1, stale-if-error=300", "Age: 100", "Content-Encoding: gzip"};
  const Origin origin{switch_handler_after(1, respond_with(stale), respond_with({}, 503))};
  const Proxy proxy{origin};
  proxy.fill(get("/"));
  CHECK(proxy.fill(get("/", {"Range: bytes=0-4"})).summary() == "200 response 1");
  CHECK(origin.get_fetch_count() == 2);
}

}  // namespace herdgate::test
