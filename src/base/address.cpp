#include "base/address.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "base/text.hpp"

namespace herdgate {
namespace {

constexpr IpAddress mapped_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr unsigned mapped_bytes = 12;
constexpr unsigned mapped_bits = 8 * mapped_bytes;

IpAddress mask_address(IpAddress address, unsigned bits) {
  for (auto& byte : address) {
    const unsigned kept_bits = std::min(bits, 8U);
    byte &= static_cast<std::uint8_t>(0xff00U >> kept_bits);
    bits -= kept_bits;
  }
  return address;
}

}  // namespace

std::string Address::to_string() const {
  if (is_unix()) return "unix:" + path;
  return (host.contains(':') ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

std::optional<IpAddress> parse_ip(std::string_view text) {
  if (text.contains('\0')) return std::nullopt;
  const std::string terminated{text};
  IpAddress address = mapped_prefix;
  if (inet_pton(AF_INET, terminated.c_str(), &address[mapped_bytes]) == 1) return address;
  if (inet_pton(AF_INET6, terminated.c_str(), address.data()) == 1) return address;
  return std::nullopt;
}

std::optional<Cidr> Cidr::parse(std::string_view text) {
  const auto [ip, length] = split_once(text, '/');
  const auto address = parse_ip(ip);
  if (!address) return std::nullopt;
  if (ip.size() == text.size()) return Cidr{*address, 128};
  const unsigned implied_bits = ip.contains(':') ? 0 : mapped_bits;
  const auto prefix_bits = parse_number<unsigned>(length);
  if (!prefix_bits || *prefix_bits > 128 - implied_bits) return std::nullopt;
  return Cidr{mask_address(*address, implied_bits + *prefix_bits), implied_bits + *prefix_bits};
}

bool Cidr::contains(const IpAddress& address) const {
  return mask_address(address, bits) == network;
}

std::string Cidr::to_string() const {
  const bool is_ipv4 = mask_address(network, mapped_bits) == mapped_prefix;
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  inet_ntop(is_ipv4 ? AF_INET : AF_INET6, &network[is_ipv4 ? mapped_bytes : 0], buffer.data(), buffer.size());
  return std::string{buffer.data()} + "/" + std::to_string(is_ipv4 ? bits - mapped_bits : bits);
}

}  // namespace herdgate
