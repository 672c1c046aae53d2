// What each purge and each write invalidates, and what it keeps.
#include "support/purge.hpp"

#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {
namespace {

constexpr const char* shop_routes = R"(
routes:
  - {path: '/accounts/{id}/*', tags: ['account:{id}'], evicts: ['account:{id}']}
  - {path: '/transfers/{id}', cache: false, evicts: ['account:{id}']}
  - {path: /search, methods: [POST], tags: [found], evicts: [found]}
)";

// Leaves `200 old` in every replica's memory, whatever was there before.
void hold_everywhere(TestDeployment& deployment, const Request& read, const Headers& headers) {
  deployment.purge(0, purge_all);
  deployment.prime(read, headers.with("Cache-Control: max-age=60").with(R"(ETag: "old")"));
  for (const std::size_t index : {1, 2}) REQUIRE(deployment.get_response(index, read).summary() == "200 old");
  REQUIRE(deployment.count_new_fetches() == 0);
}

// `kept`, `stale` or `gone`. Only an entry that is still there can supply its ETag to the next fetch.
std::string get_entry_state(TestDeployment& deployment, const Request& read) {
  deployment.count_new_fetches();
  deployment.set_response(TestDeployment::make_renewed_response());
  ResponseCounts seen;
  for (const std::size_t index : {2, 1, 0}) ++seen[deployment.get_response(index, read).summary()];
  const int fetches = deployment.count_new_fetches();
  CHECK(fetches <= 1);
  CHECK(seen == ResponseCounts{{fetches == 0 ? "200 old" : "200 new", 3}});
  if (fetches == 0) return "kept";
  return deployment.origin().get_last_request().headers.has("If-None-Match") ? "stale" : "gone";
}

struct PurgeCase {
  std::string json;
  std::string target;
  std::string entry_state;
  Headers headers;
};

std::vector<PurgeCase> purge_cases() {
  return {
      {make_url_purge("/a"), "/a", "gone"},
      {make_url_purge("/a"), "/ab", "kept"},
      {make_url_purge("/a"), "/a/b", "kept"},
      {make_url_purge("/a?page=1"), "/a?page=1", "gone"},
      {make_url_purge("/a?page=1"), "/a?page=2", "kept"},
      {make_url_purge("http://api.test/a"), "/a", "gone"},
      {make_url_purge("http://API.test:80/a"), "/a", "gone"},
      {make_url_purge("http://other.test/a"), "/a", "kept"},
      {make_url_purge("/café"), "/caf%C3%A9", "gone"},
      {make_url_purge("/%7Eann"), "/~ann", "gone"},
      {make_prefix_purge("/a/"), "/a/b/c?page=1", "gone"},
      {make_prefix_purge("/a/"), "/ab", "kept"},
      {make_prefix_purge("/a"), "/a", "gone"},
      {make_prefix_purge("/café/"), "/caf%c3%a9/1", "gone"},
      {make_prefix_purge("http://api.test/a"), "/a/b", "gone"},
      {make_prefix_purge("http://other.test/a"), "/a/b", "kept"},
      {make_tag_purge("red"), "/a", "gone", {"Surrogate-Key: blue red green"}},
      {make_tag_purge("red"), "/a", "gone", {"Surrogate-Key: blue", "Surrogate-Key: red"}},
      {make_tag_purge("red"), "/a", "gone", {"Cache-Tag: blue, red,green"}},
      {make_tag_purge("red"), "/a", "gone", {"Surrogate-Key: blue", "Cache-Tag: red"}},
      {make_tag_purge("red"), "/a", "kept", {"Surrogate-Key: redder"}},
      {make_tag_purge("/a"), "/a", "kept"},
      {R"({"tags": ["blue", "red"]})", "/a", "gone", {"Cache-Tag: red"}},
      {make_tag_purge("account:7"), "/accounts/7/orders", "gone"},
      {make_tag_purge("account:7"), "/accounts/%37/orders", "gone"},
      {make_tag_purge("account:7"), "/accounts/7/orders", "gone", {"Cache-Tag: red"}},
      {make_tag_purge("account:7"), "/accounts/70/orders", "kept"},
      {purge_all, "/a", "gone"},
      {make_soft(make_url_purge("/a")), "/a", "stale"},
      {make_soft(make_url_purge("/a")), "/b", "kept"},
      {make_soft(make_prefix_purge("/a")), "/a/b", "stale"},
      {make_soft(make_tag_purge("red")), "/a", "stale", {"Cache-Tag: red"}},
      {make_soft(purge_all), "/a", "stale"},
  };
}

