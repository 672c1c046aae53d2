// Only sources in src/net include this header, because Asio is slow to compile.
#pragma once

#include <boost/asio/basic_stream_socket.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <list>
#include <mutex>

#include "net/endpoint.hpp"
#include "net/loop.hpp"
#include "net/poller.hpp"

namespace herdgate::net {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Protocol = asio::generic::stream_protocol;

// State that a loop shares with its resolver threads, which may outlive the loop.
struct DnsLookups {
  std::mutex mutex;
  Loop* loop = nullptr;                               // Guarded by `mutex`. Null after ~Loop.
  std::list<std::function<void(DnsResult)>> waiting;  // Used only on the loop's thread.
};

struct Loop::Context {
  std::shared_ptr<DnsLookups> dns_lookups = std::make_shared<DnsLookups>();
  // Each socket stays on one thread. Posting remains safe from others.
  asio::io_context io{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  Poller poller{io};
};

inline Protocol::endpoint to_asio(const Endpoint& endpoint) {
  return {endpoint.bytes.data(), endpoint.bytes.size()};
}

Endpoint from_asio(const auto& endpoint) {
  return {{reinterpret_cast<const char*>(endpoint.data()), endpoint.size()}};
}

}  // namespace herdgate::net
