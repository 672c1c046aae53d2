// Large, popular entries are sent from a file in memory, whose pages a socket may hold after they are gone.
#include "support/purge.hpp"
#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("a large hit keeps its bytes while it is unread, although its entry is replaced") {
  for (const std::size_t size : {64 * kib, 256 * kib, 256 * kib + 1, 6 * mib}) {
    CAPTURE(size);
    Origin origin{[size](Fetch& fetch) {
      fetch.respond({200, make_cacheable_headers(), make_pattern_bytes(size, fetch.number)});
    }};
    const Proxy proxy{origin};
    for (int count = 0; count < 6; ++count) CHECK((proxy.fill(get("/")).body == make_pattern_bytes(size, 1)));
    CHECK((proxy.process().read_status_kib("RssShmem") >= 256) == (size >= 256 * kib));
    auto slow = proxy.send(get("/"));
    const auto head = slow.read_head();
    CHECK(send_purge(proxy, make_url_purge("/")).status == 200);
    for (int count = 0; count < 6; ++count) CHECK((proxy.fill(get("/")).body == make_pattern_bytes(size, 2)));
    CHECK((slow.finish(head).body == make_pattern_bytes(size, 1)));
    CHECK((proxy.get_response(get("/", {"Range: bytes=5000-40000"})).body ==
           make_pattern_bytes(size, 2).substr(5000, 35001)));
    CHECK(origin.get_fetch_count() == 2);
  }
}

TEST_CASE("large entries that evict small ones do not add to the memory that those took") {
  // A sanitizer has an allocator of its own, so this is about the binary that was built with the tests.
  if (get_herdgate_binary() != get_build_path("herdgate")) return;
  const Origin origin{[](Fetch& fetch) {
    const auto size = fetch.request.target.starts_with("/small") ? 32 * kib : 512 * kib;
    fetch.respond({200, make_cacheable_headers(), std::string(size, 'x')});
  }};
  const Proxy proxy{origin, "threads: 1\ncache: {max_memory: 32MiB}"};
  const long before = proxy.process().read_status_kib("VmRSS");
  auto client = proxy.connect();
  for (int key = 0; key < 1000; ++key) client.get_response(get("/small" + std::to_string(key)));
  for (int count = 0; count < 64 * 6; ++count) client.get_response(get("/large" + std::to_string(count / 6)));
  CHECK(origin.get_fetch_count() == 1064);
  CHECK(proxy.process().read_status_kib("VmHWM") - before <= 40 * 1024);
}

}  // namespace herdgate::test