struct WriteCase {
  Request write;
  Response response;
  std::string target;
  std::string entry_state;
  bool purges = true;
};

std::vector<WriteCase> write_cases() {
  return {
      {{"POST", "/a", {}, "x"}, {200}, "/a", "gone"},
      {{"PUT", "/a", {}, "x"}, {201}, "/a", "gone"},
      {{"PATCH", "/a", {}, "x"}, {303}, "/a", "gone"},
      {{"DELETE", "/a"}, {200}, "/a", "gone"},
      {{"MERGE", "/a"}, {200}, "/a", "gone"},
      {{"DELETE", "/b"}, {200}, "/a", "kept"},
      {{"DELETE", "/b"}, {201, {"Location: /a"}}, "/a", "gone"},
      {{"DELETE", "/b"}, {200, {"Surrogate-Key: blue red"}}, "/a", "gone"},
      {{"DELETE", "/b"}, {200, {"Cache-Tag: blue,red"}}, "/a", "gone"},
      {{"DELETE", "/b"}, {200, {"Cache-Tag: blue"}}, "/a", "kept"},
      {{"DELETE", "/accounts/7/cards"}, {200}, "/accounts/7/orders", "gone"},
      {{"DELETE", "/accounts/8/cards"}, {200}, "/accounts/7/orders", "kept"},
      {{"DELETE", "/transfers/7"}, {200}, "/accounts/7/orders", "gone"},
      {{"DELETE", "/a"}, {500}, "/a", "stale"},
      {{"DELETE", "/a"}, {0}, "/a", "stale"},
      {{"DELETE", "/transfers/7"}, {0}, "/accounts/7/orders", "stale"},
      {{"DELETE", "/a"}, {403, {"Cache-Tag: red"}}, "/a", "kept", false},
      {{"DELETE", "/transfers/7"}, {409}, "/accounts/7/orders", "kept", false},
      {{"OPTIONS", "/a"}, {200}, "/a", "kept", false},
      {{"POST", "/search", {}, "x"}, {200, {"Cache-Tag: red"}}, "/search", "kept", false},
      {{"DELETE", "/search"}, {200}, "/search", "gone"},
  };
}

void check_no_tags(const Response& response) {
  CHECK_FALSE(response.headers.has("Surrogate-Key"));
  CHECK_FALSE(response.headers.has("Cache-Tag"));
}

}  // namespace

TEST_CASE("a purge removes what it names from every replica, and nothing else") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas, shop_routes};
    for (const auto& each : purge_cases()) {
      INFO(replicas, " replicas, ", each.json, " against ", each.target, " ", each.headers.text());
      hold_everywhere(deployment, get(each.target), each.headers);
      deployment.purge(1, each.json);
      CHECK(get_entry_state(deployment, get(each.target)) == each.entry_state);
    }
  }
}

