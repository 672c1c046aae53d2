// `herdgate explain` and `herdgate health`.
#include <csignal>

#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {
namespace {

struct CommandOutput {
  int exit_code = 0;
  std::string text;  // Standard output, then standard error.

  // The lines of config in it, or nothing.
  std::string config() const {
    const auto start = text.find("\nroutes:\n");
    return start == std::string::npos ? "" : text.substr(start, text.find("\n\n", start) + 1 - start);
  }
};

CommandOutput run_against(const std::string& admin, std::vector<std::string> arguments,
                          const std::vector<std::string>& variables = {}) {
  arguments.insert(arguments.end(), {"--admin", admin});
  Process process{get_herdgate_binary(), {arguments, variables}};
  const int exit_code = process.wait();
  return {exit_code, process.out() + process.err()};
}

CommandOutput run_explain(const Proxy& proxy, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "explain");
  const auto output = run_against(proxy.admin_address(), arguments);
  CHECK(output.exit_code == 0);
  return output;
}

struct Framework {
  std::string name;
  Headers response;
  std::string header;  // Of the request.
  std::string reason;
  std::string settings;  // Empty: none may be suggested.
};

std::vector<Framework> frameworks() {
  const std::string plain = "Accept: */*";
  const std::string bearer = "Authorization: Bearer hunter2";
  const std::string ttl = "    ttl: 20s\n";
  const std::string overriding = ttl + "    override_origin: true\n";
  const std::string per_user = "    share: per_user\n";
  const Headers rails{"Cache-Control: max-age=0, private, must-revalidate", R"(ETag: W/"1")"};
  return {
      {"Express", {R"(ETag: W/"1")"}, plain, "states no lifetime", ttl},
      {"Express with a token", {}, bearer, "has Authorization", ttl + per_user},
      {"Flask, Django", {"Vary: Cookie"}, "Cookie: id=hunter2", "states no lifetime", ttl},
      {"Django REST framework", {"Vary: Accept, Cookie"}, plain, "states no lifetime", ttl},
      {"cache_page", make_cacheable_headers(), plain, "would be a hit", ""},
      {"sendFile", {"Cache-Control: public, max-age=0", R"(ETag: W/"1")"}, bearer, "always revalidated", ""},
      {"express-session", {"Set-Cookie: id=hunter2"}, plain, "has Set-Cookie", ""},
      {"Spring Session", {"X-Auth-Token: hunter2"}, plain, "issues a credential", ""},
      {"Apollo Server", {"Cache-Control: no-store"}, plain, "sends Cache-Control: no-store", overriding},
      {"Spring Security",
       {"Cache-Control: no-cache, no-store, max-age=0, must-revalidate", "Pragma: no-cache", "Expires: 0"},
       bearer,
       "sends Cache-Control: no-store",
       overriding + per_user},
      {"Rails", rails, plain, "sends Cache-Control: private", overriding},
      {"Next.js",
       {"Cache-Control: private, no-cache, no-store, max-age=0, must-revalidate"},
       plain,
       "sends Cache-Control: no-store",
       overriding},
      {"PostgREST", {"Content-Range: 0-19/*"}, "Range: 0-19", "states no lifetime", ttl},
  };
}

// How many fetches three requests cost, each with its own value after `header`.
int count_fetches_for_three(const Proxy& proxy, const Origin& origin, const std::string& header) {
  const int before = origin.get_fetch_count();
  for (const auto* value : {"hunter1", "hunter2", "hunter3"}) proxy.fill(get("/a", {header + value}));
  return origin.get_fetch_count() - before;
}

}  // namespace

