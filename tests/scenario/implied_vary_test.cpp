// Origins that omit a header from Vary, or name it on only some of a URL's responses.
#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {
namespace {

void respond_in_accepted_type(Fetch& fetch) {
  const bool is_xml = fetch.request.headers["Accept"] == "application/xml";
  const std::string format = is_xml ? "xml" : "json";
  fetch.respond({200, make_cacheable_headers().with("Content-Type: application/" + format), format});
}

void respond_with_cors(Fetch& fetch) {
  const auto deployment = fetch.request.headers["Origin"];
  fetch.respond(
      {200,
       deployment.empty()
           ? make_cacheable_headers()
           : make_cacheable_headers().with("Access-Control-Allow-Origin: " + deployment).with("Vary: Origin"),
       "[" + deployment + "]"});
}

// Checks each request's body, on one replica after another.
void check_bodies(const TestDeployment& deployment,
                  const std::vector<std::pair<Headers, std::string>>& steps) {
  std::size_t index = 0;
  for (const auto& [headers, body] : steps) {
    CAPTURE(index);
    CHECK(deployment.get_response(index++, get("/", headers)).body == body);
  }
}

}  // namespace

TEST_CASE("a stored Content-Type that Accept excludes is not served") {
  const Headers xml{"Accept: application/xml"};
  const Headers json{"Accept: application/json"};
  for (const int replicas : replica_counts) {
    TestDeployment deployment{replicas, "", respond_in_accepted_type};
    check_bodies(deployment,
                 {{xml, "xml"}, {json, "json"}, {xml, "xml"}, {json, "json"}, {xml, "xml"}, {json, "json"}});
    CHECK(deployment.count_new_fetches() == 2);
  }
}

TEST_CASE("a JSON client that also accepts any type is not given stored markup") {
  TestDeployment deployment{1, "", respond_in_accepted_type};
  check_bodies(deployment, {{{"Accept: application/xml"}, "xml"},
                            {{"Accept: application/json, text/plain, */*"}, "json"}});
}

TEST_CASE("an origin that ignores Accept costs one more fetch for each Accept that excludes its type") {
  const Headers html{"Accept: text/html"};
  TestDeployment deployment{1, "", respond_in_accepted_type};
  check_bodies(deployment,
               {{{}, "json"}, {html, "json"}, {html, "json"}, {{"Accept: application/*"}, "json"}});
  CHECK(deployment.count_new_fetches() == 2);
}

TEST_CASE("waiters that a response does not match share one fetch for each Accept or Origin") {
  struct Case {
    Handler handler;
    Headers leader;
    Headers first;
    Headers second;
    ResponseCounts expected;
    int fetch_count;
  };
  for (const int replicas : replica_counts) {
    for (const auto& each : std::vector<Case>{
             {respond_in_accepted_type,
              {"Accept: application/xml"},
              {"Accept: application/json"},
              {},
              {{"200 json", 6}, {"200 xml", 6}},
              2},
             {respond_with_cors, {}, {"Origin: a"}, {"Origin: b"}, {{"200 [a]", 6}, {"200 [b]", 6}}, 3}}) {
      TestDeployment deployment{replicas, "", each.handler};
      auto leader = start_leader(deployment[0], deployment.origin(), get("/", each.leader));
      Herd herd;
      for (std::size_t index = 0; index < 3; ++index) {
        herd.add(deployment[index].address(), 2, get("/", each.first));
        herd.add(deployment[index].address(), 2, get("/", each.second));
      }
      REQUIRE(wait_until([&] { return deployment.get_metric("herdgate_waiters") == 12; }));
      deployment.origin().release();
      CHECK(herd.read_summaries() == each.expected);
      CHECK(deployment.count_new_fetches() == each.fetch_count);
    }
  }
}

TEST_CASE("a request does not join a streaming response that does not match it") {
  Origin origin{switch_handler_after(
      1,
      [](Fetch& fetch) {
        fetch.begin(200, make_cacheable_headers().with("Content-Length: 2"));
        fetch.socket.send("[");
        fetch.pause();
        fetch.socket.send("]");
      },
      respond_with_cors)};
  const Proxy proxy{origin};
  auto leader = proxy.send(get("/"));
  const auto head = leader.read_head();
  CHECK(proxy.get_response(get("/", {"Origin: a"})).body == "[a]");
  auto follower = proxy.send(get("/"));
  const auto follower_head = follower.read_head();
  origin.resume();
  CHECK(leader.finish(head).body == "[]");
  CHECK(follower.finish(follower_head).body == "[]");
  CHECK(origin.get_fetch_count() == 2);
}

TEST_CASE("Origin selects although the first response had no CORS headers") {
  const Headers a{"Origin: a"};
  const Headers b{"Origin: b"};
  for (const int replicas : replica_counts) {
    for (const std::string yaml : {"", "defaults: {share: everyone}"}) {
      TestDeployment deployment{replicas, yaml, respond_with_cors};
      check_bodies(deployment,
                   {{{}, "[]"}, {a, "[a]"}, {b, "[b]"}, {a, "[a]"}, {{}, "[]"}, {a, "[a]"}, {b, "[b]"}});
      CHECK(deployment.count_new_fetches() == 3);
    }
  }
}