TEST_CASE("a write purges its URL and its tags, softly if it failed, and not if it was refused") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas, shop_routes};
    for (const auto& each : write_cases()) {
      INFO(replicas, " replicas, ", each.write.method, " ", each.write.target, " with status ",
           each.response.status, " ", each.response.headers.text());
      hold_everywhere(deployment, get(each.target), {"Surrogate-Key: red"});
      deployment.set_response(each.response);
      const auto write = [&] {
        const auto response = deployment.get_response(2, each.write);
        CHECK(response.status == (each.response.status == 0 ? 502 : each.response.status));
        check_no_tags(response);
      };
      if (each.purges) {
        deployment.run_and_await_purge(write);
      } else {
        write();
      }
      CHECK(get_entry_state(deployment, get(each.target)) == each.entry_state);
    }
  }
}

TEST_CASE("a purge of a bare path purges every variant, host, user and body") {
  const std::vector<Request> reads{get("/a", {"Accept-Language: de"}), get("/a", {"Accept-Language: fr"}),
                                   get("/a", {"Host: other.test"}),    get("/a", {"Authorization: ann"}),
                                   get("/a", {"Authorization: bob"}),  {"POST", "/a", {}, "one"},
                                   {"POST", "/a", {}, "two"}};
  const auto headers = make_cacheable_headers().with("Vary: Accept-Language");
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas, "routes: [{path: /a, share: per_user, methods: [POST]}]"};
    for (const std::string body : {"old", "new"}) {
      deployment.set_response({200, headers, body});
      for (const auto& read : reads) {
        for (const std::size_t index : {0, 1, 2}) CHECK(deployment.get_response(index, read).body == body);
      }
      CHECK(deployment.count_new_fetches() == std::ssize(reads));
      deployment.purge(1, make_url_purge("/a"));
    }
  }
}

TEST_CASE("a stale response may follow a soft purge, and never a hard one") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas};
    for (const std::string directive : {"stale-if-error=300", "stale-while-revalidate=300"}) {
      for (const bool soft : {true, false}) {
        INFO(replicas, " replicas, ", directive, ", soft: ", soft);
        const auto target = make_unique_target();
        deployment.prime(get(target), {"Cache-Control: max-age=60, " + directive}, {503, {}, "down"});
        deployment.purge(1, soft ? make_soft(make_url_purge(target)) : make_url_purge(target));
        CHECK(deployment.get_response(0, get(target)).summary() == (soft ? "200 old" : "503 down"));
        CHECK(deployment.count_new_fetches() == 1);
      }
    }
  }
}

TEST_CASE("a soft purge does not undo a hard one") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas};
    hold_everywhere(deployment, get("/a"), {});
    deployment.purge(0, make_url_purge("/a"));
    deployment.purge(1, make_soft(make_url_purge("/a")));
    CHECK(get_entry_state(deployment, get("/a")) == "gone");
  }
}

TEST_CASE("an entry that a 304 renews after a soft purge is fresh, and keeps its tags") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    TestDeployment deployment{replicas};
    hold_everywhere(deployment, get("/a"), {"Cache-Tag: red"});
    deployment.purge(1, make_soft(make_tag_purge("red")));
    deployment.set_response({304, make_cacheable_headers().with(R"(ETag: "old")")});
    for (const std::size_t index : {0, 1, 2})
      CHECK(deployment.get_response(index, get("/a")).summary() == "200 old");
    CHECK(deployment.count_new_fetches() == 1);
    deployment.purge(1, make_tag_purge("red"));
    CHECK(get_entry_state(deployment, get("/a")) == "gone");
  }
}

TEST_CASE("no client sees a tag header, whether the response is fetched, stored or passed") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas, shop_routes};
    for (const std::string control : {"max-age=60", "no-store"}) {
      deployment.set_response(
          {200, {"Cache-Control: " + control, "Surrogate-Key: red", "Cache-Tag: blue"}, "body"});
      for (const auto& target : {make_unique_target(), make_unique_target("/transfers")}) {
        INFO(replicas, " replicas, ", control, ", ", target);
        for (const std::size_t index : {0, 0, 1}) check_no_tags(deployment.get_response(index, get(target)));
      }
    }
  }
}

}  // namespace herdgate::test
