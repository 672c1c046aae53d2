#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <thread>

#include "cache/context.hpp"
#include "fleet/lease_client.hpp"
#include "http1/server.hpp"

namespace herdgate::app {

// A thread that serves clients, with its state. The main thread calls the public functions.
class Worker final : private Waker {
 public:
  Worker(unsigned index, coalesce::Coalescer& coalescer, fleet::Fleet* fleet,
         const std::shared_ptr<const cache::RuntimeConfig>& config);

  void start();
  // New requests use `config`. Requests in progress keep their configuration.
  void apply_config(std::shared_ptr<const cache::RuntimeConfig> config);
  // Call it periodically: see Server::drain.
  void drain();
  // Closes every connection, ends every flight and releases its leases.
  void abort_work();
  // Whether `abort_work` has run and its Redis calls have completed.
  bool has_aborted_work() const { return has_aborted_work_ && counters_.redis_calls.value() == 0; }
  // Workers wake one another, so `stop` all of them, then call `destroy_state` on all, and only then
  // destroy any.
  void stop();
  void destroy_state();

  net::Loop& loop() { return loop_; }
  fleet::LeaseClient& lease_client() { return *lease_client_; }
  http1::Server& server() { return *server_; }
  const observe::Counters& counters() const { return counters_; }

 private:
  void wake() override { access_log_.flush(); }
  void close_connections_and_tasks();

  observe::Counters counters_;
  observe::AccessLog access_log_;
  net::Loop loop_;
  net::Timer flush_timer_{loop_, *this};
  std::optional<fleet::LeaseClient> lease_client_;
  cache::TaskList tasks_;
  cache::WorkerContextPtr context_;
  std::optional<http1::Server> server_;
  std::atomic<bool> has_aborted_work_ = false;
  std::thread thread_;
};

// Forwards the fleet's events to `workers`, which must outlive its loop.
fleet::Fleet::Listener make_fleet_listener(const std::vector<std::unique_ptr<Worker>>& workers,
                                           std::function<void(std::optional<std::string>)> on_started);

}  // namespace herdgate::app
