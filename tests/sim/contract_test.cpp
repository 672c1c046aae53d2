// The same seeded calls go to a real Redis and to the simulated one. Replies, messages and keys must match.
#include <doctest/doctest.h>
#include <spdlog/fmt/fmt.h>

#include <random>

#include "base/text.hpp"
#include "fleet/protocol.hpp"
#include "policy/redis_storage.hpp"
#include "sim/keyspace.hpp"
#include "support/redis.hpp"

namespace herdgate::sim {
namespace {

const fleet::KeyNames contract_names{"contract"};
const std::string contract_keys = contract_names.get_key_prefix("key");

void flatten(const Value& value, RedisArguments& words) {
  if (value.type != Value::Type::list) {
    words.push_back(value.type == Value::Type::error ? "error" : value.text);
  }
  for (const Value& item : value.items) flatten(item, words);
}

// Every TTL here is a whole number of hours, so how long the test takes changes nothing.
std::string normalize_times(const RedisArguments& words) {
  std::string line;
  for (const auto& word : words) {
    const auto number = parse_number(word).value_or(0);
    if (word.empty()) continue;
    line += number > 1'000'000'000'000 ? "time"
            : number > 1'000'000       ? fmt::format("{}h", (number + 1'800'000) / 3'600'000)
                                       : word;
    line += '|';
  }
  return line;
}

class RedisPair {
 public:
  RedisPair() {
    const auto info = real_.call({"INFO", "server"}).text;
    simulated_.run_id = info.substr(info.find("run_id:") + 7, 40);
    simulated_.subscribers = [this](const std::string& channel) { return channels_.count(channel); };
    simulated_.publish = [this](const std::string& channel, const std::string& message) {
      if (channels_.contains(channel)) messages_.insert({"message", channel, message});
    };
    for (const auto& channel : channels_) subscriber_.call({"SUBSCRIBE", channel});
  }

  RedisArguments call(const RedisArguments& command) {
    return require_equal(real_.call(command), simulated_.call(command));
  }

  RedisArguments run(const redis::Command& command) {
    const std::string script{command.script->text};
    RedisArguments eval{"EVAL", script};
    eval.insert(eval.end(), command.arguments.begin(), command.arguments.end());
    return require_equal(real_.call(eval), simulated_.run(script, command.arguments));
  }

  // Sets the time of each outcome to `outcome_time`, because the scripts treat a recent outcome differently.
  void compare_state(const std::string& outcome_time) {
    std::multiset<RedisArguments> received;
    for (auto reply = subscriber_.call({"PING"}); reply.items.at(0) != "pong"; reply = subscriber_.read()) {
      reply.items.resize(3);
      received.insert(reply.items);
    }
    REQUIRE((received == std::exchange(messages_, {})));
    auto keys = real_.call({"KEYS", "*"}).items;
    std::ranges::sort(keys);
    REQUIRE(normalize_times(keys) == normalize_times(simulated_.keys()));
    for (const auto& key : keys) {
      call({"PTTL", key});
      const auto kind = simulated_.items[key].value.index();
      if (kind == 2) call({"XREVRANGE", key, "+", "-", "COUNT", "3"});
      if (kind == 1) {
        auto members = real_.call({"SMEMBERS", key});
        std::ranges::sort(members.items);
        require_equal(members, simulated_.call({"SMEMBERS", key}));
      } else if (kind == 0 && key.contains(":outcome:")) {
        const std::string outcome{split_once(simulated_.call({"GET", key}).text, ' ').second};
        REQUIRE(std::string{split_once(real_.call({"GET", key}).text, ' ').second} == outcome);
        call({"SET", key, fmt::format("{} {}", outcome_time, outcome), "PX", "3600000"});
      } else if (kind == 0) {
        call({"GET", key});
      }
    }
  }

  void set_full(bool is_full) {
    if (std::exchange(simulated_.is_full, is_full) != is_full) {
      real_.call({"CONFIG", "SET", "maxmemory", is_full ? "1" : "0"});
    }
  }

  RedisArguments keys() { return simulated_.keys(); }

 private:
  static RedisArguments require_equal(const test::RedisReply& real, const Value& value) {
    RedisArguments expected = real.items;
    expected.push_back(real.error ? "error" : real.text);
    RedisArguments words;
    flatten(value, words);
    REQUIRE(normalize_times(words) == normalize_times(expected));
    return words;
  }

