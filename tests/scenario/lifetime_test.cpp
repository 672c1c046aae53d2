// Lifetimes from CDN-Cache-Control, heuristics, overrides and unusual spellings, and what a 304 updates.
#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {
namespace {

struct StorageCase {
  Headers response;
  bool fresh;
};

void check_storage(const std::string& yaml, const std::vector<StorageCase>& rows) {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas, yaml};
    for (const auto& row : rows) {
      INFO(replicas, " replicas, ", yaml, "\n", row.response.text());
      const auto request = get(make_unique_target());
      deployment.prime(request, row.response);
      const auto response = deployment.get_response(1, request);
      CHECK(response.summary() == (row.fresh ? "200 old" : "200 new"));
      CHECK(deployment.count_new_fetches() == (row.fresh ? 0 : 1));
      if (row.fresh) CHECK(response.headers["Cache-Control"] == row.response["Cache-Control"]);
    }
  }
}

constexpr const char* modified_long_ago = "Last-Modified: Sun, 06 Nov 1994 08:49:37 GMT";

}  // namespace

TEST_CASE("a readable CDN-Cache-Control replaces Cache-Control and Expires") {
  check_storage("", {
                        {{"CDN-Cache-Control: max-age=60"}, true},
                        {{"CDN-Cache-Control: max-age=60", "Cache-Control: no-store"}, true},
                        {{"CDN-Cache-Control: max-age=60", "Expires: 0"}, true},
                        {{"CDN-Cache-Control: max-age=60", "Age: 100"}, false},
                        {{"CDN-Cache-Control: max-age=60", "Set-Cookie: id=1"}, false},
                        {make_cacheable_headers().with("CDN-Cache-Control: max-age=0"), false},
                        {make_cacheable_headers().with("CDN-Cache-Control: no-store"), false},
                        {make_cacheable_headers().with("CDN-Cache-Control: no-cache"), false},
                        {make_cacheable_headers().with("CDN-Cache-Control: private"), false},
                        {{"CDN-Cache-Control: max-age=60, &&&", "Cache-Control: no-store"}, false},
                    });
}

TEST_CASE("unusual spellings of a lifetime are read, and an unreadable one means stale even under a ttl") {
  check_storage("defaults: {ttl: 1m}",
                {
                    {{"Cache-Control: MAX-AGE=600", "Age: 100"}, true},
                    {{"Cache-Control: max-age=\"600\"", "Age: 100"}, true},
                    {{"Cache-Control: max-age=00600", "Age: 100"}, true},
                    {{"Cache-Control: max-age=99999999999999999999999", "Age: 100"}, true},
                    {{"Cache-Control: note=\"a, no-store\", max-age=600"}, true},
                    {{"Expires: Thu Aug  8 02:01:18 2250"}, true},
                    {{"Expires: Sunday, 06-Nov-94 08:49:37 GMT"}, false},
                    {{"Expires: tomorrow"}, false},
                    {{"Cache-Control: max-age=-60"}, false},
                    {{"Cache-Control: max-age=soon"}, false},
                });
}

TEST_CASE("Last-Modified gives a lifetime only under heuristic_freshness, and only where none is stated") {
  check_storage("", {{{modified_long_ago}, false}});
  check_storage("defaults: {heuristic_freshness: true}",
                {
                    {{modified_long_ago}, true},
                    {{}, false},
                    {{"Last-Modified: Thu, 08 Aug 2250 02:01:18 GMT"}, false},
                    {{modified_long_ago, "Cache-Control: max-age=0"}, false},
                    {{modified_long_ago, "Cache-Control: no-cache"}, false},
                    {{modified_long_ago, "Expires: 0"}, false},
                });
}

TEST_CASE("under override_origin the ttl applies, and clients still get the origin's headers") {
  check_storage("defaults: {ttl: 1m, override_origin: true}",
                {
                    {{"Cache-Control: no-store"}, true},
                    {{"Cache-Control: max-age=0, private, must-revalidate"}, true},
                    {{"Cache-Control: no-cache", "Pragma: no-cache", "Expires: 0"}, true},
                    {{"Cache-Control: no-store", "Set-Cookie: id=1"}, false},
                    {{"Cache-Control: no-store", "Vary: *"}, false},
                });
}

TEST_CASE("override_origin ignores public too, so users do not share entries") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas, "defaults: {ttl: 1m, override_origin: true}"};
    for (const std::string name : {"Cookie", "Authorization", "X-Shop"}) {
      INFO(replicas, " replicas, ", name);
      const auto target = make_unique_target();
      deployment.prime(get(target, {name + ": a=ann"}), {"Cache-Control: public, s-maxage=60"});
      CHECK(deployment.get_response(1, get(target, {name + ": a=bob"})).summary() == "200 new");
      CHECK(deployment.count_new_fetches() == 1);
    }
  }
}

TEST_CASE("any status that the origin gives a lifetime is stored") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas};
    for (const int status : {203, 204, 299, 300, 301, 302, 307, 308, 404, 410, 501}) {
      INFO(replicas, " replicas, status ", status);
      const auto request = get(make_unique_target());
      deployment.set_response({status, make_cacheable_headers()});
      deployment.get_response(0, request);
      CHECK(deployment.get_response(1, request).status == status);
      CHECK(deployment.count_new_fetches() == 1);
    }
  }
}

TEST_CASE("a 304 to a background refresh updates the headers that it names, but not the length") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas};
    deployment.prime(
        get("/"),
        make_expired_headers("stale-while-revalidate=300").with("ETag: \"a\"").with("X-A: 1").with("X-B: 1"),
        {304, make_cacheable_headers().with("ETag: \"a\"").with("X-A: 2").with("Content-Length: 99")});
    check_stale(deployment.get_response(1, get("/")), "stale-while-revalidate");
    const auto response = deployment.get_response(2, get("/"));
    CHECK(is_fresh_hit(response));
    CHECK(response.summary() == "200 old");
    CHECK(response.headers["X-A"] == "2");
    CHECK(response.headers["X-B"] == "1");
    CHECK(deployment.count_new_fetches() == 1);
  }
}

}  // namespace herdgate::test
