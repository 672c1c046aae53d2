#include "redis/connection.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "base/assert.hpp"

namespace herdgate::redis {
namespace {

using Kind = Error::Kind;

constexpr std::size_t max_queued_bytes = std::size_t{64} << 20U;
constexpr std::size_t call_overhead = 256;
// DNS, the TLS handshake and AUTH take longer than a call, and no request waits for them.
constexpr Duration min_connect_timeout = 1s;

// Assumes 5 MB per second.
Duration get_transfer_time(std::size_t bytes) {
  return std::chrono::nanoseconds{bytes * 200};
}

}  // namespace

ConnectionOptions::ConnectionOptions(const config::RedisSettings& settings)
    : username{settings.username},
      password{settings.password},
      database{settings.database},
      timeout{settings.timeout},
      tls{net::TlsContext::load(net::TlsContext::Side::client, settings.tls)} {}

Connection::Connection(net::Loop& loop, Address address, ConnectionOptions options,
                       std::size_t max_reply_size)
    : options_{std::move(options)},
      max_reply_size_{max_reply_size},
      destination_{std::make_shared<net::Destination>(loop, std::move(address), options_.tls)},
      notifier_{loop.mailbox(), *this},
      connect_timer_{loop, *this},
      timer_{loop, *this},
      stream_{loop, *this},
      input_{loop, stream_} {}

void Connection::open() {
  if (state_ != State::closed) return;
  connector_.emplace(*destination_, stream_, connect_timer_, notifier_,
                     std::max(options_.timeout, min_connect_timeout));
  state_ = State::connecting;
  notifier_.notify();
}

void Connection::call(Command command, Callback callback) {
  Call call{std::move(command), std::move(callback), Clock::now(), call_overhead};
  for (const auto& argument : call.command.arguments) call.size += argument.size();
  if (queued_bytes_ > max_queued_bytes) {
    call.command = {};
    rejected_.push_back(std::move(call));
  } else {
    queued_bytes_ += call.size;
    unsent_.push_back(std::move(call));
  }
  open();
  notifier_.notify();
}

void Connection::wake() {
  for (Call& call : std::exchange(rejected_, {}))
    call.callback(make_unreachable_error("the queue of commands for Redis is full"));
  if (state_ == State::connecting) await_connection();
  if (state_ >= State::handshaking) {
    read();
    for (; state_ == State::ready && !unsent_.empty(); unsent_.pop_front()) send(std::move(unsent_.front()));
    write();
    // On a busy loop, the reply may already be in the socket buffer while clients are served first.
    if (Clock::now() >= get_deadline() && !stream_.has_input()) {
      disconnect({Kind::unreachable, "no reply within redis.timeout"});
    }
  }
  expire_unsent();
  timer_.set(std::min(get_deadline(), unsent_.empty() ? never : unsent_.front().since + options_.timeout));
}

void Connection::await_connection() {
  const auto status = connector_->poll();
  if (status == net::Connector::Status::pending) return;
  if (status != net::Connector::Status::connected)
    return disconnect({Kind::unreachable, connector_->cause()});
  connect_timer_.set(never);
  parser_.emplace();
  start_handshake();
}

// Other calls wait for AUTH and SELECT, because they must not run in the wrong database.
void Connection::start_handshake() {
  HERDGATE_ASSERT(state_ == State::connecting && pending_.empty());
  const auto send_command = [this](std::vector<std::string> arguments) {
    send({{nullptr, std::move(arguments)}, nullptr});
  };
  if (!options_.username.empty()) {
    send_command({"AUTH", options_.username, options_.password});
  } else if (!options_.password.empty()) {
    send_command({"AUTH", options_.password});
  }
  if (options_.database != 0) send_command({"SELECT", std::to_string(options_.database)});
  state_ = pending_.empty() ? State::ready : State::handshaking;
}

void Connection::send(Call call) {
  boost::container::small_vector<std::string_view, 32> arguments;
  if (const Script* script = call.command.script) {
    const bool is_loaded = std::ranges::contains(loaded_scripts_, script);
    if (!is_loaded) loaded_scripts_.push_back(script);
    arguments = {is_loaded ? "EVALSHA" : "EVAL", is_loaded ? script->sha1 : script->text};
  }
  arguments.insert(arguments.end(), call.command.arguments.begin(), call.command.arguments.end());
  write_command(output_, {arguments.data(), arguments.size()});
  call.since = Clock::now();
  call.received_bytes = input_.get_bytes_received();
  pending_.push_back(std::move(call));
}

void Connection::write() {
  if (output_.empty()) return;
  const auto io = stream_.write(std::to_array({std::string_view{output_}.substr(written_)}));
  if (io.status == net::IoResult::Status::failed) {
    return disconnect({Kind::unreachable, stream_.get_error_message()});
  }
  // Only a successful write after a blocked one shows that Redis is reading.
  if (std::exchange(was_blocked_, io.status == net::IoResult::Status::blocked) && io.size > 0)
    last_activity_ = Clock::now();
  written_ += io.size;
  if (written_ == output_.size()) {
    constexpr std::size_t max_idle_capacity = std::size_t{256} * 1024;
    output_.clear();
    if (output_.capacity() > max_idle_capacity) output_.shrink_to_fit();
    written_ = 0;
  } else if (written_ > output_.size() / 2) {
    output_.erase(0, std::exchange(written_, 0));
  }
}

void Connection::read() {
  for (;;) {
    const auto status = input_.fill(net::InputBuffer::get_bulk_read_size());
    if (status == net::IoResult::Status::blocked) return;
    if (status != net::IoResult::Status::ok) {
      return disconnect({Kind::unreachable, stream_.tls_error() != nullptr ? stream_.get_error_message()
                                                                           : "Redis closed the connection"});
    }
    last_activity_ = Clock::now();
    parser_->feed(input_.bytes());
    reply_bytes_ += input_.bytes().size();
    input_.clear();
    while (auto result = parser_->parse_next()) {
      reply_bytes_ = 0;
      handle_result(std::move(*result));
      if (state_ < State::handshaking) return;
    }
    if (reply_bytes_ > max_reply_size_) {
      return disconnect({Kind::unreachable, "Redis sent a reply larger than the limit for its command"});
    }
  }
}

void Connection::handle_result(Result result) {
  if (on_message && result && result->items.size() == 3 && result->items[0].text == "message") {
    return on_message(result->items[1].text, result->items[2].text);
  }
  Error* error = result ? nullptr : &result.error();
  if (error != nullptr && state_ == State::handshaking) {
    // A Redis without AUTH quotes the arguments of the unknown command, which include the password.
    error->message.resize(std::min(error->message.find(", with args"), error->message.size()));
    return disconnect(*error);
  }
  if (error != nullptr && (error->kind == Kind::unreachable || pending_.empty())) return disconnect(*error);
  if (pending_.empty()) return disconnect({Kind::unreachable, "Redis sent a reply with no pending command"});
  Call call = std::move(pending_.front());
  pending_.pop_front();
  if (error != nullptr && error->message.starts_with("NOSCRIPT")) {
    std::erase(loaded_scripts_, call.command.script);
    return send(std::move(call));
  }
  queued_bytes_ -= call.size;
  if (state_ == State::handshaking && pending_.empty()) state_ = State::ready;
  if (error != nullptr) {
    // The server is no longer the primary, and its host name may resolve to the new one by now.
    if (error->message.contains("READONLY")) disconnect(*error);
    error->command = std::move(call.command);
  }
  if (call.callback) call.callback(std::move(result));
}

// The timeout measures inactivity, so that a large value does not cause an outage. A Redis that stays active
// but falls further and further behind gets five times the timeout.
TimePoint Connection::get_deadline() const {
  if (pending_.empty()) return never;
  const Call& oldest = pending_.front();
  if (state_ == State::handshaking) return oldest.since + std::max(options_.timeout, min_connect_timeout);
  return std::min(std::max(last_activity_, oldest.since) + options_.timeout + get_transfer_time(oldest.size),
                  oldest.since + 5 * options_.timeout +
                      get_transfer_time(queued_bytes_ + input_.get_bytes_received() - oldest.received_bytes));
}

void Connection::expire_unsent() {
  while (!unsent_.empty() && state_ != State::ready &&
         unsent_.front().since + options_.timeout <= Clock::now()) {
    Call call = std::move(unsent_.front());
    unsent_.pop_front();
    queued_bytes_ -= call.size;
    call.callback(make_unreachable_error("no connection within redis.timeout"));
  }
}

void Connection::disconnect(const Error& cause) {
  stream_.close();
  input_.clear();
  connect_timer_.set(never);
  state_ = State::closed;
  output_.clear();
  output_.shrink_to_fit();
  loaded_scripts_.clear();
  written_ = queued_bytes_ = reply_bytes_ = 0;
  was_blocked_ = false;
  auto calls = std::exchange(pending_, {});
  std::ranges::move(unsent_, std::back_inserter(calls));
  unsent_.clear();
  if (on_disconnect) on_disconnect(cause);
  for (Call& call : calls) {
    if (call.callback) call.callback(std::unexpected{cause});
  }
}

}  // namespace herdgate::redis
