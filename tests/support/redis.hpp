// A real redis-server, and enough of its protocol to look inside it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/process.hpp"
#include "support/socket.hpp"

namespace herdgate::test {

using RedisArguments = std::vector<std::string>;

struct RedisReply {
  std::string text;      // A string, a status, an error or the digits of a number.
  RedisArguments items;  // An array's strings, with those of nested arrays in line.
  bool error = false;
};

class RedisClient {
 public:
  explicit RedisClient(const std::string& address) : socket_{Socket::connect(address)} {}

  RedisReply call(const RedisArguments& command);
  RedisReply read();

 private:
  Socket socket_;
};

// The `redis` setting. The long timeout keeps a busy machine from looking like an outage.
struct RedisSettings {
  std::string url;
  std::string name = "shop";
  std::string timeout = "5s";
  std::string more;  // `password: secret`

  std::string yaml() const;
};

struct RedisOptions {
  RedisArguments arguments;
  std::string password;  // The default user's.
  bool unix_socket = false;
  bool started = true;  // False: the port is reserved, and refuses connections until start().
  std::string file;     // The text of a configuration file, which a Sentinel must have.
};

// Runs $HERDGATE_TEST_REDIS, or else Debian's redis-server. It saves nothing, so each start is empty.
class Redis {
 public:
  explicit Redis(RedisOptions options = {});

  void start();
  void stop() { process_.reset(); }
  // While frozen, connections are accepted and no command gets a reply.
  void freeze() { process_->freeze(); }
  void thaw() { process_->thaw(); }

  const std::string& address() const { return address_; }
  std::string url() const;
  RedisSettings settings() const { return {.url = url()}; }

  RedisClient connect() const;
  // On a new connection. Throws if the reply is an error.
  RedisReply call(const RedisArguments& command) const;
  long number(const RedisArguments& command) const { return std::stol(call(command).text); }
  RedisArguments keys(const std::string& pattern) const { return call({"KEYS", pattern}).items; }
  // Throws unless exactly one key matches.
  std::string key(const std::string& pattern) const;

 private:
  RedisOptions options_;
  TempDir files_;
  Socket port_;
  std::string address_;
  std::optional<Process> process_;
};

// What Redis is asked to do, as MONITOR shows it.
class Monitor {
 public:
  explicit Monitor(const Redis& redis);

  // Every command since the last call, those inside scripts too.
  RedisArguments lines();
  // Of those, the ones that clients sent, less the replicas' pings and their reading of the purge log.
  RedisArguments calls();

 private:
  RedisClient monitor_;
  RedisClient marker_;
};

}  // namespace herdgate::test