TEST_CASE("explain recognises each framework's defaults, and its config makes the response cached") {
  for (const auto& each : frameworks()) {
    INFO(each.name);
    const Origin origin{respond_with(each.response)};
    const Proxy proxy{origin};
    const auto request = get("/a", {each.header});
    proxy.fill(request);
    const auto output = run_explain(proxy, {"/a", "-H", each.header});
    CHECK(output.text == Containing{each.reason});
    CHECK(output.text == Containing{"http://api.test/a"});
    CHECK(output.text != Containing{"hunter2"});
    CHECK(origin.get_fetch_count() == 1);
    CHECK(output.config() == (each.settings.empty() ? "" : "\nroutes:\n  - path: \"/a\"\n" + each.settings));
    if (each.settings.empty()) continue;

    CHECK(output.text == Containing{"Caution"});
    const Proxy changed{origin, output.config()};
    changed.fill(request);
    CHECK(changed.get_response(request).cache_status() == Containing{"hit"});
    CHECK(run_explain(changed, {"/a", "-H", each.header}).text == Containing{"would be a hit"});
    CHECK(origin.get_fetch_count() == 2);
  }
}

TEST_CASE("explain names the header that splits a key, and its config joins the variants") {
  struct Case {
    Headers response;
    std::string header;
    std::string reason;
    std::string setting;
  };
  for (const auto& each : std::vector<Case>{
           {{}, "X-Lb-Hop: ", "x-lb-hop splits this key", R"(ignore_headers: ["x-lb-hop"])"},
           {make_cacheable_headers(), "X-Workspace-Id: ", "x-workspace-id splits",
            R"(ignore_headers: ["x-workspace-id"])"},
           {make_cacheable_headers(), "X-Original-URL: ", "always selects",
            R"(ignore_headers: ["x-original-url"])"},
           {{"Vary: Accept, Cookie"}, "Cookie: id=", "cookie is a credential", "share: everyone"},
           {{"Vary: X-Shop"}, "X-Shop: ", "varies by x-shop", ""}}) {
    INFO(each.header);
    const Origin origin{respond_with(each.response)};
    const std::string defaults = "defaults: {ttl: 1m}\n";
    const Proxy proxy{origin, defaults};
    CHECK(count_fetches_for_three(proxy, origin, each.header) == 3);
    const auto output = run_explain(proxy, {"/a"});
    CHECK(output.text == Containing{"3 variants"});
    CHECK(output.text == Containing{each.reason});
    CHECK(output.text != Containing{"hunter"});
    CHECK(output.config().empty() == each.setting.empty());
    if (each.setting.empty()) continue;
    CHECK(output.config() == Containing{each.setting});
    CHECK(output.text == Containing{"personal"});
    CHECK(count_fetches_for_three(Proxy{origin, defaults + output.config()}, origin, each.header) == 1);
  }
}

TEST_CASE(
    "explain and the status page name the splitting header on a replica that read its variants from Redis") {
  const TestDeployment deployment{3, "defaults: {ttl: 1m}", respond_with({})};
  for (const std::size_t replica : {0, 1}) {
    for (int shop = 0; shop < 7; ++shop)
      deployment.get_response(replica, get("/a", {"X-Shop: " + std::to_string(shop)}));
  }
  const auto text = run_explain(deployment[1], {"/a"}).text;
  CHECK(text == Containing{"7 variants"});
  CHECK(text == Containing{"x-shop splits this key"});
  const auto status = Client{deployment[1].admin_address()}.get_response(get("/status", {"Host: localhost"}));
  CHECK(status.body == Containing{R"("splits":{"x-shop":6})"});
}

TEST_CASE("explain and the log report that the origin's Vary overrules key.ignore_headers") {
  const Origin origin{respond_with(make_cacheable_headers().with("Vary: X-Shop"))};
  const Proxy proxy{origin, "defaults: {key: {ignore_headers: [X-Shop]}}"};
  CHECK(count_fetches_for_three(proxy, origin, "X-Shop: ") == 3);
  CHECK(run_explain(proxy, {"/a"}).text == Containing{"key.ignore_headers has no effect on x-shop"});
  proxy.await_log("key.ignore_headers has no effect on the header x-shop");
}

TEST_CASE("explain names the header for which a stored response is rejected") {
  const Origin origin{respond_with(make_cacheable_headers().with("Content-Type: application/xml"))};
  const Proxy proxy{origin};
  proxy.fill(get("/a"));
  const auto text = run_explain(proxy, {"/a", "-H", "Accept: application/json"}).text;
  CHECK(text == Containing{"would be a miss"});
  CHECK(text == Containing{"does not match this request's accept"});
  CHECK(text == Containing{"key.ignore_headers"});
}

