#include "support/redis.hpp"

#include <cstdlib>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "support/wait.hpp"

namespace herdgate::test {
namespace {

std::string redis_program() {
  const char* chosen =
      std::getenv("HERDGATE_TEST_REDIS");  // NOLINT(concurrency-mt-unsafe): nothing sets one.
  return chosen != nullptr ? chosen : "/usr/bin/redis-server";
}

bool replies_to_ping(const std::string& address) {
  try {
    return !RedisClient{address}.call({"PING"}).text.starts_with("LOADING");
  } catch (const std::system_error&) {
    return false;
  }
}

// A ping, or a call whose only keys are those of the purge log.
bool is_maintenance(const std::string& line) {
  if (line.contains("] \"PING\"")) return true;
  for (auto at = line.find(":{"); at != std::string::npos; at = line.find(":{", at + 1)) {
    if (line.compare(at, 6, ":{log}") != 0) return false;
  }
  return line.contains(":{log}");
}

}  // namespace

RedisReply RedisClient::call(const RedisArguments& command) {
  std::string text = "*" + std::to_string(command.size()) + "\r\n";
  for (const auto& word : command) {
    text.append("$").append(std::to_string(word.size())).append("\r\n").append(word).append("\r\n");
  }
  socket_.send(text);
  return read();
}

RedisReply RedisClient::read() {
  const auto line = socket_.read_line();
  if (!line) throw std::runtime_error("Redis closed the connection");
  const char type = line->at(0);
  if (type != '$' && type != '*') return {.text = line->substr(1), .error = type == '-'};
  const long size = std::stol(line->substr(1));
  RedisReply reply;
  if (type == '$' && size >= 0) {
    reply.text = socket_.read(size);
    socket_.read(2);
  }
  for (long i = 0; type == '*' && i < size; ++i) {
    const auto item = read();
    if (item.items.empty()) reply.items.push_back(item.text);
    reply.items.insert(reply.items.end(), item.items.begin(), item.items.end());
  }
  return reply;
}

std::string RedisSettings::yaml() const {
  return "redis: {" + (url.empty() ? "" : "url: '" + url + "', ") + "namespace: " + name +
         ", timeout: " + timeout + (more.empty() ? "" : ", " + more) + "}\n";
}

Redis::Redis(RedisOptions options) : options_{std::move(options)} {
  if (options_.unix_socket) {
    address_ = "unix:" + files_.path("redis.sock");
  } else {
    port_ = Socket::bind("127.0.0.1:0");
    port_.duplicate();
    address_ = port_.address();
  }
  if (options_.started) start();
}

void Redis::start() {
  RedisArguments arguments{"--bind", "127.0.0.1", "--save", "", "--dir", files_.path("")};
  const auto add = [&](const RedisArguments& more) {
    arguments.insert(arguments.end(), more.begin(), more.end());
  };
  add(options_.unix_socket ? RedisArguments{"--port", "0", "--unixsocket", files_.path("redis.sock")}
                           : RedisArguments{"--port", get_port(address_)});
  if (!options_.password.empty()) add({"--requirepass", options_.password});
  add(options_.arguments);
  if (!options_.file.empty()) arguments.insert(arguments.begin(), files_.write("redis.conf", options_.file));
  process_.emplace(redis_program(), Command{arguments});
  const bool is_ready_or_exited =
      wait_until([&] { return !process_->is_running() || replies_to_ping(address_); });
  if (!is_ready_or_exited || !process_->is_running()) {
    throw std::runtime_error("Redis did not start:\n" + process_->out() + process_->err());
  }
}

std::string Redis::url() const {
  return options_.unix_socket ? address_ : "redis://" + address_;
}

RedisClient Redis::connect() const {
  RedisClient client{address_};
  if (!options_.password.empty()) client.call({"AUTH", options_.password});
  return client;
}

RedisReply Redis::call(const RedisArguments& command) const {
  auto reply = connect().call(command);
  if (reply.error) throw std::runtime_error(command.front() + " failed: " + reply.text);
  return reply;
}

std::string Redis::key(const std::string& pattern) const {
  const auto found = keys(pattern);
  if (found.size() != 1) throw std::runtime_error(std::to_string(found.size()) + " keys match " + pattern);
  return found.front();
}

Monitor::Monitor(const Redis& redis) : monitor_{redis.connect()}, marker_{redis.connect()} {
  monitor_.call({"MONITOR"});
}

RedisArguments Monitor::lines() {
  marker_.call({"ECHO", "end of the capture"});
  RedisArguments seen;
  for (auto line = monitor_.read().text; !line.ends_with("\"end of the capture\"");
       line = monitor_.read().text) {
    seen.push_back(line);
  }
  return seen;
}

RedisArguments Monitor::calls() {
  auto seen = lines();
  std::erase_if(seen, [](const std::string& line) {
    return line.substr(0, line.find(']')).ends_with(" lua") || is_maintenance(line);
  });
  return seen;
}

}  // namespace herdgate::test
