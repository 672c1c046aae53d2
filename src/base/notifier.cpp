#include "base/notifier.hpp"

namespace herdgate {

void Signal::raise() {
  if (!raised_.exchange(true)) mailbox_.enqueue(shared_from_this());
}

void Signal::deliver() {
  // Cleared first, so that a `raise` while the owner runs wakes it again.
  raised_.exchange(false);
  if (owner_ != nullptr) owner_->wake();
}

void Mailbox::enqueue(SignalPtr signal) {
  std::unique_lock lock{mutex_};
  const bool was_empty = raised_.empty();
  raised_.push_back(std::move(signal));
  lock.unlock();
  if (was_empty) schedule_();
}

void Mailbox::deliver() {
  {
    const std::scoped_lock lock{mutex_};
    delivering_.swap(raised_);
  }
  for (const auto& signal : delivering_) signal->deliver();
  delivering_.clear();
}

}  // namespace herdgate