TEST_CASE("explain reports what a write purges") {
  const Origin origin;
  const Proxy proxy{origin, "routes: [{path: '/items/{id}', evicts: [items, 'item:{id}']}]"};
  const auto text = run_explain(proxy, {"http://api.test/items/7", "-X", "POST"}).text;
  CHECK(text == Containing{"Purges    Every variant of api.test/items/7."});
  CHECK(text == Containing{"evicts tags: items, item:7."});
  CHECK(text == Containing{"Location"});
}

TEST_CASE("check and start-up suggest a wildcard for an uncached path with a final slash") {
  const Origin origin;
  const std::string routes = "routes: [{path: /api/auth/, cache: false}, {path: /api/*, ttl: 1m}]\n";
  const auto checked = check_connection(origin.yaml() + routes);
  CHECK(checked.exit_code == 0);
  CHECK(checked.output == Containing{"write /api/auth/*"});
  CHECK(Proxy{origin, routes}.log() == Containing{"write /api/auth/*"});
  const std::string wildcard =
      "routes: [{path: /api/auth/*, cache: false}, {path: /api/list/, ttl: 5s}, {path: /api/*, ttl: 1m}]\n";
  CHECK(check_connection(origin.yaml() + wildcard).output != Containing{"write /api/"});
}

TEST_CASE("explain distinguishes hosts and schemes, and fetches nothing") {
  const Origin origin;
  const Proxy proxy{origin, "trusted_proxies: [127.0.0.1/32]\ndefaults: {key: {ignore_query: [utm]}}"};
  const auto unknown = run_explain(proxy, {"/a?key=hunter2"}).text;
  CHECK(unknown == Containing{"has no entry or marker"});
  CHECK(unknown == Containing{"Request it once"});
  CHECK(unknown != Containing{"hunter2"});

  proxy.fill(get("/a", {"X-Forwarded-Proto: https"}));
  proxy.fill(get("/a", {"Host: other.test"}));
  const auto secure = run_explain(proxy, {"https://API.test:443/a?utm=1"}).text;
  CHECK(secure == Containing{"would be a hit"});
  CHECK(secure == Containing{"For this request: status 200"});
  CHECK(secure == Containing{"10 bytes"});
  const auto plain = run_explain(proxy, {"http://api.test/a"}).text;
  CHECK(plain == Containing{"has no entry or marker"});
  CHECK(plain == Containing{"https://api.test/a (1 stored)"});
  const auto bare = run_explain(proxy, {"/a"}).text;
  CHECK(bare == Containing{"Key       https://api.test/a\n"});
  CHECK(bare == Containing{"Key       http://other.test/a\n"});
  CHECK(origin.get_fetch_count() == 2);
}

TEST_CASE("explain reports why a route's settings do not apply") {
  const Origin origin{respond_with({})};
  const Proxy proxy{origin, "routes: [{path: /off, cache: false}, {path: /a/*, ttl: 1m}]"};
  proxy.fill(get("/a//b"));
  const auto ambiguous = run_explain(proxy, {"/a//b"});
  CHECK(ambiguous.text == Containing{"ambiguous: origins differ"});
  CHECK(ambiguous.config().empty());
  CHECK(run_explain(proxy, {"/A/b"}).text == Containing{"letter case"});
  CHECK(run_explain(proxy, {"/a/healthz", "-H", "User-Agent: kube-probe/1"}).text ==
        Containing{"health probe"});
  CHECK(run_explain(proxy, {"/off"}).config() == Containing{"cache: true"});
  CHECK(run_explain(proxy, {"/a/b", "-X", "DELETE"}).config().empty());

  const Proxy changed{origin, run_explain(proxy, {"/find", "-X", "POST"}).config()};
  changed.fill({"POST", "/find", {}, "q"});
  CHECK(run_explain(changed, {"/find", "-X", "POST", "--data", "q"}).text == Containing{"would be a hit"});
}

