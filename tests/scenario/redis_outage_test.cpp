// During any Redis fault, requests are served and each replica still coalesces.
#include <thread>

#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

constexpr const char* outage_line = "Redis is unavailable";
constexpr const char* recovery_line = "Redis is available";

struct Outage {
  Origin origin;
  Redis redis;
  FaultProxy fault_proxy{redis.address()};
  Socket absent_primary = Socket::bind("127.0.0.1:0");
};

struct RedisFault {
  std::string name;
  std::function<void(Outage&)> begin;
  std::function<void(Outage&)> end;
  std::string cause;
  std::string timeout = "5s";
  bool uses_fault_proxy = false;
};

std::vector<RedisFault> redis_faults() {
  const auto calling = [](const RedisArguments& command) {
    return [=](Outage& on) { on.redis.call(command); };
  };
  const auto restore = [](Outage& on) { on.fault_proxy.restore(); };
  return {
      {"restarting", [](Outage& on) { on.redis.stop(); }, [](Outage& on) { on.redis.start(); }},
      {"frozen", [](Outage& on) { on.redis.freeze(); }, [](Outage& on) { on.redis.thaw(); }, "", "1500ms"},
      {"cut", [](Outage& on) { on.fault_proxy.disconnect(); }, restore, "", "5s", true},
      {"slow", [](Outage& on) { on.fault_proxy.add_delay(2s); }, restore, "", "1500ms", true},
      {"full", calling({"CONFIG", "SET", "maxmemory", "1"}), calling({"CONFIG", "SET", "maxmemory", "0"}),
       "OOM"},
      {"read-only",
       [](Outage& on) { on.redis.call({"REPLICAOF", "127.0.0.1", get_port(on.absent_primary.address())}); },
       calling({"REPLICAOF", "NO", "ONE"}), "READONLY"},
  };
}

// Three misses are enough to open the circuit breaker, and the fourth makes no Redis call.
void check_herds_through_outage(const Fleet& fleet, Origin& origin, const std::string& prefix) {
  for (int i = 0; i < 3; ++i) check_one_fetch(fleet, origin, prefix + std::to_string(i));
  await_value("the replicas that use Redis", [&] { return fleet.get_metric("herdgate_redis_up"); }, 0);
  check_one_fetch(fleet, origin, prefix + "stopped");
  CHECK(fleet.get_metric("herdgate_redis_failures_total") > 0);
}

// Misses, one after another until stopped.
ResponseCounts steady_load(const Proxy& proxy, const std::stop_token& stop) {
  ResponseCounts seen;
  auto client = proxy.connect();
  for (int i = 0; i < 10'000 && !stop.stop_requested(); ++i) {
    ++seen[client.get_response(get("/" + std::to_string(i))).summary()];
    std::this_thread::sleep_for(1ms);
  }
  return seen;
}

}  // namespace

TEST_CASE("each fault of Redis fails no request, is logged once at each end, and ends by itself") {
  for (const auto& fault : redis_faults()) {
    CAPTURE(fault.name);
    Outage on;
    Fleet fleet{on.origin,
                RedisSettings{.url = fault.uses_fault_proxy ? on.fault_proxy.redis_url() : on.redis.url(),
                              .timeout = fault.timeout},
                1};
    const auto& replica = fleet[0];
    check_one_fetch(fleet, on.origin, "/before");
    const int recoveries = replica.count_log_lines(recovery_line);

    fault.begin(on);
    check_herds_through_outage(fleet, on.origin, "/");
    CHECK(replica.get_response(get("/before")).summary() == "200 response 1");
    CHECK(replica.get_response({.method = "POST", .target = "/write"}).status == 200);
    CHECK(wait_until([&] { return replica.log() == Containing{fault.cause}; }));

    fault.end(on);
    replica.await_metric("herdgate_redis_up", 1);
    replica.await_idle();
    fleet.add(on.redis.settings(), "");
    check_one_fetch(fleet, on.origin, "/after");
    INFO(replica.log());
    CHECK(replica.count_log_lines(outage_line) == 1);
    CHECK(replica.count_log_lines(recovery_line) == recoveries + 1);
  }
}

