// Races that random seeds do not reach, each with a fixed order of events.
#include <doctest/doctest.h>

#include "origin/fetch.hpp"
#include "sim/deployment.hpp"

namespace herdgate::sim {
namespace {

constexpr std::size_t two_second_resource = 0;
constexpr std::size_t one_hour_resource = 1;

bool is_acquire_call(const RedisArguments& command) {
  return std::ranges::contains(command, "lease");
}

bool is_finish_call(const RedisArguments& command) {
  const auto is_entry_key = [](const std::string& argument) { return argument.contains("}:entry:"); };
  return !is_acquire_call(command) && std::ranges::any_of(command.begin() + 2, command.end(), is_entry_key);
}

bool is_lease_key(const std::string& key) {
  return key.contains("}:lease:");
}

struct NullWaker final : Waker {
  void wake() override {}
};

void read_whole_response(origin::Fetch& fetch) {
  const auto deadline = world().now() + 1s;
  while (fetch.poll() == origin::Fetch::Status::pending && world().now() < deadline) world().run_for(1ms);
  REQUIRE(fetch.head().status == 200);
  for (; world().now() < deadline; world().run_for(1ms)) {
    const http::BodyChunk chunk = fetch.peek();
    fetch.consume(chunk.bytes.size());
    if (chunk.state == http::BodyChunk::State::complete) return;
  }
  FAIL("the response body did not end");
}

}  // namespace

TEST_CASE(
    "a fetch on a reused connection is dated when it is sent, not by its caller's earlier clock reading") {
  World simulation{0};
  simulation.starting_host = std::make_shared<Host>();
  Origin server;
  server.max_delay = 1ms;
  const config::Settings settings = get_settings({});
  const policy::OriginSettings& origin_settings = settings.defaults.origin;
  net::Loop loop;
  observe::Counters counters;
  origin::ConnectionPool pool{loop, origin_settings, std::make_shared<origin::OriginGroup>(origin_settings),
                              settings.limits, counters};
  NullWaker owner;
  http::Head request;
  request.target = resources.at(one_hour_resource).path;
  {
    origin::Fetch first{pool, owner, {&request, "GET"}, simulation.now()};
    read_whole_response(first);
  }

  // The thread is preempted after it reads the clock. An entry that another thread stores meanwhile would
  // supersede this fetch's response if the fetch kept that reading.
  const TimePoint read_at = simulation.now();
  simulation.run_for(100ms);
  const origin::Fetch second{pool, owner, {&request, "GET"}, read_at};
  REQUIRE(second.has_started_sending());
  CHECK((second.timing().sent == read_at + 100ms));
}

TEST_CASE("an entry from Redis does not become younger when the reply is read late") {
  Deployment deployment{0, {.replicas = 2, .refreshes_early = false}};
  deployment.origin.max_delay = 1ms;
  Replica& reader = *deployment.replicas[1];
  deployment.read_from(*deployment.replicas[0], two_second_resource);
  world().run_for(100ms);

  bool has_frozen = false;
  deployment.redis.intercept_script = [&](const HostPtr& caller, const RedisArguments& command) {
    if (is_acquire_call(command) && !std::exchange(has_frozen, true)) {
      caller->frozen_until = world().now() + 1200ms;
    }
    return std::nullopt;
  };
  const auto client = deployment.read_from(reader, two_second_resource);
  world().run_for(1400ms);
  CHECK(std::string{get_field(client->input, "Age")} == "1");
  CHECK(deployment.origin.fetches.size() == 1);

  world().run_for(700ms);
  deployment.read_from(reader, two_second_resource);
  deployment.await_idle();
  CHECK(deployment.origin.fetches.size() == 2);
  CHECK(deployment.violation == "");
}

TEST_CASE("a waiter's release that overtakes its retried acquire call leaves no lease in a Cluster") {
  Deployment deployment{0, {.replicas = 2, .is_cluster = true}};
  Replica& waiter = *deployment.replicas[1];
  deployment.origin.max_delay = 1h;
  deployment.read_from(*deployment.replicas[0], one_hour_resource);
  world().run_for(20ms);
  const auto client = deployment.read_from(waiter, one_hour_resource);
  world().run_for(20ms);

  // At the waiter's next poll the lease has expired, the slot is migrating, and the client disconnects.
  Keyspace& keyspace = deployment.redis.keyspace;
  std::string calls;
  deployment.redis.intercept_script = [&](const HostPtr& caller,
                                          const RedisArguments& command) -> std::optional<Value> {
    if (caller != waiter.host) return std::nullopt;
    if (is_acquire_call(command) && calls.empty()) {
      calls = "TRYAGAIN";
      CHECK(std::erase_if(keyspace.items, [](const auto& item) { return is_lease_key(item.first); }) == 1);
      world().close(*client, SocketEnd::State::reset);
      return Value{Value::Type::error, "TRYAGAIN Multiple keys request during rehashing of slot"};
    }
    if (is_acquire_call(command)) calls += ", acquire";
    if (is_finish_call(command)) calls += ", release";
    return std::nullopt;
  };
  world().run_for(400ms);
  CHECK(calls == "TRYAGAIN, release, acquire, release");
  CHECK(std::ranges::none_of(keyspace.keys(), is_lease_key));
  CHECK(waiter.is_redis_up());
  CHECK(deployment.origin.fetches.size() == 1);
}

TEST_CASE("a disconnected replica rotates past a Cluster seed node that still names the replaced primary") {
  constexpr std::uint16_t new_primary_port = 7002;
  Deployment deployment{0, {.replicas = 1, .is_cluster = true}};
  RedisServer& redis = deployment.redis;
  const Replica& replica = *deployment.replicas[0];
  world().run_for(5s);
  CHECK(redis.slot_query_counts[seed_ports[1]] == 0);

  // The first seed node is partitioned from its peers, and does not learn of the failover.
  redis.stop_node(redis_port);
  redis.start_node(new_primary_port, new_primary_port);
  redis.start_node(seed_ports[1], new_primary_port);
  world().run_for(1s);
  CHECK_FALSE(replica.is_redis_up());
  world().run_for(2s);
  CHECK(replica.is_redis_up());
  CHECK(deployment.violation == "");
}

}  // namespace herdgate::sim
