#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <thread>

namespace herdgate::coalesce {

// A mutex that a long scan can hand over between batches. Unlocking a std::mutex is not enough: the scan
// locks it again before a blocked thread has been scheduled.
class ShardMutex {
 public:
  void lock() {
    if (mutex_.try_lock()) return;
    ++blocked_count_;
    mutex_.lock();
    ++resumed_count_;
  }

  void unlock() { mutex_.unlock(); }

  // Returns once as many threads have had the lock as are blocked on it now. The caller must not hold it.
  void yield_to_blocked_threads() const {
    const std::uint64_t blocked_count = blocked_count_;
    while (resumed_count_ < blocked_count) std::this_thread::yield();
  }

 private:
  std::mutex mutex_;
  std::atomic<std::uint64_t> blocked_count_ = 0;
  std::atomic<std::uint64_t> resumed_count_ = 0;
};

}  // namespace herdgate::coalesce
