// Who may purge, what a purge must look like, and `herdgate purge`.
#include "support/purge.hpp"
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

constexpr const char* admin_with_token = "admin: {listen: '127.0.0.1:0', token: open-sesame}";

struct AdminCall {
  std::string json;
  Headers headers;
  int status = 200;
  std::string cause;
};

// Whether the action cost the proxy an entry for /a.
bool loses_entry(const Proxy& proxy, const Origin& origin, const std::function<void()>& action) {
  proxy.fill(get("/a"));
  const int before = origin.get_fetch_count();
  action();
  proxy.fill(get("/a"));
  return origin.get_fetch_count() == before + 1;
}

void check_admin_calls(const std::string& yaml, const std::vector<AdminCall>& calls) {
  const Origin origin;
  const Proxy proxy{origin, yaml};
  for (const auto& call : calls) {
    INFO(call.json.substr(0, 80), " ", call.headers.text());
    Response response;
    const bool purged =
        loses_entry(proxy, origin, [&] { response = send_purge(proxy, call.json, call.headers); });
    CHECK(purged == (call.status == 200));
    CHECK(response.status == call.status);
    CHECK(response.body == Containing{call.cause});
    CHECK(response.body != Containing{"open-sesame"});
  }
  CHECK(proxy.log() != Containing{"open-sesame"});
}

struct PurgeRun {
  int exit_code = 0;
  std::string err;
};

PurgeRun run_purge(const std::string& admin, RedisArguments arguments, const RedisArguments& variables = {}) {
  arguments.insert(arguments.begin(), {"purge", "--admin", admin});
  Process process{get_herdgate_binary(), {arguments, variables}};
  const int exit_code = process.wait();
  return {exit_code, process.err()};
}

}  // namespace

