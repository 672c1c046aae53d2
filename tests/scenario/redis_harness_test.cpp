// The tests' own Redis, monitor and fault proxy.
#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("the test Redis replies, and restarts empty at the same address") {
  for (const auto& options : std::vector<RedisOptions>{{}, {.password = "pw"}, {.unix_socket = true}}) {
    Redis redis{options};
    const auto value = make_pattern_bytes(100 * kib) + "\r\n";
    redis.call({"SET", "a", value});
    redis.freeze();
    redis.thaw();
    CHECK((redis.call({"GET", "a"}).text == value));
    CHECK(redis.key("*") == "a");
    CHECK_THROWS(redis.call({"LPUSH", "a", "b"}));
    redis.stop();
    CHECK_THROWS(redis.connect());
    redis.start();
    CHECK(redis.number({"DBSIZE"}) == 0);
  }
}

TEST_CASE("the monitor distinguishes calls from maintenance commands and script commands") {
  const Redis redis;
  Monitor monitor{redis};
  const auto work = [&] {
    redis.call({"PING"});
    redis.call({"GET", "a:{log}:state"});
    redis.call({"EVAL", "return redis.call('GET', KEYS[1])", "2", "a:{1}:entry", "a:{log}:state"});
  };
  work();
  CHECK(monitor.lines().size() == 4);
  work();
  CHECK(monitor.calls().size() == 1);
  CHECK(monitor.lines().empty());
}

TEST_CASE("the fault proxy forwards, delays, stalls and disconnects") {
  const Redis redis;
  FaultProxy fault_proxy{redis.address()};
  RedisClient client{fault_proxy.address()};
  fault_proxy.add_delay(20ms);
  const auto start = std::chrono::steady_clock::now();
  CHECK(client.call({"PING"}).text == "PONG");
  CHECK(std::chrono::steady_clock::now() - start >= 40ms);

  fault_proxy.drop_traffic();
  auto held = Socket::connect(fault_proxy.address());
  held.send("SET a 1\r\n");
  sleep_past_ttl(0ms);
  CHECK(redis.keys("*").empty());
  fault_proxy.restore();
  CHECK(held.read_line().value() == "+OK");

  fault_proxy.disconnect();
  CHECK_THROWS(client.call({"PING"}));
  CHECK_THROWS(RedisClient{fault_proxy.address()}.call({"PING"}));
  fault_proxy.restore();
  CHECK(RedisClient{fault_proxy.address()}.call({"PING"}).text == "PONG");
}

}  // namespace herdgate::test
