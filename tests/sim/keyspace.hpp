// The commands that herdgate's scripts use, on simulated time. contract_test.cpp compares them with Redis.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/time.hpp"

namespace herdgate::sim {

using RedisArguments = std::vector<std::string>;

struct Value {
  // By their first byte on the wire.
  enum class Type : char { nil = '_', status = '+', error = '-', number = ':', text = '$', list = '*' };

  Type type = Type::nil;
  std::string text;  // Or a number's digits.
  std::vector<Value> items;

  static Value of(std::string text) { return {Type::text, std::move(text)}; }
  static Value of(std::int64_t number) { return {Type::number, std::to_string(number)}; }
};

class Keyspace {
 public:
  Value call(const RedisArguments& command);
  // Runs the Lua text. `arguments` are the number of keys, the keys and the arguments.
  Value run(const std::string& script, const RedisArguments& arguments);
  RedisArguments keys();
  void trim_logs();

  struct Item {
    std::variant<std::string, std::set<std::string>, std::map<std::uint64_t, RedisArguments>> value;
    TimePoint expires = never;
  };

  std::map<std::string, Item> items;
  std::string run_id = "0123456789abcdef";
  bool is_full = false;
  std::function<std::int64_t(const std::string& channel)> subscribers;
  std::function<void(const std::string& channel, const std::string& message)> publish;

 private:
  Item* find(const std::string& key);
  Value call_on_text(const RedisArguments& command, const Item* item);
  Value call_on_set(const RedisArguments& command, const Item* item);
  Value call_on_log(const RedisArguments& command, const Item* item);

  bool has_written_ = false;  // In this script. A full Redis refuses only the first write.
};

}  // namespace herdgate::sim
