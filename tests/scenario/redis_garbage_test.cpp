// Keys that hold what herdgate did not write.
#include <set>

#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

// Commands without their key.
std::vector<RedisArguments> kinds_of_garbage() {
  return {{"SET", ""},
          {"SET", "nonsense"},
          {"SET", make_pattern_bytes(kib)},
          {"RPUSH", "nonsense"},
          {"SADD", "nonsense"},
          {"HSET", "non", "sense"},
          {"ZADD", "1", "nonsense"},
          {"XADD", "*", "non", "sense"}};
}

// In one step, so that no replica finds the key missing.
void write_garbage(const Redis& redis, const std::string& key, RedisArguments garbage) {
  garbage.insert(garbage.begin() + 1, key);
  auto client = redis.connect();
  for (const auto& command : std::vector<RedisArguments>{{"MULTI"}, {"DEL", key}, garbage, {"EXEC"}}) {
    REQUIRE_FALSE(client.call(command).error);
  }
}

// The names that a target's keys have or may have, learnt by fetching it. None of them is left in Redis.
std::set<std::string> find_target_keys(const std::string& target, const Fleet& probe_fleet, Origin& origin,
                                       const Redis& redis) {
  auto herd = start_herd(probe_fleet, origin, 1, get(target));
  const auto lease = redis.key("*:lease:*");
  const auto key_prefix = lease.substr(0, lease.find("lease:"));
  const auto variant = lease.substr(lease.rfind(':'));
  std::set<std::string> names{key_prefix + "selectors"};
  for (const std::string kind : {"entry", "waiting", "outcome", "mark", "promoted"}) {
    names.insert(std::string{key_prefix}.append(kind).append(variant));
  }
  for (const auto& key : redis.keys(key_prefix + "*")) names.insert(key);
  origin.release();
  herd.read_responses();
  probe_fleet.await_idle();
  for (const auto& key : redis.keys(key_prefix + "*")) names.insert(key);
  for (const auto& key : names) redis.call({"DEL", key});
  return names;
}

}  // namespace

TEST_CASE("garbage of any type under any of a target's keys is a miss") {
  Origin origin;
  const Redis redis;
  const Fleet probe_fleet{origin, redis, 2};
  Fleet fleet{origin, redis, 1};
  for (const std::string kind :
       {":entry:", ":lease:", ":selectors", ":waiting:", ":outcome:", ":mark:", ":promoted:"}) {
    for (const auto& garbage : kinds_of_garbage()) {
      INFO(kind, " ", garbage.front(), " of ", garbage.back().size(), " bytes");
      const auto target = "/" + std::to_string(origin.get_fetch_count());
      const auto names = find_target_keys(target, probe_fleet, origin, redis);
      for (const auto& key : names) {
        if (key == Containing{kind}) write_garbage(redis, key, garbage);
      }
      fleet[0].await_metric("herdgate_redis_up", 1);
      const int next = origin.get_fetch_count() + 1;
      CHECK(fleet.fill(0, get(target)).summary() == "200 response " + std::to_string(next));
      CHECK(origin.get_fetch_count() == next);
      for (const auto& key : names) redis.call({"DEL", key});
    }
  }
}

TEST_CASE("an entry that is truncated, or is in another format, is a miss and is replaced") {
  const Origin origin;
  const Redis redis;
  const Fleet fleet{origin, redis, 3};
  for (const auto& corrupt : std::vector<std::function<void(std::string&)>>{
           [](std::string& entry) { entry.pop_back(); },
           [](std::string& entry) { entry.resize(entry.size() / 2); },
           [](std::string& entry) { entry.replace(0, 8, 8, '\x7f'); },
       }) {
    const auto request = get("/" + std::to_string(origin.get_fetch_count()));
    fleet.fill(0, request);
    const auto key = redis.key("*:entry:*");
    auto entry = redis.call({"GET", key}).text;
    corrupt(entry);
    redis.call({"SET", key, entry, "KEEPTTL"});

    const int next = origin.get_fetch_count() + 1;
    for (const int i : {1, 2})
      CHECK(fleet.fill(i, request).summary() == "200 response " + std::to_string(next));
    CHECK(origin.get_fetch_count() == next);
    redis.call({"DEL", key});
  }
}

TEST_CASE("garbage that replaces a lease is not treated as a holder") {
  Origin origin;
  const Redis redis;
  Fleet fleet{origin, redis, 2};
  for (const auto& garbage : kinds_of_garbage()) {
    CAPTURE(garbage.front());
    const int before = origin.get_fetch_count();
    const auto request = get("/" + std::to_string(before));
    for (const auto& replica : fleet.replicas()) replica.await_metric("herdgate_redis_up", 1);
    auto leader = start_leader(fleet[0], origin, request);
    const auto lease = redis.key("*:lease:*");
    auto waiters = start_waiters(fleet[1], 2, request);
    write_garbage(redis, lease, garbage);
    origin.await_fetches(before + 2);
    origin.release();
    CHECK(leader.read().status == 200);
    for (const auto& response : waiters.read_responses()) CHECK(response.status == 200);
    fleet.await_idle();
    CHECK(origin.get_fetch_count() == before + 2);
    redis.call({"DEL", lease});
  }
}

TEST_CASE("garbage in place of the purge log fails neither start-up, reads nor writes") {
  const Origin origin;
  const Redis redis;
  for (const std::string name : {"state", "purges"}) {
    for (const auto& garbage : kinds_of_garbage()) {
      INFO(name, " ", garbage.front());
      redis.call({"FLUSHALL"});
      write_garbage(redis, "herdgate:shop:{log}:" + name, garbage);
      const Fleet fleet{origin, redis, 1};
      for (const std::string method : {"GET", "POST", "GET"}) {
        const auto expected = "200 response " + std::to_string(origin.get_fetch_count() + 1);
        CHECK(fleet.fill(0, {.method = method}).summary() == expected);
      }
    }
  }
}

}  // namespace herdgate::test