TEST_CASE("Origin does not select if the response allows every origin") {
  TestDeployment deployment{1, "",
                            respond_with(make_cacheable_headers().with("Access-Control-Allow-Origin: *"))};
  check_bodies(deployment,
               {{{"Origin: a"}, "response 1"}, {{"Origin: b"}, "response 1"}, {{}, "response 1"}});
}

TEST_CASE("a response that allows every origin replaces one without CORS headers") {
  TestDeployment deployment{
      1, "", [](Fetch& fetch) {
        const bool is_cors = fetch.request.headers.has("Origin");
        respond_with(is_cors ? make_cacheable_headers().with("Access-Control-Allow-Origin: *")
                             : make_cacheable_headers())(fetch);
      }};
  check_bodies(
      deployment,
      {{{}, "response 1"}, {{"Origin: a"}, "response 2"}, {{"Origin: b"}, "response 2"}, {{}, "response 2"}});
}

TEST_CASE("a key remembers its Vary without an entry, but not an error's") {
  const Headers json{"X-Format: 1"};
  for (const std::string control : {"max-age=60", "no-store"}) {
    CAPTURE(control);
    TestDeployment deployment{1, "", [&](Fetch& fetch) {
                                if (!fetch.request.headers.has("X-Format"))
                                  return fetch.respond({200, make_cacheable_headers(), "html"});
                                fetch.respond({200, {"Cache-Control: " + control, "Vary: X-Format"}, "json"});
                              }};
    check_bodies(deployment, {{json, "json"}});
    deployment.purge(0, R"({"all": true})");
    // This drops the purged entry, as a sweep would, and stores nothing.
    deployment.get_response(0, {"HEAD", "/", json.with("Authorization: Signature a")});
    check_bodies(deployment, {{{}, "html"}, {json, "json"}, {{}, "html"}});
  }

  const Headers shared{"Cache-Control: public, max-age=60"};
  TestDeployment deployment{
      1, "", switch_handler_after(1, respond_with(shared.with("Vary: Cookie"), 503), respond_with(shared))};
  check_bodies(deployment,
               {{{"Cookie: a"}, "response 1"}, {{"Cookie: b"}, "response 2"}, {{"Cookie: c"}, "response 2"}});
}

TEST_CASE("Accept-Language selects for a response that states its language and is not public") {
  TestDeployment deployment{
      1, "", echo_header("Accept-Language", make_cacheable_headers().with("Content-Language: any"))};
  check_bodies(deployment, {{{"Accept-Language: de"}, "[de]"}, {{"Accept-Language: fr"}, "[fr]"}});
}

TEST_CASE("a name that a key's Vary has had keeps selecting") {
  for (const std::string name : {"X-Inertia", "X-Format"}) {
    for (const int replicas : replica_counts) {
      TestDeployment deployment{
          replicas, "", [&](Fetch& fetch) {
            const bool is_json = fetch.request.headers.has(name);
            fetch.respond(
                {200, is_json ? make_cacheable_headers().with("Vary: " + name) : make_cacheable_headers(),
                 is_json ? "json" : "html"});
          }};
      const Headers json{name + ": true"};
      check_bodies(deployment, {{json, "json"}, {{}, "html"}, {json, "json"}, {{}, "html"}, {json, "json"}});
      CHECK(deployment.count_new_fetches() == 2);
    }
  }
}

TEST_CASE("an entry from before a key's Vary named a header does not serve a request with that header") {
  TestDeployment deployment{
      1, "", [](Fetch& fetch) {
        const bool is_json = fetch.request.headers.has("X-Format");
        fetch.respond({200,
                       is_json ? make_cacheable_headers().with("Vary: X-Format") : make_cacheable_headers(),
                       is_json ? "json" : "html"});
      }};
  check_bodies(
      deployment,
      {{{}, "html"}, {{"X-Uid: 1", "X-Format: 1"}, "json"}, {{"X-Format: 1"}, "json"}, {{}, "html"}});
  CHECK(deployment.count_new_fetches() == 3);
}

TEST_CASE("share everyone forwards a header that Vary names, and selects on it") {
  for (const int replicas : replica_counts) {
    TestDeployment deployment{
        replicas, "defaults: {share: everyone}",
        echo_header("X-Flavor", make_cacheable_headers().with("Vary: X-Flavor, Cookie"))};
    const Headers mint{"X-Flavor: mint", "Cookie: a=1", "X-Shop: a"};
    check_bodies(deployment, {{mint, "[mint]"},
                              {{}, "[]"},
                              {{"X-Flavor: lime"}, "[lime]"},
                              {{"X-Flavor: mint"}, "[mint]"},
                              {mint, "[mint]"}});
    // The first fetch shows that the origin needs the header, and is repeated with it.
    CHECK(deployment.count_new_fetches() == 4);
    CHECK_FALSE(deployment.origin().get_request(2).headers.has("Cookie"));
    CHECK_FALSE(deployment.origin().get_request(2).headers.has("X-Shop"));
  }
}

TEST_CASE("share everyone gives the right variant of a response that is not shared") {
  const Origin origin{echo_header("X-Flavor", {"Cache-Control: no-store", "Vary: X-Flavor"})};
  const Proxy proxy{origin, "defaults: {share: everyone}"};
  for (const auto& extra : {"A: 1", "A: 2", "A: 3", "If-None-Match: \"a\""}) {
    CHECK(proxy.fill(get("/", {"X-Flavor: mint", extra})).body == "[mint]");
  }
}

}  // namespace herdgate::test
