#include "loading.hpp"

namespace herdgate::config::testing {

TEST_CASE("a file with only an origin gives the documented defaults") {
  const auto settings = accepted(with_origin);
  CHECK(settings.defaults.origin == policy::OriginSettings{{"127.0.0.1", 3000}});
  CHECK(settings.defaults.name == "default");
  CHECK_FALSE(settings.defaults.ttl);
  CHECK(settings.listen == std::vector<ListenSettings>{{{"127.0.0.1", 8080}}});
  CHECK(settings.lease == 30s);
  CHECK(settings.cache.max_object == 8 * mib);
}

TEST_CASE("every key reaches its own member") {
  const auto settings = accepted(R"(
listen: [":0", "[::1]:81", {address: "unix:/run/h.sock", mode: 0660}]
origin: {url: "HTTP://API/", preserve_host: No, connect_timeout: 1s, response_timeout: 2s, idle_timeout: 3s,
         max_connections: 4, max_queue: 0}
threads: 010
trusted_proxies: [10.0.0.0/8, "::1"]
cache: {max_memory: 1GiB, max_object: 2MB}
single_flight: {wait_timeout: 5s, on_timeout: PROMOTE, lease: 6s, distributed: false}
limits: {max_target: 1k, max_head: 2k, head_timeout: 7s, idle_timeout: 8s, body_timeout: 9s, max_connections: 10}
admin: {listen: {address: "unix:///run/a.sock", mode: "600"}}
log: {level: Debug}
defaults: {ttl: 11s, not_found_ttl: 12s, share: everyone}
)");
  CHECK(settings.listen ==
        std::vector<ListenSettings>{{{"", 0}}, {{"::1", 81}}, {{.path = "/run/h.sock"}, 0660}});
  CHECK(settings.defaults.origin == policy::OriginSettings{{"api", 80}, {}, false, 1s, 2s, 3s, 4, 0});
  CHECK(settings.threads == 10U);
  CHECK(settings.trusted_proxies == std::vector{*Cidr::parse("10.0.0.0/8"), *Cidr::parse("::1")});
  CHECK(settings.cache.max_memory == 1024 * mib);
  CHECK(settings.cache.max_object == 2 * mib);
  CHECK(settings.defaults.single_flight.wait_timeout == 5s);
  CHECK(settings.defaults.single_flight.on_timeout == policy::OnTimeout::promote);
  CHECK(settings.lease == 6s);
  CHECK(settings.distributed == Distributed::off);
  CHECK(settings.limits.max_target == kib);
  CHECK(settings.limits.max_head == 2 * kib);
  CHECK(settings.limits.head_timeout == 7s);
  CHECK(settings.limits.idle_timeout == 8s);
  CHECK(settings.limits.body_timeout == 9s);
  CHECK(settings.limits.max_connections == 10U);
  CHECK(settings.admin.listen == ListenSettings{{.path = "/run/a.sock"}, 0600});
  CHECK(settings.log.level == LogLevel::debug);
  CHECK(settings.defaults.ttl == 11s);
  CHECK(settings.defaults.not_found_ttl == 12s);
  CHECK(settings.defaults.share == policy::Share::everyone);
}

TEST_CASE("routes inherit from defaults and the top level, whatever the order in the file") {
  const auto routes = accepted(R"(
routes:
  - {path: /a, host: a.com, origin: {url: "http://other:1", max_queue: 1}}
  - {path: /b, name: b, ttl: none, origin: "unix:/b.sock", single_flight: {on_timeout: promote}}
  - {path: /c, cache: false}
defaults: {ttl: 5s, not_found_ttl: 1s, single_flight: false}
single_flight: {wait_timeout: 2s}
origin: {url: "http://api:3000", connect_timeout: 1s}
)")
                          .routes;
  REQUIRE(routes.size() == 3);
  CHECK(routes[0].name == "a.com/a");
  CHECK(routes[0].ttl == 5s);
  CHECK(routes[0].origin ==
        policy::OriginSettings{.address = {"other", 1}, .connect_timeout = 1s, .max_queue = 1});
  CHECK_FALSE(routes[0].single_flight.enabled);
  CHECK(routes[1].name == "b");
  CHECK_FALSE(routes[1].ttl);
  CHECK(routes[1].origin == policy::OriginSettings{.address = {.path = "/b.sock"}, .connect_timeout = 1s});
  CHECK(routes[1].single_flight.enabled);
  CHECK(routes[1].single_flight.wait_timeout == 2s);
  CHECK_FALSE(routes[2].cache);
}

TEST_CASE("defaults may hold what only routes use") {
  const auto settings =
      accepted(with_origin +
               "defaults: {cache: false, ttl: 5s, not_found_ttl: 1s}\nroutes: [{path: /a, cache: true}]");
  CHECK(settings.routes.at(0).ttl == 5s);
  CHECK(settings.routes.at(0).not_found_ttl == 1s);
  CHECK_FALSE(accepted(with_origin + "defaults: {cache: false}").defaults.cache);
}

TEST_CASE("an unset lease is three times the longest wait, and at least 30s") {
  CHECK(accepted(with_origin + "single_flight: {wait_timeout: 1s}").lease == 30s);
  CHECK(accepted(with_origin + "single_flight: {wait_timeout: 1d}").lease == 72h);
  CHECK(accepted(with_origin + "routes: [{path: /a, single_flight: {wait_timeout: 1m}}]").lease == 3min);
}

TEST_CASE("unset cache sizes fit the available memory") {
  CHECK(accepted(with_origin + "cache: {max_memory: 4MiB}").cache.max_object == mib);
  const auto confined = accepted(with_origin, {.memory_limit = 32 * mib}).cache;
  CHECK(confined.max_memory == 16 * mib);
  CHECK(confined.max_object == 4 * mib);
  CHECK(accepted(with_origin + "cache: {max_memory: 30MiB}", {.memory_limit = 32 * mib}).cache.max_memory ==
        30 * mib);
}

TEST_CASE("the admin listener and single flight can be turned off") {
  CHECK_FALSE(accepted(with_origin + "admin: off").admin.listen);
  CHECK_FALSE(accepted(with_origin + "admin: {listen: OFF}").admin.listen);
  CHECK_FALSE(accepted(with_origin + "admin: {listen: ':1'}", {.flags = {{"admin", "off"}}}).admin.listen);
  CHECK_FALSE(accepted(with_origin + "single_flight: false").defaults.single_flight.enabled);
}

TEST_CASE("the example file loads") {
  CHECK(accepted(project_file("config/herdgate.yaml")).routes.at(0).ttl == 20s);
}

TEST_CASE("every YAML block in the README and the docs loads") {
  std::vector<std::string> pages{"README.md"};
  for (const auto& entry : std::filesystem::recursive_directory_iterator{project_path("docs")}) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  const std::string fence = "```yaml\n";
  const TemporaryDirectory credentials;
  credentials.write("herdgate.admin-token", "secret");
  std::size_t blocks = 0;
  for (const auto& page : pages) {
    const auto text = project_file(page);
    for (auto at = text.find(fence); at != std::string::npos; at = text.find(fence, at)) {
      at += fence.size();
      const auto block = text.substr(at, text.find("```", at) - at);
      INFO(page, ":\n", block);
      accepted(block, {.variables = {{"CREDENTIALS_DIRECTORY", credentials.path()}}});
      ++blocks;
    }
  }
  CHECK(blocks > 0);
}

TEST_CASE("the manual names every key, flag and variable") {
  const auto manual = project_file("docs/configuration.md");
  REQUIRE_FALSE(get_declared_keys().empty());
  for (auto key : get_declared_keys()) {
    // These repeat keys that the manual describes once.
    if (key.starts_with("routes.") || key.starts_with("defaults.") || key.starts_with("admin.listen.")) {
      key.erase(0, key.find('.') + 1);
    }
    CAPTURE(key);
    CHECK((manual.contains("`" + key + "`") || manual.contains("`" + key + ".")));
  }
  for (const auto& flag : get_flags()) {
    CHECK(manual.contains("`--" + std::string{flag.name} + " "));
    CHECK(manual.contains("`" + flag.get_variable_name() + "`"));
  }
}

}  // namespace herdgate::config::testing
