#include "loading.hpp"

namespace herdgate::config::testing {
namespace {

std::string with_redis(const std::string& url, const std::string& more = "") {
  return with_origin + "redis:\n  namespace: orders\n  url: \"" + url + "\"\n  " + more + "\n";
}

RedisSettings redis_of(const std::string& yaml, const Sources& sources = {}) {
  return accepted(yaml, sources).redis.value();
}

}  // namespace

TEST_CASE("a Redis URL gives the address, the credentials and the database") {
  CHECK_FALSE(accepted(with_origin).redis);
  CHECK(redis_of(with_redis("redis://cache")) ==
        RedisSettings{.address = {"cache", 6379}, .name_space = "orders", .timeout = 100ms});
  CHECK(redis_of(with_redis("REDIS://a%20b:p%40s+s:%2F@[::1]:7000/3", "timeout: 1s")) ==
        RedisSettings{.address = {"::1", 7000},
                      .username = "a b",
                      .password = "p@s+s:/",
                      .database = 3,
                      .name_space = "orders",
                      .timeout = 1s});
  CHECK(redis_of(with_redis("redis://:pw@cache/")).password == "pw");
  CHECK(redis_of(with_redis("unix:/run/r.sock?db=2")) ==
        RedisSettings{.address = {.path = "/run/r.sock"}, .database = 2, .name_space = "orders"});
  CHECK(redis_of(with_redis("unix:///run/r.sock", "database: 5")).database == 5);
}

TEST_CASE("Redis flags and variables complete or override the file") {
  CHECK(redis_of(with_origin + "redis: redis://cache", {.flags = {{"namespace", "a"}}}) ==
        RedisSettings{.address = {"cache", 6379}, .name_space = "a"});
  CHECK(redis_of(with_redis("redis://old", "password: old"),
                 {.variables = {{"HERDGATE_REDIS", "redis://:new@new"}, {"HERDGATE_NAMESPACE", "b"}}}) ==
        RedisSettings{.address = {"new", 6379}, .password = "new", .name_space = "b"});
  CHECK(accepted(with_redis("redis://cache") + "single_flight: {distributed: true}").distributed ==
        Distributed::on);
}

TEST_CASE("a secret keeps its spaces, and its file loses one final newline") {
  const TemporaryDirectory directory;
  const auto from_file = [&](const std::string& text) {
    return with_redis("redis://cache", "password_file: " + directory.write("secret", text));
  };
  CHECK(redis_of(with_redis("redis://cache", "password: ' a '")).password == " a ");
  CHECK(redis_of(from_file(" a ")).password == " a ");
  CHECK(redis_of(from_file("a\n\n")).password == "a\n");
  CHECK(redis_of(from_file("\xEF\xBB\xBFpw\r\n")).password == "pw");
  check_refused(from_file("\n"), "redis.password_file: is an empty file");
  check_refused(from_file("a") + "  password: b", "password is set too");
}

TEST_CASE("wrong Redis settings are rejected with their cause") {
  check_refused(with_origin + "redis: redis://cache", "needs a namespace, so that two APIs");
  check_refused(with_origin, "--namespace: redis: needs a URL", {.flags = {{"namespace", "a"}}});
  for (const auto& name : {std::string{"a:b"}, std::string{"{a}"}, std::string(65, 'a')}) {
    check_refused(with_redis("redis://cache"), "must be 1 to 64", {.flags = {{"namespace", name}}});
  }
  check_refused(with_redis("http://cache"), "use redis://, rediss:// or unix:");
  check_refused(with_redis("redis://cache:0"), "port 0");
  check_refused(with_redis("redis://cache/x"), "database");
  check_refused(with_redis("unix:/r.sock?x=1"), "?db=N");
  check_refused(with_redis("redis://cache/1", "database: 2"), "redis.database: is also given in the URL");
  check_refused(with_redis("redis://cache", "timeout: 0"), "must be positive");
}

TEST_CASE("Sentinel or Cluster replaces the URL") {
  const auto with = [](const std::string& keys) {
    return with_origin + "redis: {namespace: a, " + keys + "}";
  };
  const std::string sentinel =
      R"(sentinel: {master: m, nodes: ["a:1", "[::1]:2"], username: u, password: p})";
  const std::string cluster = R"(cluster: {nodes: "a:1, b:2"})";
  CHECK(redis_of(with(sentinel)).sentinel == SentinelSettings{"m", {{"a", 1}, {"::1", 2}}, "u", "p"});
  CHECK(redis_of(with(cluster)).cluster == ClusterSettings{{{"a", 1}, {"b", 2}}});
  CHECK(redis_of(with(cluster + ", tls: true")).tls == TlsSettings{});
  CHECK_FALSE(redis_of(with(cluster), {.flags = {{"redis", "redis://one"}}}).cluster);
  check_refused(with(sentinel + ", " + cluster), "only one of url, sentinel and cluster");
  check_refused(with(cluster + ", url: redis://a"), "only one of url, sentinel and cluster");
  check_refused(with(cluster + ", database: 1"), "redis.database: must be 0");
  check_refused(with("cluster: {nodes: []}"), "needs nodes");
  check_refused(with("sentinel: {master: m}"), "needs nodes");
  check_refused(with("sentinel: {nodes: 'a:1'}"), "needs master");
  for (const std::string node : {"a", ":1", "a:0", "redis://a:1", "unix:/a"}) {
    check_refused(with("cluster: {nodes: '" + node + "'}"), "is not a host and port");
  }
}

TEST_CASE("rediss:// or tls turns on TLS to Redis") {
  CHECK(redis_of(with_redis("rediss://cache")).tls == TlsSettings{});
  CHECK(redis_of(with_redis("redis://cache", "tls: {ca: c}")).tls == TlsSettings{.ca = "c"});
  CHECK_FALSE(redis_of(with_redis("redis://cache", "tls: false")).tls);
  check_refused(with_redis("rediss://cache", "tls: false"), "the URL is rediss://");
  check_refused(with_redis("unix:/r.sock", "tls: true"), "Redis has no TLS");
}

TEST_CASE("a Redis password is in no output") {
  for (const auto* url : {"redis://u:hunter2@cache", "redis://hunter2@cache", "redis://:hunter2", "hunter2",
                          "rediss://:hunter2@cache", "redis://:hunter2#@cache", "redis://u:1/hunter2",
                          "redis://:hunter2@cache:99999", "redis://cache?password=hunter2",
                          "unix://:hunter2@/r.sock", "unix:/r.sock?password=hunter2"}) {
    const auto loaded = load_text(with_redis(url));
    CHECK_FALSE(
        (loaded.settings ? print(*loaded.settings) : format_problems(loaded.problems)).contains("hunter2"));
  }
  for (const auto* line : {"password: !hunter2", "password: [hunter2]", "password_file: hunter2"}) {
    const auto lines = format_problems(load_text(with_redis("redis://cache", line)).problems);
    CHECK_FALSE(lines.empty());
    CHECK_FALSE(lines.contains("hunter2"));
  }
}

}  // namespace herdgate::config::testing