TEST_CASE("explain falls back on the route's counts") {
  const Origin origin{respond_with({})};
  const Proxy proxy{origin};
  proxy.fill(get("/a"));
  const auto output = run_explain(proxy, {"/b"}).text;
  CHECK(output == Containing{"has no entry or marker"});
  CHECK(output == Containing{"not shared for no-lifetime: 1"});
  CHECK(output != Containing{"routes:"});  // Another URL's reason does not justify a suggestion.
}

TEST_CASE("explain needs the token, and rejects an invalid request without quoting it") {
  const Origin origin;
  const std::vector<std::string> token{"HERDGATE_ADMIN_TOKEN=open-sesame"};
  const Proxy proxy{origin.yaml(), token};
  CHECK(run_against(proxy.admin_address(), {"explain", "/a"}).text == Containing{"401"});
  CHECK(run_against(proxy.admin_address(), {"explain", "/a"}, token).exit_code == 0);
  for (const auto& arguments :
       std::vector<std::vector<std::string>>{{"explain", "hunter2"},
                                             {"explian", "/a", "-H", "Cookie: hunter2"},
                                             {"explain", "http://me:hunter2@api.test/"},
                                             {"explain", "/a", "-H", "Bearer hunter2"},
                                             {"explain", "/a", "-H", "Cookie: hunter2\r\nA: b"},
                                             {"explain", "/a", "-H", "Authorization:", "Bearer", "hunter2"},
                                             {"explain", "/a", "-X", ""}}) {
    const auto output = run_against(proxy.admin_address(), arguments, token);
    INFO(output.text);
    CHECK(output.exit_code == 1);
    CHECK(output.text != Containing{"hunter2"});
  }
}

TEST_CASE("herdgate health exits with 0 for a ready proxy, and with 1 for all else") {
  const Origin origin;
  Proxy proxy{origin.yaml(), {"HERDGATE_ADMIN_TOKEN=open-sesame"}};
  CHECK(run_against(proxy.admin_address(), {"health"}).exit_code == 0);
  CHECK(run_against(proxy.admin_address(), {"health", "--unknown"}).exit_code == 1);
  CHECK(run_against(origin.address(), {"health"}).exit_code == 1);
  const auto closed = Socket::bind("127.0.0.1:0");
  CHECK(run_against(closed.address(), {"health"}).exit_code == 1);

  proxy.freeze();
  const auto frozen = run_against(proxy.admin_address(), {"health"});
  proxy.thaw();
  CHECK(frozen.exit_code == 1);
  CHECK(frozen.text == Containing{"timed out"});
}

TEST_CASE("herdgate health fails while the proxy drains") {
  const Origin origin;
  const TempDir files;
  const auto admin = "unix:" + files.path("admin.sock");
  const auto file = files.write("herdgate.yaml", origin.yaml() + "listen: 127.0.0.1:0\ndrain_delay: 1m\n");
  Process daemon{get_herdgate_binary(), {{"--config", file, "--admin", admin}, {}}};
  REQUIRE(wait_until([&] { return run_against(admin, {"health"}).exit_code == 0; }));
  daemon.signal(SIGTERM);
  REQUIRE(wait_until([&] { return run_against(admin, {"health"}).text == Containing{"draining"}; }));
  CHECK(run_against(admin, {"health"}).exit_code == 1);
}

TEST_CASE("explain and the proxy agree on what is a WebSocket upgrade") {
  const Origin origin{respond_with(make_cacheable_headers())};
  const Proxy proxy{origin.yaml()};
  const std::string upgrade = "Upgrade: websocket";
  proxy.fill(get("/a", {upgrade}));
  CHECK(proxy.get_response(get("/a", {upgrade})).summary() == "200 response 1");
  CHECK(run_explain(proxy, {"/a", "-H", upgrade}).text == Containing{"would be a hit"});
  CHECK(run_explain(proxy, {"/a", "-H", upgrade, "-H", "Connection: Upgrade"}).text ==
        Containing{"is passed to the origin"});
}

}  // namespace herdgate::test
