#include "net/endpoint.hpp"

#include <algorithm>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <thread>

#include "net/asio.hpp"

namespace herdgate::net {
namespace {

template <class Specific>
Specific as_specific(const Endpoint& endpoint) {
  Specific specific;
  endpoint.bytes.copy(reinterpret_cast<char*>(specific.data()), specific.capacity());
  specific.resize(endpoint.bytes.size());
  return specific;
}

}  // namespace

std::optional<Endpoint> Endpoint::from_address(const Address& address) {
  if (address.is_unix()) return from_asio(asio::local::stream_protocol::endpoint{address.path});
  ErrorCode error;
  const auto ip = asio::ip::make_address(address.host, error);
  if (error) return std::nullopt;
  return from_asio(asio::ip::tcp::endpoint{ip, address.port});
}

Address Endpoint::to_address() const {
  if (to_asio(*this).protocol().family() == AF_UNIX) {
    return {.path = as_specific<asio::local::stream_protocol::endpoint>(*this).path()};
  }
  const auto tcp = as_specific<asio::ip::tcp::endpoint>(*this);
  auto ip = tcp.address();
  if (ip.is_v6() && ip.to_v6().is_v4_mapped())
    ip = asio::ip::make_address_v4(asio::ip::v4_mapped, ip.to_v6());
  return {ip.to_string(), tcp.port()};
}

// Asio runs all of a loop's look-ups on one thread, which it joins at exit. One stalled look-up would then
// block the others and the exit.
void resolve(Loop& loop, const Address& address, std::function<void(DnsResult)> done) {
  const auto& lookups = loop.context().dns_lookups;
  const auto position = lookups->waiting.insert(lookups->waiting.end(), std::move(done));
  const auto post_result = [lookups, position](DnsResult resolved) {
    const std::scoped_lock lock{lookups->mutex};
    if (lookups->loop == nullptr) return;
    lookups->loop->post([lookups, position, resolved = std::move(resolved)] {
      const auto callback = std::move(*position);
      lookups->waiting.erase(position);
      callback(resolved);
    });
  };
  try {
    std::thread{[post_result, address] { post_result(resolve_blocking(address)); }}.detach();
  } catch (const std::system_error& error) {
    post_result({{}, error.what()});
  }
}

DnsResult resolve_blocking(const Address& address) {
  if (auto endpoint = Endpoint::from_address(address)) return {{std::move(*endpoint)}};
  using Resolver = asio::ip::tcp::resolver;
  asio::io_context io;
  ErrorCode error;
  const auto results =
      Resolver{io}.resolve(address.host, std::to_string(address.port), Resolver::numeric_service, error);
  DnsResult resolved{{}, error ? error.message() : ""};
  for (const auto& result : results) {
    const auto endpoint = from_asio(result.endpoint());
    if (!std::ranges::contains(resolved.endpoints, endpoint)) resolved.endpoints.push_back(endpoint);
  }
  return resolved;
}

}  // namespace herdgate::net
