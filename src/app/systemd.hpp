// Socket activation and the sd_notify protocol. Without systemd's variables, every call is a no-op.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "config/variables.hpp"
#include "observe/log.hpp"

namespace herdgate::app {

class Systemd {
 public:
  explicit Systemd(const config::Variables& variables);

  // The descriptors of the sockets that were passed to this process.
  const std::vector<int>& sockets() const { return sockets_; }
  // The maximum interval between notify_watchdog() calls.
  std::optional<Duration> watchdog_timeout() const { return watchdog_timeout_; }

  void notify_ready(std::string_view status = "Serving");
  void notify_reloading();
  // Asks systemd not to kill the process within this time.
  void notify_stopping(Duration within);
  void notify_watchdog() { notify("WATCHDOG=1"); }

 private:
  void notify(std::string_view state);

  std::string notify_socket_;
  std::vector<int> sockets_;
  std::optional<Duration> watchdog_timeout_;
  bool is_stopping_ = false;
  observe::RateLimitedLog log_;
};

}  // namespace herdgate::app
