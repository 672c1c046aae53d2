#include "origin/connection_pool.hpp"

namespace herdgate::origin {

Connection::Connection(net::Loop& loop, ConnectionLimiter& origin_limiter, Waker& owner)
    : limiter{origin_limiter},
      notifier{loop.mailbox(), owner},
      permit{notifier.signal()},
      timer{loop, owner},
      stream{loop, owner},
      reader{loop, stream} {
  limiter.acquire(permit);
}

// The socket closes first, so that the origin never sees more than `max_connections`.
Connection::~Connection() {
  stream.send_close_notify();
  stream.close();
  limiter.release(permit);
}

void Connection::rebind(Waker& owner) {
  notifier.rebind(owner);
  timer.rebind(owner);
  stream.rebind(owner);
}

ConnectionPool::ConnectionPool(net::Loop& loop, policy::OriginSettings settings,
                               std::shared_ptr<OriginGroup> group, const config::Limits& limits,
                               observe::Counters& counters, net::TlsPtr tls)
    : loop_{loop},
      settings_{std::move(settings)},
      group_{std::move(group)},
      limits_{limits},
      counters_{counters},
      destination_{
          std::make_shared<net::Destination>(loop, settings_.address, std::move(tls), group_->health())},
      notifier_{loop.mailbox(), *this},
      timer_{loop, *this} {
  group_->limiter().add_pool(notifier_.signal());
}

// Some origins close an idle connection after 2 s, and a request that races with the close is lost.
bool ConnectionPool::is_safe_for_writes(const Connection& idle, TimePoint now) const {
  return now + settings().idle_timeout / 4 * 3 < idle.idle_until;
}

std::unique_ptr<Connection> ConnectionPool::acquire(Waker& owner, bool is_fill, bool is_retryable,
                                                    TimePoint now) {
  const auto has_usable_connection = [&](const auto& idle) {
    return !idle.empty() && (is_retryable || is_safe_for_writes(*idle.back(), now));
  };
  for (;;) {
    auto& idle = idle_.at(!is_fill && has_usable_connection(idle_[1]) ? 1 : 0);
    if (!has_usable_connection(idle)) return std::make_unique<Connection>(loop_, group_->limiter(), owner);
    auto connection = std::move(idle.back());
    idle.pop_back();
    if (now < connection->idle_until && destination_->is_current(connection->endpoint, now)) {
      connection->rebind(owner);
      return connection;
    }
  }
}

void ConnectionPool::release(std::unique_ptr<Connection> connection) {
  // Input on an idle connection can only mean that the origin is closing it.
  if (connection->stream.is_readable()) return;
  if (group_->limiter().has_queue()) return connection->hand_over();
  connection->rebind(*this);
  connection->timer.set(never);
  connection->idle_until = Clock::now() + settings().idle_timeout;
  if (!timer_.is_set()) timer_.set(connection->idle_until);
  auto& idle = idle_.at(connection->has_carried_body ? 1 : 0);
  idle.push_back(std::move(connection));
}

void ConnectionPool::wake() {
  const auto now = Clock::now();
  TimePoint next = never;
  for (auto& idle : idle_) {
    std::erase_if(idle,
                  [now](const auto& each) { return each->idle_until <= now || each->stream.is_readable(); });
    for (; !idle.empty() && group_->limiter().has_queue(); idle.pop_back()) {
      // Otherwise the connection is closed, and only its permit is passed on.
      if (is_safe_for_writes(*idle.back(), now)) idle.back()->hand_over();
    }
    if (!idle.empty()) next = std::min(next, idle.front()->idle_until);
  }
  timer_.set(next);
}

}  // namespace herdgate::origin
