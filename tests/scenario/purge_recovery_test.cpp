// No failure of a replica or of Redis restores a purged response.
#include "support/purge.hpp"
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

constexpr const char* purge_stream = "herdgate:shop:{log}:purges";

// Three replicas that hold v1 of /a/1, /a/2 and /kept, while the origin has moved on to v2. The last replica
// reaches Redis through the fault proxy.
struct OutdatedFleet {
  explicit OutdatedFleet(const std::string& timeout = "5s") : fleet{origin, redis, 2} {
    fleet.add({.url = fault_proxy.redis_url(), .timeout = timeout}, "");
    for (const std::string target : {"/a/1", "/a/2", "/kept"}) {
      for (const std::size_t index : {0, 1, 2}) REQUIRE(fleet.fill(index, get(target)).body == "v1");
    }
    REQUIRE(origin.get_fetch_count() == 3);
    version = 2;
  }

  void purge_with_first(const std::string& json) { REQUIRE(send_purge(fleet[0], json).status == 200); }

  void restart_redis() {
    redis.stop();
    redis.start();
  }

  // Hits make no Redis calls, so each replica must detect the fault itself.
  void check_all_converge() const {
    for (const auto& replica : fleet.replicas()) {
      CHECK(wait_until([&] { return replica.fill(get("/a/1")).body == "v2"; }));
    }
  }

  // No replica has fetched /a/2 again, so any copy in Redis is still v1.
  void check_new_and_existing_replicas() {
    CHECK(fleet.add().get_response(get("/a/2")).body == "v2");
    CHECK(fleet.start_requests(1, get("/a/2")).read_summaries() == ResponseCounts{{"200 v2", 4}});
  }

  void await_touch() const {
    for (const auto& replica : fleet.replicas()) {
      REQUIRE(wait_until([&] { return send_purge(replica, make_url_purge("/unrelated")).status == 200; }));
    }
  }

  std::atomic<int> version = 1;
  Origin origin{respond_with_version(version)};
  Redis redis;
  FaultProxy fault_proxy{redis.address()};
  Fleet fleet;
};

using FaultAction = std::function<void(OutdatedFleet&)>;

struct Disconnection {
  std::string name;
  FaultAction begin;
  FaultAction end;
};

std::vector<Disconnection> make_network_faults() {
  const auto restore = [](OutdatedFleet& on) { on.fault_proxy.restore(); };
  return {{"cut off", [](OutdatedFleet& on) { on.fault_proxy.disconnect(); }, restore},
          {"unresponsive", [](OutdatedFleet& on) { on.fault_proxy.drop_traffic(); }, restore}};
}

std::map<std::string, FaultAction> make_log_losses() {
  return {{"restarted empty", [](OutdatedFleet& on) { on.restart_redis(); }},
          {"flushed", [](OutdatedFleet& on) { on.redis.call({"FLUSHALL"}); }},
          {"log deleted", [](OutdatedFleet& on) { REQUIRE(on.redis.number({"DEL", purge_stream}) == 1); }},
          {"log emptied",
           [](OutdatedFleet& on) { REQUIRE(on.redis.number({"XTRIM", purge_stream, "MAXLEN", "0"}) > 0); }},
          {"log trimmed", [](OutdatedFleet& on) {
             on.purge_with_first(make_url_purge("/unrelated"));
             REQUIRE(on.redis.number({"XTRIM", purge_stream, "MAXLEN", "1"}) > 0);
           }}};
}

}  // namespace

TEST_CASE("a replica that was disconnected catches up, and keeps what was not purged") {
  auto disconnections = make_network_faults();
  disconnections.push_back({"paused", [](OutdatedFleet& on) { on.fleet[2].freeze(); },
                            [](OutdatedFleet& on) { on.fleet[2].thaw(); }});
  for (const auto& disconnection : disconnections) {
    CAPTURE(disconnection.name);
    OutdatedFleet on;
    disconnection.begin(on);
    on.purge_with_first(make_prefix_purge("/a/"));
    CHECK(on.fleet.fill(0, get("/a/1")).body == "v2");
    disconnection.end(on);
    on.check_all_converge();
    CHECK(on.fleet.start_requests(1, get("/kept")).read_summaries() == ResponseCounts{{"200 v1", 3}});
    on.check_new_and_existing_replicas();
  }
}

TEST_CASE("a replica that starts after a purge takes from Redis only what was not purged") {
  OutdatedFleet on;
  on.purge_with_first(make_prefix_purge("/a/"));
  for (const std::size_t index : {0, 1, 2}) on.fleet[index].kill();
  const auto& late = on.fleet.add();
  CHECK(late.get_response(get("/a/1")).body == "v2");
  CHECK(late.get_response(get("/kept")).body == "v1");
  CHECK(on.origin.get_fetch_count() == 4);
}

