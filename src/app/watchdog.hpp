#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "app/systemd.hpp"
#include "app/worker.hpp"

namespace herdgate::app {

// Notifies systemd's watchdog while the main loop and every worker's loop respond. Redis and the origins are
// not checked, since a restart would not restore them. The workers must be stopped before it is destroyed.
class Watchdog final : private Waker {
 public:
  Watchdog(net::Loop& loop, Systemd& systemd, const std::vector<std::unique_ptr<Worker>>& workers);

 private:
  void wake() override;

  Systemd& systemd_;
  const std::vector<std::unique_ptr<Worker>>& workers_;
  std::atomic<std::size_t> pending_count_ = 0;
  net::Timer timer_;
  observe::RateLimitedLog log_;
};

}  // namespace herdgate::app
