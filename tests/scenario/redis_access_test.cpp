// Redis connections and authentication.
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

// The default user's password is `right-secret`. `ann` has a usual ACL, and `p@ss-secret`.
RedisOptions guarded_redis() {
  return {.arguments = {"--user", "ann", "on", ">p@ss-secret", "~herdgate:shop:*", "&herdgate:shop:*",
                        "+@all", "-@dangerous", "+info"},
          .password = "right-secret"};
}

}  // namespace

TEST_CASE("a password or an ACL user works in the URL or beside it") {
  Origin origin;
  const Redis redis{guarded_redis()};
  for (const auto& settings : std::vector<RedisSettings>{
           {.url = "redis://:right-secret@" + redis.address()},
           {.url = "redis://ann:p%40ss-secret@" + redis.address()},
           {.url = redis.url(), .more = "password: right-secret"},
           {.url = redis.url(), .more = "username: ann, password: p@ss-secret"},
       }) {
    INFO(settings.yaml());
    Fleet fleet{origin, settings, 2};
    const auto target = "/" + std::to_string(origin.get_fetch_count());
    check_one_fetch(fleet, origin, target);
    fleet.fill(0, {.method = "POST", .target = target});
    CHECK(fleet.get_metric("herdgate_redis_failures_total") == 0);
    CHECK(fleet[0].log() != Containing{"-secret"});
    CHECK(check_connection(origin.yaml() + settings.yaml()).exit_code == 0);
  }
  CHECK(redis.call({"ACL", "LOG"}).items.empty());
}

TEST_CASE("wrong credentials are named in the log, fail check --connect, and fail no request") {
  Origin origin;
  const Redis redis{guarded_redis()};
  for (const auto& row : std::vector<std::pair<RedisSettings, std::string>>{
           {{.url = redis.url()}, "NOAUTH"},
           {{.url = "redis://:wrong-secret@" + redis.address()}, "WRONGPASS"},
           {{.url = redis.url(), .more = "username: bob, password: right-secret"}, "WRONGPASS"},
           {{.url = redis.url(), .name = "bank", .more = "username: ann, password: p@ss-secret"}, "NOPERM"},
       }) {
    INFO(row.first.yaml());
    Fleet fleet{origin, row.first, 1};
    check_one_fetch(fleet, origin, "/");
    CHECK(fleet.get_metric("herdgate_redis_up") == 0);
    CHECK(fleet[0].count_log_lines("Redis is unavailable") == 1);
    CHECK(fleet[0].log() == Containing{row.second});
    CHECK(fleet[0].log() == Containing{"error"});

    const auto check = check_connection(origin.yaml() + row.first.yaml());
    CHECK(check.exit_code == 1);
    CHECK(check.output == Containing{row.second});
    CHECK(check.output + fleet[0].log() != Containing{"-secret"});
  }
}

TEST_CASE("a Redis that does not know AUTH cannot put the password in a message") {
  const Origin origin;
  const Redis redis{{.arguments = {"--rename-command", "AUTH", "other"}}};
  const auto check =
      check_connection(origin.yaml() + RedisSettings{.url = redis.url(), .more = "password: hunter2"}.yaml());
  CHECK(check.output == Containing{"unknown command"});
  CHECK(check.output != Containing{"hunter2"});
}

TEST_CASE("a Redis whose restarts cannot be detected is not used, since it might restore purged responses") {
  const Origin origin;
  const Redis redis;
  redis.call({"ACL", "SETUSER", "default", "-info"});
  const auto check = check_connection(origin.yaml() + redis.settings().yaml());
  CHECK(check.exit_code == 1);
  CHECK(check.output == Containing{"(INFO)"});
}

TEST_CASE("check --connect fails for a Redis that refuses or does not reply, or a database that it lacks") {
  const Origin origin;
  const Redis down{{.started = false}};
  const Redis redis;
  FaultProxy silent{redis.address()};
  silent.drop_traffic();
  for (const auto& settings : std::vector<RedisSettings>{
           down.settings(), {.url = silent.redis_url(), .timeout = "100ms"}, {.url = redis.url() + "/99"}}) {
    INFO(settings.yaml());
    const auto check = check_connection(origin.yaml() + settings.yaml());
    CHECK(check.exit_code == 1);
    CHECK(check.output == Containing{"edis"});
  }
}

TEST_CASE("a database number keeps every key in that database") {
  Origin origin;
  const Redis redis;
  const Fleet fleet{origin, RedisSettings{.url = redis.url() + "/3"}, 2};
  check_one_fetch(fleet, origin, "/");
  CHECK(redis.keys("*").empty());
  auto client = redis.connect();
  client.call({"SELECT", "3"});
  CHECK(client.call({"KEYS", "*:entry:*"}).items.size() == 1);
}

TEST_CASE("a fleet shares a fetch through a Unix socket") {
  Origin origin;
  const Redis redis{{.unix_socket = true}};
  check_one_fetch(Fleet{origin, redis, 2}, origin, "/");
}

TEST_CASE("flags or variables alone join a replica to a fleet") {
  const Origin origin;
  const Redis redis;
  const RedisArguments base{"--origin", origin.url(), "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"};
  auto flags = base;
  flags.insert(flags.end(), {"--redis", redis.url(), "--namespace", "shop"});
  for (const auto& command :
       {Command{flags}, Command{base, {"HERDGATE_REDIS=" + redis.url(), "HERDGATE_NAMESPACE=shop"}}}) {
    const Proxy replica{command};
    CHECK(wait_until(
        [&] { return redis.call({"PUBSUB", "CHANNELS", "herdgate:shop:replica:*"}).items.size() == 1; }));
    replica.await_metric("herdgate_redis_up", 1);
  }
}

TEST_CASE("a missing namespace stops start-up") {
  const Origin origin;
  const Redis redis{{.started = false}};
  Process replica{
      get_herdgate_binary(),
      {{"--origin", origin.url(), "--listen", "127.0.0.1:0", "--admin", "off", "--redis", redis.url()}}};
  CHECK(replica.wait() == 1);
  CHECK(replica.err() == Containing{"namespace"});
}

}  // namespace herdgate::test
