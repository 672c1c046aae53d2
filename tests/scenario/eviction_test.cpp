#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("a crawl over the variants of one URL evicts no hot key from another shard") {
  const auto body = make_pattern_bytes(30'000);
  const Origin origin{[&](Fetch& fetch) { fetch.respond({200, make_cacheable_headers(), body}); }};
  const Proxy proxy{origin, "cache: {max_memory: 32MiB}"};
  constexpr int hot_key_count = 50;
  constexpr int variant_count = 2000;
  auto client = proxy.connect();
  for (int variant = 0; variant < variant_count; ++variant) {
    for (int key = 0; variant % 200 == 0 && key < hot_key_count; ++key) {
      client.get_response(get("/hot/" + std::to_string(key)));
    }
    client.get_response(get("/me", {"Cookie: id=" + std::to_string(variant)}));
  }
  CHECK(origin.get_fetch_count() == hot_key_count + variant_count);
  CHECK(proxy.get_metric("herdgate_store_bytes") <= 32L * 1024 * 1024);
}

}  // namespace herdgate::test
