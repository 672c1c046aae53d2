#pragma once

#include "net/destination.hpp"
#include "origin/connection_limiter.hpp"
#include "policy/route_settings.hpp"

namespace herdgate::origin {

// What all threads share for one origin: the health of its addresses, and its limits.
class OriginGroup {
 public:
  explicit OriginGroup(const policy::OriginSettings& settings)
      : settings_{settings}, limiter_{settings.max_connections, settings.max_queue} {}

  // The settings of the first route that used it.
  const policy::OriginSettings& settings() const { return settings_; }
  // Whether `other` has the same address, TLS settings and limits.
  bool matches_settings(const policy::OriginSettings& other) const {
    return settings_.address == other.address && settings_.tls == other.tls &&
           settings_.max_connections == other.max_connections && settings_.max_queue == other.max_queue;
  }
  ConnectionLimiter& limiter() { return limiter_; }
  const std::shared_ptr<net::EndpointHealth>& health() const { return health_; }
  // The accounted size of the large requests that have no response yet.
  std::atomic<std::size_t>& large_request_bytes() { return large_request_bytes_; }

 private:
  policy::OriginSettings settings_;
  ConnectionLimiter limiter_;
  std::shared_ptr<net::EndpointHealth> health_ = std::make_shared<net::EndpointHealth>();
  std::atomic<std::size_t> large_request_bytes_ = 0;
};

}  // namespace herdgate::origin