  test::Redis server_;
  test::RedisClient real_ = server_.connect();
  test::RedisClient subscriber_ = server_.connect();
  Keyspace simulated_;
  // The replica `dead` has no subscription.
  std::set<std::string> channels_{contract_names.get_replica_channel_prefix() + "a",
                                  contract_names.get_replica_channel_prefix() + "b",
                                  contract_names.get_purge_channel()};
  std::multiset<RedisArguments> messages_;
};

class CommandGenerator {
 public:
  void step(RedisPair& pair) {
    const auto kind = random_() % 16;
    pair.set_full(kind <= 12 && random_() % 12 == 0);
    if (kind < 7) {
      replies.insert(pair.run(make_acquire()).at(0));
    } else if (kind < 11) {
      replies.insert("finish " + pair.run(make_finish()).at(0));
    } else if (kind == 11) {
      pair.run(pick_bool() ? fleet::make_renew_command(make_claim())
                           : fleet::make_probe_command(contract_names.get_log_prefix(), "unused"));
    } else if (kind == 12) {
      sync(pair);
    } else {
      corrupt_keys(pair);
    }
    pair.set_full(false);
    pair.compare_state(pick({"5", "9000000000000000"}));
  }

  std::set<std::string> replies;

 private:
  bool pick_bool() { return random_() % 2 == 0; }
  const char* pick(std::initializer_list<const char*> choices) {
    return std::data(choices)[random_() % choices.size()];
  }

  fleet::LeaseParameters make_claim() {
    fleet::LeaseParameters claim{contract_keys,
                                 contract_names.get_replica_channel_prefix(),
                                 sha256("variant"),
                                 sha256(pick({"1", "2"})),
                                 pick({"a:0:1", "a:1:1", "b:0:1", "dead:0:1"}),
                                 2h};
    claim.rejected_ids = pick({"", "", "e1", "e1 e2"});
    if (random_() % 4 == 0) claim.evicted_variant = claim.variant;
    return claim;
  }

  redis::Command make_acquire() {
    fleet::AcquireRequest request{random_() % 8 != 0,
                                  {{pick({"n", "n", "c"}), sha256("variant")}},
                                  pick_bool(),
                                  pick_bool() ? 0U : 1U,
                                  pick({"", "a:0:1"}),
                                  random_() % 4 == 0 ? 1h : 0h,
                                  1000,
                                  pick_bool(),
                                  pick_bool()};
    if (pick_bool()) request.selectors.emplace_back("c", sha256("other"));
    return fleet::make_acquire_command(make_claim(), request);
  }

  redis::Command make_finish() {
    fleet::FinishRequest finish{
        .selector = pick({"n", "n", "c"}), .variant = sha256("variant"), .marker_lifetime = 1h};
    if (pick_bool()) {
      // Fresh or stale, and never of nearly the same age as another.
      finish.entry = fmt::format("herdgate/1 {} 7200000 {} {}\nbody", pick({"e1", "e2"}),
                                 pick({"0", "9000000"}), (random_() % 100 * 10'000 + ++entries_) * 3'600'000);
      finish.outcome = pick({"", "entry"});
    } else {
      finish.outcome = pick({"", "given-way", "failed status", "failed status", "unshared private ab"});
      finish.is_marker_active = pick_bool();
      finish.marker = pick({"", "", "private"});
    }
    auto command = fleet::make_finish_command(make_claim(), finish);
    std::ranges::replace(command.arguments, std::to_string(to_milliseconds(policy::redis_outcome_lifetime)),
                         "3600000");
    return command;
  }

  void sync(RedisPair& pair) {
    auto cursor = cursor_;
    if (random_() % 4 == 0) cursor = {cursor.epoch, random_() % 8, pick({"", "abc"})};
    const RedisArguments page = pair.run(fleet::make_sync_command(contract_names, cursor, pick_bool(),
                                                                  RedisArguments(random_() % 3, "hard 1")));
    if (page.size() <= 2) return;
    const auto nonce = split_once(split_once(split_once(page.back(), ' ').second, ' ').second, ' ').first;
    cursor_ = {page[0], parse_number(page[1]).value(), std::string{nonce}};
  }

  // A key expires or is overwritten with invalid data.
  void corrupt_keys(RedisPair& pair) {
    const RedisArguments keys = pair.keys();
    for (const auto& key : keys) {
      if (random_() % 3 != 0 || key.ends_with("purges")) continue;
      pair.call({"DEL", key});
      if (random_() % 8 == 0) pair.call({pick_bool() ? "SET" : "SADD", key, "garbage"});
    }
  }

  std::mt19937_64 random_{1};
  std::uint64_t entries_ = 0;
  fleet::LogCursor cursor_;
};

}  // namespace

TEST_CASE("the scripts behave the same in the simulated Redis as in a real one") {
  RedisPair pair;
  CommandGenerator generator;
  for (int step = 0; step < 1500; ++step) {
    CAPTURE(step);
    generator.step(pair);
  }
  for (const std::string reply :
       {"entry", "stale", "outcome", "selectors", "none", "marked", "granted", "taken", "promoted", "held",
        "error", "finish 0", "finish 1", "finish error"}) {
    CAPTURE(reply);
    CHECK(generator.replies.contains(reply));
  }
}

}  // namespace herdgate::sim
