// A request's own Cache-Control, where the route honours it.
#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {

TEST_CASE("under obey_client a request's directives choose between the entry and the origin") {
  struct Case {
    std::string header;
    Headers response;
    std::string summary;
  };
  const Headers half_used{"Cache-Control: max-age=200", "Age: 100"};
  const std::string validator = "ETag: \"a\"";
  const std::vector<Case> rows{
      {"Cache-Control: no-cache", half_used, "200 new"},
      {"Pragma: no-cache", half_used, "200 new"},
      {"Cache-Control: max-age=0", half_used, "200 new"},
      {"Cache-Control: max-age=50", half_used, "200 new"},
      {"Cache-Control: max-age=150", half_used, "200 old"},
      {"Cache-Control: min-fresh=150", half_used, "200 new"},
      {"Cache-Control: min-fresh=50", half_used, "200 old"},
      {"Cache-Control: only-if-cached", half_used, "200 old"},
      {"Cache-Control: max-stale", make_expired_headers().with(validator), "200 old"},
      {"Cache-Control: max-stale=150", make_expired_headers().with(validator), "200 old"},
      {"Cache-Control: max-stale=50", make_expired_headers().with(validator), "200 new"},
      {"Cache-Control: max-stale", make_expired_headers("must-revalidate").with(validator), "200 new"},
      {"Cache-Control: no-cache", make_expired_headers("stale-while-revalidate=300"), "200 new"},
  };
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas, "defaults: {obey_client: true}"};
    for (const auto& row : rows) {
      // The first replica has the entry in memory, and the second finds it in Redis.
      for (const int index : {0, 1}) {
        INFO("replica ", index, " of ", replicas, ", ", row.header, "\n", row.response.text());
        const auto target = make_unique_target();
        deployment.prime(get(target), row.response);
        CHECK(deployment.get_response(index, get(target, {row.header})).summary() == row.summary);
        CHECK(deployment.count_new_fetches() == (row.summary == "200 new" ? 1 : 0));
      }
    }
  }
}

TEST_CASE("a response to no-cache replaces the entry, and one to no-store is not kept") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas, "defaults: {obey_client: true}"};
    deployment.prime(get("/a"), make_cacheable_headers());
    deployment.get_response(1, get("/a", {"Cache-Control: no-cache"}));
    CHECK(deployment.get_response(2, get("/a")).summary() == "200 new");
    CHECK(deployment.count_new_fetches() == 1);

    deployment.prime(get("/b", {"Cache-Control: no-store"}), make_cacheable_headers());
    CHECK(deployment.get_response(1, get("/b")).summary() == "200 new");
    CHECK(deployment.count_new_fetches() == 1);
  }
}

TEST_CASE("only-if-cached gets a 504 rather than a fetch, and blocks no other client") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas, "defaults: {obey_client: true}"};
    deployment.prime(get("/stale"), make_expired_headers().with("ETag: \"a\""));
    for (const std::string target : {"/stale", "/absent"}) {
      CAPTURE(target);
      CHECK(deployment.get_response(1, get(target, {"Cache-Control: only-if-cached"})).status == 504);
      CHECK(deployment.count_new_fetches() == 0);
      CHECK(deployment.get_response(2, get(target)).summary() == "200 new");
      CHECK(deployment.count_new_fetches() == 1);
    }
  }
}

TEST_CASE("without obey_client a request's directives change nothing") {
  TestDeployment deployment{1};
  for (const std::string directive : {"no-store", "only-if-cached", "max-stale", "min-fresh=900"}) {
    CAPTURE(directive);
    const auto request = get(make_unique_target(), {"Cache-Control: " + directive});
    deployment.prime(request, make_expired_headers().with("ETag: \"a\""));
    for (int i = 0; i < 2; ++i) CHECK(deployment.get_response(0, request).summary() == "200 new");
    CHECK(deployment.count_new_fetches() == 1);
  }
}

}  // namespace herdgate::test
