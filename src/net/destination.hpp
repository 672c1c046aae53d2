#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "net/stream.hpp"

namespace herdgate::net {

// The endpoints that recently failed to connect. Any thread may use it.
class EndpointHealth {
 public:
  void record_failure(const Endpoint& endpoint, TimePoint now) {
    const std::scoped_lock lock{mutex_};
    std::erase_if(retry_times_, [now](const auto& each) { return each.second <= now; });
    retry_times_[endpoint.bytes] = now + 10s;
  }

  bool is_healthy(const Endpoint& endpoint, TimePoint now) {
    const std::scoped_lock lock{mutex_};
    const auto found = retry_times_.find(endpoint.bytes);
    return found == retry_times_.end() || found->second <= now;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, TimePoint> retry_times_;
};

// One loop's view of an address: its endpoints, which it resolves again as they age.
class Destination : public std::enable_shared_from_this<Destination> {
 public:
  Destination(Loop& loop, Address address, TlsPtr tls = nullptr,
              std::shared_ptr<EndpointHealth> health = std::make_shared<EndpointHealth>());

  const Address& address() const { return address_; }
  const TlsPtr& tls() const { return tls_; }
  EndpointHealth& health() const { return *health_; }
  // Whether a connection to `endpoint` may still be used. Starts a background look-up when one is due.
  bool is_current(const Endpoint& endpoint, TimePoint now);
  // In round-robin order, with the unhealthy endpoints last.
  std::vector<Endpoint> get_ordered_endpoints(TimePoint now);
  void advance_round_robin() { ++next_index_; }

  // Does nothing for an IP address or a Unix socket, or while a look-up is running.
  void start_resolving();
  bool is_resolving() const { return is_resolving_; }
  // Raises `signal` when the running look-up ends.
  void add_resolution_waiter(const SignalPtr& signal);
  const std::string& resolve_error() const { return resolve_error_; }

 private:
  void resolve_if_expired(TimePoint now);

  Loop& loop_;
  Address address_;
  TlsPtr tls_;
  std::shared_ptr<EndpointHealth> health_;
  bool is_dns_name_;
  std::vector<Endpoint> endpoints_;
  std::size_t next_index_ = 0;
  TimePoint resolved_at_ = TimePoint::min();
  std::string resolve_error_;
  bool is_resolving_ = false;
  std::vector<std::weak_ptr<Signal>> waiters_;
};

}  // namespace herdgate::net
