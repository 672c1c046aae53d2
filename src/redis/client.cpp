#include "redis/client.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace herdgate::redis {

Client::Client(net::Loop& loop, ConnectionOptions options, const SharedTopology& topology,
               std::size_t max_reply_size)
    : loop_{loop},
      options_{std::move(options)},
      shared_topology_{topology},
      max_reply_size_{max_reply_size},
      notifier_{loop.mailbox(), *this},
      timer_{loop, *this} {}

const Topology& Client::get_topology() {
  if (const auto version = shared_topology_.version(); std::exchange(version_, version) != version) {
    topology_ = shared_topology_.get();
    notifier_.notify();  // Obsolete connections are closed later, because one of them may be the caller.
  }
  return *topology_;
}

Connection& Client::get_connection(const Address& address) {
  const auto found = std::ranges::find(connections_, address, &Connection::address);
  if (found != connections_.end()) return *found;
  Connection& connection = connections_.emplace_back(loop_, address, options_, max_reply_size_);
  if (on_message) {
    connection.on_message = [this, address](std::string_view channel, std::string_view message) {
      if (address == get_topology().primaries.front()) on_message(channel, message);
    };
    connection.on_disconnect = [this, address](const Error& cause) {
      if (std::ranges::contains(get_topology().primaries, address)) on_disconnect(cause);
    };
  }
  return connection;
}

void Client::open() {
  for (const Address& primary : get_topology().primaries) get_connection(primary).open();
}

void Client::call(Command command, Callback callback) {
  const Address& primary = get_topology().get_primary(command.arguments.at(1));
  send(primary, std::move(command), std::move(callback), 0);
}

void Client::send(const Address& address, Command command, Callback callback, unsigned redirect_count) {
  Connection& connection = get_connection(address);
  if (topology_->owners.empty()) return connection.call(std::move(command), std::move(callback));
  connection.call(std::move(command), [this, &connection, redirect_count,
                                       callback = std::move(callback)](Result result) mutable {
    if (result || result.error().kind != Error::Kind::rejected) return callback(std::move(result));
    follow_redirect(connection.address(), std::move(result.error()), std::move(callback), redirect_count + 1);
  });
}

void Client::follow_redirect(const Address& sender, Error error, Callback callback, unsigned redirect_count) {
  constexpr unsigned max_redirects = 8;
  constexpr unsigned max_persistent_redirects = 200;
  const auto [code, slot_and_target] = split_once(error.message, ' ');
  const auto target = split_once(slot_and_target, ' ').second;
  const auto colon = std::min(target.rfind(':'), target.size());
  const auto address =
      parse_node_address(target.substr(0, colon), target.substr(std::min(colon + 1, target.size())), sender);
  const bool is_redirected = (code == "MOVED" || code == "ASK") && address;
  if (!error.command || (!is_redirected && code != "TRYAGAIN"))
    return callback(std::unexpected{std::move(error)});
  if (error.command->retry_policy == RetryPolicy::persistent) {
    if (redirect_count > max_persistent_redirects) return callback(std::unexpected{std::move(error)});
  } else if (redirect_count > max_redirects) {
    // A migrating slot affects only its own keys, so the error counts as transient.
    return callback(make_unreachable_error(error.message));
  }
  if (is_redirected) {
    if (code == "ASK") get_connection(*address).call({nullptr, {"ASKING"}}, [](const Result& /*ok*/) {});
    return send(*address, std::move(*error.command), std::move(callback), redirect_count);
  }
  retries_.push_back({Clock::now() + std::min<Duration>(options_.timeout / max_redirects, 25ms),
                      std::move(*error.command), std::move(callback), redirect_count});
  timer_.set(retries_.front().due_at);
}

void Client::call_all(const std::vector<std::vector<std::string>>& commands, Callback callback) {
  struct Batch {
    std::size_t pending_count;
    Callback callback;
    Result result;
  };
  const auto& primaries = get_topology().primaries;
  const auto batch = std::make_shared<Batch>(Batch{primaries.size() * commands.size(), std::move(callback)});
  for (const Address& primary : primaries) {
    for (const auto& arguments : commands) {
      get_connection(primary).call({nullptr, arguments}, [batch](Result result) {
        if (batch->result) batch->result = std::move(result);
        if (--batch->pending_count == 0) batch->callback(std::move(batch->result));
      });
    }
  }
}

void Client::wake() {
  for (const auto now = Clock::now(); !retries_.empty() && retries_.front().due_at <= now;
       retries_.pop_front()) {
    Retry& retry = retries_.front();
    const Address& primary = get_topology().get_primary(retry.command.arguments.at(1));
    send(primary, std::move(retry.command), std::move(retry.callback), retry.redirect_count);
  }
  timer_.set(retries_.empty() ? never : retries_.front().due_at);
  connections_.remove_if([this](const Connection& connection) {
    return connection.is_idle() && !std::ranges::contains(topology_->primaries, connection.address());
  });
}

}  // namespace herdgate::redis
