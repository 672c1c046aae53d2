#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace herdgate {

// A listen or connect address as configured: a host and port, or a Unix socket.
struct Address {
  std::string host;  // A name or an IP address, without brackets. Empty: every interface.
  std::uint16_t port = 0;
  std::string path;  // Set for a Unix socket.

  bool is_unix() const { return !path.empty(); }
  // `host:port`, `[::1]:port` or `unix:/path`.
  std::string to_string() const;
  bool operator==(const Address&) const = default;
};

// An IPv6 address, or an IPv4 one mapped into IPv6.
using IpAddress = std::array<std::uint8_t, 16>;

std::optional<IpAddress> parse_ip(std::string_view text);

struct Cidr {
  IpAddress network{};
  unsigned bits = 0;  // The prefix length, of 128 bits.

  // `10.0.0.0/8`, `fd00::/8`, or a single address.
  static std::optional<Cidr> parse(std::string_view text);
  bool contains(const IpAddress& address) const;
  std::string to_string() const;
  bool operator==(const Cidr&) const = default;
};

}  // namespace herdgate
