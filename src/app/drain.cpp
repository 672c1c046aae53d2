#include "app/drain.hpp"

#include <algorithm>

#include "observe/log.hpp"

namespace herdgate::app {

Drain::Drain(net::Loop& loop, const config::Settings& settings,
             const std::vector<std::unique_ptr<Worker>>& workers, const fleet::Fleet* fleet,
             std::function<void()> stop_listening)
    : loop_{loop},
      timeout_{settings.drain_timeout},
      workers_{workers},
      fleet_{fleet},
      stop_listening_{std::move(stop_listening)},
      timer_{loop, *this} {
  observe::log(observe::Level::info, "draining: a second signal stops herdgate immediately");
  timer_.set(Clock::now() + settings.drain_delay);
}

void Drain::wake() {
  const auto now = Clock::now();
  timer_.set(now + 5ms);
  if (stage_ == Stage::delaying) {
    for (const auto& worker : workers_) worker->drain();
    workers_.front()->loop().post([this] {
      stop_listening_();
      has_stopped_listening_ = true;
    });
    stage_ = Stage::finishing;
    deadline_ = now + timeout_;
  } else if (stage_ == Stage::finishing) {
    if (has_stopped_listening_) finish_requests(now);
  } else if (now >= deadline_ || (std::ranges::all_of(workers_, &Worker::has_aborted_work) &&
                                  (fleet_ == nullptr || fleet_->has_no_pending_purges()))) {
    loop_.stop();
  }
}

void Drain::finish_requests(TimePoint now) {
  std::size_t connection_count = 0;
  for (const auto& worker : workers_) {
    worker->drain();
    connection_count += worker->server().get_connection_count();
  }
  // No worker may abort its flights while a connection is open, since waiters can be on any thread.
  if (connection_count > 0 && now < deadline_) return;
  if (connection_count > 0) {
    observe::log(observe::Level::warn, "drain_timeout has passed: closing {} connections", connection_count);
  }
  for (const auto& worker : workers_) worker->abort_work();
  stage_ = Stage::releasing;
  deadline_ = now + 1s;
}

}  // namespace herdgate::app
