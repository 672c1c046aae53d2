#pragma once

#include <deque>
#include <string>

#include "support/proxy.hpp"
#include "support/redis.hpp"

namespace herdgate::test {

// Replicas in front of one origin. Sums and waits leave out those that were killed, and require that no other
// is frozen.
class Fleet {
 public:
  Fleet(const Origin& origin, RedisSettings redis, int count, std::string yaml = "");
  Fleet(const Origin& origin, const Redis& redis, int count, const std::string& yaml = "")
      : Fleet{origin, redis.settings(), count, yaml} {}

  // Starts a cold replica like the first ones.
  Proxy& add() { return add(redis_, yaml_); }
  // Starts one with settings of its own.
  Proxy& add(const RedisSettings& redis, const std::string& yaml);
  Proxy& operator[](std::size_t index) { return replicas_.at(index); }
  const std::deque<Proxy>& replicas() const { return replicas_; }

  // That many clients on each replica.
  Herd start_requests(int each, const Request& request) const;
  long get_metric(const std::string& name) const;
  // Waits for that many waiters in all, with no call to Redis in progress.
  void await_waiters(long count) const;
  void await_idle() const;
  // The response from one replica, once what could be shared is in Redis.
  Response fill(std::size_t index, const Request& request) const;

 private:
  std::string origin_yaml_;
  RedisSettings redis_;
  std::string yaml_;
  std::deque<Proxy> replicas_;
};

// Sends that many requests to each replica, which have all become waiters.
Herd start_waiters(const Fleet& fleet, int each, const Request& request);
// Holds the origin, and sends that many requests to each replica, of which one leads and the others wait.
Herd start_herd(const Fleet& fleet, Origin& origin, int each, const Request& request);
// Checks that three clients on each replica share one fetch of a target that is not cached yet.
void check_one_fetch(const Fleet& fleet, Origin& origin, const std::string& target);

struct CheckResult {
  int exit_code;
  std::string output;
};

// Runs `herdgate check --connect`.
CheckResult check_connection(const std::string& yaml);

}  // namespace herdgate::test
