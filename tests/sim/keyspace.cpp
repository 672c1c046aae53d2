#include "sim/keyspace.hpp"

#include <algorithm>

namespace herdgate::sim {
namespace {

const Value wrong_type{Value::Type::error,
                       "WRONGTYPE Operation against a key holding the wrong kind of value"};

std::uint64_t parse_record_number(const std::string& id, std::uint64_t fallback) {
  if (id == "-") return 0;
  return id.starts_with("0-") ? std::stoull(id.substr(2)) : fallback;
}

}  // namespace

Keyspace::Item* Keyspace::find(const std::string& key) {
  const auto found = items.find(key);
  if (found == items.end()) return nullptr;
  if (found->second.expires >= Clock::now()) return &found->second;
  items.erase(found);
  return nullptr;
}

RedisArguments Keyspace::keys() {
  RedisArguments live;
  for (const auto& [key, item] : items) {
    if (item.expires >= Clock::now()) live.push_back(key);
  }
  return live;
}

void Keyspace::trim_logs() {
  for (auto& [key, item] : items) {
    if (auto* log = std::get_if<2>(&item.value)) log->erase(log->begin(), std::prev(log->end()));
  }
}

Value Keyspace::call(const RedisArguments& command) {
  const std::string& name = command[0];
  if (name == "INFO") return Value::of("run_id:" + run_id);
  if (name == "PUBSUB") {
    return {Value::Type::list, {}, {Value::of(command[2]), Value::of(subscribers(command[2]))}};
  }
  if (name == "PUBLISH") {
    publish(command[1], command[2]);
    return Value::of(subscribers(command[1]));
  }
  if (name == "TIME") {
    const auto now = std::chrono::system_clock::now().time_since_epoch() / 1us;
    return {Value::Type::list,
            {},
            {Value::of(std::to_string(now / 1'000'000)), Value::of(std::to_string(now % 1'000'000))}};
  }
  if (is_full && !has_written_ && (name == "SET" || name == "SADD" || name == "XADD")) {
    return {Value::Type::error, "OOM command not allowed when used memory > 'maxmemory'."};
  }

  Item* item = find(command.at(1));
  if (name == "PTTL") {
    if (item == nullptr) return Value::of(-2);
    return Value::of(item->expires == never ? -1 : to_milliseconds(item->expires - Clock::now()));
  }
  if (name == "DEL" || name == "PEXPIRE") {
    has_written_ = true;
    if (item == nullptr) return Value::of(0);
    item->expires = Clock::now() + (name == "DEL" ? -1ms : std::stol(command[2]) * 1ms);
    return Value::of(1);
  }
  if (name.starts_with('X')) return call_on_log(command, item);
  return name == "SADD" || name == "SMEMBERS" ? call_on_set(command, item) : call_on_text(command, item);
}

Value Keyspace::call_on_text(const RedisArguments& command, const Item* item) {
  const std::string& name = command[0];
  if (name == "SET") {
    if (item != nullptr && command.size() > 3 && command[3] == "NX") return {};
    has_written_ = true;
    items[command[1]] = {command[2],
                         command.size() > 3 ? Clock::now() + std::stol(command.back()) * 1ms : never};
    return {Value::Type::status, "OK"};
  }
  if (item != nullptr && item->value.index() != 0) return wrong_type;
  const auto text = item == nullptr ? std::string_view{} : std::get<0>(item->value);
  if (name == "GET") return item == nullptr ? Value{} : Value::of(std::string{text});
  if (name == "STRLEN") return Value::of(std::ssize(text));
  if (name == "GETRANGE") return Value::of(std::string{text.substr(0, std::stoul(command[3]) + 1)});
  return {Value::Type::error, "ERR the simulated Redis has no command " + name};
}

Value Keyspace::call_on_set(const RedisArguments& command, const Item* item) {
  if (item != nullptr && item->value.index() != 1) return wrong_type;
  if (command[0] == "SADD") {
    if (item == nullptr) items[command[1]].value.emplace<1>();
    has_written_ = true;
    return Value::of(std::get<1>(items[command[1]].value).insert(command[2]).second ? 1 : 0);
  }
  Value members{Value::Type::list};
  if (item == nullptr) return members;
  for (const auto& member : std::get<1>(item->value)) members.items.push_back(Value::of(member));
  return members;
}

Value Keyspace::call_on_log(const RedisArguments& command, const Item* item) {
  if (item != nullptr && item->value.index() != 2) return wrong_type;
  if (command[0] == "XADD") {
    if (item == nullptr) items[command[1]].value.emplace<2>();
    has_written_ = true;
    const auto id = command.end() - 3;
    std::get<2>(items[command[1]].value)[parse_record_number(*id, 1)] = {id + 1, command.end()};
    return Value::of(*id);
  }
  Value records{Value::Type::list};
  if (item == nullptr) return records;
  const bool is_reversed = command[0] == "XREVRANGE";
  const auto& log = std::get<2>(item->value);
  auto first = log.lower_bound(parse_record_number(command[is_reversed ? 3 : 2], 0));
  auto last = log.upper_bound(parse_record_number(command[is_reversed ? 2 : 3], UINT64_MAX));
  const auto max_count = command.size() > 4 ? std::stoul(command[5]) : log.size();
  while (first != last && records.items.size() < max_count) {
    const auto& [number, field] = is_reversed ? *--last : *first++;
    const Value fields{Value::Type::list, {}, {Value::of(field[0]), Value::of(field[1])}};
    records.items.push_back({Value::Type::list, {}, {Value::of("0-" + std::to_string(number)), fields}});
  }
  return records;
}

}  // namespace herdgate::sim