TEST_CASE("a malformed or oversize purge names the cause and purges nothing") {
  check_admin_calls("",
                    {
                        {"", {}, 400, "JSON"},
                        {R"({"all": true)", {}, 400, "JSON"},
                        {R"({"all": true} x)", {}, 400, "JSON"},
                        {std::string(10'000, '['), {}, 400, "JSON"},
                        {R"(["/a"])", {}, 400, "object"},
                        {"{}", {}, 400, "prefix"},
                        {R"({"soft": true})", {}, 400, "prefix"},
                        {R"({"url": "/a", "all": true})", {}, 400, "one of"},
                        {R"({"url": "/a", "sotf": true})", {}, 400, "sotf"},
                        {R"({"url": "/a", "soft": "yes"})", {}, 400, "soft"},
                        {R"({"url": 7})", {}, 400, "url"},
                        {make_url_purge(""), {}, 400, "url"},
                        {make_url_purge("a"), {}, 400, "url"},
                        {make_prefix_purge(""), {}, 400, "prefix"},
                        {R"({"tags": []})", {}, 400, "tags"},
                        {R"({"tags": ["red", 7]})", {}, 400, "tags"},
                        {make_tag_purge(""), {}, 400, "tag"},
                        {R"({"all": false})", {}, 400, "all"},
                        {purge_all + std::string(64 * kib, ' '), {}, 413, "64"},
                        {purge_all + std::string(64 * kib, ' '), {"Transfer-Encoding: chunked"}, 413, "64"},
                        {purge_all + std::string(60 * kib, ' ')},
                        {purge_all, {"Transfer-Encoding: chunked"}},
                    });
}

TEST_CASE("with no token, another site's page cannot purge") {
  check_admin_calls(
      "", {
              {purge_all, {"Content-Type: text/plain"}, 415, "application/json"},
              {purge_all, {"Content-Type: text/plain; application/json"}, 415, "application/json"},
              {purge_all, {"Content-Type: application/x-www-form-urlencoded"}, 415, "application/json"},
              {purge_all, {"Host: other.test"}, 403},
              {purge_all, {"Host: localhost.other.test"}, 403},
              {purge_all, {"Host: 127.0.0.1.other.test:9180"}, 403},
              {purge_all, {"Origin: https://other.test"}, 403},
              {purge_all, {"Origin: null"}, 403},
              {purge_all, {"Content-Type: Application/JSON; charset=utf-8"}},
              {purge_all, {"Host: 127.0.0.1:9180"}},
              {purge_all, {"Host: [::1]:9180"}},
              {purge_all, {"Host: localhost:9180", "Origin: http://localhost:9180"}},
          });
}

TEST_CASE("with a token, only that token purges, under any host name") {
  check_admin_calls(admin_with_token,
                    {
                        {purge_all, {}, 401},
                        {purge_all, {"Authorization: Bearer"}, 401},
                        {purge_all, {"Authorization: Bearer open-sesam"}, 401},
                        {purge_all, {"Authorization: Bearer open-sesame2"}, 401},
                        {purge_all, {"Authorization: Bearer OPEN-SESAME"}, 401},
                        {purge_all, {"Authorization: Basic open-sesame"}, 401},
                        {purge_all, {"Authorization: Bearer open-sesame"}},
                        {purge_all, {"Authorization: bearer open-sesame", "Host: cache.internal.test"}},
                    });
}

TEST_CASE("only a POST to the admin listener purges") {
  const Origin origin;
  const Proxy proxy{origin};
  auto request = make_purge_request(purge_all);
  proxy.fill(get("/a"));
  CHECK(proxy.get_response(request).summary() == "200 response 2");
  request.method = "GET";
  CHECK(Client{proxy.admin_address()}.get_response(request).status == 405);
  CHECK(proxy.get_response(get("/a")).summary() == "200 response 1");
}

TEST_CASE("herdgate purge purges what its flags name") {
  struct Case {
    RedisArguments arguments;
    bool purges;
    bool succeeds = true;
  };
  const Origin origin{respond_with(make_cacheable_headers().with(R"(Surrogate-Key: red say"\hi)"))};
  const TempDir files;
  for (const auto& listen : {std::string{"127.0.0.1:0"}, "unix:" + files.path("admin.sock")}) {
    const Proxy proxy{origin, "admin: {listen: '" + listen + "'}"};
    for (const auto& each : std::vector<Case>{{{"--url", "/a"}, true},
                                              {{"--url", "http://api.test/a"}, true},
                                              {{"--url", "/b"}, false},
                                              {{"--prefix", "/"}, true},
                                              {{"--tag", "red"}, true},
                                              {{"--tag", R"(say"\hi)"}, true},
                                              {{"--tag", "blue"}, false},
                                              {{"--all"}, true},
                                              {{"--soft"}, false, false},
                                              {{"--url", "a"}, false, false},
                                              {{"--url", "/a", "--all"}, false, false}}) {
      INFO(listen, " ", each.arguments.front(), " ", each.arguments.back());
      PurgeRun run;
      CHECK(loses_entry(proxy, origin, [&] { run = run_purge(proxy.admin_address(), each.arguments); }) ==
            each.purges);
      CHECK((run.exit_code == 0) == each.succeeds);
      CHECK(run.err.empty() == each.succeeds);
    }
  }
}

TEST_CASE("herdgate purge --soft leaves the entry to be revalidated") {
  const Origin origin{respond_with(make_cacheable_headers().with(R"(ETag: "1")"))};
  const Proxy proxy{origin};
  CHECK(loses_entry(proxy, origin, [&] { run_purge(proxy.admin_address(), {"--all", "--soft"}); }));
  CHECK(origin.get_last_request().headers["If-None-Match"] == R"("1")");
}

TEST_CASE("both ends take the token from HERDGATE_ADMIN_TOKEN") {
  const Origin origin;
  const RedisArguments right{"HERDGATE_ADMIN_TOKEN=open-sesame"};
  const Proxy proxy{origin.yaml(), right};
  for (const auto& variables : {RedisArguments{}, RedisArguments{"HERDGATE_ADMIN_TOKEN=wrong"}, right}) {
    const bool allowed = variables == right;
    PurgeRun run;
    CHECK(loses_entry(proxy, origin, [&] { run = run_purge(proxy.admin_address(), {"--all"}, variables); }) ==
          allowed);
    CHECK((run.exit_code == 0) == allowed);
    if (!allowed) CHECK(run.err == Containing{"token"});
  }
}

TEST_CASE("herdgate purge fails, and says why, if it reached no replica or only one") {
  const auto closed = Socket::bind("127.0.0.1:0");
  const auto refused = run_purge(closed.address(), {"--all"});
  CHECK(refused.exit_code != 0);
  CHECK(refused.err == Containing{closed.address()});

  const Origin origin;
  const Redis redis{{.started = false}};
  const Proxy proxy{origin, redis.settings().yaml()};
  PurgeRun run;
  CHECK(loses_entry(proxy, origin, [&] { run = run_purge(proxy.admin_address(), {"--all"}); }));
  CHECK(run.exit_code != 0);
  CHECK(run.err == Containing{"this replica"});
}

}  // namespace herdgate::test
