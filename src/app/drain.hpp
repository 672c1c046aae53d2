#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "app/worker.hpp"

namespace herdgate::app {

// Graceful shutdown: continues accepting for `drain_delay`, stops listening, lets requests
// finish for up to `drain_timeout`, releases the leases, and then stops the loop.
class Drain final : private Waker {
 public:
  // `stop_listening` is called on the first worker's thread.
  Drain(net::Loop& loop, const config::Settings& settings,
        const std::vector<std::unique_ptr<Worker>>& workers, const fleet::Fleet* fleet,
        std::function<void()> stop_listening);

 private:
  enum class Stage { delaying, finishing, releasing };

  void wake() override;
  void finish_requests(TimePoint now);

  net::Loop& loop_;
  Duration timeout_;
  const std::vector<std::unique_ptr<Worker>>& workers_;
  const fleet::Fleet* fleet_;
  std::function<void()> stop_listening_;
  std::atomic<bool> has_stopped_listening_ = false;
  net::Timer timer_;
  Stage stage_ = Stage::delaying;
  TimePoint deadline_;
};

}  // namespace herdgate::app
