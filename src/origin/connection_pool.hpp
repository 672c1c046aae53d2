#pragma once

#include <array>
#include <memory>
#include <vector>

#include "config/settings.hpp"
#include "http1/message_reader.hpp"
#include "http1/message_writer.hpp"
#include "net/connector.hpp"
#include "observe/counters.hpp"
#include "origin/origin_group.hpp"

namespace herdgate::origin {

// An origin connection, which may not be open yet, with the buffers that its fetches reuse.
struct Connection {
  Connection(net::Loop& loop, ConnectionLimiter& origin_limiter, Waker& owner);
  ~Connection();
  void rebind(Waker& owner);
  // Passes the socket and the permit to the first queued fetch.
  void hand_over() { limiter.release(permit, {stream.release(), endpoint, has_carried_body}); }

  ConnectionLimiter& limiter;
  Notifier notifier;
  Permit permit;
  net::Timer timer;
  net::Stream stream;
  http1::MessageReader reader;
  http1::MessageWriter writer;
  http::Head response;
  net::Endpoint endpoint;
  TimePoint idle_until;
  bool is_open = false;
  // An origin that left that body unread parses it as a request, and responds to that, not the next one.
  bool has_carried_body = false;
};

// One thread's idle connections to one origin.
class ConnectionPool final : private Waker {
 public:
  ConnectionPool(net::Loop& loop, policy::OriginSettings settings, std::shared_ptr<OriginGroup> group,
                 const config::Limits& limits, observe::Counters& counters, net::TlsPtr tls = nullptr);

  // Returns the most recently used connection, or a new one that is not open yet. A fill never gets a
  // connection that has carried a body.
  std::unique_ptr<Connection> acquire(Waker& owner, bool is_fill, bool is_retryable, TimePoint now);
  void release(std::unique_ptr<Connection> connection);

  const policy::OriginSettings& settings() const { return settings_; }
  OriginGroup& group() { return *group_; }
  const config::Limits& limits() const { return limits_; }
  net::Destination& destination() { return *destination_; }
  observe::Counters& counters() { return counters_; }

 private:
  void wake() override;
  bool is_safe_for_writes(const Connection& idle, TimePoint now) const;

  net::Loop& loop_;
  policy::OriginSettings settings_;
  std::shared_ptr<OriginGroup> group_;
  config::Limits limits_;
  observe::Counters& counters_;
  std::shared_ptr<net::Destination> destination_;
  Notifier notifier_;
  net::Timer timer_;
  // Indexed by `has_carried_body`, and ordered oldest first.
  std::array<std::vector<std::unique_ptr<Connection>>, 2> idle_;
};

}  // namespace herdgate::origin
