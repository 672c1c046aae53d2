#include "app/watchdog.hpp"

namespace herdgate::app {

Watchdog::Watchdog(net::Loop& loop, Systemd& systemd, const std::vector<std::unique_ptr<Worker>>& workers)
    : systemd_{systemd}, workers_{workers}, timer_{loop, *this} {
  if (systemd.watchdog_timeout()) timer_.set(Clock::now());
}

void Watchdog::wake() {
  // Four checks per timeout, so that one slow check does not cause a restart.
  timer_.set(Clock::now() + *systemd_.watchdog_timeout() / 4);
  if (const std::size_t unresponsive = pending_count_; unresponsive > 0) {
    log_(observe::Level::warn,
         "systemd's watchdog is not being notified: {} of {} worker threads do not respond", unresponsive,
         workers_.size());
    return;
  }
  systemd_.notify_watchdog();
  pending_count_ = workers_.size();
  for (const auto& worker : workers_) worker->loop().post([this] { --pending_count_; });
}

}  // namespace herdgate::app
