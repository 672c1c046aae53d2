// One process: the real workers, cache and fleet, wired as in the daemon.
#pragma once

#include "app/worker.hpp"
#include "sim/origin.hpp"

namespace herdgate::sim {

// By resource, the oldest version that may still be served.
using MinVersions = std::array<std::uint64_t, resources.size()>;

class Replica final : private Waker {
 public:
  explicit Replica(const config::Settings& settings);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  // Acts like SIGKILL: the replica sends nothing more.
  ~Replica();

  // Returns the client's end of a new connection.
  SocketEndPtr connect();
  // `done` receives whether the purge is in the fleet's log.
  void purge(store::Purge purge, std::function<void(bool)> done);
  void reload();
  bool is_redis_up() const { return fleet_.is_up(); }
  // Describes what an idle replica still holds, or returns an empty string. Empties the store.
  std::string find_leaks();
  bool is_busy() const;
  bool has_timed_out() const;

  HostPtr host = world().starting_host = std::make_shared<Host>();
  MinVersions min_versions{};
  bool is_ready = false;

 private:
  struct PendingPurge {
    std::shared_ptr<fleet::PurgeCompletion> ticket;
    std::function<void(bool)> done;
  };

  void wake() override;

  coalesce::Coalescer coalescer_;
  std::shared_ptr<const cache::RuntimeConfig> config_;
  net::Loop loop_;
  Notifier notifier_{loop_.mailbox(), *this};
  net::Loop fleet_loop_;
  fleet::Fleet fleet_;
  std::vector<std::unique_ptr<app::Worker>> workers_;
  std::vector<PendingPurge> pending_purges_;
};

}  // namespace herdgate::sim