TEST_CASE("a replica that can no longer read a purge that it missed drops what it holds") {
  for (const auto& loss : make_log_losses()) {
    CAPTURE(loss.first);
    OutdatedFleet on;
    const auto before = get_purge_count(on.fleet[1]);
    on.fault_proxy.disconnect();
    on.purge_with_first(make_prefix_purge("/a/"));
    on.fleet[1].await_metric("herdgate_purges_total", before + 1);
    loss.second(on);
    on.fault_proxy.restore();
    on.check_all_converge();
    on.check_new_and_existing_replicas();

    on.await_touch();
    on.version = 3;
    on.purge_with_first(make_prefix_purge("/a/"));
    CHECK(wait_until([&] {
      return on.fleet.start_requests(1, get("/a/2")).read_summaries() == ResponseCounts{{"200 v3", 4}};
    }));
  }
}

TEST_CASE("a Redis that restarts from a snapshot older than a purge restores no purged entry") {
  for (const bool last_was_disconnected : {false, true}) {
    CAPTURE(last_was_disconnected);
    OutdatedFleet on;
    on.redis.call({"SAVE"});
    if (last_was_disconnected) on.fault_proxy.disconnect();
    on.purge_with_first(make_prefix_purge("/a/"));
    on.restart_redis();
    REQUIRE(on.redis.number({"DBSIZE"}) > 3);
    CHECK(on.fleet[0].get_response(get("/a/1")).body == "v2");
    on.fault_proxy.restore();
    on.check_all_converge();
    on.check_new_and_existing_replicas();
  }
}

TEST_CASE(
    "a purge or a write in an outage applies on its replica immediately, and on the others afterwards") {
  for (const auto& disconnection : make_network_faults()) {
    CAPTURE(disconnection.name);
    OutdatedFleet on{"1500ms"};
    disconnection.begin(on);
    const auto response = send_purge(on.fleet[2], make_url_purge("/a/2"));
    CHECK(response.status == 503);
    CHECK(response.body == Containing{"this replica"});
    CHECK(on.fleet[2].get_response({"DELETE", "/a/1"}).status == 200);
    CHECK(on.fleet[2].get_response(get("/a/1")).body == "v2");
    disconnection.end(on);
    on.check_all_converge();
    CHECK(on.fleet.start_requests(1, get("/kept")).read_summaries() == ResponseCounts{{"200 v1", 3}});
    on.check_new_and_existing_replicas();
  }
}

TEST_CASE("a reconnected replica does not load from Redis what it purged while disconnected") {
  OutdatedFleet on;
  on.fault_proxy.disconnect();
  CHECK(send_purge(on.fleet[2], make_prefix_purge("/a/")).status == 503);
  on.fault_proxy.restore();
  CHECK(on.fleet[2].get_response(get("/a/1")).body == "v2");
  on.fleet[2].await_metric("herdgate_redis_up", 1);
  CHECK(on.fleet[2].get_response(get("/a/2")).body == "v2");
}

TEST_CASE("a purge made while Redis was down reaches the fleet when it returns with its entries") {
  OutdatedFleet on;
  on.redis.call({"SAVE"});
  on.redis.stop();
  CHECK(send_purge(on.fleet[0], make_prefix_purge("/a/")).status == 503);
  on.redis.start();
  on.check_all_converge();
  on.check_new_and_existing_replicas();
}

TEST_CASE("more purges in an outage than the queue holds become a purge of everything") {
  OutdatedFleet on;
  on.fault_proxy.disconnect();
  Client admin{on.fleet[2].admin_address()};
  for (int i = 0; i < 10'100; ++i) {
    REQUIRE(admin.get_response(make_purge_request(make_url_purge("/a/" + std::to_string(i)))).status == 503);
  }
  on.fault_proxy.restore();
  on.check_all_converge();
  CHECK(on.fleet[0].get_response(get("/kept")).body == "v2");
}

TEST_CASE("a purge stays within its namespace") {
  OutdatedFleet on;
  const auto& other = on.fleet.add({.url = on.redis.url(), .name = "blog"}, "");
  CHECK(other.fill(get("/a/1")).body == "v2");
  on.version = 3;
  on.purge_with_first(purge_all);
  // Its own purge completes only once it has read its log that far.
  CHECK(send_purge(other, make_url_purge("/unrelated")).status == 200);
  CHECK(other.get_response(get("/a/1")).body == "v2");
}

}  // namespace herdgate::test
