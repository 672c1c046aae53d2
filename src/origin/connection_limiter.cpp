#include "origin/connection_limiter.hpp"

#include "base/assert.hpp"

namespace herdgate::origin {

void ConnectionLimiter::add_pool(const SignalPtr& signal) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(pools_, [](const auto& pool) { return pool.expired(); });
  pools_.push_back(signal);
}

void ConnectionLimiter::acquire(Permit& permit) {
  Wakeups wakeups;
  const std::scoped_lock lock{mutex_};
  if (granted_count_ < max_connections_) {
    HERDGATE_ASSERT(queue_.empty());
    ++granted_count_;
    permit.status = Permit::Status::granted;
  } else if (queue_.size() < max_queue_) {
    permit.queue_position = queue_.insert(queue_.end(), &permit);
    permit.status = Permit::Status::queued;
    if (++queue_size_ > 1) return;
    for (const auto& pool : pools_) {
      if (auto signal = pool.lock()) wakeups.add(std::move(signal));
    }
  }
}

void ConnectionLimiter::release(Permit& permit, Handover handover) {
  Wakeups wakeups;
  const std::scoped_lock lock{mutex_};
  const auto status = permit.status.exchange(Permit::Status::refused);
  if (status == Permit::Status::queued) {
    queue_.erase(permit.queue_position);
  } else if (status == Permit::Status::granted && queue_.empty()) {
    --granted_count_;
  } else if (status == Permit::Status::granted) {
    Permit& next = *queue_.front();
    queue_.pop_front();
    next.handover = std::move(handover);
    wakeups.add(next.signal);
    next.status = Permit::Status::granted;  // Last, since its thread reads the handover once it sees this.
  }
  queue_size_ = queue_.size();
}

}  // namespace herdgate::origin
