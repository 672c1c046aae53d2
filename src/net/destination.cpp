#include "net/destination.hpp"

#include <algorithm>

namespace herdgate::net {

Destination::Destination(Loop& loop, Address address, TlsPtr tls, std::shared_ptr<EndpointHealth> health)
    : loop_{loop}, address_{std::move(address)}, tls_{std::move(tls)}, health_{std::move(health)} {
  auto endpoint = Endpoint::from_address(address_);
  is_dns_name_ = !endpoint;
  if (endpoint) endpoints_.push_back(std::move(*endpoint));
}

bool Destination::is_current(const Endpoint& endpoint, TimePoint now) {
  if (!is_dns_name_) return true;
  resolve_if_expired(now);
  return endpoints_.empty() || std::ranges::contains(endpoints_, endpoint);
}

void Destination::resolve_if_expired(TimePoint now) {
  constexpr Duration dns_ttl = 5s;
  if (now >= resolved_at_ + dns_ttl) start_resolving();
}

void Destination::start_resolving() {
  if (!is_dns_name_ || std::exchange(is_resolving_, true)) return;
  resolve(loop_, address_, [self = shared_from_this()](DnsResult result) {
    self->is_resolving_ = false;
    self->resolved_at_ = Clock::now();
    self->resolve_error_ = std::move(result.error);
    // While DNS fails, the last known endpoints stay in use.
    if (!result.endpoints.empty()) self->endpoints_ = std::move(result.endpoints);
    for (const auto& waiter : std::exchange(self->waiters_, {})) {
      if (const auto signal = waiter.lock()) signal->raise();
    }
  });
}

void Destination::add_resolution_waiter(const SignalPtr& signal) {
  if (waiters_.size() == waiters_.capacity())
    std::erase_if(waiters_, [](const auto& each) { return each.expired(); });
  waiters_.push_back(signal);
}

std::vector<Endpoint> Destination::get_ordered_endpoints(TimePoint now) {
  resolve_if_expired(now);
  auto ordered = endpoints_;
  if (ordered.size() < 2) return ordered;
  std::ranges::rotate(ordered, ordered.begin() + static_cast<std::ptrdiff_t>(next_index_ % ordered.size()));
  std::ranges::stable_partition(ordered,
                                [&](const Endpoint& each) { return health_->is_healthy(each, now); });
  return ordered;
}

}  // namespace herdgate::net
