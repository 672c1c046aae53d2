// Replicas, their Redis, their origin and their clients, and the invariants that they must keep.
#pragma once

#include "sim/redis_server.hpp"
#include "sim/replica.hpp"

namespace herdgate::sim {

inline constexpr std::array<std::uint16_t, 2> seed_ports{7000, 7001};

struct DeploymentOptions {
  std::size_t replicas = 3;
  bool promotes = false;
  bool refreshes_early = true;
  bool has_low_limits = false;  // Entries are evicted, and origin connections are scarce.
  bool is_cluster = false;      // Redis is a Cluster of one primary, found through `seed_ports`.
};

const config::Settings& get_settings(const DeploymentOptions& options);

class Deployment {
 public:
  // Returns once every replica is in the fleet.
  Deployment(std::uint64_t seed, const DeploymentOptions& options);

  // Each sends one request to a random ready replica, if there is one.
  void read(std::size_t resource, bool disconnects_early = false);
  void write(std::size_t resource);
  // Returns the client's end of the connection, whose `input` is the response.
  SocketEndPtr read_from(Replica& replica, std::size_t resource);
  // Changes the resource at the origin, and purges it by a random method.
  void change_and_purge(std::size_t resource);
  void restart(std::size_t replica, Duration down_for);

  // Waits for every request and fetch to end, and every replica to be in the fleet. The faults must be over.
  void await_idle();
  // Checks that every purge applies on every replica, a herd costs one fetch, and nothing leaks.
  void check_recovery(const std::vector<std::size_t>& used);
  // For a run without faults. Each purge may cost one more fetch.
  void check_fetches();

  void report_violation(const std::string& what);

  World world;
  RedisServer redis;
  Origin origin;
  std::vector<std::unique_ptr<Replica>> replicas;  // Null while one is down.
  bool has_faults = false;
  bool may_origin_fail = false;
  std::size_t response_count = 0;  // Responses that were checked.
  std::string violation;           // The first violated invariant.

 private:
  struct Call {
    std::size_t resource;
    std::string request;
    Replica* replica;  // To be used only while its host lives.
    SocketEndPtr end;
    TimePoint started_at;
    std::uint64_t min_version;
  };

  Replica* pick_replica();
  void start_request(Replica& replica, std::size_t resource, std::string_view method,
                     std::string_view query = "");
  void read_response(Call& call);
  void check_read(const Call& call, std::string_view head, std::string_view body);
  void record_purge(Replica& replica, std::size_t resource, std::uint64_t version, bool is_in_log);

  DeploymentOptions options_;
  std::deque<Call> calls_;
  MinVersions logged_min_versions_{};  // Of purges that Redis has logged.
  std::array<std::vector<TimePoint>, resources.size()> purged_at_;
};

}  // namespace herdgate::sim
