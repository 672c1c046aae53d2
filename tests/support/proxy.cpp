#include "support/proxy.hpp"

#include <doctest/doctest.h>

#include <csignal>
#include <exception>
#include <sstream>
#include <stdexcept>

#include "support/wait.hpp"

namespace herdgate::test {
namespace {

bool mentions(const std::string& text, const std::string& part) {
  return text.contains(part);
}

std::string add_test_defaults(std::string yaml) {
  for (const std::string line : {"listen: 127.0.0.1:0", "admin: {listen: '127.0.0.1:0'}", "threads: 3",
                                 "single_flight: {wait_timeout: 5m}"}) {
    const auto key = line.substr(0, line.find(' '));
    if (!yaml.starts_with(key) && !mentions(yaml, "\n" + key)) yaml.append("\n").append(line);
  }
  return yaml + "\n";
}

std::vector<std::string> find_words_after(const std::string& phrase, const std::string& log) {
  std::vector<std::string> words;
  for (auto at = log.find(phrase); at != std::string::npos; at = log.find(phrase, at)) {
    at += phrase.size();
    words.push_back(log.substr(at, log.find_first_of(" \"\n", at) - at));
  }
  return words;
}

}  // namespace

Proxy::Proxy(const std::string& yaml, const std::vector<std::string>& variables, unsigned descriptors) {
  start({{"--config", files_.write("herdgate.yaml", add_test_defaults(yaml))}, variables, "", descriptors});
}

void Proxy::start(const Command& command) {
  process_.emplace(get_herdgate_binary(), command);
  const bool is_ready_or_exited =
      wait_until([&] { return !process_->is_running() || mentions(log(), "herdgate is ready"); });
  if (!is_ready_or_exited || !process_->is_running())
    throw std::runtime_error("herdgate did not start:\n" + log());
  addresses_ = find_words_after("listening on ", log());
  const auto admin = find_words_after("admin on ", log());
  if (!admin.empty()) admin_address_ = admin.front();
}

Proxy::~Proxy() {
  thaw();
  process_->signal(SIGTERM);
  const int exit_code = process_->wait();
  const auto text = log();
  const bool sanitizer_report = mentions(text, "Sanitizer") || mentions(text, "runtime error:");
  INFO("herdgate's log:\n", text);
  CHECK(exit_code == (killed_ ? 128 + SIGKILL : 0));
  CHECK_FALSE(sanitizer_report);
  if (std::uncaught_exceptions() > 0) MESSAGE("the test ended early");
}

int Proxy::count_log_lines(const std::string& part) const {
  std::istringstream lines{log()};
  int count = 0;
  for (std::string line; std::getline(lines, line);) count += mentions(line, part) ? 1 : 0;
  return count;
}

Client Proxy::send(const Request& request) const {
  auto client = connect();
  client.send(request);
  return client;
}

Response Proxy::fill(const Request& request) const {
  auto response = get_response(request);
  await_metric("herdgate_flights", 0);
  return response;
}

long Proxy::get_metric(const std::string& name, const std::string& label) const {
  std::istringstream lines{Client{admin_address_}.get_response(get("/metrics", {"Host: localhost"})).body};
  std::optional<long> sum;
  for (std::string line; std::getline(lines, line);) {
    if (line.substr(0, line.find_first_of(" {")) != name) continue;
    sum = sum.value_or(0) + (mentions(line, label) ? std::stol(line.substr(line.rfind(' '))) : 0);
  }
  if (!sum && label.empty()) throw std::runtime_error("there is no metric " + name);
  return sum.value_or(0);
}

void Proxy::await_metric(const std::string& name, long value) const {
  await_value(name, [&] { return get_metric(name); }, value);
}

void Proxy::await_idle() const {
  await_metric("herdgate_flights", 0);
  await_metric("herdgate_redis_calls", 0);
}

void Proxy::start_reload(const std::string& yaml) {
  files_.write("herdgate.yaml", add_test_defaults(yaml));
  signal(SIGHUP);
}

void Proxy::reload(const std::string& yaml) {
  const auto reloads = [this] {
    return count_log_lines("settings reloaded") + count_log_lines("reload failed");
  };
  const int before = reloads();
  start_reload(yaml);
  await_value("the number of reloads", reloads, before + 1);
}

void Proxy::await_log(const std::string& part, int lines) const {
  await_value("the number of lines with " + part, [&] { return count_log_lines(part); }, lines);
}

void Proxy::kill() {
  killed_ = true;
  process_->signal(SIGKILL);
  process_->wait();
}

Client start_leader(const Proxy& proxy, Origin& origin, const Request& request) {
  origin.hold();
  const int before = origin.get_fetch_count();
  auto leader = proxy.send(request);
  origin.await_fetches(before + 1);
  return leader;
}

Herd start_waiters(const Proxy& proxy, int count, const Request& request) {
  const auto before = proxy.get_metric("herdgate_waiters");
  auto herd = proxy.start_requests(count, request);
  proxy.await_metric("herdgate_waiters", before + count);
  return herd;
}

Herd start_herd(const Proxy& proxy, Origin& origin, int count, const Request& request) {
  origin.hold();
  const int before = origin.get_fetch_count();
  auto herd = proxy.start_requests(count, request);
  origin.await_fetches(before + 1);
  proxy.await_waiters(count - 1);
  return herd;
}

}  // namespace herdgate::test
