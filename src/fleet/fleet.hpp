// A replica's membership of its fleet, on a dedicated event loop. It drives the circuit breaker, the purge
// log and the subscription, which shows that the replica is alive and delivers its notifications.
#pragma once

#include <atomic>
#include <memory>

#include "fleet/protocol.hpp"
#include "fleet/purge_log.hpp"
#include "fleet/redis_circuit_breaker.hpp"
#include "observe/log.hpp"
#include "redis/client.hpp"
#include "redis/discovery.hpp"

namespace herdgate::fleet {

class Fleet final : private Waker {
 public:
  // Called on the fleet's loop.
  struct Listener {
    std::function<void(std::string_view token)> on_notification;
    std::function<void()> on_available;
    // Called once: when Redis is first available, or with the first error.
    std::function<void(std::optional<std::string> problem)> on_started;
  };

  // The loop must have stopped before this is destroyed.
  Fleet(net::Loop& loop, const config::RedisSettings& settings, store::PurgeTable& purges);
  ~Fleet();

  // Must be called before the loop runs.
  void start(Listener listener);

  // The remaining public functions are thread-safe.
  const config::RedisSettings& settings() const { return settings_; }
  const redis::ConnectionOptions& options() const { return options_; }
  const redis::SharedTopology& topology() const { return topology_; }
  const KeyNames& names() const { return names_; }
  bool is_up() const { return is_up_; }
  std::uint64_t get_failure_count() const { return failure_count_; }
  // The prefix of the replica's lease tokens and the suffix of its channel.
  std::string get_replica_name() const { return make_replica_name(incarnation_); }

  // Whether no purge is waiting to be sent to an available Redis.
  bool has_no_pending_purges() const { return !is_up_ || (posted_purges_ == 0 && log_.get_backlog() == 0); }
  // Counts `size` bytes as outgoing until the result is destroyed. Returns null if `max_bytes` already are.
  std::shared_ptr<void> admit_entry(std::size_t size, std::size_t max_bytes);
  void report_success();
  void report_failure(const redis::Error& cause);
  // `completion` is completed once this replica has applied the purge.
  void purge(store::Purge purge, std::shared_ptr<PurgeCompletion> completion);

 private:
  using Event = RedisCircuitBreaker::Event;

  void wake() override;
  // `cause` describes a failure event.
  void handle_event(Event event, const redis::Error& cause = {});
  void handle_discovery_failure(const redis::Error& cause);
  void handle_sync_result(const std::expected<void, redis::Error>& result);
  void subscribe();
  void probe();
  void report_recovery();
  void report_outage(const redis::Error& cause);
  void report_startup(std::optional<std::string> problem);
  std::string make_replica_name(unsigned incarnation) const {
    return process_id_ + std::to_string(incarnation);
  }

  config::RedisSettings settings_;
  redis::ConnectionOptions options_;
  redis::SharedTopology topology_;
  KeyNames names_;
  std::string process_id_;
  Listener listener_;
  std::atomic<bool> is_up_ = false;  // Publishes to the workers whether `breaker_` is closed.
  std::atomic<unsigned> incarnation_ = 0;
  std::atomic<unsigned> consecutive_failures_ = 0;
  std::atomic<std::uint64_t> failure_count_ = 0;
  std::atomic<std::size_t> posted_purges_ = 0;
  std::atomic<std::size_t> outgoing_bytes_ = 0;

  net::Loop& loop_;
  net::Timer timer_;
  redis::Discovery discovery_;
  redis::Client subscriber_;
  redis::Client control_;
  PurgeLog log_;
  RedisCircuitBreaker breaker_;
  std::optional<std::string> logged_cause_;  // Of the current outage.
  std::string isolated_failure_;             // Logged once a later call has succeeded.
  observe::RateLimitedLog log_isolated_{60s};
  std::string rejected_key_;  // Of the last script that Redis rejected.
};

}  // namespace herdgate::fleet
