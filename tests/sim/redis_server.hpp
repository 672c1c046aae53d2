// Serves the keyspace over RESP, with fault injection.
#pragma once

#include <optional>

#include "redis/resp.hpp"
#include "sim/keyspace.hpp"
#include "sim/world.hpp"

namespace herdgate::sim {

class RedisServer {
 public:
  // The fault of one script call.
  enum class Fault { none, refused, reset_before, reset_after, silent_before, silent_after, late };
  static constexpr std::size_t fault_count = 6;

  RedisServer();

  // Listens on `port` as a Cluster node that names `primary_port` as the owner of all slots.
  void start_node(std::uint16_t port, std::uint16_t primary_port);
  void stop_node(std::uint16_t port);
  // Drops every connection, and returns after `down_for`: empty, or with its last snapshot.
  void restart(Duration down_for, bool from_snapshot);
  // Ends every fault but a restart.
  void recover();
  void take_snapshot() { snapshot_ = keyspace.items; }

  Keyspace keyspace;
  std::function<Fault()> next_fault;
  // Sees each script call. A returned value is sent as the reply, and the script does not run.
  std::function<std::optional<Value>(const HostPtr& caller, const RedisArguments& command)> intercept_script;
  std::map<std::uint16_t, std::size_t> slot_query_counts;  // By port.
  bool drops_messages = false;
  bool trims_logs = false;   // Trims to the last record, after each call.
  std::string script_error;  // The first script error that no injected fault explains.

 private:
  struct Session {
    SocketEndPtr end;
    redis::ReplyParser parser;
    std::set<std::string> channels;
    bool is_silent = false;
  };

  void serve(Session& session);
  void handle_command(Session& session, const RedisArguments& command);
  void run_script(Session& session, const RedisArguments& command);
  static void send_reply(Session& session, const Value& value);
  static void drop(Session& session);

  std::deque<Session> sessions_;
  std::map<std::string, std::string> scripts_;  // By digest.
  std::map<std::string, Keyspace::Item> snapshot_;
  std::map<std::uint16_t, std::uint16_t> primary_ports_;  // By the port of each running node.
  TimePoint down_until_;
};

}  // namespace herdgate::sim
