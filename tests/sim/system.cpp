// Replaces the part of src/net that makes system calls. The remainder of a replica is production code.
// NOLINTBEGIN(readability-make-member-function-const,performance-unnecessary-value-param)
#include <stdexcept>

#include "base/text.hpp"
#include "net/listener.hpp"
#include "sim/world.hpp"

namespace herdgate::net {
namespace {

using sim::SocketEnd;
using sim::world;

[[noreturn]] void throw_not_simulated() {
  throw std::logic_error{"the simulation has no threads, DNS, listeners, files or TLS"};
}

}  // namespace

struct Loop::Context {
  sim::HostPtr host = world().starting_host;
  TimePoint last_post;
};

Loop::Loop()
    : mailbox_{[this] { post([this] { mailbox_.deliver(); }); }}, context_{std::make_unique<Context>()} {}
Loop::~Loop() = default;
void Loop::run() {
  throw_not_simulated();
}
void Loop::stop() {
  throw_not_simulated();
}

// The delay lets a replica's threads overtake one another.
void Loop::post(std::move_only_function<void()> work) {
  context_->last_post =
      std::max(context_->last_post, world().now() + world().pick_duration(world().max_delay / 4));
  const auto shared_work = std::make_shared<std::move_only_function<void()>>(std::move(work));
  world().run_at(context_->last_post, [shared_work] { (*shared_work)(); }, context_->host);
}

struct Timer::State {
  sim::HostPtr host;
  Waker* owner;
  TimePoint deadline = never;
  bool has_expired = false;
};

Timer::Timer(Loop& loop, Waker& owner)
    : state_{std::make_shared<State>(State{loop.context().host, &owner})} {}
Timer::~Timer() = default;

void Timer::set(TimePoint deadline) {
  const bool was_pending = state_->deadline == deadline && !state_->has_expired;
  state_->deadline = deadline;
  state_->has_expired = false;
  if (deadline == never || was_pending) return;
  const auto fire = [weak = std::weak_ptr{state_}] {
    const auto state = weak.lock();
    if (state && state->deadline <= world().now() && !std::exchange(state->has_expired, true)) {
      state->owner->wake();
    }
  };
  world().run_at(deadline, fire, state_->host);
}

bool Timer::is_set() const {
  return state_->deadline != never;
}
bool Timer::has_expired() const {
  return state_->has_expired;
}
void Timer::rebind(Waker& owner) {
  state_->owner = &owner;
}

Socket& Socket::operator=(Socket&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

Socket::~Socket() {  // NOLINT(bugprone-exception-escape)
  if (descriptor_ >= 0) world().close(*world().get_end(descriptor_));
}

void Stream::adopt(Socket socket) {
  close();
  socket_ = std::move(socket);
  const sim::SocketEndPtr& end = world().get_end(socket_.descriptor_);
  end->on_event = [this, &end = *end] {
    is_readable_ = !end.input.empty() || end.state > SocketEnd::State::open;
    has_hung_up_ = end.state == SocketEnd::State::reset;
    owner_->wake();
  };
  if (!end->input.empty() || end->state > SocketEnd::State::open) {
    loop_.post([end] {
      if (const sim::Work on_event = end->on_event) on_event();
    });
  }
}

Socket Stream::release() {
  world().get_end(socket_.descriptor_)->on_event = nullptr;
  Socket socket = std::move(socket_);
  close();
  return socket;
}

void Stream::connect(const Endpoint& endpoint) {
  adopt(Socket{
      world().connect(loop_.context().host, *parse_number<std::uint16_t>(endpoint.bytes))->descriptor});
}

IoResult::Status Stream::poll_connect() {
  const auto state = world().get_end(socket_.descriptor_)->state;
  if (state == SocketEnd::State::connecting) return IoResult::Status::blocked;
  return state == SocketEnd::State::reset ? IoResult::Status::failed : IoResult::Status::ok;
}

IoResult Stream::read_plain(std::span<char> buffer) {
  if (!is_readable_) return {IoResult::Status::blocked};
  SocketEnd& end = *world().get_end(socket_.descriptor_);
  if (end.input.empty())
    return {end.state == SocketEnd::State::reset ? IoResult::Status::failed : IoResult::Status::closed};
  const auto size = end.input.copy(buffer.data(), buffer.size());
  end.input.erase(0, size);
  is_readable_ = !end.input.empty() || end.state > SocketEnd::State::open;
  return {IoResult::Status::ok, size};
}

IoResult Stream::write_plain(std::span<const std::string_view> parts) {
  if (!socket_ || has_hung_up_) return {IoResult::Status::failed};
  std::string bytes;
  for (const auto part : parts) bytes += part;
  const auto size = bytes.size();
  world().send(*world().get_end(socket_.descriptor_), std::move(bytes));
  return {IoResult::Status::ok, size};
}

void Stream::shutdown_write() {
  world().finish(*world().get_end(socket_.descriptor_));
}

void Stream::close() {
  const Socket closing = std::move(socket_);
  is_readable_ = has_hung_up_ = false;
}

void Stream::reset() {
  if (socket_) world().close(*world().get_end(socket_.descriptor_), SocketEnd::State::reset);
  close();
}

std::optional<Endpoint> Endpoint::from_address(const Address& address) {
  return Endpoint{std::to_string(address.port)};
}

// clang-format off
TlsPtr TlsContext::load(Side, const std::optional<TlsSettings>&) { return nullptr; }
void TlsSession::send_close_notify() {}
std::size_t Stream::get_unacknowledged_bytes() const { return 0; }
bool Stream::has_input() const { return is_readable_; }
void FreeSsl::operator()(ssl_st*) const {}
void TlsContext::check_dates() const {}
Ssl TlsContext::create_session(const std::string&) const { throw_not_simulated(); }
void Stream::start_tls(Ssl) { throw_not_simulated(); }
IoResult Stream::fail(int) { throw_not_simulated(); }
bool TlsSession::is_certificate_bad() const { throw_not_simulated(); }
IoResult TlsSession::read(std::span<char>) { throw_not_simulated(); }
IoResult TlsSession::write(std::span<const std::string_view>) { throw_not_simulated(); }
IoResult Stream::write_file(std::string_view, http::FileLocation, std::size_t) { throw_not_simulated(); }
void resolve(Loop&, const Address&, std::function<void(DnsResult)>) { throw_not_simulated(); }
// clang-format on

}  // namespace herdgate::net
// NOLINTEND(readability-make-member-function-const,performance-unnecessary-value-param)
