#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "base/notifier.hpp"
#include "net/stream.hpp"

namespace herdgate::origin {

// An open connection that one thread passes to another.
struct Handover {
  net::Socket socket;
  net::Endpoint endpoint;
  bool has_carried_body = false;
};

// The right to one connection, or a position in the queue for it.
struct Permit {
  enum class Status { granted, queued, refused };

  SignalPtr signal;  // Raised when a queued permit is granted.
  std::atomic<Status> status = Status::refused;
  Handover handover;  // The connection that came with the grant, if any.
  std::list<Permit*>::iterator queue_position;
};

// Enforces one origin's `max_connections` and `max_queue` across all threads.
class ConnectionLimiter {
 public:
  ConnectionLimiter(std::size_t max_connections, std::size_t max_queue)
      : max_connections_{max_connections}, max_queue_{max_queue} {}

  // Sets the permit's status. It must be released before it is destroyed.
  void acquire(Permit& permit);
  // Grants the permit, with `handover`, to the first in the queue. Releasing it again has no effect.
  void release(Permit& permit, Handover handover = {});

  // `signal` is raised whenever a queue forms, so that the pool can hand over its idle connections.
  void add_pool(const SignalPtr& signal);
  bool has_queue() const { return queue_size_ > 0; }

 private:
  std::size_t max_connections_;
  std::size_t max_queue_;
  std::mutex mutex_;
  std::size_t granted_count_ = 0;
  std::list<Permit*> queue_;
  std::atomic<std::size_t> queue_size_ = 0;
  std::vector<std::weak_ptr<Signal>> pools_;
};

}  // namespace herdgate::origin
