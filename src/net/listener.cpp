#include "net/listener.hpp"

#include <fcntl.h>
#include <format>

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <filesystem>

#include "net/asio.hpp"

namespace herdgate::net {
namespace {

namespace fs = std::filesystem;

// Removes a socket file that a killed process left, unless it still accepts connections.
void remove_stale_socket(Loop& loop, const Endpoint& endpoint, const fs::path& path) {
  if (!fs::is_socket(path)) return;
  asio::basic_stream_socket<Protocol, Executor> probe{loop.context().io};
  ErrorCode error;
  static_cast<void>(probe.connect(to_asio(endpoint), error));
  if (error == asio::error::connection_refused) fs::remove(path);
}

// Returns zero if `descriptor` is not a socket.
int get_socket_option(int descriptor, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  ::getsockopt(descriptor, SOL_SOCKET, name, &value, &size);
  return value;
}

}  // namespace

struct Listener::State {
  State(Loop& loop, const Endpoint& endpoint, const config::ListenSettings& settings)
      : acceptor{loop.context().io} {
    const auto local = to_asio(endpoint);
    family = local.protocol().family();
    acceptor.open(local.protocol());
    if (family == AF_UNIX) {
      remove_stale_socket(loop, endpoint, settings.address.path);
    } else {
      acceptor.set_option(asio::socket_base::reuse_address{true});
      acceptor.set_option(asio::ip::tcp::no_delay{true});  // Accepted sockets inherit it.
    }
    if (family == AF_INET6) acceptor.set_option(asio::ip::v6_only{true});
    acceptor.bind(local);
    if (settings.mode) fs::permissions(settings.address.path, static_cast<fs::perms>(*settings.mode));
    acceptor.listen(65535);
  }

  State(Loop& loop, int descriptor)
      : acceptor{loop.context().io}, family{get_socket_option(descriptor, SO_DOMAIN)} {
    ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    acceptor.assign(Protocol{family, 0}, descriptor);
    if (family != AF_UNIX) acceptor.set_option(asio::ip::tcp::no_delay{true});
  }

  asio::basic_socket_acceptor<Protocol, Executor> acceptor;
  int family = 0;
  bool is_ready = false;
  bool is_awaited = false;
};

Listener::Listener(std::shared_ptr<State> state, bool is_inherited)
    : state_{std::move(state)}, is_inherited_{is_inherited} {
  state_->acceptor.non_blocking(true);
  address_ = from_asio(state_->acceptor.local_endpoint()).to_address();
  if (is_inherited && address_.path.starts_with('\0')) address_.path.front() = '@';
}

std::vector<Listener> Listener::open(Loop& loop, const config::ListenSettings& settings) {
  const Address& address = settings.address;
  DnsResult resolved = address.host.empty() && !address.is_unix()
                           ? DnsResult{{*Endpoint::from_address({"0.0.0.0", address.port}),
                                        *Endpoint::from_address({"::", address.port})}}
                           : resolve_blocking(address);
  std::vector<Listener> listeners;
  for (const Endpoint& endpoint : resolved.endpoints) {
    try {
      listeners.push_back(Listener{std::make_shared<State>(loop, endpoint, settings), false});
    } catch (const boost::system::system_error& failure) {
      resolved.error = failure.code().message();
      // One family is enough on a machine that lacks the other.
      if (failure.code() == boost::system::errc::address_family_not_supported ||
          failure.code() == boost::system::errc::address_not_available) {
        continue;
      }
      listeners.clear();
      break;
    }
  }
  if (listeners.empty())
    throw std::runtime_error{std::format("cannot listen on {}: {}", address.to_string(), resolved.error)};
  return listeners;
}

Listener Listener::inherit(Loop& loop, int descriptor) {
  const int family = get_socket_option(descriptor, SO_DOMAIN);
  if ((family != AF_INET && family != AF_INET6 && family != AF_UNIX) ||
      get_socket_option(descriptor, SO_TYPE) != SOCK_STREAM ||
      get_socket_option(descriptor, SO_ACCEPTCONN) == 0) {
    throw std::runtime_error{
        std::format("descriptor {} is not a listening TCP or Unix socket; a socket unit needs ListenStream= "
                    "and Accept=no",
                    descriptor)};
  }
  return Listener{std::make_shared<State>(loop, descriptor), true};
}

Listener::~Listener() {
  if (!state_) return;
  ErrorCode close_error;
  static_cast<void>(state_->acceptor.close(close_error));
  std::error_code remove_error;
  if (address_.is_unix() && !is_inherited_) fs::remove(address_.path, remove_error);
}

bool Listener::poll(Waker& owner) {
  if (!state_->is_ready && !std::exchange(state_->is_awaited, true)) {
    state_->acceptor.async_wait(asio::socket_base::wait_read, [state = state_, &owner](ErrorCode /*error*/) {
      if (!state->acceptor.is_open()) return;
      state->is_awaited = false;
      state->is_ready = true;
      owner.wake();
    });
  }
  return state_->is_ready;
}

std::optional<AcceptedSocket> Listener::accept(std::error_code& error) {
  state_->is_ready = false;
  // Asio's accept would tie the socket to this loop, and most are for another.
  Protocol::endpoint peer;
  auto size = static_cast<socklen_t>(peer.capacity());
  const int descriptor =
      ::accept4(state_->acceptor.native_handle(), peer.data(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (descriptor < 0) {
    if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR)
      error.assign(errno, std::generic_category());
    return std::nullopt;
  }
  peer.resize(size);
  return AcceptedSocket{Socket{descriptor},
                        state_->family == AF_UNIX ? "" : from_asio(peer).to_address().host};
}

}  // namespace herdgate::net
