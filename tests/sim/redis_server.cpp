#include "sim/redis_server.hpp"

#include <openssl/sha.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace herdgate::sim {
namespace {

void write_value(std::string& out, const Value& value) {
  using enum Value::Type;
  if (value.type == nil) {
    out += "$-1\r\n";
    return;
  }
  out += static_cast<char>(value.type);
  if (value.type == text) out.append(std::to_string(value.text.size())).append("\r\n");
  out.append(value.type == list ? std::to_string(value.items.size()) : value.text).append("\r\n");
  for (const Value& item : value.items) write_value(out, item);
}

std::string compute_sha1(const std::string& script) {
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  SHA1(reinterpret_cast<const unsigned char*>(script.data()), script.size(),
       reinterpret_cast<unsigned char*>(digest.data()));
  return to_hex(digest);
}

// Truncates digests, and entries to their first line.
std::string summarize_call(const RedisArguments& command, const Value& result) {
  std::string line = "redis";
  const auto add = [&](std::string_view word) {
    (line += ' ') += split_once(word, '\n').first.substr(0, 48);
  };
  const auto key_count = std::stoul(command[2]);
  if (key_count > 1) add(command[4].substr(14, 4) + command[4].substr(79, 11));
  std::for_each(command.begin() + 3 + static_cast<std::ptrdiff_t>(key_count), command.end(), add);
  add("=> " + result.text);
  for (const Value& item : result.items) add(item.text);
  return line;
}

}  // namespace

RedisServer::RedisServer() {
  keyspace.subscribers = [this](const std::string& channel) {
    return std::ranges::count_if(sessions_,
                                 [&](const Session& each) { return each.channels.contains(channel); });
  };
  keyspace.publish = [this](const std::string& channel, const std::string& message) {
    for (Session& session : sessions_) {
      if (session.channels.contains(channel) && !(drops_messages && world().is_one_in(2))) {
        send_reply(session,
                   {Value::Type::list, {}, {Value::of("message"), Value::of(channel), Value::of(message)}});
      }
    }
  };
  start_node(redis_port, redis_port);
}

void RedisServer::start_node(std::uint16_t port, std::uint16_t primary_port) {
  primary_ports_[port] = primary_port;
  world().servers[port] = [this](const SocketEndPtr& end) {
    if (world().now() < down_until_ || !primary_ports_.contains(end->port)) return false;
    Session& session = sessions_.emplace_back(Session{end});
    end->on_event = [this, &session] { serve(session); };
    return true;
  };
}

void RedisServer::stop_node(std::uint16_t port) {
  primary_ports_.erase(port);
  for (Session& session : sessions_) {
    if (session.end->port == port) drop(session);
  }
}

void RedisServer::restart(Duration down_for, bool from_snapshot) {
  std::ranges::for_each(sessions_, drop);
  down_until_ = world().now() + down_for;
  keyspace.items.clear();
  if (from_snapshot) keyspace.items = snapshot_;
  keyspace.run_id = to_hex(generate_random_number());
  scripts_.clear();
}

void RedisServer::recover() {
  next_fault = nullptr;
  drops_messages = trims_logs = keyspace.is_full = false;
  for (Session& session : sessions_) {
    if (session.is_silent) drop(session);
  }
}

void RedisServer::drop(Session& session) {
  session.channels.clear();
  world().close(*session.end, SocketEnd::State::reset);
}

void RedisServer::send_reply(Session& session, const Value& value) {
  std::string bytes;
  write_value(bytes, value);
  if (!session.is_silent) world().send(*session.end, std::move(bytes));
}

void RedisServer::serve(Session& session) {
  session.parser.feed(std::exchange(session.end->input, {}));
  while (!session.end->is_closed && !session.is_silent) {
    auto request = session.parser.parse_next();
    if (!request) break;
    RedisArguments command;
    command.reserve(request->value().items.size());
    for (auto& word : request->value().items) command.push_back(std::move(word.text));
    handle_command(session, command);
  }
  if (session.end->state > SocketEnd::State::open) drop(session);
}

void RedisServer::handle_command(Session& session, const RedisArguments& command) {
  if (command[0].starts_with("EVAL")) return run_script(session, command);
  if (command[0] == "CLUSTER") {
    ++slot_query_counts[session.end->port];
    const Value node{
        Value::Type::list, {}, {Value::of("10.0.0.2"), Value::of(primary_ports_.at(session.end->port))}};
    const Value range{Value::Type::list, {}, {Value::of(std::int64_t{0}), Value::of(16383), node}};
    return send_reply(session, {Value::Type::list, {}, {range}});
  }
  if (command[0] == "SUBSCRIBE") session.channels.insert(command[1]);
  if (command[0] == "UNSUBSCRIBE") session.channels.erase(command[1]);
  send_reply(session, {Value::Type::list, {}, {Value::of(to_lower(command[0])), Value::of(command.back())}});
}

void RedisServer::run_script(Session& session, const RedisArguments& command) {
  const auto digest = command[0] == "EVAL" ? compute_sha1(command[1]) : command[1];
  if (command[0] == "EVAL") scripts_[digest] = command[1];
  if (!scripts_.contains(digest))
    return send_reply(session, {Value::Type::error, "NOSCRIPT No matching script."});

  if (const auto value = intercept_script ? intercept_script(session.end->replica, command) : std::nullopt) {
    return send_reply(session, *value);
  }

  using enum Fault;
  const Fault fault = next_fault ? next_fault() : none;
  Value result{Value::Type::error, "BUSY Redis is busy running a script."};
  if (fault != refused && fault != reset_before && fault != silent_before) {
    result = keyspace.run(scripts_[digest], {command.begin() + 2, command.end()});
    if (result.type == Value::Type::error && !keyspace.is_full && script_error.empty()) {
      script_error = result.text;
    }
  }
  if (world().is_tracing() && (fault != none || command[2] != "1" || result.items.size() > 2)) {
    world().trace(fmt::format("{} (fault {})", summarize_call(command, result), static_cast<int>(fault)));
  }
  if (trims_logs) keyspace.trim_logs();
  if (fault == reset_before || fault == reset_after) return drop(session);
  session.is_silent = fault == silent_before || fault == silent_after;
  if (fault == late) session.end->last_arrival_at = world().now() + world().pick_duration(200ms);
  send_reply(session, result);
}

}  // namespace herdgate::sim