TEST_CASE("under load Redis refuses, then stops replying, then recovers, and no request fails") {
  Origin origin;
  const Origin busy{[](Fetch& fetch) { fetch.respond({200, make_cacheable_headers(), "fine"}); }};
  Redis redis;
  FaultProxy fault_proxy{redis.address()};
  const RedisSettings settings{.url = fault_proxy.redis_url(), .timeout = "500ms"};
  Fleet fleet{origin, settings, 1};
  const Proxy loaded{busy, settings.yaml()};
  ResponseCounts seen;
  std::jthread load{[&](const std::stop_token& stop) { seen = steady_load(loaded, stop); }};
  const auto await_more_load = [&] {
    const int before = busy.get_fetch_count();
    CHECK(wait_until([&] { return busy.get_fetch_count() > before + 50; }));
  };

  await_more_load();
  for (const auto fault : {&FaultProxy::disconnect, &FaultProxy::drop_traffic}) {
    (fault_proxy.*fault)();
    check_herds_through_outage(fleet, origin, "/" + std::to_string(origin.get_fetch_count()) + "/");
    await_more_load();
    loaded.await_metric("herdgate_redis_up", 0);
  }
  fault_proxy.restore();
  loaded.await_metric("herdgate_redis_up", 1);
  await_more_load();
  load.request_stop();
  load.join();
  CHECK(seen == ResponseCounts{{"200 fine", busy.get_fetch_count()}});
}

TEST_CASE("a replica that waits for a lease when Redis stops or loses it fetches once for its clients") {
  for (const auto& fault : std::vector<std::function<void(Redis&)>>{
           &Redis::stop, [](Redis& redis) { redis.call({"FLUSHALL"}); }}) {
    Origin origin;
    Redis redis;
    Fleet fleet{origin, redis, 2};
    auto leader = start_leader(fleet[0], origin, get("/"));
    auto waiters = start_waiters(fleet[1], 4, get("/"));
    fault(redis);
    origin.await_fetches(2);
    origin.release(2);
    CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 2", 4}});
    origin.release();
    CHECK(leader.read().summary() == "200 response 1");
    CHECK(origin.get_fetch_count() == 2);
  }
}

TEST_CASE("after Redis is flushed or restarts empty, replicas drop their entries and share again") {
  for (const bool restart : {false, true}) {
    CAPTURE(restart);
    Origin origin;
    Redis redis;
    Fleet fleet{origin, redis, 2};
    check_one_fetch(fleet, origin, "/0");
    check_one_fetch(fleet, origin, "/1");
    if (restart) {
      redis.stop();
      redis.start();
    } else {
      redis.call({"FLUSHALL"});
    }
    for (int i = 0; i < 2; ++i) {
      const auto old = "response " + std::to_string(i + 1);
      CHECK(wait_until([&] { return fleet.fill(i, get("/" + std::to_string(i))).body != old; }));
      fleet[i].await_metric("herdgate_redis_up", 1);
    }
    CHECK(origin.get_fetch_count() == 4);
    check_one_fetch(fleet, origin, "/after");
  }
}

TEST_CASE("scripts that Redis has flushed are sent again") {
  Origin origin;
  const Redis redis;
  const Fleet fleet{origin, redis, 2};
  check_one_fetch(fleet, origin, "/before");
  redis.call({"SCRIPT", "FLUSH"});
  check_one_fetch(fleet, origin, "/after");
  CHECK(redis.keys("*:entry:*").size() == 2);
}

TEST_CASE("a Redis that is down at start gives a warning, and is used when it comes") {
  Origin origin;
  Redis redis{{.started = false}};
  Fleet fleet{origin, redis, 1};
  CHECK(fleet[0].count_log_lines(outage_line) == 1);
  CHECK(fleet[0].log() == Containing{"warn"});
  CHECK(fleet.get_metric("herdgate_redis_up") == 0);
  const auto& admin = fleet[0].admin_address();
  for (const std::string target : {"/healthz", "/readyz"}) {
    CHECK(Client{admin}.get_response(get(target, {"Host: " + admin})).status == 200);
  }
  check_one_fetch(fleet, origin, "/alone");

  redis.start();
  fleet[0].await_metric("herdgate_redis_up", 1);
  fleet.add();
  check_one_fetch(fleet, origin, "/together");
  CHECK(fleet[0].count_log_lines(recovery_line) == 1);
}

}  // namespace herdgate::test
