#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/client.hpp"
#include "support/origin.hpp"
#include "support/process.hpp"

namespace herdgate::test {

// The real binary, ready for requests. Its destructor stops it, and checks that it ended cleanly.
class Proxy {
 public:
  // Unless the YAML has those keys, it gets free ports, three threads, and a `wait_timeout` so long that no
  // test passes because a wait timed out.
  explicit Proxy(const std::string& yaml, const std::vector<std::string>& variables = {},
                 unsigned descriptors = 0);
  explicit Proxy(const Origin& origin, const std::string& yaml = "") : Proxy{origin.yaml() + yaml} {}
  // With only these arguments, which must choose free ports.
  explicit Proxy(const Command& command) { start(command); }
  ~Proxy();

  const std::string& address(std::size_t listener = 0) const { return addresses_.at(listener); }
  const std::string& admin_address() const { return admin_address_; }
  std::string log() const { return process_->err(); }
  int count_log_lines(const std::string& part) const;

  Client connect() const { return Client{address()}; }
  // A new client that has sent this request.
  Client send(const Request& request) const;
  Herd start_requests(int count, const Request& request) const { return {address(), count, request}; }
  // The response on a new connection.
  Response get_response(const Request& request) const { return connect().get_response(request); }
  // The same, once every flight has ended: what could be stored now is.
  Response fill(const Request& request) const;

  // The sum of the samples with this name whose labels contain `label`.
  long get_metric(const std::string& name, const std::string& label = "") const;
  void await_metric(const std::string& name, long value) const;
  void await_waiters(int count) const { await_metric("herdgate_waiters", count); }
  // Waits until every fetch has ended, and what it had for Redis is there.
  void await_idle() const;

  // Replaces the config file, with the constructor's defaults added, and sends SIGHUP.
  void start_reload(const std::string& yaml);
  // Calls start_reload(), and waits until the result is logged.
  void reload(const std::string& yaml);
  void signal(int number) { process_->signal(number); }
  bool is_running() { return process_->is_running(); }
  const Process& process() const { return *process_; }
  int await_exit() { return process_->wait(); }
  std::string access_log() const { return process_->out(); }
  void await_log(const std::string& part, int lines = 1) const;

  // As a crash would: no lease is released and no connection is closed gracefully.
  void kill();
  void freeze() { process_->freeze(); }
  void thaw() { process_->thaw(); }
  bool is_killed() const { return killed_; }

 private:
  void start(const Command& command);

  TempDir files_;
  std::optional<Process> process_;
  std::vector<std::string> addresses_;
  std::string admin_address_;
  bool killed_ = false;
};

// Holds the origin, and sends a request that has become its next fetch.
Client start_leader(const Proxy& proxy, Origin& origin, const Request& request);
// Sends requests that have all become waiters.
Herd start_waiters(const Proxy& proxy, int count, const Request& request);
// Holds the origin, and sends requests of which the first leads and the others wait.
Herd start_herd(const Proxy& proxy, Origin& origin, int count, const Request& request);

}  // namespace herdgate::test
