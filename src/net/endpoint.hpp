#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/address.hpp"

namespace herdgate::net {

class Loop;

struct Endpoint {
  std::string bytes;  // A sockaddr.

  // Returns nullopt if `address` has a host name that must be resolved.
  static std::optional<Endpoint> from_address(const Address& address);
  // Converts an IPv4-mapped address to IPv4.
  Address to_address() const;
  bool operator==(const Endpoint&) const = default;
};

struct DnsResult {
  std::vector<Endpoint> endpoints;
  std::string error;  // Set if `endpoints` is empty.
};

// Resolves on another thread, and calls `done` on the loop's.
void resolve(Loop& loop, const Address& address, std::function<void(DnsResult)> done);
// Blocks, so it is for start-up only.
DnsResult resolve_blocking(const Address& address);

}  // namespace herdgate::net
