#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "fleet/fleet.hpp"
#include "observe/counters.hpp"

namespace herdgate::fleet {

class Lease;

// One worker thread's Redis client, and the leases that its flights hold or wait for.
class LeaseClient final : private Waker {
 public:
  // `worker_index` is the thread's index, which routes notifications to it.
  LeaseClient(net::Loop& loop, Fleet& fleet, unsigned worker_index, const config::Settings& settings,
              observe::Counters& counters);

  Fleet& fleet() { return fleet_; }
  // The limit for an encoded entry.
  std::size_t get_max_entry_size() const { return max_entry_size_; }
  void connect() { client_.open(); }
  // Also reports the success or failure to the fleet.
  void call(redis::Command command, redis::Callback callback);
  // Retries while Redis is unreachable and the circuit breaker is closed.
  void release(const LeaseParameters& claim);

  // Replies and notifications look a lease up by its id, because they may arrive after it is destroyed.
  std::uint64_t add(Lease& lease, Duration tick_interval);
  void remove(std::uint64_t id) { leases_.erase(id); }
  Lease* find(std::uint64_t id) const;

  // A token is `REPLICA:WORKER:ID`.
  std::string make_token(std::string_view replica_name, std::uint64_t id) const;
  static std::size_t parse_worker_index(std::string_view token);
  void handle_notification(std::string_view token) const;

 private:
  void wake() override;

  Fleet& fleet_;
  unsigned worker_index_;
  std::size_t max_entry_size_;
  observe::Counters& counters_;
  redis::Client client_;
  net::Timer timer_;
  Duration tick_interval_{};
  std::uint64_t last_lease_id_ = 0;
  boost::unordered_flat_map<std::uint64_t, Lease*> leases_;
};

}  // namespace herdgate::fleet
